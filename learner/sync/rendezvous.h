// How the learners of one run find each other.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/keys.h"
#include "common/network.h"

namespace springbok {

struct GroupOptions {
  int rank = 0;
  int size = 1;
  int local_rank = 0;                          // Among the learners on this machine.
  int local_size = 0;                          // How many are on this machine. 0: not known.
  HostPort rendezvous = {"127.0.0.1", 29500};  // Where rank 0 listens.
  std::string interface;                       // That carries the gradients. Empty: choose.
  // With torchrun, whose agent already serves the store: what tells this attempt from others.
  std::optional<std::string> agent_attempt;
  std::optional<Keys> keys;
  bool insecure = false;  // NCCL, which no key protects, may then leave this machine.
  double join_seconds = 300;
  double timeout_seconds = 60;  // Of each collective.
};

// Name lookups, which tests replace. Each gives a numeric address, or nothing.
struct Resolver {
  std::function<std::optional<std::string>(const std::string&)> host = ResolveHost;
  std::function<std::optional<std::string>(const std::string&)> interface = AddressOfInterface;
  std::function<std::optional<std::string>(const std::string&)> route = AddressTowards;
};

// The address at which the others will reach this learner. kUnavailable while the rendezvous has
// no address, as before its pod is up.
absl::StatusOr<std::string> ChooseOwnAddress(const GroupOptions& options,
                                             const Resolver& resolver = {});

// Where the first learner meets the others. With an interface, that may not be its `own` address.
std::string ChooseMeetingAddress(const GroupOptions& options, const std::string& own,
                                 const Resolver& resolver = {});

// For the first learner. When it replaces another, the rendezvous's name may still lead to the old
// address. With an interface it then listens on that at once, and the others come when the name has
// changed. Without one, it waits for the name to lead here.
absl::Status AwaitRendezvousName(GroupOptions& group);

// The environment variables that keep NCCL to the learners' own network. Left to itself it listens
// on any interface but loopback.
std::map<std::string, std::string> NcclVariables(const GroupOptions& options,
                                                 const std::string& own, bool on_one_machine);

}  // namespace springbok
