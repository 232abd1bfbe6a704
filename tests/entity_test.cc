// The entity encoder and several masked and pointing heads, from environment to gradient, against
// the same agent written one entity and one cell at a time, under autograd in float64.
#include <ATen/ops/cat.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>

#include <cstring>

#include "check/random_weights.h"
#include "proto/block_codec.h"
#include "store/checkpoint.h"
#include "tests/support/pipeline.h"
#include "tests/support/reference_loss.h"

namespace springbok {
namespace {

using at::Tensor;

constexpr int kRows = 7, kWidth = 5, kSide = 4, kSteps = 11, kColumns = 3;

struct Board {
  std::vector<float> table = std::vector<float>(size_t{kRows} * kWidth);
  std::vector<uint8_t> verbs, subjects, targets;
};

struct Turn {
  Board before;
  std::vector<int32_t> choices;
  StepResult result;
  Board after;
};

// Random tables with gaps, sometimes with no entity at all. The last row is always empty.
class Boards final : public Environment {
 public:
  explicit Boards(uint64_t seed)
      : Environment(
            {{{"units", ObservationKind::kEntities, {kRows, kWidth}, 1, 6},
              {"verbs", ObservationKind::kMask, {4}},
              {"subjects", ObservationKind::kMask, {kRows + 1}},
              {"targets", ObservationKind::kMask, {kRows}}},
             {{.name = "verb", .size = 4, .mask = "verbs"},
              {"subject", HeadKind::kCategorical, kRows + 1, "subjects", {1, 2, 3}, "units"},
              {"point", HeadKind::kCategorical, kSide * kSide, "", {1, 3}, "units", kSide},
              {"target", HeadKind::kCategorical, kRows, "targets", {2, 3}, "units"}}}),
        random_(seed) {}

  const std::vector<Turn>& history() const { return history_; }

 private:
  absl::Status Begin(ObservationView out) override {
    board_ = {.verbs = {1, 1, 0, 0},
              .subjects = std::vector<uint8_t>(kRows + 1),
              .targets = std::vector<uint8_t>(kRows)};
    board_.subjects[kRows] = 1;
    const int density = random_.Below(5);
    for (int row = 0; row + 1 < kRows; ++row) {
      for (int i = 1; i < kWidth; ++i) board_.table[row * kWidth + i] = 2 * random_.Uniform() - 1;
      if (random_.Below(4) >= density) continue;
      board_.table[size_t{kWidth} * row] = 1 + random_.Below(5);
      board_.subjects[row] = random_.Below(2);
      board_.targets[row] = board_.verbs[2] = board_.verbs[3] = 1;
    }
    std::memcpy(out[0], board_.table.data(), board_.table.size() * sizeof(float));
    for (int i = 1; const auto* mask : {&board_.verbs, &board_.subjects, &board_.targets}) {
      std::memcpy(out[i++], mask->data(), mask->size());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    Turn turn = {board_, {action.choices.begin(), action.choices.end()}};
    turn.result = {static_cast<float>(3 * random_.Uniform() - 1.5),
                   history_.size() == 3   ? Outcome::kTruncated
                   : history_.size() == 8 ? Outcome::kTerminated
                                          : Outcome::kRunning};
    SB_RETURN_IF_ERROR(Begin(out));
    turn.after = board_;
    return history_.emplace_back(turn).result;
  }

  Random random_;
  Board board_;
  std::vector<Turn> history_;
};

class EntityAgent {
 public:
  explicit EntityAgent(const std::map<std::string, StoredTensor>& tensors)
      : weights_(ReferenceWeights(tensors)) {}

  const std::map<std::string, Tensor>& weights() const { return weights_; }

  ReferenceStep Judge(const Turn& turn) const {
    const std::map<int, Tensor> keys = Keys(turn.before);
    const Tensor core = Core(keys);
    const Tensor out = Dense(core, "policy");
    const std::vector<Tensor> heads = {
        Masked(out.slice(0, 0, 4), turn.before.verbs),
        Masked(at::cat({Rows(out.slice(0, 4, 68), keys), out.slice(0, 68, 69)}),
               turn.before.subjects),
        Cells(out.slice(0, 69, 205), keys, turn.before),
        Masked(Rows(out.slice(0, 205, 269), keys), turn.before.targets)};
    ReferenceStep step = {at::zeros({}, at::kDouble), at::zeros({}, at::kDouble),
                          Dense(core, "value")[0]};
    for (size_t head = 0; head < heads.size(); ++head) {
      if (turn.choices[head] == kUnused) continue;
      const Tensor log_probs = heads[head].log_softmax(0);
      step.log_prob = step.log_prob.add(log_probs[turn.choices[head]]);
      step.negative_entropy = step.negative_entropy.add(log_probs.exp().dot(log_probs));
    }
    step.result = turn.result;
    step.next_value = Dense(Core(Keys(turn.after)), "value").item<double>();
    return step;
  }

 private:
  Tensor Dense(const Tensor& x, const std::string& name) const {
    return at::linear(x, weights_.at(name + ".weight"), weights_.at(name + ".bias"));
  }

  std::map<int, Tensor> Keys(const Board& board) const {
    std::map<int, Tensor> keys;
    const Tensor table = Doubles(board.table).view({kRows, kWidth});
    for (int row = 0; row < kRows; ++row) {
      const int type = table[row][0].item<int>();
      if (type == 0) continue;
      const Tensor in =
          at::cat({weights_.at("encoder.units.embedding.weight")[type], table[row].slice(0, 1)});
      keys[row] = Dense(Dense(in, "encoder.units.dense0").relu(), "encoder.units.dense1").relu();
    }
    return keys;
  }

