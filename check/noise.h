#pragma once

#include "common/random.h"
#include "envs/environment.h"

namespace springbok {

// Random observations and rewards for any spec. Episodes are short, and are truncated and
// terminated in turn.
class NoiseEnvironment final : public Environment {
 public:
  NoiseEnvironment(Spec spec, uint64_t seed) : Environment(std::move(spec)), random_(seed) {}

 private:
  absl::Status Begin(ObservationView out) override;
  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override;
  void Draw(const ObservationSpec& observation, std::byte* out);

  Random random_;
  int steps_ = 0;
};

}  // namespace springbok
