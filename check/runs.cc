#include <csignal>
#include <map>
#include <memory>
#include <numeric>

#include "absl/strings/str_format.h"
#include "check/check.h"
#include "common/signals.h"
#include "common/text.h"
#include "launch/child.h"
#include "store/run_directory.h"

namespace springbok {
namespace {

using Flags = std::map<std::string, std::string>;

constexpr double kHungRunSeconds = 150;
constexpr size_t kJudgedGames = 100;

// The mean return of the latest games, or minus infinity until there are enough.
double RecentReturn(const Checkpoint& checkpoint) {
  const std::vector<double>& returns = checkpoint.counters.recent_returns;
  if (returns.size() < kJudgedGames) return -INFINITY;
  return std::accumulate(returns.begin(), returns.end(), 0.0) / std::ssize(returns);
}

absl::StatusOr<Checkpoint> NewestIn(const fs::path& logdir) {
  SB_ASSIGN_OR_RETURN(std::optional<Checkpoint> newest, LoadNewestCheckpoint(logdir));
  if (!newest) return Failure("the run left no checkpoint");
  return *std::move(newest);
}

// Tells when a run's best checkpoint reaches a return. Reads the file only when it has changed.
class GoalWatcher {
 public:
  GoalWatcher(const fs::path& logdir, double goal) : best_(logdir / kBestCheckpoint), goal_(goal) {}

  bool Reached() {
    std::error_code missing;
    const fs::file_time_type written = fs::last_write_time(best_, missing);
    if (missing || written == read_) return false;
    const absl::StatusOr<Checkpoint> best = ReadCheckpoint(best_);
    if (!best.ok()) return false;
    read_ = written;
    return RecentReturn(*best) >= goal_;
  }

 private:
  fs::path best_;
  double goal_;
  std::optional<fs::file_time_type> read_;
};

// Runs this program to its end, or stops it once it has reached `goal`.
absl::StatusOr<Checkpoint> TrainIn(const fs::path& logdir, Flags flags, double goal = INFINITY) {
  flags.insert({{"logdir", logdir}, {"checkpoint_secs", "0.5"}, {"num_actors", "2"}});
  Child run("the run", OwnProgram(flags));
  run.set_listener([](const Event&) {});
  SB_RETURN_IF_ERROR(run.Start());
  GoalWatcher watcher(logdir, goal);
  bool stopped = false;
  std::optional<int> exit_status;
  for (WaitClock waited; !(exit_status = run.Poll());) {
    if (waited.Seconds() > kHungRunSeconds)
      return Failure("the run did not end in ", kHungRunSeconds, " seconds");
    SB_RETURN_IF_ERROR(Pause(kPollSeconds));
    if (!stopped && watcher.Reached()) {
      stopped = true;
      run.Signal(SIGTERM);
    }
  }
  if (*exit_status != 0 && !(stopped && *exit_status == 128 + SIGTERM))
    return run.ErrorOf(*exit_status);
  if (!stopped) return NewestIn(logdir);
  return ReadCheckpoint(logdir / kBestCheckpoint);
}

absl::StatusOr<std::string> LearnTask(const Flags& flags, double goal) {
  SB_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Make());
  SB_ASSIGN_OR_RETURN(const Checkpoint learnt, TrainIn(folder.path(), flags, goal));
  std::string words = absl::StrFormat("a return of %.2f after %s frames", RecentReturn(learnt),
                                      HumanCount(learnt.counters.frames));
  if (RecentReturn(learnt) >= goal) return words;
  return Failure(words, ", short of ", goal);
}

// With a learning rate of 0, a resumed run must hand back the very weights that it was given.
absl::StatusOr<std::string> ResumeAcross(const std::string& first, const std::string& second) {
  SB_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Make());
  SB_ASSIGN_OR_RETURN(const Checkpoint saved,
                      TrainIn(folder.path(), {{"device", first},
                                              {"level_name", "catch"},
                                              {"use_lstm", "true"},
                                              {"total_environment_frames", "1600"}}));
  SB_ASSIGN_OR_RETURN(
      const Checkpoint resumed,
      TrainIn(folder.path(),
              {{"device", second}, {"learning_rate", "0"}, {"total_environment_frames", "3200"}}));
  if (saved.optimizer_steps == 0 || resumed.optimizer_steps != 2 * saved.optimizer_steps) {
    return Failure("the optimizer made ", saved.optimizer_steps, " steps, and had then made ",
                   resumed.optimizer_steps, " after as many again");
  }
  for (const auto& [name, tensor] : saved.tensors) {
    if (name.starts_with("weights/") && tensor.values != resumed.tensors.at(name).values)
      return Failure(name, " changed on the way");
  }
  return "the weights came back bit for bit";
}

absl::StatusOr<std::string> PlayAtari(const std::string& device, const std::string& rom_path) {
  SB_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Make());
  SB_ASSIGN_OR_RETURN(const Checkpoint played,
                      TrainIn(folder.path(), {{"device", device},
                                              {"rom_path", rom_path},
                                              {"level_name", "pong"},
                                              {"batch_size", "4"},
                                              {"envs_per_actor", "2"},
                                              {"total_environment_frames", "20000"}}));
  const std::vector<double>& games = played.counters.recent_returns;
  // An untrained agent loses, by about 21 points.
  if (games.empty() || std::ranges::max(games) >= 0 || played.optimizer_steps == 0)
    return Failure("no game of Pong was played to its end and learnt from");
  return absl::StrCat(Plural(std::ssize(games), "game"), " of Pong, and ",
                      Plural(played.optimizer_steps, "update"));
}

}  // namespace

std::vector<Check> RunChecks(bool cuda, const std::string& rom_path) {
  const std::string device = cuda ? "cuda" : "cpu";
  const auto learning = [&](const std::string& name, Flags flags, double goal) {
    flags.insert({{"device", device}, {"optimizer", "adam"}, {"entropy_cost", "0.003"}});
    return Check{name, [=] { return LearnTask(flags, goal); }};
  };
  const auto resuming = [](const std::string& first, const std::string& second) {
    return Check{absl::StrCat("saves on ", first, " and resumes on ", second),
                 [=] { return ResumeAcross(first, second); }};
  };
  std::vector<Check> checks = {learning("learns catch", {{"level_name", "catch"}}, 0.9),
                               learning("learns tmaze with an LSTM",
                                        {{"level_name", "tmaze"},
                                         {"use_lstm", "true"},
                                         {"model", "auto"},
                                         {"normalize_input", "true"},
                                         {"use_last_action_reward", "false"},
                                         {"unroll_length", "20"},
                                         {"batch_size", "8"},
                                         {"learning_rate", "0.001"},
                                         {"entropy_cost", "0.02"}},
                                        0.9),
                               learning("learns reach with Gaussian actions",
                                        {{"level_name", "reach"}, {"discounting", "0.9"}}, 0.75),
                               resuming(device, "cpu")};
  if (cuda) checks.push_back(resuming("cpu", device));
  if (SPRINGBOK_HAS_ATARI)
    checks.push_back({"plays Atari", [=] { return PlayAtari(device, rom_path); }});
  return checks;
}

}  // namespace springbok
