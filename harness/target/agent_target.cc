#include "target/agent_target.h"

#include <deque>

#include "base/text.h"
#include "program/admission.h"

namespace pmucheck {
namespace {

using protocol::Message;
using Arrival = Connection::Received::Arrival;

Error killed_from_outside() {
  return tool_error(
      "QEMU was killed from outside, perhaps for want of memory; that says nothing of the kernel");
}

class AgentTarget : public Target {
 public:
  AgentTarget(Launcher launcher, Seconds patience)
      : launcher_(std::move(launcher)), patience_(patience) {}

  Status connect();

  const Machine& machine() const override { return *machine_; }
  size_t window() const override { return window_; }
  size_t under_way() const override { return under_way_.size(); }
  Status send(protocol::Request request) override;
  void flush() override;
  std::optional<Transcript> receive() override;
  void discard() override {
    connection_.reset();
    under_way_.clear();
  }
  Status keep_a_spare() override;

 private:
  Status adopt(Connection connection);

  Launcher launcher_;
  Seconds patience_;
  std::optional<Connection> connection_;
  std::optional<Connection> spare_;
  std::deque<protocol::Request> under_way_;
  size_t window_ = 1;
  bool was_killed_ = false;
  std::unique_ptr<Machine> machine_;
};

// Only a lab has a window, and only there can two targets be up at once.
Status AgentTarget::keep_a_spare() {
  if (window_ > 1 && !spare_) spare_.emplace(TRY(launcher_()));
  return {};
}

Status AgentTarget::connect() {
  std::optional<Connection> spare = std::exchange(spare_, std::nullopt);
  if (!spare || !adopt(std::move(*spare))) TRY(adopt(TRY(launcher_())));
  return spare ? keep_a_spare() : Status();
}

Status AgentTarget::adopt(Connection connection) {
  const Connection::Received hello = connection.receive(kBootPatience);
  auto snapshot =
      hello.message == Message::kHello ? wire::decode<Snapshot>(hello.body) : std::nullopt;
  if (!snapshot) {
    const std::vector<std::string> console = connection.take_console();
    if (hello.kind == Arrival::kClosed && connection.was_killed(console))
      return killed_from_outside();
    return tool_error("the target {} before its agent answered{}",
                      hello.kind == Arrival::kTimedOut ? "hung" : "ended", quote_console(console));
  }
  // A board that is reset may fall back to another kernel, whose results are not this one's.
  if (machine_ && machine_->kernel != snapshot->kernel) {
    return tool_error("the target came back with Linux {}, not {}", printable(snapshot->kernel),
                      printable(machine_->kernel));
  }
  if (!machine_) machine_ = std::make_unique<Machine>(std::move(*snapshot));
  window_ = connection.window;
  connection_.emplace(std::move(connection));
  return {};
}

Status AgentTarget::send(protocol::Request request) {
  if (was_killed_) return killed_from_outside();
  // An emulated agent would take thirty times as long over this.
  request.is_admitted = !reason_to_refuse(request.program, machine());
  if (!connection_) TRY(connect());
  if (under_way_.empty()) connection_->take_console();
  connection_->send(protocol::frame(Message::kRun, request));
  under_way_.push_back(std::move(request));
  return {};
}

void AgentTarget::flush() {
  if (connection_) connection_->flush();
}

std::optional<Transcript> AgentTarget::receive() {
  const protocol::Request request = std::move(under_way_.front());
  under_way_.pop_front();
  std::vector<StepResult> steps;
  Connection::Received received;
  // An audit says nothing until it ends, and is slow under KASAN.
  const bool is_audit =
      request.depth == protocol::Depth::kRepeated && request.program.steps.empty();
  const Seconds patience = patience_ * (is_audit ? 4 : 1);
  while ((received = connection_->receive(patience)).message == Message::kStep) {
    auto step = wire::decode<StepResult>(received.body);
    if (!step || steps.size() == request.program.steps.size()) break;
    steps.push_back(std::move(*step));
  }
  auto transcript = received.message == Message::kTranscript
                        ? wire::decode<Transcript>(received.body)
                        : std::nullopt;
  if (!transcript && !under_way_.empty() && connection_->is_within_a_message()) {
    discard();
    return std::nullopt;
  }
  if (transcript) {
    connection_->forget_console_through(transcript->kernel_log);
  } else {
    transcript = {
        .ending = received.kind == Arrival::kTimedOut ? Ending::kHung : Ending::kTargetDied,
        .kernel_log = connection_->take_console()};
    if (received.kind == Arrival::kClosed && connection_->was_killed(transcript->kernel_log)) {
      was_killed_ = true;
      discard();
      return std::nullopt;
    }
    if (connection_->on_loss) connection_->on_loss(request, transcript->ending == Ending::kHung);
    discard();
  }
  transcript->is_thorough = request.is_thorough();
  if (request.is_thorough()) transcript->steps = std::move(steps);
  // A worker takes with it the requests that it has read ahead.
  if (transcript->ending == Ending::kWorkerDied && !under_way_.empty()) discard();
  return transcript;
}

}  // namespace

Result<std::unique_ptr<Target>> start_agent(Launcher launcher, Seconds patience) {
  auto target = std::make_unique<AgentTarget>(std::move(launcher), patience);
  TRY(target->connect());
  return std::unique_ptr<Target>(std::move(target));
}

std::string quote_console(const std::vector<std::string>& lines) {
  constexpr size_t kMostLines = 40;
  std::string text;
  for (size_t index = lines.size() - std::min(lines.size(), kMostLines); index < lines.size();
       ++index) {
    text += "\n  " + printable(lines[index]);
  }
  return text;
}

}  // namespace pmucheck
