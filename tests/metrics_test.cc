// The logs, from progress that is made up and has a clock of its own.
#include "store/metrics.h"

#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/json_lines.h"

namespace springbok {
namespace {

class MetricsTest : public testing::Test {
 protected:
  Metrics Open(const Counters& counters = {}) {
    return Must(Metrics::Open(&directory_, {{"", {{"first"}, {"second"}}}, 4, 1000, 2}, counters));
  }
  std::vector<nlohmann::json> Rows(const char* name = "metrics.jsonl") const {
    return ReadJsonLines(directory_.path() / name);
  }

  ScratchFolder folder_ = TemporaryFolder();
  RunDirectory directory_ = Must(RunDirectory::Open(folder_.path() / "run"));
};

TEST_F(MetricsTest, TheLastRowHasTheLastUpdate) {
  Metrics metrics = Open();
  Must(metrics.Add({.frames = 1000, .seconds = 99, .update = UpdateRecord{1, 2, 3, 4, 5}}));
  Must(metrics.Add({.frames = 1000, .seconds = 100}, /*last=*/true));
  ASSERT_EQ(Rows().size(), 1);
  EXPECT_EQ(Rows()[0].at("total_loss"), 1);
}

TEST_F(MetricsTest, ARowAveragesWhatHappenedSinceTheRowBefore) {
  Metrics metrics = Open();
  Must(metrics.Add({.frames = 100, .seconds = 30}));
  Must(metrics.Add({.seconds = 31, .update = UpdateRecord{1, 2, 3, 4, 5, 0.5F, 2, 6, 5}}));
  Must(metrics.Add({.seconds = 32, .update = UpdateRecord{NAN, 9, 9, 9, INFINITY, 9, 2, 0, 0}}));
  Must(metrics.Add(
      {.frames = 500,
       .seconds = 34,
       .busy = {.decoding = 0.5, .updating = 2, .syncing = 1},
       .actors = {{.unrolls = 4, .bytes = 40, .actor_busy_seconds = 1, .actor_idle_seconds = 1}},
       .update = UpdateRecord{3, 4, 5, 6, 7, 0.25F, 2, 3, 2}}));
  Must(metrics.Add(
      {.frames = 600,
       .seconds = 35,
       .busy = {0.5, 2, 1},
       .actors = {{.unrolls = 5, .bytes = 70, .actor_busy_seconds = 2, .actor_idle_seconds = 1}}},
      /*last=*/true));

  const std::vector<nlohmann::json> expected = {{{"frames_per_second", 100},
                                                 {"total_loss", 2},
                                                 {"policy_loss", 3},
                                                 {"baseline_loss", 4},
                                                 {"entropy_loss", 5},
                                                 {"grad_norm", 6},
                                                 {"max_abs_log_rho", 0.5},
                                                 {"policy_lag", 1.5},
                                                 {"max_policy_lag", 5},
                                                 {"skipped_updates", 1},
                                                 {"learner_update_share", 0.5},
                                                 {"learner_sync_share", 0.25},
                                                 {"learner_wait_share", 0.25},
                                                 {"learner_batch_share", 0.125},
                                                 {"actor_wait_share", 0.5},
                                                 {"bytes_per_unroll", 10},
                                                 {"bottleneck", "learner"},
                                                 {"learners", 2}},
                                                {{"frames_per_second", 100},
                                                 {"total_loss", nullptr},
                                                 {"policy_lag", nullptr},
                                                 {"episode_return", nullptr},
                                                 {"skipped_updates", 1},
                                                 {"learner_wait_share", 1},
                                                 {"bytes_per_unroll", 30},
                                                 {"bottleneck", "actors"}}};
  const std::vector<nlohmann::json> rows = Rows();
  ASSERT_EQ(rows.size(), 1 + expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    for (const auto& [key, value] : expected[i].items())
      EXPECT_EQ(rows[1 + i].at(key), value) << key << " of row " << i;
  }
}

TEST_F(MetricsTest, ARowWaitsForAnUpdateButNotForever) {
  Metrics metrics = Open();
  for (const auto& [seconds, updated, rows] :
       std::vector<std::tuple<double, bool, int>>{{30, true, 1},
                                                  {32.9, true, 1},
                                                  {33.5, false, 1},
                                                  {34, true, 2},
                                                  {39.9, false, 2},
                                                  {40, false, 3}}) {
    Must(metrics.Add(
        {.seconds = seconds, .update = updated ? std::optional(UpdateRecord()) : std::nullopt}));
    EXPECT_EQ(Rows().size(), rows) << seconds;
  }
}

TEST_F(MetricsTest, TheFirstTwoSecondsOfAStartHaveACurveAndAnHourHasNoFlood) {
  Metrics metrics = Open({.seconds = 500});
  for (int tick = 1; tick <= 360'000; tick += tick < 200 ? 1 : 50) {
    Must(metrics.Add({.seconds = 500 + tick / 100.0, .update = UpdateRecord()}));
    if (tick == 200) {
      EXPECT_GE(Rows().size(), 15);
    }
  }
  EXPECT_LE(Rows().size(), 1250);
}

TEST_F(MetricsTest, EpisodesAreLoggedAndTheLastHundredAveraged) {
  Metrics metrics = Open({.episodes = 7, .recent_returns = {-1000}});
  Progress progress = {.frames = 80, .seconds = 1.23456};
  for (int i = 1; i <= 100; ++i) progress.actors.episodes.push_back({3, i % 2, 9, 1.0 * i, 12});
  progress.actors.episodes.push_back({.level = 2});
  progress.actors.actors = {{.id = 3}};
  Must(metrics.Add(progress, /*last=*/true));
  EXPECT_EQ(metrics.counters().episodes, 107) << "a level that the run lacks should not count";
  EXPECT_EQ(Rows()[0]["episode_return"], 50.5);
  EXPECT_EQ(Rows("episodes.jsonl").size(), 100);
  EXPECT_EQ(Rows("episodes.jsonl")[0], nlohmann::json::parse(R"({"frames": 80, "seconds": 1.235,
      "level": "second", "actor": 3, "seed": 9, "return": 1, "length": 12})"));
  EXPECT_EQ(Rows("status.json")[0]["actor_list"][0]["task"], 3);
}

TEST_F(MetricsTest, ThinningKeepsRowsOfEachLevelAndCountsEveryGame) {
  Metrics metrics = Must(Metrics::Open(
      &directory_, {.suite = {"", {{"first"}, {"\"second\""}}}, .log_episodes_every = 4}, {}));
  Progress progress;
  for (int i = 0; i < 10; ++i)
    progress.actors.episodes.push_back({.level = i % 2, .score = 0.1 * i});
  Must(metrics.Add(progress, /*last=*/true));
  std::vector<std::pair<std::string, double>> kept;
  for (const nlohmann::json& row : Rows("episodes.jsonl"))
    kept.emplace_back(row["level"], row["return"]);
  using testing::Pair;
  EXPECT_THAT(kept, testing::ElementsAre(Pair("first", 0), Pair("\"second\"", 0.1),
                                         Pair("first", 0.1 * 8), Pair("\"second\"", 0.1 * 9)));
  EXPECT_EQ(Rows()[0]["episodes"], 10);
  EXPECT_DOUBLE_EQ(Rows()[0]["episode_return"], 0.45);
}

TEST_F(MetricsTest, NothingIsWrittenToAFolderThatHasMoved) {
  Metrics metrics = Open();
  Must(metrics.Add({.actors = {.episodes = {{}}}}));
  fs::rename(directory_.path(), folder_.path() / "moved");
  EXPECT_THAT(ErrorOf(metrics.Flush()), testing::HasSubstr("deleted, moved or taken"));
  EXPECT_TRUE(fs::is_empty(folder_.path() / "moved/episodes.jsonl"));
}

}  // namespace
}  // namespace springbok
