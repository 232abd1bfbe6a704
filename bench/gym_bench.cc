// What the bridge adds to a Python environment that takes 100 us a step: gym_bench [ENVIRONMENTS].
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/log/check.h"
#include "common/clock.h"
#include "common/process.h"
#include "envs/gym/game.h"
#include "envs/python.h"

namespace springbok {
namespace {

constexpr int kSteps = 4800;
constexpr int kRounds = 9;

double SecondsThroughBridge(const std::vector<std::unique_ptr<Environment>>& games,
                            ObservationView out) {
  const std::array<int32_t, 1> choice = {1};
  const double start = Now();
  for (size_t step = 0; step < kSteps; step += games.size()) {
    for (const auto& game : games) game->Foretell({choice});
    for (const auto& game : games) {
      if (game->Step({choice}, out).value().outcome != Outcome::kRunning)
        CHECK_OK(game->Reset(out));
    }
  }
  return (Now() - start) / kSteps;
}

void Run(int count) {
  setenv("PYTHONPATH", SPRINGBOK_SOURCE_DIR "/bench", 1);
  const fs::path python = FindPython("").value();
  std::array<float, 16> frame = {};
  const std::array out = {reinterpret_cast<std::byte*>(frame.data())};
  std::vector<std::unique_ptr<Environment>> games;
  while (std::ssize(games) < count)
    CHECK_OK(games.emplace_back(gym::MakeGame("busy_env:Busy-v0", {}, 1).value())->Reset(out));
  std::vector<std::pair<double, double>> rounds;
  while (rounds.size() < kRounds) {
    const double alone =
        std::stod(RunToEnd({python, {python, "-m", "busy_env", std::to_string(kSteps)}}).value());
    rounds.emplace_back(SecondsThroughBridge(games, out) / alone, alone);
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
