#include "tests/support/scripted_environment.h"

#include <cstring>

namespace springbok {

ScriptedEnvironment::ScriptedEnvironment(uint64_t seed, float reward_scale, float reward_offset)
    : Environment({{{"image", ObservationKind::kImage, {kHeight, kWidth, 1}, kStack},
                    {"vector", ObservationKind::kVector, {3}},
                    {"allowed", ObservationKind::kMask, {5}},
                    {"words", ObservationKind::kTokens, {4}, 1, 9}},
                   {{.name = "verb", .size = 5, .mask = "allowed"},
                    {.name = "object", .size = 3, .used_with = {1, 2, 4}}}}),
      random_(seed),
      reward_scale_(reward_scale),
      reward_offset_(reward_offset) {}

absl::Status ScriptedEnvironment::Begin(ObservationView out) {
  stack_.clear();
  sight_ = {};
  Observe(out);
  return absl::OkStatus();
}

absl::StatusOr<StepResult> ScriptedEnvironment::Advance(ActionView action, ObservationView out) {
  if (sight_.mask[action.choices[0]] == 0) return Failure("a masked action was taken");
  const int step = static_cast<int>(history_.size()) + 1;
  Move move = {sight_,
               {action.choices.begin(), action.choices.end()},
               {step * reward_scale_ - reward_offset_}};
  if (step % kEpisodeSteps == 0) {
    move.result.outcome =
        step / kEpisodeSteps % 2 == 1 ? Outcome::kTruncated : Outcome::kTerminated;
  }
  sight_ = {.first = false, .last_reward = move.result.reward, .last_choices = move.choices};
  Observe(out);
  move.after = sight_;
  return history_.emplace_back(move).result;
}

void ScriptedEnvironment::Observe(ObservationView out) {
  std::vector<uint8_t> frame(size_t{kHeight} * kWidth);
  for (uint8_t& pixel : frame) pixel = random_.Below(256);
  while (stack_.size() <= kStack) stack_.push_back(frame);
  stack_.pop_front();
  for (const auto& earlier : stack_)
    sight_.image.insert(sight_.image.end(), earlier.begin(), earlier.end());
  for (int i = 0; i < 3; ++i)
    sight_.vector.push_back(static_cast<float>(4 * random_.Uniform() - 1));
  sight_.mask.assign(5, 1);
  for (int i = 0; i < 2; ++i) sight_.mask[random_.Below(5)] = 0;
  sight_.words.resize(random_.Below(5));
  for (int32_t& word : sight_.words) word = 1 + random_.Below(8);
  // What follows the first 0 must not matter.
  std::vector<int32_t> tokens = sight_.words;
  tokens.insert(tokens.end(), {0, 3, 0, 5});
  std::memcpy(out[3], tokens.data(), 4 * sizeof(int32_t));
  std::memcpy(out[0], frame.data(), frame.size());
  std::memcpy(out[1], sight_.vector.data(), 3 * sizeof(float));
  std::memcpy(out[2], sight_.mask.data(), 5);
}

}  // namespace springbok
