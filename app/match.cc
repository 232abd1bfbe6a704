// `springbok match`.
#include <algorithm>
#include <array>

#include "absl/log/globals.h"
#include "absl/log/log.h"
#include "actors/evaluate.h"
#include "app/contenders.h"
#include "app/output.h"
#include "app/verbs.h"
#include "common/console.h"
#include "common/text.h"
#include "levels/suites.h"
#include "results/match.h"
#include "results/recorder.h"

namespace springbok {
namespace {

// Keeps a match's games apart from those of training and of tests.
constexpr uint64_t kMatchStream = 0x3A7C;

using Sides = std::array<std::optional<ChosenCheckpoint>, 2>;

// The game is that of the first side that has a checkpoint, but for what is given.
absl::StatusOr<Options> MatchOptions(Settings given, const Sides& sides) {
  given.mode = Mode::kTest;
  given.opponents = OpponentChoice::kSelf;
  given.greedy = given.greedy.value_or(false);
  const std::optional<ChosenCheckpoint>& first = sides[0] ? sides[0] : sides[1];
  if (!first) {
    if (given.level_name) return MakeOptions(given);
    return BadInput("a match of random against random needs a --level_name");
  }
  const std::string level = first->settings.level_name.value_or("");
  const std::string other = sides[1] ? sides[1]->settings.level_name.value_or("") : level;
  if (!given.level_name && !IsSameLevel(level, other)) {
    return BadInput("A was trained on ", Printable(level), " and B on ", Printable(other),
                    "; say with --level_name which to play");
  }
  // Each side loads its own model.
  Settings stored = first->settings;
  given.model.reset();
  stored.model.reset();
  stored.model_checksum.reset();
  return OptionsToPlay(given, stored);
}

absl::StatusOr<Contender> LoadSide(const std::optional<ChosenCheckpoint>& side,
                                   const std::string& name, const Spec& spec,
                                   const Settings& given) {
  if (!side) return MakeRandomContender();
  absl::StatusOr<Contender> contender = LoadContender(side->checkpoint, spec, given);
  if (!contender.ok())
    return BadInput(Printable(name), " cannot play: ", contender.status().message());
  contender->sampling.greedy = given.greedy.value_or(false);
  return contender;
}

absl::StatusOr<std::vector<Episode>> PlayMatch(const Invocation& call, const Sides& sides,
                                               const Options& options) {
  constexpr int kSideBySide = 64;
  const bool heavy = IsHeavy(options.family);
  const int games = call.given.test_num_episodes.value_or(heavy ? 20 : 1000);
  SB_ASSIGN_OR_RETURN(Players players, MakePlayers(options.acting.levels, 0,
                                                   heavy ? 1 : std::min(games, kSideBySide),
                                                   MixSeed({kMatchStream, options.learner.seed})));
  SB_ASSIGN_OR_RETURN(Contender a, LoadSide(sides[0], call.operands[0], players.spec, call.given));
  SB_ASSIGN_OR_RETURN(Contender b, LoadSide(sides[1], call.operands[1], players.spec, call.given));
  if (const std::string& film = options.config.record; !film.empty()) {
    SB_ASSIGN_OR_RETURN(players.environment, Record(std::move(players.environment), film,
                                                    options.environment.num_action_repeats));
  }
  const auto progress = [&](int played) {
    ShowLiveLine(absl::StrCat(played, " of ", games, " games played"));
  };
  return PlayEpisodes(std::move(players), *a.policy, a.state_size, a.sampling, games, progress,
                      {{0, {1, std::make_shared<Contender>(std::move(b))}}});
}

}  // namespace

absl::Status RunMatch(const Invocation& call) {
  if (call.operands.size() != 2)
    return BadInput(
        "springbok match takes two players, each a run's folder, a checkpoint or random");
  Sides sides;
  for (size_t i = 0; i < sides.size(); ++i) {
    SB_ASSIGN_OR_RETURN(sides[i], FindContender(call.operands[i], "match"));
  }
  SB_ASSIGN_OR_RETURN(const Options options, MatchOptions(call.given, sides));
  if (options.config.json) absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
  UseThreads(1);
  SB_ASSIGN_OR_RETURN(const std::vector<Episode> episodes, PlayMatch(call, sides, options));
  MatchResult result = {call.operands[0], call.operands[1], options.config.level_name};
  for (const Episode& episode : episodes) {
    const Contest contest = episode.contest.value_or(Contest());
    result.by_seat[contest.seat].Add(contest.lead);
    result.returns.push_back(episode.score);
  }
  const std::string json = ReportMatch(result);
  if (options.config.json) PrintJsonLine(json);
  return absl::OkStatus();
}

}  // namespace springbok
