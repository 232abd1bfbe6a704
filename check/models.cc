#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "actors/actor.h"
#include "check/check.h"
#include "check/noise.h"
#include "check/random_weights.h"
#include "learner/update/updater.h"
#include "proto/block_codec.h"

namespace springbok {
namespace {

// How many sets of random weights are tried. Rounding can switch a ReLU or change which value is a
// maximum, and that changes a whole term of a gradient. It happens for some weights, while a fault
// shows for all, so each gradient must be close for one of the sets.
constexpr uint64_t kDraws = 8;

// Without momentum, Adam's mean gradient is the last gradient.
constexpr UpdateOptions kCheckedUpdate = {
    .unroll_length = 8,
    .batch_size = 3,
    .loss = {.discounting = 0.9F, .entropy_cost = 0.1F, .lambda = 0.8F},
    .optimizer = {kernels::Optimizer::kAdam, 0.9F, 0, 1e-8F},
    .popart_rate = 0};

struct Gaps {
  double log_probability = 0;
  double gradient = 0;  // The error of one parameter's gradient, as a share of its norm.
};
constexpr Gaps kFloat32Gaps = {1e-3, 2e-3};
constexpr Gaps kBfloat16Gaps = {0.1, 0.2};

struct ModelCase {
  std::string name;
  Spec spec;
  ModelOptions options;
};

std::vector<ModelCase> ModelCases() {
  using enum ObservationKind;
  const Spec atari = {{{"pixels", kImage, {84, 84, 1}, 4}}, {{.name = "action", .size = 6}}};
  const Spec lab = {{{"pixels", kImage, {72, 96, 3}}, {"words", kTokens, {6}, 1, 9}},
                    {{.name = "action", .size = 9}}};
  const Spec masked = {{{"state", kVector, {12}}, {"allowed", kMask, {5}}},
                       {{.name = "verb", .size = 5, .mask = "allowed"},
                        {.name = "object", .size = 3, .used_with = {0, 2, 4}}}};
  const Spec continuous = {{{"state", kVector, {12}}}, {{"force", HeadKind::kGaussian, 3}}};
  const Spec units = {{{"units", kEntities, {7, 5}, 1, 6}},
                      {{.name = "subject", .size = 8, .table = "units"},
                       {.name = "point", .size = 16, .table = "units", .grid = 4}}};
  return {
      {"shallow", atari, {.architecture = Architecture::kShallow, .normalize_input = true}},
      {"nature", atari, {.architecture = Architecture::kNature}},
      {"deep with LSTM and text", lab, {.architecture = Architecture::kDeep, .use_lstm = true}},
      {"mlp with masks and PopArt", masked, {.architecture = Architecture::kMlp, .popart = true}},
      {"auto with Gaussians", continuous, {.architecture = Architecture::kAuto}},
      {"entities with pointers", units, {.architecture = Architecture::kMlp}}};
}

// One model, with the same weights and the same unrolls under two kinds of compute.
class ModelPair {
 public:
  ModelPair(const Plan& plan, const Compute& tried)
      : plan_(plan),
        reference_compute_({.device_path = !tried.cuda}),
        tried_(plan, tried, kCheckedUpdate),
        reference_(plan, reference_compute_, kCheckedUpdate) {}

  // Makes a GPU record its graphs, so that the draws test their replay, with other weights and
  // unrolls. That takes two updates for each buffer.
  absl::Status Rehearse() {
    const TrainingState start = RandomState(0);
    SB_ASSIGN_OR_RETURN(const wire::ActorMessage::Rollout rollout, Play(start.weights, 0));
    for (size_t i = 0; i < 2 * tried_.buffers().size(); ++i)
      SB_RETURN_IF_ERROR(Learn(tried_, start, rollout).status());
    return absl::OkStatus();
  }

  absl::Status Draw(uint64_t seed) {
    const TrainingState start = RandomState(seed);
    SB_ASSIGN_OR_RETURN(const wire::ActorMessage::Rollout rollout, Play(start.weights, seed));
    SB_RETURN_IF_ERROR(Learn(reference_, start, rollout).status());
    SB_ASSIGN_OR_RETURN(const double gap, Learn(tried_, start, rollout));
    log_probability_gap_ = std::max(log_probability_gap_, std::isnan(gap) ? INFINITY : gap);
    NoteGradients(tried_.Snapshot().mean_gradient, reference_.Snapshot().mean_gradient);
    return absl::OkStatus();
  }

