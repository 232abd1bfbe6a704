// Many levels in one run: their names, who plays which, and their score.
#include <fstream>

#include "absl/strings/str_split.h"
#include "actors/players.h"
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

TEST(RosterTest, DealsLevelsInTurnAndPassesOverOptionalOnesThatCannotLoad) {
  const auto level = [](const std::string& name) {
    return LevelFactory{
        name, [=](uint64_t seed, int64_t) { return MakeEnvironment({.level_name = name}, seed); },
        /*optional=*/true};
  };
  std::vector levels = {level("lookup"), level("missing"), level("lookup_x1000")};
  const Roster roster = Must(MakeRoster(levels, /*first=*/4, 3, 1));
  std::vector<int> tasks;
  tasks.reserve(3);
  for (const Player& player : roster.players) tasks.push_back(player.task);
  EXPECT_THAT(tasks, ElementsAre(2, 0, 2));
  EXPECT_THAT(roster.left_out, ElementsAre(testing::Pair(1, testing::HasSubstr("missing"))));
  EXPECT_THAT(ErrorOf(MakeRoster(std::vector{level("missing"), level("absent")}, 1, 1, 1)),
              IsBadInput("missing"));
  EXPECT_THAT(ErrorOf(MakeRoster(std::vector{level("tmaze"), level("cartpole")}, 0, 2, 1)),
              IsBadInput("must have one spec"));
  levels[1].optional = false;
  EXPECT_THAT(ErrorOf(MakeRoster(levels, 0, 3, 1)), IsBadInput("missing"));
}

}  // namespace
}  // namespace springbok
