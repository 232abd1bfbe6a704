// All that a run needs to go on, in one file. docs/runs.md has the format.
#pragma once

#include <map>
#include <string>

#include "common/spec.h"
#include "learner/safetensors.h"
#include "learner/training_state.h"
#include "model/plan.h"

namespace springbok {

inline constexpr int kCheckpointFormat = 1;

struct Checkpoint {
  std::map<std::string, std::string> settings;
  Spec spec;
  Counters counters;
  int64_t optimizer_steps = 0;
  std::map<std::string, StoredTensor> tensors;

  // Names each parameter's part of the flat buffers.
  void Store(const Plan& plan, const TrainingState& state);
  // The reverse. Refuses tensors whose names or shapes are not the plan's.
  absl::StatusOr<TrainingState> StateFor(const Plan& plan) const;
};

// Atomic. Refuses to write a value that is not finite.
absl::Status WriteCheckpoint(const fs::path& path, Checkpoint checkpoint);
// A damaged file gives kDataLoss.
absl::StatusOr<Checkpoint> ReadCheckpoint(const fs::path& path);

}  // namespace springbok
