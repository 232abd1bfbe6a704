#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/actor.h"
#include "learner/update/updater.h"
#include "tests/support/checks.h"
#include "tests/support/scripted_environment.h"

namespace springbok {

// Between an actor's log-probability and the learner's. docs/algorithm.md states these.
inline constexpr float kFloat32Tolerance = 1e-5F;
inline constexpr float kBfloat16Tolerance = 0.05F;

// Without momentum, Adam's mean gradient is simply the last gradient.
inline constexpr kernels::OptimizerOptions kRevealing = {kernels::Optimizer::kAdam, 0.9F, 0, 1e-8F};

// How a test's learner computes.
enum class Path {
  kCpu,
  kCpuThreads,
  kCpuBfloat16,
  kDeviceOnCpu,  // As on a GPU, with the CUDA kernels under the shim.
  kDeviceOnCpuBfloat16,
  kGpu,
  kGpuBfloat16,
};

// Nothing if this machine lacks the hardware. Sets the calling thread's thread count.
std::optional<Compute> ComputeFor(Path path);

class PathTest : public testing::TestWithParam<Path> {
 protected:
  void SetUp() override {
    const std::optional<Compute> compute = ComputeFor(GetParam());
    if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
    compute_ = *compute;
  }

  Compute compute_;
};

std::string PathName(const testing::TestParamInfo<Path>& test);

// Each model, with an LSTM or without, on each path.
using Variant = std::tuple<Architecture, bool, Path>;

inline auto EveryVariant() {
  return testing::Combine(
      testing::Values(Architecture::kShallow, Architecture::kNature, Architecture::kDeep,
                      Architecture::kMlp),
      testing::Bool(),
      testing::Values(Path::kCpu, Path::kCpuThreads, Path::kCpuBfloat16, Path::kDeviceOnCpu,
                      Path::kDeviceOnCpuBfloat16, Path::kGpu, Path::kGpuBfloat16));
}
std::string VariantName(const testing::TestParamInfo<Variant>& test);

struct PipelineOptions {
  ModelOptions model = {Architecture::kMlp, /*use_lstm=*/true};
  UpdateOptions update = {.unroll_length = 5, .batch_size = 3};
  Compute compute;
  float reward_scale = 0.25F;
  float reward_offset = 2;
  Group* group = nullptr;
  uint64_t seed = 1;  // Of the weights and the environments.
};

// An actor on scripted environments and a learner, joined by the real wire format in one process.
class Pipeline {
 public:
  explicit Pipeline(const PipelineOptions& options);

  const Plan& plan() const { return plan_; }
  Updater& updater() { return updater_; }
  const ScriptedEnvironment& environment(int column) const { return *environments_[column]; }
  const Rollout& rollout() const { return rollout_; }

  void SendWeights();
  // Plays a rollout and returns it as the learner parses it.
  wire::ActorMessage::Rollout Play();
  // Decodes a rollout into the learner's next batch.
  Batch& Receive(const wire::ActorMessage::Rollout& rollout);
  UpdateResult Learn(float learning_rate = 0, double statistics_share = 0);

 private:
  Players MakeScriptedPlayers(const PipelineOptions& options);
  // Gives the learner weights under which the policy is far from uniform and no bias is 0.
  void Randomize(uint64_t seed);

  Compute compute_;
  std::vector<const ScriptedEnvironment*> environments_;
  Plan plan_;
  Rollout rollout_;
  LocalPolicy policy_;
  Updater updater_;
};

}  // namespace springbok
