#pragma once

#include <variant>

#include "program/syntax.h"

// Hearing of wakeups, without ever blocking.
namespace pmucheck::op {

struct Poll {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "poll", .fields = {subject<&Poll::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

// Sets O_ASYNC.
struct Notify {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "notify", .fields = {subject<&Notify::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

// Adds the event to an epoll instance.
struct Watch {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "watch", .fields = {subject<&Watch::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

// Sees whether that instance was woken.
struct Wait {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "wait", .fields = {subject<&Wait::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

using WakeupFamily = std::variant<Poll, Notify, Watch, Wait>;

}  // namespace pmucheck::op
