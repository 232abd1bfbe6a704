// Gaussian heads beside a masked one, from environment to gradient, against autograd in float64.
#include <ATen/ops/cat.h>
#include <ATen/ops/linear.h>

#include <cstring>
#include <numbers>

#include "proto/block_codec.h"
#include "store/checkpoint.h"
#include "tests/support/pipeline.h"
#include "tests/support/reference_loss.h"

namespace springbok {
namespace {

using at::Tensor;

constexpr int kThrows = 6, kPlayers = 19;

struct Throw {
  std::vector<float>
      input;  // The observation, then the last reward and action as the core gets them.
  int choice = 0;
  std::vector<float> values;
  StepResult result;
};

// Each episode lasts three steps.
class Darts final : public Environment {
 public:
  explicit Darts(uint64_t seed)
      : Environment(
            {{{"x", ObservationKind::kVector, {2}}, {"allowed", ObservationKind::kMask, {3}}},
             {{"aim", HeadKind::kGaussian, 2},
              {.name = "dart", .size = 3, .mask = "allowed"},
              {"force", HeadKind::kGaussian, 1}}}),
        random_(seed) {}

  const std::vector<Throw>& history() const { return history_; }

 private:
  absl::Status Begin(ObservationView out) override {
    input_ = {static_cast<float>(random_.Normal()),
              static_cast<float>(random_.Normal()),
              0,
              0,
              0,
              0,
              0,
              0,
              0};
    std::memcpy(out[0], input_.data(), 2 * sizeof(float));
    std::memcpy(out[1], std::array<uint8_t, 3>{1, 1, 0}.data(), 3);
    return absl::OkStatus();
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    const StepResult result = {static_cast<float>(random_.Uniform()),
                               history_.size() % 3 == 2 ? Outcome::kTerminated : Outcome::kRunning};
    history_.push_back(
        {input_, action.choices[1], {action.values.begin(), action.values.end()}, result});
    SB_RETURN_IF_ERROR(Begin(out));
    input_[2] = result.reward;
    input_[3 + action.choices[1]] = 1;
    for (int i = 0; i < 3; ++i) input_[6 + i] = std::clamp(action.values[i], -1.0F, 1.0F);
    return result;
  }

  Random random_;
  std::vector<float> input_;
  std::vector<Throw> history_;
};

// Adds to `excess` the squares of how far the means are out of bounds.
ReferenceStep Judge(const std::map<std::string, Tensor>& weights, const Throw& made,
                    Tensor& excess) {
  const auto dense = [&](const Tensor& x, const std::string& name) {
    return at::linear(x, weights.at(name + ".weight"), weights.at(name + ".bias"));
  };
  const Tensor input = Doubles(made.input);
  const Tensor core =
      at::cat({dense(dense(input.slice(0, 0, 2), "torso.x.dense0").tanh(), "torso.x.dense1").tanh(),
               input.slice(0, 2)});
  const Tensor out = dense(core, "policy");
  const Tensor log_probs = out.slice(0, 0, 2).log_softmax(0);
  excess = excess.add(out.slice(0, 3, 6).abs().sub(1).relu().square().sum());
  const Tensor spread = out.slice(0, 6);
  const Tensor variance =
      spread.clamp_max(0).div(2.3).tanh().mul(2.3).add(spread.clamp_min(0).tanh()).exp().square();
  const Tensor density = Doubles(made.values)
                             .sub(out.slice(0, 3, 6))
                             .square()
                             .div(variance.mul(-2))
                             .exp()
                             .div(variance.mul(2 * std::numbers::pi).sqrt());
  return {.log_prob = log_probs[made.choice].add(density.prod().log()),
          .negative_entropy = log_probs.exp().dot(log_probs).sub(
              variance.mul(2 * std::numbers::pi * std::numbers::e).log().sum(), 0.5),
          .value = dense(core, "value")[0],
          .result = made.result};
}

class GaussianTest : public testing::TestWithParam<Path> {};

TEST_P(GaussianTest, LogProbabilitiesAndGradientsMatchAutogradInFloat64) {
  const std::optional<Compute> compute = ComputeFor(GetParam());
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  const Plan plan = Must(MakePlan(Darts(0).spec(), {.architecture = Architecture::kAuto,
                                                    .mlp = {.activation = Activation::kTanh}}));
  const UpdateOptions options = {kThrows,
                                 kPlayers,
                                 {.discounting = 0.9F, .entropy_cost = 0.1F, .bound_cost = 0.6F},
                                 kRevealing};
  Updater updater(plan, *compute, options);
  updater.Initialize(1);
  TrainingState state = updater.Snapshot();
  const ParameterInfo& head = plan.parameters[plan.policy.weight];
  for (float& weight : std::span(state.weights).subspan(head.offset, head.size())) weight *= 300;
  updater.Restore(state);
  LocalPolicy policy(plan, {});
  Must(policy.Load(*updater.Weights()->Pack(), false));
  std::vector<const Darts*> games;
  const auto make = [&](uint64_t seed, int64_t) {
    auto game = std::make_unique<Darts>(seed);
    games.push_back(game.get());
    return game;
  };
  Rollout rollout(Must(MakePlayers(make, kPlayers, 1)), kThrows, 0);
  Must(rollout.Run(policy));
  wire::ActorMessage::Rollout sent;
  EncodeRollout(rollout, 0, sent);
  const auto learn = [&](float learning_rate) {
    Must(DecodeBlock(sent.block(), updater.next_batch()));
    updater.Start({learning_rate});
    return updater.Finish();
  };
  EXPECT_LE(learn(1e-4F).max_abs_log_rho, 10 * kFloat32Tolerance);
  const UpdateResult result = learn(0);
  EXPECT_GT(result.max_abs_log_rho, 0.05) << "the batch should now be off-policy";

  Checkpoint named;
  named.Store(plan, updater.Snapshot());
  const std::map<std::string, Tensor> weights = ReferenceWeights(named.tensors);
  double loss = 0;
  double excesses = 0;
  for (int column = 0; column < kPlayers; ++column) {
    std::vector<ReferenceStep> steps;
    Tensor excess = at::zeros({}, at::kDouble);
    for (int t = 0; const Throw& made : games[column]->history()) {
      steps.emplace_back(Judge(weights, made, excess)).behaviour_log_prob =
          sent.block().log_probs(t * kPlayers + column);
      if (t++ > 0) steps[t - 2].next_value = steps.back().value.item<double>();
    }
    const Tensor part = ReferenceLoss(steps, options.loss).add(excess, 0.3);
    excesses += excess.item<double>();
    part.backward();
    loss += part.item<double>();
  }
  EXPECT_GT(excesses, 1);
  EXPECT_NEAR(result.losses.Total(options.loss), loss, 1e-4 * (1 + std::abs(loss)));
  for (const auto& [name, weight] : weights) {
    const Tensor got = Doubles(named.tensors.at("mean_gradient/" + name).values);
    EXPECT_LE(RelativeError(got, weight.grad()), 1e-4) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, GaussianTest,
                         testing::Values(Path::kCpu, Path::kDeviceOnCpu, Path::kGpu), PathName);

}  // namespace
}  // namespace springbok
