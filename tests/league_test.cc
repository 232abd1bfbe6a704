#include "learner/league/league.h"

#include <cmath>
#include <ranges>

#include "learner/intake/run_statistics.h"
#include "learner/league/ratings.h"
#include "store/checkpoint.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

std::vector<int64_t> PoolFrames(const LeagueState& league) {
  std::vector<int64_t> frames;
  for (const int id : std::views::keys(league.pool))
    frames.push_back(league.table.members[id].frames);
  return frames;
}

TEST(RatingsTest, RecoverTheRatingsThatMadeTheRecords) {
  constexpr std::array kTrue = {0.0, 350.0, 200.0, 700.0, 640.0};
  std::vector<LeagueMember> members(kTrue.size());
  for (int i = 0; i < std::ssize(kTrue); ++i) {
    for (int j = std::max(i - 2, 0); j < i; ++j) {
      const int64_t points = std::llround(1e6 / (1 + std::pow(10, (kTrue[j] - kTrue[i]) / 400)));
      members[i].records[j] = {points - 1000, 2000, 1'000'000 - points - 1000};
    }
  }
  FitRatings(members);
  for (size_t i = 0; i < kTrue.size(); ++i) EXPECT_NEAR(members[i].rating, kTrue[i], 0.05);
}

TEST(RatingsTest, APerfectRecordCountsOneDrawMore) {
  std::vector<LeagueMember> members(3);
  members[1].records[0] = {.wins = 49};
  FitRatings(members);
  EXPECT_NEAR(members[1].rating, 400 * std::log10(49.5 / 0.5), 0.01);
  EXPECT_TRUE(std::isfinite(members[2].rating));
}

TEST(LeagueTest, ThePoolKeepsItsFixedOpponentsItsNewestAndAnEvenSpread) {
  LeagueState league = {{{{.name = "random", .fixed = true}}}, {{0, nullptr}}};
  for (int64_t frames = 0; frames <= 640; frames += 10) {
    AddSnapshot(frames, "weights", league);
    ThinPool(8, league);
    const std::vector<int64_t> pool = PoolFrames(league);
    ASSERT_EQ(pool.size(), 1 + std::min<int64_t>(8, frames / 10 + 1));
    ASSERT_TRUE(league.pool.contains(0));
    ASSERT_EQ(pool.back(), frames);
    for (size_t i = 1; i < pool.size(); ++i)
      ASSERT_LE(pool[i] - pool[i - 1], std::max<int64_t>(frames / 4, 20));
    ASSERT_EQ(std::ranges::count(league.table.members, true, &LeagueMember::in_pool), pool.size());
  }
  ThinPool(0, league);
  EXPECT_EQ(league.pool.size(), 1);
}

TEST(LeagueTest, TheLargestTableFitsInACheckpoint) {
  LeagueState league;
  league.table.members.resize(kMostMembers,
                              {"1000000000000", false, 1'000'000'000'000, false, -1e3 / 3});
  for (int id = 1; id < kMostMembers; ++id) {
    for (int other = std::max(id - 3, 0); other < id; ++other)
      league.table.members[id].records[other] = {1'000'000, 1'000'000, 1'000'000};
  }
  AddSnapshot(1, "weights", league);
  const Checkpoint checkpoint = {
      .spec = {{{"vector", ObservationKind::kVector, {1}}}, {{.name = "action", .size = 2}}},
      .league = league.table};
  EXPECT_TRUE(league.table.members[10].records.empty());
  EXPECT_TRUE(Must(DecodeCheckpoint(Must(EncodeCheckpoint(checkpoint)), "it")).league);
}

TEST(LeagueTest, HardOpponentsAreDrawnMore) {
  LeagueState league;
  for (const int64_t frames : {0, 10, 20}) AddSnapshot(frames, "weights", league);
  // With one win and one loss added, the policy takes 0.9, 0.6 and 0.5 of the points.
  AddRecords({{0, {17, 0, 1}}, {1, {4, 2, 2}}, {77, {1, 0, 0}}, {-1, {1, 0, 0}}}, league.table);
  EXPECT_EQ(league.table.records.size(), 2);
  const Roster roster = MakeRoster(league, {.self_share = 0.4, .focus = 2});
  for (int id = 0; const double weight : {0.01, 0.16, 0.25})
    EXPECT_NEAR(roster[id++].chance, 0.6 * (0.9 * weight / 0.42 + 0.1 / 3), 1e-12);
  for (const RosterEntry& entry : MakeRoster(league, {.self_share = 0.4, .focus = 0}))
    EXPECT_NEAR(entry.chance, 0.2, 1e-12);

  AddSnapshot(30, "weights", league);
  EXPECT_TRUE(league.table.records.empty());
  EXPECT_EQ(league.table.members[3].records[1], (MatchRecord{4, 2, 2}));
  const Roster later = MakeRoster(league, {});
  EXPECT_LT(later[0].chance, later[1].chance);
}

TEST(LeagueTest, OnlySnapshotsExplore) {
  LeagueState league;
  for (const int64_t frames : {0, 10}) AddSnapshot(frames, "weights", league);
  league.table.members[0].fixed = true;
  const Roster roster = MakeRoster(league, {.exploring_share = 0.75});
  EXPECT_EQ(roster[0].exploring_share, 0);
  EXPECT_EQ(roster[1].exploring_share, 0.75);
}

TEST(LeagueTest, GamesCountWithTheUnrollsThatTheyCameWith) {
  RunStatistics statistics;
  for (const int lead : {1, 0, -1}) {
    wire::ActorMessage::Rollout rollout;
    rollout.add_episodes();
    wire::Episode::Contest& contest = *rollout.add_episodes()->mutable_contest();
    contest.set_opponent(3);
    contest.set_lead(lead);
    statistics.AddRollout(0, rollout, 4, 0);
  }
  EXPECT_EQ(statistics.TakeRecords(5), (MatchRecords{{3, {1, 1, 0}}}));
  EXPECT_TRUE(statistics.TakeRecords(8).empty());
  EXPECT_EQ(statistics.TakeRecords(9), (MatchRecords{{3, {0, 0, 1}}}));
}

TEST(LeagueTest, ACheckpointKeepsTheTableAndRefusesARecordAgainstNobody) {
  Checkpoint checkpoint = {
      .spec = {{{"vector", ObservationKind::kVector, {1}}}, {{.name = "action", .size = 2}}}};
  EXPECT_FALSE(Must(DecodeCheckpoint(Must(EncodeCheckpoint(checkpoint)), "it")).league);
  checkpoint.league = {{{"a \"run\"", true}, {"50", false, 50, false, 12.5, {{0, {1, 2, 3}}}}},
                       {{1, {4, 5, 6}}}};
  const LeagueTable read = Must(DecodeCheckpoint(Must(EncodeCheckpoint(checkpoint)), "it"))
                               .league.value_or(LeagueTable());
  ASSERT_EQ(read.members.size(), 2);
  EXPECT_EQ(read.members[0].name, "a \"run\"");
  EXPECT_EQ(read.members[1].rating, 12.5);
  EXPECT_FALSE(read.members[1].in_pool);
  EXPECT_EQ(read.members[1].records, (MatchRecords{{0, {1, 2, 3}}}));
  EXPECT_EQ(read.records, (MatchRecords{{1, {4, 5, 6}}}));
  checkpoint.league->records[2] = {};
  EXPECT_THAT(ErrorOf(DecodeCheckpoint(Must(EncodeCheckpoint(checkpoint)), "it")),
              testing::HasSubstr("is damaged"));
}

}  // namespace
}  // namespace springbok
