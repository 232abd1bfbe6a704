// All that a run needs to go on, in one file. docs/formats.md has the format.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/spec.h"
#include "model/plan.h"
#include "store/league.h"
#include "store/safetensors.h"
#include "store/training_state.h"

namespace springbok {

inline constexpr int kCheckpointFormat = 1;

struct Checkpoint {
  std::map<std::string, std::string> settings;
  Spec spec;
  Counters counters;
  int64_t optimizer_steps = 0;
  std::map<std::string, StoredTensor> tensors;
  std::optional<LeagueTable> league;

  // Names each parameter's part of the flat buffers.
  void Store(const Plan& plan, const TrainingState& state);
  // The reverse of Store. Refuses tensors whose names or shapes are not the plan's.
  absl::StatusOr<TrainingState> StateFor(const Plan& plan) const;
  // Leaves the weights as its only tensors.
  void DropOptimizerState();
};

// Refuses a value that is not finite.
absl::StatusOr<std::string> EncodeCheckpoint(Checkpoint checkpoint);
// Damaged bytes give kDataLoss, whose message calls them `name`.
absl::StatusOr<Checkpoint> DecodeCheckpoint(std::string_view bytes, const std::string& name);
absl::StatusOr<Checkpoint> ReadCheckpoint(const fs::path& path);

}  // namespace springbok
