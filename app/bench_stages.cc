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

// Keeps account of the time that another policy takes.
class TimedPolicy final : public Policy {
 public:
  explicit TimedPolicy(Policy& policy) : policy_(policy) {}

  absl::Status Evaluate(const Batch& batch, int t, std::span<float> state,
                        std::span<float> logits) override {
    const double start = Now();
    absl::Status status = policy_.Evaluate(batch, t, state, logits);
    times_.push_back(Now() - start);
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

absl::Status PlayAtRandom(Players& player, int steps, Batch& batch) {
  const std::vector<float> uniform(player.spec.policy_width());
  GameState state = GameState::kPlaying;
  batch.finals().clear();
  for (int i = 0; i < steps; ++i) {
    SB_RETURN_IF_ERROR(SampleAction(player.spec, uniform, player.columns[0].random,
                                    batch.Choices(1, 0), batch.Values(1, 0))
                           .status());
    SB_RETURN_IF_ERROR(player.environment->Step(batch, 0, {&state, 1}));
  }
  return absl::OkStatus();
}

absl::StatusOr<Floor> FloorOfOneCore(Players& player, Family family, bool bfloat16,
                                     double seconds) {
  constexpr int kSteps = 100;
  // DeepMind Lab draws only when it is looked at. In the others, looking is our own work.
  Spec seen = player.spec;
  if (family != Family::kDmlab) seen.observations.clear();
  Batch batch(seen, {.steps = 1});
  SB_RETURN_IF_ERROR(player.environment->Reset(batch, 0, 0));
  SB_ASSIGN_OR_RETURN(const double emulator,
                      Time(0.7 * seconds, [&] { return PlayAtRandom(player, kSteps, batch); }));
  return Floor{emulator / kSteps, MeasureMatrixRate(bfloat16, 0.3 * seconds)};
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
  std::vector<Players> players(cores);
  for (int core = 0; core < cores; ++core) {
    SB_ASSIGN_OR_RETURN(players[core],
                        MakePlayers(std::span(options.acting.levels).first(1), core, 1, 1 + core));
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
  const double rollout_steps = static_cast<double>(environments) * update.unroll_length;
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
  Rollout rollout(std::move(players), update.unroll_length, plan.state_size(),
                  {plan.options.log_deviation_below()});

  SB_ASSIGN_OR_RETURN(const double playing,
                      Time(0.4 * seconds, [&] { return rollout.Run(timed); }));
  wire::ActorMessage message;
  std::string recorded;
  SB_ASSIGN_OR_RETURN(const double sending, Time(0.1 * seconds, [&] {
                        EncodeRollout(rollout, 0, *message.mutable_rollout());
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

  Stages stages = {.acting = timed.Median() / environments,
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
