#pragma once

#include <deque>
#include <vector>

#include "common/random.h"
#include "envs/environment.h"

namespace springbok {

// What an agent should be given at one step, worked out without Batch.
struct Sight {
  std::vector<uint8_t> image;  // [stack][height][width]
  std::vector<float> vector;
  std::vector<uint8_t> mask;
  std::vector<int32_t> words;  // Up to 4, and perhaps none.
  bool first = true;
  float last_reward = 0;
  std::vector<int32_t> last_choices = {kUnused, kUnused};
};

struct Move {
  Sight before;
  std::vector<int32_t> choices;
  StepResult result;
  Sight after;  // Of the same episode, even if that has ended.
};

// Noise to look at, and all that a spec can hold for today's models: a stacked image, a vector,
// words, a masked head, and a second head that only some actions use. Episodes last 7 steps, and
// are terminated and truncated in turn. Step n of its life earns n * `reward_scale`, less
// `reward_offset`.
class ScriptedEnvironment final : public Environment {
 public:
  static constexpr int kStack = 4;
  static constexpr int kHeight = 37;
  static constexpr int kWidth = 44;
  static constexpr int kEpisodeSteps = 7;

  ScriptedEnvironment(uint64_t seed, float reward_scale, float reward_offset);

  const std::vector<Move>& history() const { return history_; }

 private:
  absl::Status Begin(ObservationView out) override;
  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override;
  void Observe(ObservationView out);

  Random random_;
  float reward_scale_;
  float reward_offset_;
  std::deque<std::vector<uint8_t>> stack_;
  Sight sight_;
  std::vector<Move> history_;
};

}  // namespace springbok
