#include "learner/sync/rendezvous.h"

#include <cstdlib>

#include "absl/log/log.h"
#include "common/clock.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok {
namespace {

bool SpansMachines(const GroupOptions& options) {
  return options.local_size > 0 && options.local_size < options.size;
}

}  // namespace

absl::StatusOr<std::string> ChooseOwnAddress(const GroupOptions& options,
                                             const Resolver& resolver) {
  std::optional<std::string> own;
  if (!options.interface.empty()) {
    own = resolver.interface(options.interface);
    if (!own) {
      return BadInput("--sync_interface=", Printable(options.interface),
                      " has no IPv4 address here");
    }
  } else if (const std::optional<std::string> first = resolver.host(options.rendezvous.host)) {
    own = options.rank == 0 && !options.agent_attempt ? first : resolver.route(*first);
  }
  if (!own) {
    return absl::UnavailableError("there is no way to --rendezvous_address=" +
                                  Printable(options.rendezvous.ToString()));
  }
  if (*own == "0.0.0.0" || *own == "::") {
    return BadInput("--rendezvous_address must be the first learner's own address, not ", *own);
  }
  if (IsLoopback(*own) && SpansMachines(options)) {
    return BadInput("the learners are on several machines, but this one would be reached at ", *own,
                    "; give --rendezvous_address the first one's address, or set --sync_interface");
  }
  return *own;
}

std::string ChooseMeetingAddress(const GroupOptions& options, const std::string& own,
                                 const Resolver& resolver) {
  const std::optional<std::string> named = resolver.host(options.rendezvous.host);
  // A machine's own name may be loopback to itself alone.
  return named && !(IsLoopback(*named) && SpansMachines(options)) ? *named : own;
}

absl::Status AwaitRendezvousName(GroupOptions& group) {
  const std::string name = group.rendezvous.host;
  std::optional<std::string> address = ResolveHost(name);
  if (address == name) return absl::OkStatus();
  const auto is_ours = [&] { return address && IsThisMachine(*address); };
  if (!group.interface.empty()) {
    if (!is_ours()) group.rendezvous.host = AddressOfInterface(group.interface).value_or(name);
    return absl::OkStatus();
  }
  if (!address || is_ours()) return absl::OkStatus();
  LOG(INFO) << "waiting for " << name << " to lead to this machine, and not to " << *address;
  for (WaitClock clock; !is_ours() && clock.Seconds() < group.join_seconds;) {
    SB_RETURN_IF_ERROR(Pause(0.4));
    address = ResolveHost(name);
  }
  return absl::OkStatus();
}

std::map<std::string, std::string> NcclVariables(const GroupOptions& options,
                                                 const std::string& own, bool on_one_machine) {
  // After "=", a name is exact and not a prefix.
  if (on_one_machine) {
    return {{"NCCL_SOCKET_IFNAME", "=lo"},
            {"NCCL_SOCKET_FAMILY", "AF_INET"},
            {"NCCL_NET", "Socket"},
            {"NCCL_IB_DISABLE", "1"}};
  }
  if (!options.interface.empty()) return {{"NCCL_SOCKET_IFNAME", "=" + options.interface}};
  const std::optional<std::string> interface = InterfaceWith(own);
  if (!interface || std::getenv("NCCL_SOCKET_IFNAME") != nullptr) return {};
  return {{"NCCL_SOCKET_IFNAME", "=" + *interface}};
}

}  // namespace springbok
