#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "envs/toy.h"

namespace springbok {
namespace {

constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = 1.1;
constexpr double kHalfLength = 0.5;
constexpr double kForce = 10;
constexpr double kTickSeconds = 0.02;
constexpr double kFarthest = 2.4;
constexpr double kSteepest = 12 * std::numbers::pi / 180;
constexpr int kMaxTicks = 500;

class CartPole final : public ToyEnvironment {
 public:
  CartPole(const EnvironmentOptions& options, uint64_t seed)
      : ToyEnvironment({"state", ObservationKind::kVector, {4}}, 2, options.num_action_repeats,
                       seed) {}

 private:
  void Start(Random& random) override {
    for (double& x : state_) x = random.Uniform() * 0.1 - 0.05;
    ticks_ = 0;
  }

  StepResult Tick(ActionView action) override {
    const int choice = action.choices[0];
    auto& [position, speed, angle, spin] = state_;
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);
    const double push =
        ((choice == 1 ? kForce : -kForce) + kPoleMass * kHalfLength * spin * spin * sine) /
        kTotalMass;
    const double turn = (kGravity * sine - cosine * push) /
                        (kHalfLength * (4.0 / 3 - kPoleMass * cosine * cosine / kTotalMass));
    position += kTickSeconds * speed;
    speed += kTickSeconds * (push - kPoleMass * kHalfLength * turn * cosine / kTotalMass);
    angle += kTickSeconds * spin;
    spin += kTickSeconds * turn;
    if (std::abs(position) > kFarthest || std::abs(angle) > kSteepest) {
      return {1, Outcome::kTerminated};
    }
    return {1, ++ticks_ < kMaxTicks ? Outcome::kRunning : Outcome::kTruncated};
  }

  void Draw(std::byte* out) const override {
    std::array<float, 4> shown;
    for (size_t i = 0; i < shown.size(); ++i) shown[i] = static_cast<float>(state_[i]);
    std::memcpy(out, shown.data(), sizeof shown);
  }

  std::array<double, 4> state_ = {};
  int ticks_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakeCartPole(const EnvironmentOptions& options,
                                                          uint64_t seed) {
  return std::make_unique<CartPole>(options, seed);
}

}  // namespace springbok
