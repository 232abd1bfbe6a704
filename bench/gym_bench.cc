// What the bridge adds to a Python environment that takes 100 us a step: gym_bench [ENVIRONMENTS].
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/log/check.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/signals.h"
#include "envs/gym/vector.h"
#include "envs/python.h"

namespace springbok {
namespace {

constexpr int kSteps = 4800;
constexpr int kRounds = 9;

double SecondsThroughBridge(VectorEnvironment& games, Batch& batch) {
  std::vector<GameState> states(batch.shape().columns);
  const double start = Now();
  for (int step = 0; step < kSteps; step += batch.shape().columns) {
    batch.finals().clear();
    CHECK_OK(games.Step(batch, 0, states));
  }
  return (Now() - start) / kSteps;
}

void Run(int count) {
  setenv("PYTHONPATH", SPRINGBOK_SOURCE_DIR "/bench", 1);
  const fs::path python = FindPython("").value();
  const std::unique_ptr<VectorEnvironment> games = gym::MakeVector({}, CheckNotStopped);
  Spec spec;
  for (int column = 0; column < count; ++column)
    spec = games->Load(column, {"gym:busy_env:Busy-v0", 1}).value().spec;
  Batch batch(spec, {1, count});
  for (int column = 0; column < count; ++column) {
    CHECK_OK(games->Reset(batch, 0, column));
    batch.Choices(1, column)[0] = 1;
  }
  std::vector<std::pair<double, double>> rounds;
  while (rounds.size() < kRounds) {
    const double alone =
        std::stod(RunToEnd({python, {python, "-m", "busy_env", std::to_string(kSteps)}}).value());
    rounds.emplace_back(SecondsThroughBridge(*games, batch) / alone, alone);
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
  springbok::Run(argc > 1 ? std::max(std::stoi(argv[1]), 1) : 8);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
