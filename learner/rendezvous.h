// How the learners of one run find each other.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/network.h"

namespace springbok {

struct GroupOptions {
  int rank = 0;
  int size = 1;
  int local_rank = 0;                          // Among the learners on this machine,
  int local_size = 0;                          // of which there are this many. 0: not known.
  HostPort rendezvous = {"127.0.0.1", 29500};  // Where rank 0 listens.
  std::string interface;                       // That carries the gradients. Empty: choose.
  // With torchrun, whose agent already serves the store: what tells this attempt from others.
  std::optional<std::string> agent_attempt;
  std::string password;  // Learners with another do not meet.
  double join_seconds = 300;
  double timeout_seconds = 60;  // Of each collective.
};

// Each gives a numeric address, or nothing.
struct Resolver {
  std::function<std::optional<std::string>(const std::string&)> host = ResolveHost;
  std::function<std::optional<std::string>(const std::string&)> interface = AddressOfInterface;
  std::function<std::optional<std::string>(const std::string&)> route = AddressTowards;
};

// The address at which the others will reach this learner. kUnavailable while the rendezvous has
// no address, as before its pod is up.
absl::StatusOr<std::string> ChooseOwnAddress(const GroupOptions& options,
                                             const Resolver& resolver = {});

// Where the first learner serves the store. With an interface, that may not be its `own` address.
std::string ChooseStoreAddress(const GroupOptions& options, const std::string& own,
                               const Resolver& resolver = {});

}  // namespace springbok
