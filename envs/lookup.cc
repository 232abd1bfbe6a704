#include <array>
#include <cstring>

#include "envs/toy.h"

namespace springbok {
namespace {

constexpr int kDigits = 4;
constexpr int kQuestions = 10;

// Shows which of the two levels it is, and two digits.
class Lookup final : public ToyEnvironment {
 public:
  Lookup(bool large, const EnvironmentOptions& options, uint64_t seed)
      : ToyEnvironment({"question", ObservationKind::kVector, {kInputs}}, kDigits,
                       options.num_action_repeats, seed),
        large_(large) {}

 private:
  static constexpr int kInputs = 2 + 2 * kDigits;

  void Start(Random& random) override {
    for (std::array<int, 2>& digits : questions_) {
      for (int& digit : digits) digit = random.Below(kDigits);
    }
    asked_ = 0;
  }

  StepResult Tick(ActionView action) override {
    const int choice = action.choices[0];
    const bool right = choice == questions_[asked_++][large_ ? 1 : 0];
    return {(right ? 0.1F : -0.1F) * (large_ ? 1000 : 1),
            asked_ < kQuestions ? Outcome::kRunning : Outcome::kTerminated};
  }

  void Draw(std::byte* out) const override {
    std::array<float, kInputs> shown = {};
    shown[large_ ? 1 : 0] = 1;
    shown[2 + questions_[asked_][0]] = 1;
    shown[2 + kDigits + questions_[asked_][1]] = 1;
    std::memcpy(out, shown.data(), sizeof(shown));
  }

  bool large_;
  std::array<std::array<int, 2>, kQuestions + 1> questions_ = {};
  int asked_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakeLookup(const EnvironmentOptions& options,
                                                        uint64_t seed) {
  return std::make_unique<Lookup>(false, options, seed);
}

absl::StatusOr<std::unique_ptr<Environment>> MakeLargeLookup(const EnvironmentOptions& options,
                                                             uint64_t seed) {
  return std::make_unique<Lookup>(true, options, seed);
}

}  // namespace springbok
