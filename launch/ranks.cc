#include "launch/ranks.h"

#include <array>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "common/text.h"

namespace springbok {
namespace {

// The names of one launcher's variables. The first is also our own.
struct Scheme {
  const char* rank;
  const char* size;
  const char* local_rank;
  const char* local_size;
};
constexpr std::array<Scheme, 5> kSchemes = {
    {{"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
      "OMPI_COMM_WORLD_LOCAL_SIZE"},
     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
     {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
     {"JOB_COMPLETION_INDEX", "", "", ""}}};

absl::StatusOr<int> Number(const Variables& variables, const std::string& name, int otherwise) {
  const std::optional<std::string> text = variables(name);
  if (!text || (absl::SimpleAtoi(*text, &otherwise) && otherwise >= 0)) return otherwise;
  return BadInput("$", name, " is ", Printable(*text), ", which is not a count");
}

// Returns whether that launcher started this process as one of several.
absl::StatusOr<bool> Read(const Scheme& scheme, const Variables& variables, Place& place) {
  GroupOptions& group = place.group;
  if (!variables(scheme.rank)) return false;
  SB_ASSIGN_OR_RETURN(const int size,
                      Number(variables, scheme.size, *scheme.size != 0 ? 1 : group.size));
  if (size == 1) return false;
  if (size != group.size)
    return BadInput("--num_learners=", group.size, " but $", scheme.size, " is ", size);
  SB_ASSIGN_OR_RETURN(group.rank, Number(variables, scheme.rank, 0));
  if (group.rank >= size)
    return BadInput("$", scheme.rank, " is ", group.rank, " but --num_learners=", size);
  SB_ASSIGN_OR_RETURN(group.local_rank, Number(variables, scheme.local_rank, 0));
  SB_ASSIGN_OR_RETURN(group.local_size, Number(variables, scheme.local_size, 0));
  place.sharers = std::max(group.local_size, 1);
  // Slurm gives each task cores of its own, and may give it a GPU of its own.
  place.scheduled = std::string_view(scheme.rank).starts_with("SLURM");
  if (place.scheduled) {
    SB_ASSIGN_OR_RETURN(const int nodes, Number(variables, "SLURM_STEP_NUM_NODES", 1));
    group.local_size = (size + nodes - 1) / std::max(nodes, 1);
  }
  return true;
}

}  // namespace

std::optional<std::string> OwnVariable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

absl::StatusOr<Place> FindPlace(int learners, int task, const std::optional<HostPort>& rendezvous,
                                const Variables& variables) {
  Place place = {{.size = learners}};
  GroupOptions& group = place.group;
  if (learners == 1) return place;
  if (rendezvous) {
    group.rendezvous = *rendezvous;
  } else {
    group.rendezvous.host = variables("MASTER_ADDR").value_or(group.rendezvous.host);
    SB_ASSIGN_OR_RETURN(group.rendezvous.port,
                        Number(variables, "MASTER_PORT", group.rendezvous.port));
    if (variables("TORCHELASTIC_USE_AGENT_STORE") == "True") {
      group.agent_attempt = variables("TORCHELASTIC_RESTART_COUNT").value_or("0");
    }
  }
  for (const Scheme& scheme : kSchemes) {
    SB_ASSIGN_OR_RETURN(const bool launched, Read(scheme, variables, place));
    if (launched && task > 0 && task != group.rank)
      return BadInput("--task=", task, " but $", scheme.rank, " is ", group.rank);
    if (launched) return place;
  }
  group.agent_attempt.reset();
  group.rank = std::max(task, 0);
  place.starts_others = task < 0;
  if (place.starts_others && !rendezvous) {
    group.rendezvous.host = "127.0.0.1";
    SB_ASSIGN_OR_RETURN(group.rendezvous.port, FreePort());
  }
  if (place.starts_others || group.rendezvous.host.starts_with("127.") ||
      group.rendezvous.host == "localhost") {
    group.local_rank = group.rank;
    group.local_size = place.sharers = learners;
  }
  return place;
}

std::map<std::string, std::string> VariablesFor(const GroupOptions& group) {
  const Scheme& ours = kSchemes[0];
  return {{ours.rank, absl::StrCat(group.rank)},
          {ours.size, absl::StrCat(group.size)},
          {ours.local_rank, absl::StrCat(group.local_rank)},
          {ours.local_size, absl::StrCat(group.local_size)}};
}

absl::StatusOr<int> ChooseGpu(const Place& place, int visible) {
  if (visible == 1 && place.scheduled) return 0;
  if (place.group.local_rank < visible) return place.group.local_rank;
  return BadInput("learner ", place.group.rank,
                  " needs a GPU of its own, but this machine's learners were given only ",
                  Plural(visible, "GPU"), "; lower --num_learners, or use --device=cpu");
}

}  // namespace springbok
