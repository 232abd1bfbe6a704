#include "model/script.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/rand.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/serialization/import.h>

#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/files.h"
#include "common/text.h"
#include "model/script_graph.h"
#include "model/tape.h"
#include "model/torso.h"

namespace springbok {
namespace {

namespace jit = torch::jit;

constexpr size_t kMaxFileBytes = size_t{1} << 30;
constexpr std::string_view kWhy = ", so it would not be the same in acting and in learning";

struct Trained {
  std::string name;
  at::Tensor tensor;
};

// Lists the module's trained parameters. One that several layers share is listed once.
std::vector<Trained> FindTrained(const jit::Module& module) {
  std::vector<Trained> all;
  for (const auto& parameter : module.named_parameters()) {
    const auto same = [&](const Trained& other) { return other.tensor.is_same(parameter.value); };
    if (parameter.value.requires_grad() && std::ranges::none_of(all, same))
      all.push_back({parameter.name, parameter.value});
  }
  return all;
}

// Names an attribute whose tensor requires a gradient but would not be trained, if there is one.
std::optional<std::string> FindUntrained(const jit::Module& module,
                                         const std::vector<Trained>& trained) {
  for (const auto& attribute : module.named_attributes()) {
    bool found = false;
    attribute.value.visit([&](const c10::IValue& value) {
      const auto same = [&](const Trained& one) { return one.tensor.is_same(value.toTensor()); };
      found |= value.isTensor() && value.toTensor().requires_grad() &&
               std::ranges::none_of(trained, same);
      return value.isObject();
    });
    if (found) return attribute.name;
  }
  return std::nullopt;
}

jit::Module Open(const std::string& bytes, at::Device device) {
  std::istringstream stream(bytes);
  return jit::load(stream, device);
}

// Runs the module with TorchScript's optimizer off. It would fuse and specialise operations as it
// goes, and so change the rounding from call to call.
c10::IValue Call(jit::Module& module, const at::Tensor& input) {
  const jit::GraphOptimizerEnabledGuard plain(false);
  return module.forward({input});
}

// Names a batch norm or dropout layer, if there is one. These act differently in training, which a
// module that was traced in eval mode no longer does.
std::optional<std::string> FindModalLayer(const jit::Block& block) {
  for (const jit::Node* node : block.nodes()) {
    const std::string_view kind = node->kind().toQualString();
    if (absl::StrContains(kind, "batch_norm")) return "batch norm";
    if (absl::StrContains(kind, "dropout") && node->inputs().size() > 1) {
      if (jit::constant_as<double>(const_cast<jit::Value*>(node->input(1))).value_or(0) > 0)
        return "dropout";
    }
    for (const jit::Block* inner : node->blocks()) {
      if (std::optional<std::string> found = FindModalLayer(*inner)) return found;
    }
  }
  return std::nullopt;
}

std::string LastLine(const std::exception& error) {
  const auto* ours = dynamic_cast<const c10::Error*>(&error);
  const std::string text = ours != nullptr ? ours->msg() : error.what();
  const size_t start = text.rfind("Error: ");
  return FirstLines(start == std::string::npos ? text : text.substr(start + 7));
}

class LoadedScript final : public Script {
 public:
  LoadedScript(std::string flag, std::string bytes, std::vector<Parameter> parameters)
      : Script(std::move(bytes), std::move(parameters)), flag_(std::move(flag)) {}

  absl::StatusOr<int> Features(const std::vector<int64_t>& shape) const override {
    const std::string given = absl::StrCat("float32 [batch, ", absl::StrJoin(shape, ", "), "]",
                                           shape.size() > 1 ? ", channels first" : "");
    try {
      return Try(shape, given);
    } catch (const std::exception& error) {
      return BadInput(flag_, " cannot take this level's ", given, ": ", LastLine(error));
    }
  }

 private:
  absl::StatusOr<int> Try(std::vector<int64_t> shape, const std::string& given) const {
    constexpr int64_t kRows = 3;
    const at::NoGradGuard no_gradients;
    jit::Module module = Open(bytes(), at::kCPU);
    shape.insert(shape.begin(), kRows);
    const at::Tensor input = at::rand(shape, at::detail::createCPUGenerator(1));
    module.eval();
    const c10::IValue result = Call(module, input.clone());
    const at::Tensor all = result.isTensor() ? result.toTensor() : at::Tensor();
    if (!all.defined() || all.dim() != 2 || all.size(0) != kRows || all.size(1) < 1 ||
        all.scalar_type() != at::kFloat) {
      return BadInput(flag_, " must turn ", given,
                      " into float32 [batch, features], but for a batch of ", kRows, " it gave ",
                      all.defined() ? absl::StrCat(c10::toString(all.scalar_type()), " [",
                                                   absl::StrJoin(all.sizes(), ", "), "]")
                                    : "no single tensor");
    }
    if (!all.isfinite().all().item<bool>())
      return BadInput(flag_, " gives features that are not finite");
    module.train();
    if (!Call(module, input.clone()).toTensor().allclose(all, 1e-4, 1e-5)) {
      return BadInput(flag_, " is random, keeps a state, or has a training mode", kWhy);
    }
    if (!Call(module, input.slice(0, 1, 2).clone())
             .toTensor()
             .allclose(all.slice(0, 1, 2), 1e-3, 1e-4)) {
      return BadInput(flag_, " mixes the rows of a batch", kWhy);
    }
    return static_cast<int>(all.size(1));
  }

