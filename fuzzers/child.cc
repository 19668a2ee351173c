#include "fuzzers/child.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "base/log.h"
#include "base/process.h"

namespace pmucheck::fuzz {

bool Channel::send_frame(Bytes& frame) const {
  const auto size = static_cast<uint32_t>(frame.size() - sizeof(uint32_t));
  std::memcpy(frame.data(), &size, sizeof size);
  for (ByteView rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    rest = rest.subspan(std::max<ssize_t>(sent, 0));
  }
  return true;
}

std::optional<Bytes> Channel::receive_frame() const {
  Bytes bytes(sizeof(uint32_t));
  if (!read_exactly(socket_.get(), bytes)) return std::nullopt;
  bytes.resize(ByteReader(bytes).read<uint32_t>());
  if (!read_exactly(socket_.get(), bytes)) return std::nullopt;
  return bytes;
}

Result<Child> Child::start(const std::function<void(const Channel&)>& body) {
  auto [ours, theirs] = TRY(make_socket_pair());
  const pid_t parent = getpid();
  const pid_t id = fork();
  if (id < 0) return system_error("cannot fork");
  if (id != 0) return Child(id, Channel(std::move(ours)));

  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
  // The terminal's Ctrl-C is for the parent, which passes it on.
  setpgid(0, 0);
  std::signal(SIGTTOU, SIG_IGN);
  ours = Fd();
  try {
    body(Channel(std::move(theirs)));
  } catch (const std::exception& error) {
    logging::error(std::string("internal error: ") + error.what());
    _exit(1);
  }
  _exit(0);
}

void Child::interrupt() const {
  if (id_ != 0) kill(id_, SIGINT);
}

std::string Child::stop() {
  if (id_ == 0) return "";
  kill(id_, SIGKILL);
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  if (WIFEXITED(status)) return fmt::format("status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("SIG{}", name) : "a signal";
}

}  // namespace pmucheck::fuzz
