#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/random.h"
#include "levels/registry.h"
#include "tests/support/checks.h"

namespace springbok {

// Steps an environment and holds its latest observation, all tensors end to end. `fill` is what
// that memory holds before each call.
class Driver {
 public:
  Driver(const EnvironmentOptions& options, uint64_t seed, char fill = 0)
      : environment_(Must(MakeEnvironment(options, seed))), fill_(fill) {}

  Environment& environment() { return *environment_; }
  const std::string& frame() const { return frame_; }

  const std::string& Reset() {
    Must(environment_->Reset(Slots()));
    CheckGuard();
    return frame_;
  }
  StepResult Step(const std::vector<int32_t>& choices) {
    const StepResult result = Must(environment_->Step({choices}, Slots()));
    CheckGuard();
    return result;
  }
  StepResult Step(int choice) { return Step(std::vector{choice}); }

  // A record of all that happens over some steps of seeded random play.
  std::string Play(int steps) {
    Random random(7);
    std::string record = Reset();
    for (int i = 0; i < steps; ++i) {
      std::vector<int32_t> choices;
      for (const HeadSpec& head : environment_->spec().heads) {
        choices.push_back(choices.empty() || head.UsedWith(choices[0]) ? random.Below(head.size)
                                                                       : kUnused);
      }
      const StepResult result = Step(choices);
      absl::StrAppend(&record, frame_, result.reward, static_cast<int>(result.outcome));
      if (result.outcome != Outcome::kRunning) record += Reset();
    }
    return record;
  }

 private:
  static constexpr size_t kGuardBytes = 64;

  std::vector<std::byte*> Slots() {
    size_t size = 0;
    for (const ObservationSpec& spec : environment_->spec().observations)
      size += spec.frame_bytes();
    frame_.assign(size + kGuardBytes, fill_);
    std::vector<std::byte*> slots;
    for (char* next = frame_.data();
         const ObservationSpec& spec : environment_->spec().observations) {
      slots.push_back(reinterpret_cast<std::byte*>(next));
      next += spec.frame_bytes();
    }
    return slots;
  }

  void CheckGuard() {
    EXPECT_TRUE(frame_.ends_with(std::string(kGuardBytes, fill_)))
        << "it wrote past its observation";
    frame_.resize(frame_.size() - kGuardBytes);
  }

  std::unique_ptr<Environment> environment_;
  char fill_;
  std::string frame_;
};

// What actors rely on in any environment. A random player's episodes must be under 2,000 steps.
inline void CheckConformance(const EnvironmentOptions& options) {
  constexpr int kSteps = 200;
  Driver driver(options, 1);
  Environment& environment = driver.environment();
  Must(Validate(environment.spec()));
  std::vector<int32_t> action;
  for (const HeadSpec& head : environment.spec().heads)
    action.push_back(head.UsedWith(0) ? 0 : kUnused);
  EXPECT_FALSE(environment.Step({action}, {}).ok()) << "it stepped before a reset";

  const std::string record = driver.Play(kSteps);
  EXPECT_TRUE(record == Driver(options, 1, /*fill=*/'x').Play(kSteps))
      << "one seed gave two games, or part of an observation was not written";
  EXPECT_FALSE(record == Driver(options, 2).Play(kSteps)) << "the seed makes no difference";

  for (const int outside : {-1, environment.spec().heads[0].size}) {
    std::vector<int32_t> wrong = action;
    wrong[0] = outside;
    EXPECT_FALSE(environment.Step({wrong}, {}).ok()) << "it took action " << outside;
  }
  int steps = 0;
  while (Must(environment.Step({action}, {})).outcome == Outcome::kRunning)
    ASSERT_LT(++steps, 2000);
  EXPECT_FALSE(environment.Step({action}, {}).ok()) << "it stepped after the episode's end";
  driver.Reset();
  driver.Step(action);
}

}  // namespace springbok
