// What a process tells the Springbok process that supervises it. Events have a channel of their
// own, which environments cannot print to, and supervisors decide by them alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/files.h"

namespace springbok {

struct Event {
  enum class Kind {
    kWarning,      // LOG(WARNING).
    kError,        // Why the process is ending. `number` is its absl::StatusCode.
    kDelivered,    // An actor has sent its first rollout to a learner.
    kClosing,      // Environments are still closing, here or in a child.
    kActorSilent,  // A learner has heard nothing from actor `number` for too long.
    // The rest come only from a worker (launch/remote.h).
    kWorkerReady,  // It is starting its child.
    kOutput,       // `text` is what its child has printed.
    kExited,       // Its child has ended, so the exit status that follows is not ssh's own.
  };

  Kind kind;
  std::string text;
  int number = 0;

  bool operator==(const Event&) const = default;
};

// kClosing is repeated at this interval.
inline constexpr double kClosingNoticeSeconds = 2;

// One line, with its newline, whatever the text holds.
std::string EncodeEvent(const Event& event);
// Takes such a line, with or without its newline.
std::optional<Event> DecodeEvent(std::string_view line);

// Each event arrives whole. The supervisor's end does not block.
struct EventChannel {
  // Set for a child that has `child_end` as its descriptor 3.
  static constexpr const char* kVariable = "SPRINGBOK_EVENTS";

  static absl::StatusOr<EventChannel> Make();

  Descriptor supervisor_end;
  Descriptor child_end;
};

// Takes the channel that a supervisor has given this process, if any, and keeps it from every
// process that this one forks. Call it first in main.
void AdoptEventChannel();
bool HasSupervisor();

// Never blocks, and is thread-safe. False if there is no supervisor, if it has gone, or if it is
// far behind. Half of the channel is kept for kError and kDelivered, which are not sent again.
bool SendEvent(Event event);

// These tell the supervisor, or else the console.
void ReportDelivered();
void ReportError(const absl::Status& error);

}  // namespace springbok
