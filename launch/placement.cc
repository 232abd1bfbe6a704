#include "launch/placement.h"

#include "absl/log/log.h"
#include "absl/strings/str_split.h"
#include "common/text.h"

namespace springbok {
namespace {

// CUDA_VISIBLE_DEVICES is taken at its word, so that a plan can be checked on a login node.
std::vector<std::string> GpusGiven(const Config& config) {
  std::vector<std::string> gpus;
  if (config.device == DeviceChoice::kCpu) return gpus;
  if (const std::optional<std::string> list = OwnVariable("CUDA_VISIBLE_DEVICES")) {
    if (*list != "-1") gpus = absl::StrSplit(*list, ',', absl::SkipWhitespace());
    return gpus;
  }
  while (std::ssize(gpus) < CountGpus()) gpus.push_back(absl::StrCat(gpus.size()));
  return gpus;
}

}  // namespace

absl::StatusOr<Place> PlaceOf(const Settings& given, const Config& config) {
  std::optional<HostPort> rendezvous;
  if (given.rendezvous_address) rendezvous = HostPort::Of(config.rendezvous_address);
  SB_ASSIGN_OR_RETURN(Place place, FindPlace(config.num_learners, config.task, rendezvous));
  place.group.interface = config.sync_interface;
  place.group.insecure = config.insecure;
  place.group.join_seconds = config.peer_timeout_secs;
  place.group.timeout_seconds = config.sync_timeout_secs;
  return place;
}

std::vector<int> ActorIdsOf(const Config& config, int rank) {
  std::vector<int> ids;
  for (int id = rank; id < config.num_actors; id += config.num_learners) ids.push_back(id);
  return ids;
}

absl::StatusOr<Compute> ComputeOf(const Config& config, const Place& place) {
  SB_ASSIGN_OR_RETURN(Compute compute, ChooseCompute(config.device, config.precision));
  if (!compute.cuda) return compute;
  SB_ASSIGN_OR_RETURN(compute.gpu, ChooseGpu(place, CountGpus()));
  compute.uses_graphs = config.cuda_graphs;
  if (config.deterministic) AskForRepeatableGpu();
  UseDevice(compute);
  return compute;
}

HostPort ListeningAddress(const Settings& given, const Config& config, int rank,
                          const std::string& own_host) {
  const bool named = given.learner_address.has_value();
  if (config.task < 0 && !named) return {"127.0.0.1", 0};
  HostPort address = HostPort::Of(config.learner_address);
  // --learner_address is this learner's own only if --task gives its rank too. Otherwise it is the
  // first learner's, and each other takes the port that many places after it.
  if (address.port != 0 && !(named && config.task == rank)) address.port += rank;
  if (rank > 0 && !IsThisMachine(address.host)) address.host = own_host;
  return address;
}

absl::Status CheckGuarded(const Config& config, std::string_view flag, const HostPort& address) {
  if (!config.key_file.empty() || config.insecure || IsLoopback(address.host))
    return absl::OkStatus();
  return BadInput("--", flag, "=", Printable(address.ToString()),
                  " would let other machines in; give every process a --key_file from springbok "
                  "keygen, or use --insecure");
}

absl::Status DescribeProcesses(const Config& config, Place place) {
  const std::vector<std::string> gpus = GpusGiven(config);
  GroupOptions& group = place.group;
  std::vector<std::string> lines;
  for (const int last = place.starts_others ? group.size - 1 : group.rank; group.rank <= last;
       ++group.rank, ++group.local_rank) {
    std::string device = "the CPU";
    if (!gpus.empty()) {
      SB_ASSIGN_OR_RETURN(const int gpu, ChooseGpu(place, static_cast<int>(gpus.size())));
      device = absl::StrCat("cuda:", gpu, ", which is GPU ", Printable(gpus[gpu]));
    }
    lines.push_back(absl::StrCat("learner ", group.rank, ": on ", device));
    if (config.task >= 0) continue;
    for (const int actor : ActorIdsOf(config, group.rank)) {
      lines.push_back(absl::StrCat("actor ", actor, ": for learner ", group.rank, ", ",
                                   Plural(config.envs_per_actor, "environment"),
                                   ", CUDA_VISIBLE_DEVICES=''"));
    }
  }
  for (const std::string& line : lines) LOG(INFO) << line;
  return absl::OkStatus();
}

}  // namespace springbok
