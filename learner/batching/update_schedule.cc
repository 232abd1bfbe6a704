#include "learner/batching/update_schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/random.h"

namespace springbok {
namespace {

constexpr int64_t kWidenEveryRounds = 4;
// Each is a copy to the host, for which a GPU waits.
constexpr int64_t kMostAveragedVersions = 256;

GradientUse GradientUseFor(SyncMode mode, bool ends_round) {
  if (mode == SyncMode::kGlobal) return ends_round ? GradientUse::kSumAndStep : GradientUse::kKeep;
  return ends_round ? GradientUse::kStepAndAverage : GradientUse::kStepAlone;
}

}  // namespace

int64_t UpdateSchedule::batches() const {
  const int64_t round_frames = StepsPerRound() * options_.num_action_repeats;
  const int64_t stop = options_.stop_at_frames > 0 ? options_.stop_at_frames : INT64_MAX;
  const int64_t left = std::min(stop, options_.total_frames) - options_.first_frame;
  return left <= 0 ? 0 : ((left - 1) / round_frames + 1) * options_.sync_every;
}

ScheduledBatch UpdateSchedule::At(int64_t number) const {
  const int64_t round = number / options_.sync_every;
  const int64_t place = number % options_.sync_every;
  const bool ends_round = place + 1 == options_.sync_every;
  const int64_t frames =
      options_.first_frame + round * StepsPerRound() * options_.num_action_repeats;
  const bool gathering = frames < options_.normalize_frames;
  UpdateStep step = {.learning_rate = static_cast<float>(LearningRateAt(frames)),
                     .statistics_share = gathering ? StatisticsShare(frames, place) : 0,
                     .use = GradientUseFor(options_.sync_mode, ends_round),
                     .entropy_scale = static_cast<float>(ShareLeft(options_.entropy_decay, frames)),
                     .shuffle_seed = MixSeed({options_.seed, static_cast<uint64_t>(frames),
                                              static_cast<uint64_t>(place)}),
                     .learns = Learns(round)};
  step.widens_input = options_.widen_input && !gathering && step.use != GradientUse::kKeep &&
                      step.learning_rate > 0 && round % kWidenEveryRounds == 0;
  return {options_.fresh_unrolls, step, ends_round ? StepsPerRound() : 0,
          ends_round ? MeanShare(frames) : 0};
}

bool UpdateSchedule::Completes(int64_t number, int64_t period) const {
  const auto frames_after = [this](int64_t batches) {
    return options_.first_frame +
           batches / options_.sync_every * StepsPerRound() * options_.num_action_repeats;
  };
  return period > 0 && frames_after(number + 1) / period > frames_after(number) / period;
}

double UpdateSchedule::LearningRateAt(int64_t frames) const {
  return options_.learning_rate * ShareLeft(options_.learning_rate_decay, frames);
}

double UpdateSchedule::ShareLeft(Decay decay, int64_t frames) const {
  if (decay == Decay::kConstant) return 1;
  const double left = std::max(1 - static_cast<double>(frames) / options_.total_frames, 0.0);
  return decay == Decay::kLinear ? left : (1 - std::cos(std::numbers::pi * left)) / 2;
}

int64_t UpdateSchedule::unrolls_per_version() const {
  const int batches = options_.sync_mode == SyncMode::kGlobal ? options_.sync_every : 1;
  return int64_t{options_.fresh_unrolls} * batches;
}

int64_t UpdateSchedule::StepsPerRound() const {
  return int64_t{options_.unroll_length} * options_.fresh_unrolls * options_.sync_every *
         options_.learners;
}

// A resumed run's replay buffer is empty. At the full rate of updates its first few unrolls would
// be learnt by heart, so the rate rises with the buffer's contents over this many rounds. They are
// no more than the run has had, and leave most of what remains alone.
int64_t UpdateSchedule::RefillRounds() const {
  return std::min(
      {options_.refill_unrolls / (int64_t{options_.fresh_unrolls} * options_.sync_every),
       options_.first_frame / (StepsPerRound() * options_.num_action_repeats),
       batches() / options_.sync_every / 4});
}

// The first n of R such rounds have n * n / 2R updates, so each unroll is drawn about as often in
// each of them.
bool UpdateSchedule::Learns(int64_t round) const {
  const int64_t rounds = RefillRounds();
  const auto updates_before = [&](int64_t n) { return n * n / (2 * rounds); };
  return round >= rounds || updates_before(round + 1) > updates_before(round);
}

// The share that keeps the statistics an average of all frames so far.
double UpdateSchedule::StatisticsShare(int64_t frames, int64_t place_in_round) const {
  const double round_frames = 1.0 * StepsPerRound() * options_.num_action_repeats;
  if (options_.sync_mode == SyncMode::kGlobal) return round_frames / (frames + round_frames);
  const double batch_frames = round_frames / options_.sync_every;
  return batch_frames / (frames + batch_frames * (place_in_round + 1));
}

// For the round that begins at `frames`. Rounds are counted back from the run's last, so that a
// resumed run averages the same ones.
double UpdateSchedule::MeanShare(int64_t frames) const {
  const int64_t round_frames = StepsPerRound() * options_.num_action_repeats;
  const int64_t later = (options_.total_frames - frames - 1) / round_frames;
  const auto rounds = static_cast<int64_t>(
      std::ceil(options_.averaged_share * options_.total_frames / round_frames));
  if (later >= rounds) return 0;
  const int64_t stride = (rounds - 1) / kMostAveragedVersions + 1;
  const int64_t earlier_versions = (rounds - 1 - later) / stride;
  return later % stride == 0 ? 1.0 / static_cast<double>(earlier_versions + 1) : 0;
}

}  // namespace springbok
