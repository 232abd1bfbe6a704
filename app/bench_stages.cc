#include "app/bench_stages.h"

#include <algorithm>
#include <future>
#include <utility>

#include "actors/sampler.h"
#include "common/clock.h"
#include "common/signals.h"
#include "proto/block_codec.h"

namespace springbok {
namespace {

// The median time of `work`, after one call to warm up.
template <typename Work>
absl::StatusOr<double> Time(double seconds, const Work& work) {
  SB_RETURN_IF_ERROR(work());
  std::vector<double> times;
  for (const double end = Now() + seconds; times.size() < 3 || Now() < end;) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    const double start = Now();
    SB_RETURN_IF_ERROR(work());
    times.push_back(Now() - start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Keeps account of the time that another policy takes for each observation.
class TimedPolicy final : public Policy {
 public:
  explicit TimedPolicy(Policy& policy) : policy_(policy) {}

  absl::Status Evaluate(const Batch& batch, int t, Columns columns, std::span<float> state,
                        std::span<float> logits) override {
    const double start = Now();
    absl::Status status = policy_.Evaluate(batch, t, columns, state, logits);
    times_.push_back((Now() - start) / columns.count);
    return status;
  }

  double Median() {
    std::ranges::sort(times_);
    return times_[times_.size() / 2];
  }

 private:
  Policy& policy_;
  std::vector<double> times_;
};

// Fills the batch with actions that are drawn uniformly.
absl::Status DrawActions(const Spec& spec, const Batch& batch) {
  const BatchView& view = batch.view();
  std::vector<Random> streams;
  streams.reserve(view.rows());
  for (int64_t row = 0; row < view.rows() - view.columns; ++row) streams.emplace_back(row);
  return Sampler(spec).Draw(
      std::vector<float>(streams.size() * spec.policy_width()), streams,
      {batch.Choices(1, 0).data(), batch.Values(1, 0).data(), view.log_probs});
}

// Games with seats need actions that their masks allow, so this includes drawing those.
absl::StatusOr<Floor> FloorWithSeats(Players players, bool bfloat16, double seconds) {
  constexpr int kSteps = 16;
  const double steps = static_cast<double>(players.columns.size()) * players.seats * kSteps;
  const Opponents none;
  const Contender random = MakeRandomContender();
  const std::unique_ptr<RolloutBase> rollout = MakeRollout(std::move(players), {kSteps}, none);
  SB_ASSIGN_OR_RETURN(const double playing,
                      Time(0.7 * seconds, [&] { return rollout->Run(*random.policy); }));
  return Floor{playing / steps, MeasureMatrixRate(bfloat16, 0.3 * seconds)};
}

absl::StatusOr<Floor> FloorOfOneCore(Players& players, Family family, bool bfloat16,
                                     double seconds) {
  if (players.seats > 0) return FloorWithSeats(std::move(players), bfloat16, seconds);
  const int games = static_cast<int>(players.columns.size());
  const int steps = std::max(100 / games, 10);
  // DeepMind Lab draws only when it is looked at. In the others, looking is our own work.
  Spec seen = players.spec;
  if (family != Family::kDmlab) seen.observations.clear();
  Batch batch(seen, {steps, games});
  SB_RETURN_IF_ERROR(DrawActions(players.spec, batch));
  for (int column = 0; column < games; ++column)
    SB_RETURN_IF_ERROR(players.environment->Reset(batch, 0, column));
  std::vector<GameState> states(games);
  SB_ASSIGN_OR_RETURN(const double emulator, Time(0.7 * seconds, [&] {
                        batch.finals().clear();
                        for (int t = 0; t < steps; ++t)
                          SB_RETURN_IF_ERROR(players.environment->Step(batch, t, states));
                        return absl::OkStatus();
                      }));
  return Floor{emulator / steps / games, MeasureMatrixRate(bfloat16, 0.3 * seconds)};
}

// Fills the batch from a recorded message, over and over as needed.
absl::Status FillFrom(const std::string& recorded, Batch& batch) {
  batch.finals().clear();
  for (int filled = 0; filled < batch.shape().columns;) {
    wire::ActorMessage message;
    if (!message.ParseFromString(recorded)) return Failure("a rollout did not parse");
    const wire::Block& block = message.rollout().block();
    const int count = std::min(ColumnsOf(block), batch.shape().columns - filled);
    SB_RETURN_IF_ERROR(CheckLayout(block, batch));
    SB_RETURN_IF_ERROR(DecodeColumns(block, {0, count}, batch, filled));
    filled += count;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Floor> MeasureFloor(const Options& options, bool bfloat16, int cores,
                                   double seconds) {
  // An emulator is quickest alone in the cache. A cheap game is quickest among many, which share
  // the cost of each call.
  const bool emulated = options.family == Family::kAtari || IsHeavy(options.family);
  const int games = emulated ? 1 : options.acting.environments;
  // In one process, DeepMind Lab's games would only wait for one another.
  if (options.family == Family::kDmlab) cores = 1;
  std::vector<Players> players(cores);
  for (int core = 0; core < cores; ++core) {
    SB_ASSIGN_OR_RETURN(players[core], MakePlayers(std::span(options.acting.levels).first(1), core,
                                                   games, 1 + core));
  }
  std::vector<std::future<absl::StatusOr<Floor>>> results;
  results.reserve(cores);
  for (Players& player : players) {
    results.push_back(std::async(std::launch::async, FloorOfOneCore, std::ref(player),
                                 options.family, bfloat16, seconds));
  }
  Floor mean;
  for (auto& result : results) {
    SB_ASSIGN_OR_RETURN(const Floor one, result.get());
    mean.emulator_seconds += one.emulator_seconds / cores;
    mean.matrix_rate += one.matrix_rate / cores;
  }
  return mean;
}

absl::StatusOr<Stages> MeasureStages(const Options& options, const Plan& plan,
                                     const Compute& learner, double seconds) {
  const int environments = options.acting.environments;
  const UpdateOptions& update = options.learner.update;
  const double batch_steps =
      static_cast<double>(options.learner.replay.FreshUnrolls(update.batch_size)) *
      update.unroll_length;
  UseThreads(1);
  Updater updater(plan, learner, update);
  updater.Initialize(1);
  const std::shared_ptr<const std::string> weights = updater.Weights()->Pack();
  const Compute actor = ActingCompute(options.acting.precision);
  LocalPolicy policy(plan, actor);
  SB_RETURN_IF_ERROR(policy.Load(*weights, learner.bfloat16));
  TimedPolicy timed(policy);
  SB_ASSIGN_OR_RETURN(Players players,
                      MakePlayers(std::span(options.acting.levels).first(1), 0, environments, 1));
  const double rollout_steps =
      static_cast<double>(environments) * std::max(players.seats, 1) * update.unroll_length;
  const Opponents none;
  const std::unique_ptr<RolloutBase> rollout =
      MakeRollout(std::move(players), RolloutOptionsOf(options.acting, plan), none);

  SB_ASSIGN_OR_RETURN(const double playing,
                      Time(0.4 * seconds, [&] { return rollout->Run(timed); }));
  wire::ActorMessage message;
  std::string recorded;
  SB_ASSIGN_OR_RETURN(const double sending, Time(0.1 * seconds, [&] {
                        EncodeRollout(*rollout, 0, *message.mutable_rollout());
                        recorded = message.SerializeAsString();
                        return policy.Load(*weights, learner.bfloat16);
                      }));
  SB_ASSIGN_OR_RETURN(const double intake, Time(0.1 * seconds, [&] {
                        return FillFrom(recorded, updater.next_batch());
                      }));
  SB_ASSIGN_OR_RETURN(const double learning, Time(0.4 * seconds, [&] {
                        SB_RETURN_IF_ERROR(FillFrom(recorded, updater.next_batch()));
                        updater.Start({});
                        // As in training, a GPU has the next update queued while it runs one.
                        if (updater.pending() == updater.capacity()) updater.Finish();
                        return absl::OkStatus();
                      }));
  while (updater.pending() > 0) updater.Finish();

  Stages stages = {.acting = timed.Median(),
                   .sending = sending / rollout_steps,
                   .intake = intake / batch_steps,
                   .learning = (learning - intake) / batch_steps,
                   .wire_bytes = recorded.size() / rollout_steps};
  stages.environment = std::max(playing / rollout_steps - stages.acting, 0.0);
  for (const ObservationSpec& observation : plan.spec.observations) {
    stages.stacked_bytes += static_cast<double>(observation.frame_bytes()) * observation.stack;
  }
  return stages;
}

}  // namespace springbok
