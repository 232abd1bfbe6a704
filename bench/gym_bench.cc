// What the bridge adds to a Python environment that takes 100 us a step:
// gym_bench [ENVIRONMENTS [halves]]. As in a run with an actor for each core, the actor and its
// Python share one. With `halves` they have two, and the games are stepped in halves.
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/log/check.h"
#include "actors/rollout.h"
#include "common/clock.h"
#include "common/process.h"
#include "envs/gym/vector.h"
#include "envs/python.h"

namespace springbok {
namespace {

constexpr int kUnrollLength = 64;  // The default.
constexpr int kSteps = 2048;
constexpr int kRounds = 21;

class FreePolicy final : public Policy {
  absl::Status Evaluate(const Batch& /*batch*/, int /*t*/, Columns /*columns*/,
                        std::span<float> /*state*/, std::span<float> /*logits*/) override {
    return absl::OkStatus();
  }
};

double SecondsThroughBridge(Rollout& rollout, int count) {
  FreePolicy policy;
  const double start = Now();
  int steps = 0;
  for (; steps < kSteps; steps += count * kUnrollLength) CHECK_OK(rollout.Run(policy));
  return (Now() - start) / steps;
}

void Run(int count, bool in_halves) {
  cpu_set_t here = {};
  CPU_SET(sched_getcpu(), &here);
  if (!in_halves) CHECK_EQ(sched_setaffinity(0, sizeof here, &here), 0);
  setenv("PYTHONPATH", SPRINGBOK_SOURCE_DIR "/bench", 1);
  const fs::path python = FindPython("").value();
  const LevelFactory level = {"gym:busy_env:Busy-v0", [&](const Heartbeat& heartbeat) {
                                return gym::MakeVector({.step_in_halves = in_halves}, heartbeat);
                              }};
  Rollout rollout(MakePlayers({&level, 1}, 0, count, 1).value(), kUnrollLength, 0);
  std::vector<std::pair<double, double>> rounds;
  while (rounds.size() < kRounds) {
    const double alone =
        std::stod(RunToEnd({python, {python, "-m", "busy_env", std::to_string(kSteps)}}).value());
    rounds.emplace_back(SecondsThroughBridge(rollout, count) / alone, alone);
  }
  std::ranges::sort(rounds);
  const auto [ratio, alone] = rounds[kRounds / 2];
  std::printf(
      "%d environments: %.1f us a step in Python alone, and %.1f%% more through the bridge\n",
      count, 1e6 * alone, 100 * (ratio - 1));
}

}  // namespace
}  // namespace springbok

int main(int argc, char** argv) try {
  springbok::Run(argc > 1 ? std::max(std::stoi(argv[1]), 1) : 8, /*in_halves=*/argc > 2);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
