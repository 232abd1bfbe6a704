// The learners tell the first where they listen, and it tells all of them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/socket.h"
#include "learner/sync/rendezvous.h"

namespace springbok {

// Called often during a wait. An error ends it.
using Watch = std::function<absl::Status()>;

struct Meeting {
  std::string token;                   // Tells this meeting from every other.
  std::vector<std::string> addresses;  // By rank.
  std::unique_ptr<Socket> socket;      // Must stay open until all have heard.
};

// Waits for all of them. `address` is this learner's HOST:PORT.
absl::StatusOr<Meeting> MeetLearners(const GroupOptions& options, const std::string& address,
                                     const Watch& watch);

}  // namespace springbok
