#include "tests/support/pipeline.h"

#include <array>

#include "check/random_weights.h"
#include "model/gpu_loader.h"
#include "proto/block_codec.h"
#include "tests/support/backends.h"
#include "tests/support/reference_residual.h"

namespace springbok {
namespace {

std::string NameOf(Path path) {
  return std::array{"Cpu", "CpuThreads", "CpuBfloat16", "DeviceOnCpu", "DeviceOnCpuBfloat16",
                    "Gpu", "GpuBfloat16"}[static_cast<int>(path)];
}

// As main does, before any test has used LibTorch.
class GpuSetUp final : public testing::Environment {
  void SetUp() override { LoadGpuModule().IgnoreError(); }
};
const testing::Environment* const kGpuSetUp = testing::AddGlobalTestEnvironment(new GpuSetUp);

}  // namespace

std::string PathName(const testing::TestParamInfo<Path>& test) { return NameOf(test.param); }

std::string VariantName(const testing::TestParamInfo<Variant>& test) {
  const auto [architecture, lstm, path] = test.param;
  return absl::StrCat(
      std::array{"Shallow", "Nature", "Deep", "Mlp"}[static_cast<int>(architecture)],
      lstm ? "Lstm" : "", "_", NameOf(path));
}

std::optional<Compute> ComputeFor(Path path) {
  UseThreads(path == Path::kCpuThreads ? 3 : 1);
  const std::string name = NameOf(path);
  absl::StatusOr<Compute> compute = ChooseCompute(
      name.starts_with("Gpu") ? DeviceChoice::kCuda : DeviceChoice::kCpu,
      name.ends_with("Bfloat16") ? PrecisionChoice::kBfloat16 : PrecisionChoice::kFloat32);
  if (!compute.ok()) return std::nullopt;
  if (name.starts_with("DeviceOnCpu")) {
    compute->device_path = true;
    // A whole model's optimizer step and convolutions take too long under the shim, and have tests
    // of their own.
    static kernels::Backend mixed = kernels::ShimBackend();
    mixed.optimizer_step = kernels::SimdBackend().optimizer_step;
    mixed.residual = &ReferenceResidualKernels();
    compute->kernels = &mixed;
  }
  return *compute;
}

Pipeline::Pipeline(const PipelineOptions& options)
    : compute_(options.compute),
      plan_(Must(MakePlan(ScriptedEnvironment(0, 0, 0).spec(), options.model))),
      rollout_(MakeScriptedPlayers(options), options.update.unroll_length, plan_.state_size(), {},
               options.update.loss.trust_region > 0),
      policy_(plan_, Must(ChooseCompute(DeviceChoice::kCpu, compute_.bfloat16
                                                                ? PrecisionChoice::kAuto
                                                                : PrecisionChoice::kFloat32))),
      updater_(plan_, compute_, options.update, options.group) {
  Randomize(options.seed);
  SendWeights();
}

Players Pipeline::MakeScriptedPlayers(const PipelineOptions& options) {
  const auto make = [&](uint64_t seed, int64_t) {
    auto made =
        std::make_unique<ScriptedEnvironment>(seed, options.reward_scale, options.reward_offset);
    environments_.push_back(made.get());
    return made;
  };
  Players players = Must(MakePlayers(make, options.update.batch_size, options.seed));
  // With three levels and three columns, one level has two unrolls and one has none.
  for (int i = 0; Player& player : players.columns)
    player.level_id = i++ % 2 * (options.model.levels - 1);
  return players;
}

void Pipeline::Randomize(uint64_t seed) {
  updater_.Initialize(seed);
  TrainingState state = updater_.Snapshot();
  RandomizeWeights(plan_, seed, /*policy_gain=*/plan_.options.use_lstm ? 500 : 150, state.weights);
  // Statistics on the scale of the scripted environment, at which some pixels are clamped.
  Random random(seed);
  for (const ParameterInfo& info : plan_.parameters) {
    for (float& weight : std::span(state.weights).subspan(info.offset, info.size())) {
      const auto uniform = static_cast<float>(random.Uniform());
      if (info.role != Role::kStatistic) continue;
      if (info.name == "value.mean") weight = 4 * uniform - 2;
      if (info.name == "value.variance") weight = 0.3F + 5 * uniform;
      if (info.name == "torso.image.mean") weight = 255 * uniform;
      if (info.name == "torso.image.variance") weight = 20000 * uniform * uniform;
      if (info.name.starts_with("torso.vector")) weight = 0.5F + uniform;
    }
  }
  updater_.Restore(state);
}

void Pipeline::SendWeights() { Must(policy_.Load(*updater_.Weights()->Pack(), compute_.bfloat16)); }

wire::ActorMessage::Rollout Pipeline::Play() {
  Must(rollout_.Run(policy_));
  wire::ActorMessage sent;
  EncodeRollout(rollout_, 0, *sent.mutable_rollout());
  wire::ActorMessage received;
  EXPECT_TRUE(received.ParseFromString(sent.SerializeAsString()));
  return received.rollout();
}

Batch& Pipeline::Receive(const wire::ActorMessage::Rollout& rollout) {
  Batch& batch = updater_.next_batch();
  batch.finals().clear();
  Must(DecodeBlock(rollout.block(), batch));
  return batch;
}

UpdateResult Pipeline::Learn(float learning_rate, double statistics_share) {
  updater_.Start({learning_rate, statistics_share});
  return updater_.Finish();
}

}  // namespace springbok
