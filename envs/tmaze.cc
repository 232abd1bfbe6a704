#include <array>
#include <cstring>

#include "envs/toy.h"

namespace springbok {
namespace {

constexpr int kShortest = 4;
constexpr int kLongest = 7;
constexpr int kMostSteps = 60;

class TMaze final : public ToyEnvironment {
 public:
  TMaze(const EnvironmentOptions& options, uint64_t seed)
      : ToyEnvironment({"place", ObservationKind::kVector, {kPlaces}}, 3,
                       options.num_action_repeats, seed) {}

 private:
  enum Move { kLeft, kRight, kForward };
  enum Place { kCueLeft, kCueRight, kCorridor, kJunction, kPlaces };

  void Start(Random& random) override {
    goal_ = random.Below(2);
    length_ = kShortest + random.Below(kLongest - kShortest + 1);
    position_ = 0;
    steps_ = 0;
  }

  // Only "forward" leads on, so the last action cannot carry the cue.
  StepResult Tick(ActionView action) override {
    const int choice = action.choices[0];
    if (position_ == length_ && choice != kForward) {
      return {choice == goal_ ? 1.0F : -1.0F, Outcome::kTerminated};
    }
    if (position_ < length_ && choice == kForward) ++position_;
    return ++steps_ < kMostSteps ? StepResult{} : StepResult{-1, Outcome::kTerminated};
  }

  void Draw(std::byte* out) const override {
    std::array<float, kPlaces> place = {};
    place[position_ == 0 ? kCueLeft + goal_ : position_ < length_ ? kCorridor : kJunction] = 1;
    std::memcpy(out, place.data(), sizeof(place));
  }

  int goal_ = 0;
  int length_ = 0;
  int position_ = 0;
  int steps_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakeTMaze(const EnvironmentOptions& options,
                                                       uint64_t seed) {
  return std::make_unique<TMaze>(options, seed);
}

}  // namespace springbok