  Gaps gaps() const { return {log_probability_gap_, worst().second}; }
  std::pair<std::string, double> worst() const {
    return *std::ranges::max_element(least_errors_, {}, [](const auto& one) { return one.second; });
  }

 private:
  TrainingState RandomState(uint64_t seed) {
    reference_.Initialize(seed);
    TrainingState state = {reference_.Snapshot().weights};
    RandomizeWeights(plan_, seed, /*policy_gain=*/50, state.weights);
    return state;
  }

  // Plays two rollouts and returns the second, which begins within an episode.
  absl::StatusOr<wire::ActorMessage::Rollout> Play(const std::vector<float>& weights,
                                                   uint64_t seed) const {
    const auto make = [&](uint64_t own, int64_t) {
      return std::make_unique<NoiseEnvironment>(plan_.spec, own);
    };
    SB_ASSIGN_OR_RETURN(Players players, MakePlayers(make, kCheckedUpdate.batch_size, seed));
    Rollout rollout(std::move(players), kCheckedUpdate.unroll_length, plan_.state_size(),
                    {plan_.options.log_deviation_below()});
    LocalPolicy policy(plan_, reference_compute_);
    SB_RETURN_IF_ERROR(policy.Load(weights));
    for (int i = 0; i < 2; ++i) SB_RETURN_IF_ERROR(rollout.Run(policy));
    wire::ActorMessage::Rollout message;
    EncodeRollout(rollout, 0, message);
    return message;
  }

  // Computes the gradients. Returns the largest gap between the updater's log-probabilities and the
  // actor's.
  static absl::StatusOr<double> Learn(Updater& updater, const TrainingState& start,
                                      const wire::ActorMessage::Rollout& rollout) {
    updater.Restore(start);
    Batch& batch = updater.next_batch();
    batch.finals().clear();
    SB_RETURN_IF_ERROR(DecodeBlock(rollout.block(), batch));
    updater.Start({.learning_rate = 0});
    const UpdateResult result = updater.Finish();
    if (!std::isfinite(result.grad_norm)) return Failure("its gradient is not finite");
    return result.max_abs_log_rho;
  }

  void NoteGradients(const std::vector<float>& got, const std::vector<float>& want) {
    for (const ParameterInfo& info : plan_.parameters) {
      if (info.role == Role::kStatistic) continue;
      double error = 0;
      double size = 0;
      for (int64_t i = info.offset; i < info.offset + info.size(); ++i) {
        error += std::pow(got[i] - want[i], 2);
        size += std::pow(want[i], 2);
      }
      double& least = least_errors_.try_emplace(info.name, INFINITY).first->second;
      if (size > 0) least = std::min(least, std::sqrt(error / size));
    }
  }

  const Plan& plan_;
  Compute reference_compute_;
  Updater tried_;
  Updater reference_;
  double log_probability_gap_ = 0;
  std::map<std::string, double> least_errors_;  // Each parameter's least error over the draws.
};

absl::StatusOr<std::string> CompareModel(const ModelCase& model, const Compute& compute) {
  SB_ASSIGN_OR_RETURN(const Plan plan, MakePlan(model.spec, model.options));
  const Gaps allowed = compute.bfloat16 ? kBfloat16Gaps : kFloat32Gaps;
  ModelPair pair(plan, compute);
  if (compute.cuda) SB_RETURN_IF_ERROR(pair.Rehearse());
  for (uint64_t seed = 1; seed <= kDraws; ++seed) {
    SB_RETURN_IF_ERROR(pair.Draw(seed));
    if (pair.gaps().gradient <= allowed.gradient) break;
  }
  const Gaps gaps = pair.gaps();
  std::string words = absl::StrFormat("log-probabilities differ by %.1e, gradients by %.1e",
                                      gaps.log_probability, gaps.gradient);
  if (gaps.log_probability <= allowed.log_probability && gaps.gradient <= allowed.gradient)
    return words;
  return Failure(words, " in ", pair.worst().first, "; they may by ", allowed.log_probability,
                 " and ", allowed.gradient);
}

}  // namespace

std::vector<Check> ModelChecks(const Compute& compute) {
  std::vector<Check> checks;
  for (const ModelCase& model : ModelCases()) {
    checks.push_back({"model " + model.name + (compute.bfloat16 ? ", bfloat16" : ", float32"),
                      [=] { return CompareModel(model, compute); }});
  }
  return checks;
}

}  // namespace springbok
