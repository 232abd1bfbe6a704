#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/spec.h"
#include "common/status.h"
#include "common/step.h"

namespace springbok {

struct ActionView {
  std::span<const int32_t> choices;  // One for each head; kUnused if it is Gaussian or unused.
  std::span<const float> values;     // Of all Gaussian heads, in order.
};

// Where to write one frame of each observation tensor. Empty: no observation is wanted.
using ObservationView = std::span<std::byte* const>;

struct StepResult {
  float reward = 0;  // The raw change of score.
  Outcome outcome = Outcome::kRunning;
  // The episode ended for learning only, as when a life is lost: Reset goes on with the same game.
  bool game_continues = false;
};

struct Picture {
  int height = 0;
  int width = 0;
  std::vector<uint8_t> rgb;
};

// Says that slow work is going on. An error stops the work.
using Heartbeat = std::function<absl::Status()>;

// One game instance, driven by one thread at a time. Its seed, given at creation, decides all its
// episodes. An actor steps it through a VectorAdapter.
class Environment {
 public:
  virtual ~Environment() = default;

  const Spec& spec() const { return spec_; }
  // Both calls give kUnavailable if the game was lost, as when its process died. Reset may then be
  // tried again.
  //
  // Begins an episode and writes its first observation.
  absl::Status Reset(ObservationView out);
  // Needs a running episode and an action that fits the spec. When the episode ends, `out` is its
  // last observation.
  absl::StatusOr<StepResult> Step(ActionView action, ObservationView out);

  // How the game looks to a person, if it has more to show than its observation.
  virtual absl::StatusOr<Picture> Show() { return Picture(); }
  // For a game that has timeouts of its own, to call while it waits. Its errors are kCancelled.
  virtual void SetHeartbeat(const Heartbeat& /*heartbeat*/) {}
  // Since the last call.
  virtual CommandCounts TakeCounts() { return {}; }
  // Lines for the start of a run: what a user's environment was given, and how it is read.
  virtual std::vector<std::string> Notes() const { return {}; }
  // Whether a user's environment is known to end its games.
  virtual bool HasTimeLimit() const { return false; }

 protected:
  explicit Environment(Spec spec) : spec_(std::move(spec)), action_values_(spec_.action_values()) {}

 private:
  virtual absl::Status Begin(ObservationView out) = 0;
  virtual absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) = 0;

  Spec spec_;
  size_t action_values_;
  bool running_ = false;
};

inline absl::Status CheckReward(float reward) {
  if (std::isfinite(reward)) return absl::OkStatus();
  return Failure("an environment gave a reward of ", reward);
}

// Call before there are other threads.
void ConfigureEnvironments();

}  // namespace springbok
