#include "app/evaluator.h"

#include <nlohmann/json.hpp>
#include <set>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "app/logdir.h"
#include "app/trial.h"
#include "common/random.h"
#include "common/text.h"
#include "config/compare.h"
#include "envs/own_options.h"
#include "launch/child.h"

namespace springbok {
namespace {

// Keeps the evaluations' games apart from those of tests, as the best checkpoint is chosen by them.
constexpr uint64_t kEvaluationStream = 0xE7A1;
// What a slow evaluation prints may say why it is slow.
constexpr double kSilentEvaluationSeconds = 15;

std::vector<LevelScore> ScoresIn(const std::string& test) {
  const auto json = nlohmann::ordered_json::parse(test);
  std::vector<LevelScore> scores;
  for (const auto& [name, level] : json.at("levels").items())
    scores.push_back({name, level.at("mean_return"), std::ssize(level.at("returns")),
                      level.value("info", Info())});
  return scores;
}

class ChildEvaluator final : public Evaluator {
 public:
  ChildEvaluator(Settings flags, Suite suite, std::string conditions, ScratchFolder scratch)
      : flags_(std::move(flags)),
        suite_(std::move(suite)),
        conditions_(std::move(conditions)),
        scratch_(std::move(scratch)) {}

  const Suite& suite() const override { return suite_; }
  std::string conditions() const override { return conditions_; }

  absl::Status Start(const fs::path& checkpoint) override {
    flags_.checkpoint = (fs::path(".") / checkpoint).string();
    flags_.output = output().string();
    child_.emplace("evaluation", OwnProgram(ToFlags(flags_)));
    child_->set_listener([this](const Event& event) {
      const bool shown = event.kind == Event::Kind::kWarning
                             ? warnings_.insert(event.text).second
                             : child_->age() > kSilentEvaluationSeconds;
      if (shown) child_->Show(event);
    });
    return child_->Start();
  }

  absl::StatusOr<std::optional<std::vector<LevelScore>>> Poll() override {
    child_->KillIfFrozen();
    const std::optional<int> exit_status = child_->Poll();
    if (!exit_status) return std::nullopt;
    if (*exit_status != 0) return child_->ErrorOf(*exit_status);
    SB_ASSIGN_OR_RETURN(const std::string test, ReadFile(output(), size_t{1} << 30));
    return ScoresIn(test);
  }

 private:
  fs::path output() const { return scratch_.path() / "test.json"; }

  Settings flags_;
  Suite suite_;
  std::string conditions_;
  ScratchFolder scratch_;
  std::optional<Child> child_;
  std::set<std::string> warnings_;  // Each is shown once, not once for each evaluation.
};

// Loads each level, unless the run's own trial has, and returns the test's options.
absl::StatusOr<Options> TryLevels(const Settings& flags, bool named, const Options& run,
                                  const std::optional<Spec>& spec) {
  SB_ASSIGN_OR_RETURN(Options test,
                      OptionsToPlay(flags, Select(ToSettings(run.config), kInCheckpoint)));
  if (!named) {
    for (const SuiteLevel& level : test.learner.suite.levels) {
      if (NamesCode(level.name))
        return BadInput(level.name,
                        " is code, which is loaded only if this command names it; if you trust it, "
                        "give that flag again");
    }
  }
  if (!test.environment.sc2.ports.empty())
    return BadInput("it needs games of its own, and those at a --sc2_port are the actors'");
  const bool as_in_training =
      run.config.eval_level_name.empty() && run.config.eval_env_options.empty();
  if (as_in_training && run.config.task < 0) return test;
  SB_ASSIGN_OR_RETURN(const Spec theirs, TryPlaying(test));
  if (!spec || theirs == *spec) return test;
  return BadInput("its levels have [", Describe(theirs), "] but the run has [", Describe(*spec),
                  "]");
}

}  // namespace

Settings FlagsToTest(const Settings& given) {
  Settings flags = Select(given, kToOwnActors);
  flags.mode = Mode::kTest;
  return flags;
}

absl::StatusOr<std::unique_ptr<Evaluator>> MakeEvaluator(const Settings& given,
                                                         const Options& options,
                                                         const std::optional<Spec>& spec) {
  const Config& config = options.config;
  const bool own_levels = !config.eval_level_name.empty();
  Settings flags = FlagsToTest(given);
  flags.level_name = own_levels ? config.eval_level_name : config.level_name;
  flags.test_num_episodes = config.eval_episodes;
  flags.seed = static_cast<int64_t>(MixSeed({kEvaluationStream, options.learner.seed}) >> 2);
  flags.greedy = config.greedy;
  flags.opponents = config.opponents;
  flags.test_opponent = config.test_opponent;
  flags.test_threads = std::max(options.learner.cores / 4, 1);
  flags.actor_timeout_secs = config.actor_timeout_secs;
  if (!config.eval_env_options.empty()) flags.env_options = config.eval_env_options;
  const bool named = own_levels ? given.eval_level_name.has_value() : given.level_name.has_value();
  const absl::StatusOr<Options> test = TryLevels(flags, named, options, spec);
  if (absl::IsInvalidArgument(test.status())) {
    return BadInput("cannot evaluate on ", own_levels ? "--eval_level_name=" : "--level_name=",
                    Printable(*flags.level_name), ": ", test.status().message());
  }
  SB_RETURN_IF_ERROR(test.status());
  // A waiting checkpoint may have other settings, which this start has corrected.
  Settings task = TaskSettings(test->config, test->family);
  task.greedy = config.greedy;
  if (config.test_opponent == TestOpponent::kRandom) task.test_opponent = config.test_opponent;
  const auto checksum =
      absl::ComputeCrc32c(absl::StrJoin(ToFlags(task), "\n", absl::PairFormatter("=")));
  flags = Merge(std::move(flags), task);
  if (test->family == Family::kGym) flags.log_info = config.log_info;
  SB_ASSIGN_OR_RETURN(ScratchFolder scratch, ScratchFolder::Make());
  return std::make_unique<ChildEvaluator>(flags, test->learner.suite,
                                          absl::StrFormat("%08x", static_cast<uint32_t>(checksum)),
                                          std::move(scratch));
}

}  // namespace springbok
