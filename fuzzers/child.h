#pragma once

#include <functional>

#include "base/fd.h"
#include "base/result.h"
#include "transcript/wire.h"

namespace pmucheck::fuzz {

// One end of a line between two processes of this executable.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  // Both fail once the other side has gone.
  template <typename Message>
  bool send(const Message& message) const {
    Bytes bytes(sizeof(uint32_t));
    wire::put(bytes, message);
    return send_frame(bytes);
  }
  template <typename Message>
  std::optional<Message> receive() const {
    const std::optional<Bytes> body = receive_frame();
    return body ? wire::decode<Message>(*body) : std::nullopt;
  }

  int descriptor() const { return socket_.get(); }

 private:
  // Fills in the size, for which `frame` starts with room.
  bool send_frame(Bytes& frame) const;
  std::optional<Bytes> receive_frame() const;

  Fd socket_;
};

// A copy of this process that runs one function. It ends with this object, and with this process.
class Child {
 public:
  static Result<Child> start(const std::function<void(const Channel&)>& body);

  Child(Child&& other) noexcept
      : id_(std::exchange(other.id_, 0)), channel_(std::move(other.channel_)) {}
  Child& operator=(Child&& other) noexcept {
    std::swap(id_, other.id_);
    std::swap(channel_, other.channel_);
    return *this;
  }
  ~Child() { stop(); }

  const Channel& channel() const { return channel_; }
  void interrupt() const;
  // Gives how it ended, as in "status 1" or "SIGSEGV".
  std::string stop();

 private:
  Child(pid_t id, Channel channel) : id_(id), channel_(std::move(channel)) {}

  pid_t id_ = 0;
  Channel channel_;
};

}  // namespace pmucheck::fuzz
