// Many levels in one run: their names, who plays which, and their score.
#include <fstream>

#include "absl/strings/str_split.h"
#include "actors/rollout.h"
#include "levels/registry.h"
#include "levels/suites.h"
#include "store/scoreboard.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

TEST(SuiteTest, Dmlab30HasThePublishedLevelsAndScores) {
  std::ifstream table(SPRINGBOK_SOURCE_DIR "/../shared/dmlab/dmlab30.csv");
  std::string line;
  if (!std::getline(table, line)) GTEST_SKIP() << "../shared/dmlab/dmlab30.csv is not there";
  const Suite train = Must(FindSuite("dmlab30"));
  const Suite test = Must(FindSuite("dmlab30", /*testing=*/true));
  size_t i = 0;
  for (; std::getline(table, line); ++i) {
    const std::vector<std::string> cells = absl::StrSplit(line, ',');
    EXPECT_EQ(train.levels.at(i).name, cells[0]);
    EXPECT_THAT(test.levels.at(i),
                testing::FieldsAre(cells[1], std::stod(cells[2]), std::stod(cells[3])));
  }
  EXPECT_EQ(i, train.levels.size());
}

TEST(SuiteTest, AListHasAScoreIfAllItsLevelsHave) {
  const Suite games = Must(FindSuite("PongNoFrameskip-v4, breakout,boxing,"));
  EXPECT_THAT(games.ScoreNames(), ElementsAre("median", "mean"));
  const std::vector<std::optional<double>> means = {14.6, 1.7, 60.1};
  EXPECT_THAT(games.Scores(means), ElementsAre(DoubleNear(100, 1e-9), DoubleNear(200, 1e-9)));
  EXPECT_EQ(Must(FindSuite("rooms_watermaze,rooms_collect_good_objects_test")).summary,
            Summary::kMeanAndCapped);
  for (const char* names : {"pong", "pong,tetris", "catch,tmaze", "rooms_watermaze,lt_chasm"}) {
    EXPECT_EQ(Must(FindSuite(names)).summary, Summary::kNone) << names;
  }
  EXPECT_EQ(Must(FindSuite("atari57")).levels.size(), 57);
}

TEST(SuiteTest, NamesWhatIsWrongWithAList) {
  for (const auto& [names, message] :
       {std::pair("pong,catch", "both pong and catch"), std::pair("pong,Pong", "Pong twice"),
        std::pair("pong,ALE/Boxing-v5", "sticky"), std::pair("pong,atari57", "is a suite"),
        std::pair(" ,", "no level"), std::pair("pong,boxin", "mean boxing?"),
        std::pair("dmlab-30", "mean dmlab30?")}) {
    EXPECT_THAT(ErrorOf(FindSuite(names)), IsBadInput(message));
  }
}

TEST(ScoreboardTest, WaitsForEveryLevelAndCapsAfterAveraging) {
  Scoreboard board({"s", {{"a", 10, 20}, {"b", -1, 1}, {"c", 0, 1}}, Summary::kMeanAndCapped});
  EXPECT_FALSE(board.Add(0, 40));
  EXPECT_FALSE(board.Add(0, 10));
  EXPECT_FALSE(board.Add(1, -2));
  EXPECT_TRUE(board.Add(2, 0.5));
  EXPECT_THAT(board.scores(), ElementsAre((150 - 50 + 50) / 3.0, (100 - 50 + 50) / 3.0));
  EXPECT_FALSE(board.partial());
  EXPECT_TRUE(board.LeaveOut(2));
  EXPECT_FALSE(board.LeaveOut(2));
  EXPECT_FALSE(board.Add(0, 10));
  EXPECT_TRUE(board.Add(1, 0));
  EXPECT_THAT(board.scores(), ElementsAre(25, 25));
  EXPECT_TRUE(board.partial());
}

// All can be loaded by an environment for toy levels.
std::vector<LevelFactory> OptionalLevels(const std::vector<std::string>& names) {
  const auto make = [](const Heartbeat& heartbeat) {
    return MakeVectorEnvironment({.level_name = "lookup"}, heartbeat);
  };
  std::vector<LevelFactory> levels;
  levels.reserve(names.size());
  for (const std::string& name : names)
    levels.push_back({name, make, /*optional=*/true, /*one_of_several=*/true});
  return levels;
}

TEST(PlayersTest, GetLevelsInTurnAndPassOverOptionalOnesThatCannotLoad) {
  std::vector levels = OptionalLevels({"lookup", "missing", "lookup_x1000"});
  Players players = Must(MakePlayers(levels, /*first=*/4, 3, 1));
  EXPECT_THAT(players.left_out, ElementsAre(testing::Pair(1, testing::HasSubstr("missing"))));
  const Rollout rollout(std::move(players), 1, 0);
  EXPECT_THAT(rollout.levels(), ElementsAre(2, 0, 2));
  EXPECT_THAT(ErrorOf(MakePlayers(OptionalLevels({"missing", "absent"}), 1, 1, 1)),
              IsBadInput("missing"));
  EXPECT_THAT(ErrorOf(MakePlayers(OptionalLevels({"tmaze", "cartpole"}), 0, 2, 1)),
              IsBadInput("must have one spec"));
  levels[1].optional = false;
  EXPECT_THAT(ErrorOf(MakePlayers(levels, 0, 3, 1)), IsBadInput("missing cannot load"));
}

TEST(PlayersTest, AHeartbeatsBadInputLeavesNoLevelOut) {
  bool refused = false;
  const auto heartbeat = [&] { return refused ? BadInput("refused") : absl::OkStatus(); };
  const std::vector levels = OptionalLevels({"lookup", "lookup_x1000"});
  Players players = Must(MakePlayers(levels, 0, 1, 1, heartbeat));
  refused = true;
  LeftOutLevels left_out;
  EXPECT_THAT(ErrorOf(ChangeLevel(players, 0, levels, 1, left_out)), IsBadInput("refused"));
  EXPECT_THAT(left_out, testing::IsEmpty());
}

class IndifferentPolicy final : public Policy {
  absl::Status Evaluate(const Batch&, int, Columns, std::span<float>, std::span<float>) override {
    return absl::OkStatus();
  }
};

// A game of either level lasts 10 steps.
TEST(PlayersTest, AColumnThatChangesLevelBeginsAnewAndTheOthersGoOn) {
  const std::vector levels = OptionalLevels({"lookup", "missing", "lookup_x1000", "cartpole"});
  Rollout rollout(Must(MakePlayers(std::span(levels).first(1), 0, 3, 1)), 6, 0);
  IndifferentPolicy policy;
  Must(rollout.Run(policy));
  LeftOutLevels left_out;
  Must(rollout.Replace(0, levels, 2, left_out));
  Must(rollout.Replace(2, levels, 1, left_out));
  EXPECT_THAT(rollout.levels(), ElementsAre(2, 0, 0));
  EXPECT_THAT(left_out, ElementsAre(testing::Key(1)));
  const auto game = [](int player, int level_id) {
    return testing::FieldsAre(player, level_id, testing::_, testing::_, 10, testing::IsEmpty(),
                              testing::Eq(std::nullopt));
  };
  Must(rollout.Run(policy));
  EXPECT_THAT(rollout.episodes(), ElementsAre(game(1, 0)));
  Must(rollout.Run(policy));
  EXPECT_THAT(rollout.episodes(), ElementsAre(game(0, 2), game(2, 0)));
  EXPECT_THAT(ErrorOf(rollout.Replace(1, levels, 3, left_out)), IsBadInput("must have one spec"));
}

}  // namespace
}  // namespace springbok
