#pragma once

#include <cstdint>

namespace springbok {

// Between two shared updates, learners either add their gradients up, or each follows its own.
enum class SyncMode { kGlobal, kLocal };

// What is done with a batch's gradient.
enum class GradientUse {
  kSumAndStep,      // Added to the kept ones and to the other learners', for one optimizer step.
  kKeep,            // Kept for the next kSumAndStep.
  kStepAlone,       // An optimizer step on this learner alone.
  kStepAndAverage,  // The same, and then the learners average their weights.
};

// How a setting falls over a run. All but the first reach 0 at its end.
enum class Decay { kConstant, kLinear, kCosine };

// What the updater is to do with one batch.
struct UpdateStep {
  float learning_rate = 0;
  double statistics_share = 0;  // How far the input's statistics move. 0 leaves them.
  GradientUse use = GradientUse::kSumAndStep;
  bool widens_input = false;  // See Input::Widen.
  float entropy_scale = 1;    // Of the entropy cost.
  uint64_t shuffle_seed = 0;  // Decides PPO's minibatches.
  // Without this the batch has only fed the replay buffer. The weights become the next version as
  // they are, and the update has no figures.
  bool learns = true;

  // Whether all learners must make this update together.
  bool shared() const {
    return use == GradientUse::kSumAndStep || use == GradientUse::kStepAndAverage;
  }
};

struct ScheduledBatch {
  int fresh_unrolls = 0;  // Its other columns are replayed.
  UpdateStep step;
  int64_t agent_steps = 0;  // That the run has gained once it is learnt from, over all learners.
  double mean_share = 0;    // How far the mean of the weights then moves towards them.
};

struct ScheduleOptions {
  int unroll_length = 20;
  int fresh_unrolls = 32;  // Of each batch.
  int num_action_repeats = 1;
  int learners = 1;
  int sync_every = 1;  // Batches in a round, of which the last is shared.
  SyncMode sync_mode = SyncMode::kGlobal;
  int64_t first_frame = 0;  // Frames that earlier starts have learnt from.
  int64_t total_frames = 0;
  double learning_rate = 0;      // At frame 0.
  int64_t normalize_frames = 0;  // The input's statistics are gathered until this frame,
  bool widen_input = false;      // and with this they may still be widened afterwards.
  Decay learning_rate_decay = Decay::kLinear;
  Decay entropy_decay = Decay::kConstant;
  uint64_t seed = 0;
  int64_t refill_unrolls = 0;  // See RefillRounds.
  int64_t stop_at_frames = 0;  // Ends this start early; 0 does not.
  double averaged_share = 0;   // The weights are averaged over this last share of the run.
};

// Decides what each batch holds, and when and how the weights change. Arithmetic only: every thread
// and every learner gets the same answers.
class UpdateSchedule {
 public:
  explicit UpdateSchedule(const ScheduleOptions& options) : options_(options) {}

  // How many batches this start of the run has. They make whole rounds.
  int64_t batches() const;
  // Batches are numbered from 0 at each start.
  ScheduledBatch At(int64_t number) const;
  // Whether the run's frames reach or pass a multiple of `period` with this batch. Never for 0.
  bool Completes(int64_t number, int64_t period) const;
  double LearningRateAt(int64_t frames) const;
  // The fresh unrolls that one learner takes for each new version of the weights.
  int64_t unrolls_per_version() const;

 private:
  int64_t StepsPerRound() const;
  int64_t RefillRounds() const;
  bool Learns(int64_t round) const;
  double ShareLeft(Decay decay, int64_t frames) const;
  double StatisticsShare(int64_t frames, int64_t place_in_round) const;
  double MeanShare(int64_t frames) const;

  ScheduleOptions options_;
};

}  // namespace springbok
