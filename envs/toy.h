// Built-in levels, for tests and first tries.
#pragma once

#include <memory>
#include <utility>

#include "common/random.h"
#include "envs/environment.h"
#include "envs/options.h"

namespace springbok {

// A ball falls down a board of 10 rows and 5 columns, and a paddle in the last row moves left,
// stays or moves right. The return is 1 for a catch and -1 for a miss.
absl::StatusOr<std::unique_ptr<Environment>> MakeCatch(const EnvironmentOptions& options,
                                                       uint64_t seed);

// Barto, Sutton and Anderson's pole balancing, with the constants of Gymnasium's CartPole-v1.
absl::StatusOr<std::unique_ptr<Environment>> MakeCartPole(const EnvironmentOptions& options,
                                                          uint64_t seed);

// A cue at the start of a corridor tells which arm at its end is the right one. The return is 1 for
// that arm, and -1 for the other or for dawdling.
absl::StatusOr<std::unique_ptr<Environment>> MakeTMaze(const EnvironmentOptions& options,
                                                       uint64_t seed);

// Ten times, name the first of two digits, for a return of -1 to 1. In the large one, name the
// second, for 1,000 times the reward.
absl::StatusOr<std::unique_ptr<Environment>> MakeLookup(const EnvironmentOptions& options,
                                                        uint64_t seed);
absl::StatusOr<std::unique_ptr<Environment>> MakeLargeLookup(const EnvironmentOptions& options,
                                                             uint64_t seed);

// Ten moves of up to 0.5 along each axis, by a Gaussian head, towards a target at a distance of 1.
// The return is 1 less the mean distance after a move.
absl::StatusOr<std::unique_ptr<Environment>> MakeReach(const EnvironmentOptions& options,
                                                       uint64_t seed);

// A level with one observation and one head. Does the action repeats.
class ToyEnvironment : public Environment {
 protected:
  ToyEnvironment(ObservationSpec observation, HeadSpec head, int repeats, uint64_t seed)
      : Environment({{std::move(observation)}, {std::move(head)}}),
        repeats_(repeats),
        random_(seed) {}
  ToyEnvironment(ObservationSpec observation, int choices, int repeats, uint64_t seed)
      : ToyEnvironment(std::move(observation), {.name = "action", .size = choices}, repeats, seed) {
  }

 private:
  virtual void Start(Random& random) = 0;
  virtual StepResult Tick(ActionView action) = 0;
  virtual void Draw(std::byte* out) const = 0;

  absl::Status Begin(ObservationView out) final {
    Start(random_);
    if (!out.empty()) Draw(out[0]);
    return absl::OkStatus();
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) final {
    StepResult total;
    for (int i = 0; i < repeats_ && total.outcome == Outcome::kRunning; ++i) {
      const StepResult tick = Tick(action);
      total = {total.reward + tick.reward, tick.outcome};
    }
    if (!out.empty()) Draw(out[0]);
    return total;
  }

  int repeats_;
  Random random_;
};

}  // namespace springbok