  Tensor Core(const std::map<int, Tensor>& keys) const {
    Tensor mean = at::zeros({64}, at::kDouble);
    Tensor most = mean;
    for (const auto& [row, key] : keys) {
      mean = mean.add(key, 1.0 / keys.size());
      most = key.where(key.gt(most), most);
    }
    return Dense(at::cat({mean, most}), "encoder.units.summary").relu();
  }

  static Tensor Masked(const Tensor& logits, const std::vector<uint8_t>& mask) {
    return logits.masked_fill(Doubles(mask).eq(0), -1e4);
  }

  static Tensor Rows(const Tensor& query, const std::map<int, Tensor>& keys) {
    std::vector<Tensor> scores(kRows, at::zeros({}, at::kDouble));
    for (const auto& [row, key] : keys) scores[row] = key.dot(query).div(8);
    return at::stack(scores);
  }

  static Tensor Cells(const Tensor& out, const std::map<int, Tensor>& keys, const Board& board) {
    const Tensor narrow = Rows(out.slice(0, 0, 64), keys);
    const Tensor wide = Rows(out.slice(0, 64, 128), keys);
    std::vector<Tensor> cells;
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) {
        Tensor logit = out[128 + x].add(out[128 + kSide + y]);
        for (const auto& [row, key] : keys) {
          const auto place = [&](int i) {
            return (board.table[row * kWidth + i] + 1.0) / 2 * kSide;
          };
          const double square = std::pow(place(1) - x - 0.5, 2) + std::pow(place(2) - y - 0.5, 2);
          logit =
              logit.add(narrow[row], std::exp(-square / 2)).add(wide[row], std::exp(-square / 32));
        }
        cells.push_back(logit);
      }
    }
    return at::stack(cells);
  }

  std::map<std::string, Tensor> weights_;
};

TrainingState SharpWeights(const Plan& plan, Updater& updater) {
  updater.Initialize(1);
  TrainingState state = updater.Snapshot();
  RandomizeWeights(plan, 1, /*policy_gain=*/150, state.weights);
  return state;
}

class EntityTest : public testing::TestWithParam<Path> {};

TEST_P(EntityTest, LogProbabilitiesAndGradientsMatchAutogradInFloat64) {
  const std::optional<Compute> compute = ComputeFor(GetParam());
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  const Plan plan = Must(MakePlan(Boards(0).spec(), {Architecture::kMlp, false, false}));
  const UpdateOptions options = {
      kSteps, kColumns, {.discounting = 0.9F, .entropy_cost = 0.1F, .lambda = 0.8F}, kRevealing};
  Updater updater(plan, *compute, options);
  updater.Restore(SharpWeights(plan, updater));
  LocalPolicy policy(plan, {});
  Must(policy.Load(*updater.Weights()->Pack(), false));

  std::vector<const Boards*> games;
  const auto make = [&](uint64_t seed, int64_t) {
    auto game = std::make_unique<Boards>(seed);
    games.push_back(game.get());
    return game;
  };
  Rollout rollout(Must(MakePlayers(make, kColumns, 1)), kSteps, 0);
  Must(rollout.Run(policy));
  wire::ActorMessage::Rollout sent;
  EncodeRollout(rollout, 0, sent);
  const auto learn = [&](float learning_rate) {
    updater.next_batch().finals().clear();
    Must(DecodeBlock(sent.block(), updater.next_batch()));
    updater.Start({learning_rate});
    return updater.Finish();
  };
  EXPECT_LE(learn(3e-4F).max_abs_log_rho, kFloat32Tolerance);
  const UpdateResult result = learn(0);
  EXPECT_GT(result.max_abs_log_rho, 0.05) << "the batch should now be off-policy";

  Checkpoint named;
  named.Store(plan, updater.Snapshot());
  const EntityAgent agent(named.tensors);
  double loss = 0;
  std::set<int> verbs;
  for (int column = 0; column < kColumns; ++column) {
    std::vector<ReferenceStep> steps;
    for (int t = 0; const Turn& turn : games[column]->history()) {
      steps.emplace_back(agent.Judge(turn)).behaviour_log_prob =
          sent.block().log_probs(t++ * kColumns + column);
      verbs.insert(turn.choices[0]);
    }
    const Tensor part = ReferenceLoss(steps, options.loss);
    part.backward();
    loss += part.item<double>();
  }
  EXPECT_EQ(verbs.size(), 4) << "each combination of heads should occur";
  EXPECT_NEAR(result.losses.Total(options.loss), loss, 1e-4 * (1 + std::abs(loss)));
  EXPECT_EQ(agent.weights().size(), 11);
  for (const auto& [name, weight] : agent.weights()) {
    const Tensor got = Doubles(named.tensors.at("mean_gradient/" + name).values);
    EXPECT_LE(RelativeError(got, weight.grad()), 1e-4) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, EntityTest,
                         testing::Values(Path::kCpu, Path::kCpuThreads, Path::kDeviceOnCpu,
                                         Path::kGpu),
                         PathName);

TEST(EntitySpecTest, RefusesTypesAndPointersThatDoNotFit) {
  Spec spec = Boards(0).spec();
  for (const float type : {-1.0F, 6.0F, 1.5F, NAN}) {
    Board board;
    board.table[kWidth] = type;
    EXPECT_FALSE(spec.observations[0].Allows(std::as_bytes(std::span(board.table)))) << type;
  }
  spec.heads[2].grid = 5;
  EXPECT_THAT(ErrorOf(Validate(spec)), IsBadInput("point does not fit"));
  spec.heads[1].table = "verbs";
  EXPECT_THAT(ErrorOf(Validate(spec)), IsBadInput("subject does not fit"));
}

}  // namespace
}  // namespace springbok
