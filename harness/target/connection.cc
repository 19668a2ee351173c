#include "target/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>

#include "base/text.h"

namespace pmucheck {
namespace {

// Of a console. The start of a report names its cause; the rest of a flood is of no use.
constexpr size_t kMostKept = 256 << 10;

// On a kernel without sockets, the ports are a pipe to the agent and one from it. Neither blocks.
bool is_pipe(const Fd& end) {
  struct stat status = {};
  return fstat(end.get(), &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

Connection::Received Connection::receive(Seconds patience) {
  // Counted in slices, so that time for which we were stopped or suspended is not the target's.
  constexpr std::chrono::milliseconds kSlice(250);
  for (Seconds waited{}; waited < patience;) {
    if (skips_to_frame_) skip_to_frame();
    ByteReader reader(incoming_);
    const auto header = reader.read<protocol::Header>();
    if (!reader.ran_out() && !header.is_sound()) return {Received::Arrival::kClosed};
    const ByteView body = reader.take(header.size);
    if (!reader.ran_out()) {
      Received received{Received::Arrival::kMessage, header.message, {body.begin(), body.end()}};
      incoming_.erase(incoming_.begin(),
                      incoming_.end() - static_cast<ptrdiff_t>(reader.remaining()));
      return received;
    }
    const auto started = std::chrono::steady_clock::now();
    if (!exchange(kSlice.count())) return {Received::Arrival::kClosed};
    waited += std::min<Seconds>(std::chrono::steady_clock::now() - started, kSlice);
  }
  return {Received::Arrival::kTimedOut};
}

void Connection::skip_to_frame() {
  const auto magic = std::bit_cast<std::array<uint8_t, 4>>(protocol::Header::kMagic);
  auto start = std::search(incoming_.begin(), incoming_.end(), magic.begin(), magic.end());
  skips_to_frame_ = start == incoming_.end();
  // The last bytes may be the first of the magic number.
  if (skips_to_frame_) start -= std::min(std::ssize(incoming_), std::ssize(magic) - 1);
  incoming_.erase(incoming_.begin(), start);
}

void Connection::send(ByteView frame) {
  outgoing_.insert(outgoing_.end(), frame.begin(), frame.end());
}

void Connection::flush() {
  if (outgoing_.empty()) return;
  ssize_t sent =
      ::send(ports_[0].get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && is_pipe(ports_[0]))
    sent = write(ports_[0].get(), outgoing_.data(), outgoing_.size());
  if (sent > 0) outgoing_.erase(outgoing_.begin(), outgoing_.begin() + sent);
}

bool Connection::exchange(int wait_ms) {
  flush();
  std::vector<pollfd> waits;
  waits.reserve(ports_.size() + 1);
  for (const Fd& port : ports_)
    waits.push_back({port.get(), static_cast<int16_t>(POLLIN | (outgoing_.empty() ? 0 : POLLOUT))});
  waits.push_back({console_.get(), POLLIN});
  if (poll(waits.data(), waits.size(), wait_ms) <= 0) return true;
  if (waits.back().revents != 0) read_console();
  for (size_t index = 0; index < ports_.size(); ++index) {
    if ((waits[index].revents & ~POLLOUT) == 0) continue;
    std::array<uint8_t, 65536> block;
    const ssize_t size = read(ports_[index].get(), block.data(), block.size());
    if (size <= 0) return false;
    incoming_.insert(incoming_.end(), block.begin(), block.begin() + size);
    if (ports_.size() == 1 || is_pipe(ports_[0])) continue;
    std::swap(ports_[0], ports_[index]);
    ports_.resize(1);
  }
  return true;
}

bool Connection::was_killed(const std::vector<std::string>& console) {
  if (!is_emulator) return false;
  // QEMU catches the milder signals, says so, and ends with status 0.
  const auto is_its_farewell = [](const std::string& line) {
    return contains(line, ": terminating on signal ");
  };
  return std::ranges::any_of(console, is_its_farewell) || process_.has_ended_by(SIGKILL);
}

bool Connection::read_console() {
  std::array<char, 4096> block;
  ssize_t size = recv(console_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (size < 0 && is_pipe(console_)) size = read(console_.get(), block.data(), block.size());
  if (size == 0) console_ = Fd();
  if (size > 0 && console_text_.size() < kMostKept) console_text_.append(block.data(), size);
  return size > 0;
}

void Connection::drain_console() {
  constexpr int kMostBlocks = 256;
  for (int block = 0; block < kMostBlocks && console_ && read_console(); ++block) {
  }
}

void Connection::forget_console_through(const std::vector<std::string>& log) {
  if (log.empty()) return;
  drain_console();
  size_t end = 0;
  for (const std::string& line : log) {
    const auto [level, message] = cut(line, '>');
    if (level > "<4") continue;  // A guest's console shows nothing milder than a warning.
    const size_t start = console_text_.find(message, end);
    if (start != std::string::npos) end = start + message.size();
  }
  console_text_.erase(0, end);
}

std::vector<std::string> Connection::take_console() {
  drain_console();
  if (console_file_) console_text_.insert(0, console_file_->take(kMostKept));
  std::vector<std::string> lines;
  for (const std::string_view line : split(console_text_, '\n')) {
    if (!trim(line).empty())
      lines.emplace_back(cut(line.substr(line.find_first_not_of('\r')), '\r').first);
  }
  console_text_.clear();
  return lines;
}

}  // namespace pmucheck
