#include "learner/sizing.h"

#include <algorithm>
#include <cmath>

#include "common/socket.h"
#include "common/text.h"
#include "learner/batching/replay_buffer.h"

namespace springbok {
namespace {

// Rough figures from Atari on a recent server core.
constexpr double kProcessBytes = 60e6;
constexpr double kImageEnvironmentSeconds = 250e-6;
constexpr double kBfloat16Flops = 350e9;
constexpr double kFloat32Flops = 100e9;
// Below this, waking another thread costs more than it saves.
constexpr double kFlopsPerThread = 1e8;

absl::Status CheckNeed(const std::string& flags, double needed, double available) {
  if (needed <= available) return absl::OkStatus();
  return BadInput(flags, " needs about ", HumanBytes(needed), " of memory, but there is only ",
                  HumanBytes(available), " for it");
}

// The input's statistics are taken from a float32 copy of one frame of each stack.
double SampleBytes(const Plan& plan, int unroll_length) {
  double bytes = 0;
  for (const TorsoPlan& torso : plan.torsos) {
    const ObservationSpec& observation = plan.spec.observations[torso.observation];
    if (torso.mean >= 0) bytes += 4.0 * observation.elements() * unroll_length / observation.stack;
  }
  return bytes;
}

}  // namespace

absl::Status CheckFits(const Plan& plan, const Compute& compute, const UpdateOptions& update,
                       const ReplayOptions& replay, const LocalActors& actors,
                       double memory_bytes) {
  const double unroll = Batch::BytesFor(plan.spec, update.ShapeFor(plan, 1));
  if (unroll > kMaxMessageBytes) {
    return BadInput("--unroll_length=", update.unroll_length, " makes an unroll of ",
                    HumanBytes(unroll), ", more than the 1 GiB of one message");
  }
  const double weights = 4.0 * plan.total_size;
  if (weights > kMaxMessageBytes) {
    return BadInput("this --model has ", HumanBytes(weights),
                    " of weights for so large a --width "
                    "and --height, more than the 1 GiB of one message");
  }
  // On a GPU the activations are not in this memory.
  const double activations =
      compute.cuda
          ? 0
          : (update.unroll_length + 1.0) * CostOf(plan).activations * (compute.bfloat16 ? 2 : 4) +
                SampleBytes(plan, update.unroll_length);
  // The updater's buffers, and a batch in the queue.
  const int batches = compute.device_path ? 4 : 3;
  // Weights, gradients, the optimizer's buffers and published versions, and a checkpoint's copies.
  constexpr int kWeightCopies = 16;
  const double learning = kProcessBytes + kWeightCopies * weights +
                          update.batch_size * (batches * unroll + activations);
  SB_RETURN_IF_ERROR(CheckNeed(absl::StrCat("--batch_size=", update.batch_size,
                                            " with --unroll_length=", update.unroll_length),
                               learning, memory_bytes));
  double replaying = 0;
  if (replay.fraction > 0) {
    const double most = ReplayBuffer::MostBytesFor(plan.spec, update.ShapeFor(plan, 1));
    const std::string budget = absl::StrCat("--replay_bytes=", replay.bytes);
    if (replay.bytes < most)
      return BadInput(budget, " is less than the ", HumanBytes(most), " that one unroll may take");
    replaying = std::min<double>(replay.capacity * most, replay.bytes);
    SB_RETURN_IF_ERROR(CheckNeed(budget, replaying, memory_bytes - learning));
  }
  return CheckActorsFit(plan, update.unroll_length, actors, memory_bytes - learning - replaying);
}

absl::Status CheckActorsFit(const Plan& plan, int unroll_length, const LocalActors& actors,
                            double memory_bytes) {
  const double environment =
      actors.environment_bytes + Batch::BytesFor(plan.spec, {unroll_length, 1, plan.state_size()});
  const std::string each = absl::StrCat("--envs_per_actor=", actors.environments);
  return CheckNeed(
      actors.count > 1 ? absl::StrCat("--num_actors=", actors.count, " with ", each) : each,
      actors.count * (kProcessBytes + 8.0 * plan.total_size + actors.environments * environment),
      memory_bytes);
}

absl::Status BatchDoesNotFit(const UpdateOptions& update, const Compute& compute) {
  return BadInput("--batch_size=", update.batch_size,
                  " with --unroll_length=", update.unroll_length, " does not fit in the ",
                  compute.cuda ? "GPU's" : "machine's", " memory");
}

double LearningFlops(const Cost& cost, const UpdateOptions& update) {
  return update.forward_passes() * cost.forward_flops +
         update.backward_passes() * cost.backward_flops;
}

int ChooseLearnerThreads(const Plan& plan, const Compute& compute, const UpdateOptions& update,
                         const LocalActors& actors, int cores) {
  if (compute.cuda) return 1;
  const Cost cost = CostOf(plan);
  const double flops = LearningFlops(cost, update);
  const double rate = compute.bfloat16 ? kBfloat16Flops : kFloat32Flops;
  // A game without images may cost next to nothing, and the learner must then keep up.
  const bool images = std::ranges::any_of(plan.spec.observations, &ObservationSpec::is_image);
  const double environment_flops = images ? kImageEnvironmentSeconds * rate : 0;
  const double share =
      actors.count == 0 ? 1 : 1.25 * flops / (cost.acting_flops + flops + environment_flops);
  const double useful = PassFlops(cost, update) / kFlopsPerThread;
  return static_cast<int>(std::clamp<double>(std::min(std::ceil(share * cores), useful), 1, cores));
}

}  // namespace springbok