  std::string flag_;
};

// Silences warnings, since cuDNN would warn at every pass that a recurrent layer's weights are not
// in its own layout. The torso's other warnings were shown by Script::Features.
class IgnoredWarnings final : public c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

class ScriptTorso final : public Torso {
 public:
  ScriptTorso(const Plan& plan, const TorsoPlan& torso, const Compute& compute,
              Parameters& parameters)
      : torso_(torso),
        is_image_(plan.spec.observations[torso.observation].is_image()),
        compute_(compute),
        module_(OpenForDevice(plan.options.script->bytes(), DeviceOf(compute))),
        trained_(FindTrained(module_)),
        tape_(parameters) {
    module_.eval();
  }

  at::Tensor Forward(const kernels::InputArgs& frames, bool training) override {
    const at::AutoGradMode grad_mode(training);
    tape_.Begin(training);
    // Point the module's own tensors at our weights instead of replacing them. A layer may hold a
    // parameter in a list too, as recurrent ones do.
    for (int index = torso_.layers[0].weight; const Trained& parameter : trained_)
      tape_.UseThrough(parameter.tensor, index++);
    const Extent& extent = torso_.layers[0].in;
    const at::Tensor input =
        at::empty({frames.rows, extent.height, extent.width, extent.channels}, Floats(compute_));
    kernels::InputArgs args = frames;
    args.out = input.data_ptr();
    args.bfloat16_out = false;
    compute_.kernels->expand_input(args);
    // Clone to get standard strides. A user's view() would fail on channels-last ones, which
    // contiguous() keeps when there is one channel.
    const at::Tensor features =
        Run(is_image_ ? input.permute({0, 3, 1, 2}).clone(at::MemoryFormat::Contiguous)
                      : input.flatten(1));
    if (training) features_ = features;
    return features.detach().contiguous();
  }

  void Backward(const at::Tensor& d_features) override {
    const at::Tensor features = std::exchange(features_, {});
    if (features.requires_grad()) tape_.Backward({features}, {d_features});
  }

 private:
  at::Tensor Run(const at::Tensor& input) try {
    IgnoredWarnings ignored;
    const c10::WarningUtils::WarningHandlerGuard quiet(&ignored);
    return Call(module_, input).toTensor();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("the torso from --model failed: " + LastLine(error));
  }

  const TorsoPlan& torso_;
  bool is_image_;
  Compute compute_;
  jit::Module module_;
  std::vector<Trained> trained_;
  Tape tape_;
  at::Tensor features_;  // The output of the last training pass.
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Script>> Script::Load(const std::string& path) {
  const std::string flag = "--model=" + Printable(path);
  absl::StatusOr<std::string> bytes = ReadFile(path, kMaxFileBytes);
  if (!bytes.ok()) return BadInput("--model: ", bytes.status().message());
  try {
    const jit::Module module = Open(*bytes, at::kCPU);
    const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
    jit::Inline(*graph);
    if (const std::optional<std::string> layer = FindModalLayer(*graph->block())) {
      return BadInput(flag, " has ", *layer, kWhy, "; layer norm and group norm are fine");
    }
    const std::vector<Trained> trained = FindTrained(module);
    if (const std::optional<std::string> name = FindUntrained(module, trained)) {
      return BadInput(flag, " would never train ", Printable(*name),
                      ", which is not among its parameters; use nn.Parameter or nn.ParameterList");
    }
    std::vector<Parameter> parameters;
    for (const auto& [name, tensor] : trained) {
      if (tensor.scalar_type() != at::kFloat || tensor.numel() == 0) {
        return BadInput(flag, " must have float32 parameters, but ", Printable(name),
                        " is not one");
      }
      parameters.push_back({name, tensor.sizes().vec(), ToVector(tensor.detach())});
    }
    return std::make_shared<LoadedScript>(flag, *std::move(bytes), std::move(parameters));
  } catch (const std::exception& error) {
    return BadInput(flag, " is not a torso from springbok.save_torso: ", LastLine(error));
  }
}

std::unique_ptr<Torso> MakeScriptTorso(const Plan& plan, const TorsoPlan& torso,
                                       const Compute& compute, Parameters& parameters) {
  return std::make_unique<ScriptTorso>(plan, torso, compute, parameters);
}

}  // namespace springbok
