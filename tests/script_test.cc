// A user's torso on a device other than the one that it was saved on.
#include <ATen/ops/rand.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>

#include <sstream>

#include "model/script_graph.h"
#include "model/tape.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

// As tracing leaves it: the device and the eval mode are constants. ScriptedEnvironment's image is
// 4 x 37 x 44.
std::string TracedTorso() {
  torch::jit::Module module("Torso");
  module.register_attribute("training", c10::BoolType::get(), false);
  module.register_parameter("w_in", at::rand({24, 44}).sub(0.5).requires_grad_(), false);
  module.register_parameter("w_state", at::rand({24, 8}).sub(0.5).requires_grad_(), false);
  module.define(R"(
    def forward(self, x: Tensor) -> Tensor:
        state = torch.zeros([1, x.size(0), 8], device=torch.device("cpu"))
        rows = x.mean(1) + torch.ones([44])
        out, _ = torch.gru(rows, state, [self.w_in, self.w_state], False, 1, 0.0, False, False, True)
        return out.mean(1).to(torch.device("cpu"))
  )");
  std::ostringstream bytes;
  module.save(bytes);
  return bytes.str();
}

// LibTorch's meta device has shapes and no numbers, and like a GPU it does not mix with the CPU.
TEST(ScriptTest, TensorsThatItMakesGoToTheDeviceThatItRunsOn) {
  torch::jit::Module module("Torso");
  module.define(R"(
    def forward(self, x: Tensor) -> List[Tensor]:
        return [torch.zeros([2], device=torch.device("cpu")), torch.ones([2]), x.to("cpu")]
  )");
  std::ostringstream bytes;
  module.save(bytes);
  const torch::jit::GraphOptimizerEnabledGuard plain(false);  // As the torso is run.
  const c10::IValue made = OpenForDevice(bytes.str(), at::kMeta).forward({at::rand({2})});
  EXPECT_THAT(
      made.toTensorVector(),
      testing::AllOf(testing::SizeIs(3),
                     testing::Each(testing::Truly([](const auto& one) { return one.is_meta(); }))));
}

TEST(ScriptTest, RecurrentLayersRunInTrainingModeAsCudnnNeeds) {
  const torch::jit::Module module = OpenForDevice(TracedTorso(), at::kCPU);
  std::vector<std::optional<bool>> modes;
  for (torch::jit::Node* node : module.get_method("forward").graph()->nodes()) {
    if (node->kind() == c10::Symbol::aten("gru"))
      modes.push_back(torch::jit::constant_as<bool>(node->namedInput("train")));
  }
  EXPECT_THAT(modes, testing::ElementsAre(true));
}

TEST(ScriptTest, AParameterIsAloneInItsStorageAsCudnnNeeds) {
  const Plan plan = Must(MakePlan(ScriptedEnvironment(0, 0, 0).spec(), {Architecture::kMlp}));
  Parameters parameters(plan, {});
  const at::Tensor leaf = at::rand(plan.parameters[0].shape);
  Tape(parameters).UseThrough(leaf, 0);
  EXPECT_EQ(leaf.data_ptr(), parameters.Weight(0).data_ptr());
  EXPECT_EQ(leaf.storage().nbytes(), leaf.nbytes());
}

class ScriptOnDeviceTest : public testing::TestWithParam<Path> {};

TEST_P(ScriptOnDeviceTest, ATracedRecurrentTorsoHasTheCpusGradient) {
  const std::optional<Compute> compute = ComputeFor(GetParam());
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  const ScratchFolder folder = TemporaryFolder();
  Must(WriteFileAtomically(folder.path() / "torso.pt", TracedTorso()));
  const ModelOptions model = {.architecture = Architecture::kAuto,
                              .script = Must(Script::Load(folder.path() / "torso.pt"))};
  const UpdateOptions update = {.unroll_length = 5, .batch_size = 3, .optimizer = kRevealing};
  Pipeline cpu({.model = model, .update = update});
  Pipeline device({.model = model, .update = update, .compute = *compute});
  const wire::ActorMessage::Rollout rollout = cpu.Play();
  for (Pipeline* learner : {&cpu, &device}) {
    learner->Receive(rollout);
    EXPECT_LE(learner->Learn().max_abs_log_rho, 1e-4);
  }
  EXPECT_THAT(device.updater().Snapshot().mean_gradient,
              testing::Pointwise(testing::FloatNear(1e-3), cpu.updater().Snapshot().mean_gradient));
}

INSTANTIATE_TEST_SUITE_P(, ScriptOnDeviceTest, testing::Values(Path::kDeviceOnCpu, Path::kGpu),
                         PathName);

}  // namespace
}  // namespace springbok
