#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "envs/toy.h"

namespace springbok {
namespace {

constexpr int kMoves = 10;
constexpr float kStride = 0.5F;

class Reach final : public ToyEnvironment {
 public:
  Reach(const EnvironmentOptions& options, uint64_t seed)
      : ToyEnvironment({"offset", ObservationKind::kVector, {2}},
                       {"velocity", HeadKind::kGaussian, 2}, options.num_action_repeats, seed) {}

 private:
  void Start(Random& random) override {
    const double angle = 2 * std::numbers::pi * random.Uniform();
    offset_ = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
    moves_ = 0;
  }

  StepResult Tick(ActionView action) override {
    for (size_t i = 0; i < offset_.size(); ++i)
      offset_[i] -= kStride * std::clamp(action.values[i], -1.0F, 1.0F);
    const float reward = (1 - std::hypot(offset_[0], offset_[1])) / kMoves;
    return {reward, ++moves_ < kMoves ? Outcome::kRunning : Outcome::kTruncated};
  }

  void Draw(std::byte* out) const override { std::memcpy(out, offset_.data(), sizeof offset_); }

  std::array<float, 2> offset_ = {};  // From the point to its target.
  int moves_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakeReach(const EnvironmentOptions& options,
                                                       uint64_t seed) {
  return std::make_unique<Reach>(options, seed);
}

}  // namespace springbok
