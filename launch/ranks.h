// A learner's place among the others, from whatever started it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "learner/sync/rendezvous.h"

namespace springbok {

using Variables = std::function<std::optional<std::string>(const std::string& name)>;
std::optional<std::string> OwnVariable(const std::string& name);

struct Place {
  GroupOptions group;
  bool starts_others = false;  // On this machine, since nothing else will.
  int sharers = 1;             // Learners that may use the same cores as this one.
  bool scheduled = false;      // Then a single visible GPU is this learner's own.
};

// From the variables of our launcher, torchrun, mpirun, srun or an Indexed Job, or else from
// `task`. `rendezvous` is the flag, if it was given.
absl::StatusOr<Place> FindPlace(int learners, int task, const std::optional<HostPort>& rendezvous,
                                const Variables& variables = OwnVariable);

// What tells a child of ours its place.
std::map<std::string, std::string> VariablesFor(const GroupOptions& group);

// Which of `visible` GPUs is this learner's.
absl::StatusOr<int> ChooseGpu(const Place& place, int visible);

}  // namespace springbok
