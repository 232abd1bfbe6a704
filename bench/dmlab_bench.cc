// What our adapter adds to DeepMind Lab's own step time. Two engines play the same episode in
// turn, step by step: one through bare calls that read the picture and the instruction, and one
// through the adapter. Usage: dmlab_bench [LEVEL], with DMLab installed or at $DMLAB_PATH.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "common/clock.h"
#include "common/random.h"
#include "envs/dmlab/game.h"
#include "envs/dmlab/install.h"
#include "envs/dmlab/level_cache.h"
#include "levels/registry.h"

namespace springbok::dmlab {
namespace {

constexpr int kSteps = 3000;

absl::Status Measure(const std::string& name) {
  EnvironmentOptions options;
  options.level_name = name;
  options.num_action_repeats = 4;
  options.width = 96;
  options.height = 72;
  options.dmlab_episode_seeds = 1;
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(name));
  if (level.family != Family::kDmlab) return BadInput(name, " is not a level of DeepMind Lab");
  SB_ASSIGN_OR_RETURN(const auto adapted, MakeEnvironment(options, 1));
  SB_ASSIGN_OR_RETURN(const fs::path runfiles, FindInstall(""));
  LevelCache cache("");
  SB_ASSIGN_OR_RETURN(const auto bare, OpenLevel(runfiles, level.game, options, cache.params()));
  const std::array<int, 2> wanted = {bare->Find("RGB_INTERLEAVED"), bare->Find("INSTR")};
  std::vector<std::byte> pixels(adapted->spec().observations[0].frame_bytes());
  std::vector<std::byte> words(adapted->spec().observations[1].frame_bytes());
  const std::array<std::byte*, 2> out = {pixels.data(), words.data()};

  std::vector<double> bare_times;
  std::vector<double> ratios;
  Random random(1);
  for (int episode = 0; ratios.size() < kSteps; ++episode) {
    SB_RETURN_IF_ERROR(adapted->Reset(out));
    if (bare->Call(&Api::start, episode, 0) != 0) return Failure(bare->Error());
    while (ratios.size() < kSteps) {
      const std::array<int32_t, 1> action = {random.Below(options.dmlab_action_set)};
      const double start = Now();
      double reward = 0;
      bare->Call(&Api::act_discrete, ActionSet(options.dmlab_action_set)[action[0]].data());
      if (bare->Call(&Api::advance, options.num_action_repeats, &reward) != Status::kRunning) break;
      for (Observation seen; const int index : wanted) {
        if (index >= 0) bare->Call(&Api::observation, index, &seen);
      }
      const double middle = Now();
      SB_ASSIGN_OR_RETURN(const StepResult result, adapted->Step({action}, out));
      if (result.outcome != Outcome::kRunning) break;
      ratios.push_back((Now() - middle) / (middle - start));
      bare_times.push_back(middle - start);
    }
  }
  std::ranges::sort(ratios);
  std::ranges::sort(bare_times);
  std::printf("%s, medians of %d steps: %.0f us bare, and %+.1f%% through the adapter\n",
              name.c_str(), kSteps, 1e6 * bare_times[kSteps / 2], 100 * (ratios[kSteps / 2] - 1));
  return absl::OkStatus();
}

}  // namespace
}  // namespace springbok::dmlab

int main(int argc, char** argv) {
  springbok::ConfigureEnvironments();
  const absl::Status status =
      springbok::dmlab::Measure(argc > 1 ? argv[1] : "rooms_collect_good_objects_train");
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 2;
}
