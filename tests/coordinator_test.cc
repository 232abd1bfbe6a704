// The decisions that three learners share, over real connections.
#include "learner/sync/coordinator.h"

#include "tests/support/groups.h"

namespace springbok {
namespace {

struct CoordinatedLearner {
  explicit CoordinatedLearner(Group* group) : coordinator(group, actors, statistics) {}

  ActorRegistry actors{std::nullopt};
  RunStatistics statistics;
  Coordinator coordinator;
};

void RunThree(const std::function<void(CoordinatedLearner&, int rank)>& work) {
  RunGroup({.size = 3}, [&](Group& group) {
    CoordinatedLearner learner(&group);
    work(learner, group.rank());
  });
}

TEST(CoordinatorTest, AllStartFromTheFirstLearnersRun) {
  RunGroup({.size = 3}, [](Group& group) {
    const RunDescription run = BroadcastRun(
        group, {{{"seed", absl::StrCat("\xFF", group.rank())}}, {.frames = 100 + group.rank()}});
    EXPECT_EQ(run.settings.at("seed"), absl::StrCat("\xFF", 0));
    EXPECT_EQ(run.counters.frames, 100);
  });
}

TEST(CoordinatorTest, NoneUpdatesUntilAllAreReady) {
  RunThree([](CoordinatedLearner& learner, int rank) {
    EXPECT_FALSE(Must(learner.coordinator.AllReady(rank != 1)));
    EXPECT_TRUE(Must(learner.coordinator.AllReady(true)));
  });
}

TEST(CoordinatorTest, OneFailureStopsAllAndOutweighsAStopSignal) {
  RunThree([](CoordinatedLearner& learner, int rank) {
    absl::Status status = rank == 0   ? absl::CancelledError("stopped")
                          : rank == 2 ? BadInput("no room")
                                      : learner.coordinator.AllReady(true).status();
    status = learner.coordinator.StopTraining(status);
    EXPECT_EQ(status, BadInput("learner 2: no room"));
    EXPECT_EQ(learner.coordinator.ShareOutcome(status), BadInput("learner 2: no room"));
  });
}

TEST(CoordinatorTest, AllHearOfAFailedLastSave) {
  RunThree([](CoordinatedLearner& learner, int rank) {
    Must(learner.coordinator.StopTraining(absl::OkStatus()));
    EXPECT_EQ(learner.coordinator.ShareOutcome(rank == 0 ? Failure("disk") : absl::OkStatus()),
              Failure("learner 0: disk"));
  });
}

TEST(CoordinatorTest, EachEpisodeIsReportedOnceAndTotalsAreNotAddedTwice) {
  RunThree([](CoordinatedLearner& learner, int rank) {
    wire::ActorMessage::Rollout rollout;
    rollout.add_episodes()->set_score(rank);
    learner.actors.SetCounts({1, 1});
    learner.actors.SetOwn({{.id = 10 + rank, .learner = rank}});
    learner.statistics.AddRollout(10 + rank, rollout, /*unrolls=*/2, /*bytes=*/100);
    Must(learner.coordinator.AllReady(true));
    learner.statistics.AddRollout(10 + rank, rollout, 2, 100);
    Must(learner.coordinator.StopTraining(absl::OkStatus()));

    const ActorReport report = learner.coordinator.TakeReport();
    std::vector<double> scores;
    scores.reserve(report.episodes.size());
    for (const EpisodeRecord& episode : report.episodes) scores.push_back(episode.score);
    EXPECT_THAT(scores, testing::ElementsAre(0, 1, 2, 0, 1, 2));
    EXPECT_EQ(report.traffic.unrolls, 12);
    EXPECT_EQ(report.connected, 3);
    EXPECT_THAT(learner.actors.remote_ids(),
                testing::UnorderedElementsAre(10 + (rank + 1) % 3, 10 + (rank + 2) % 3));
    EXPECT_TRUE(learner.coordinator.TakeReport().episodes.empty());
  });
}

TEST(CoordinatorTest, ALearnerAloneDecidesForItself) {
  CoordinatedLearner learner(nullptr);
  EXPECT_FALSE(Must(learner.coordinator.AllReady(false)));
  EXPECT_TRUE(Must(learner.coordinator.AllReady(true)));
  EXPECT_EQ(learner.coordinator.StopTraining(Failure("own")), Failure("own"));
}

}  // namespace
}  // namespace springbok
