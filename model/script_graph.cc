#include "model/script_graph.h"

#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <array>
#include <sstream>

namespace springbok {
namespace {

namespace jit = torch::jit;

void SetArgument(jit::Node& node, const std::string& name, const c10::IValue& value) {
  const std::optional<int> index = node.schema().argumentIndexWithName(name);
  if (!index) return;
  const jit::WithInsertPoint before(&node);
  node.replaceInput(*index, node.owningGraph()->insertConstant(value));
}

bool IsRecurrent(const jit::Node& node) {
  constexpr std::array<std::string_view, 4> kKinds = {"aten::gru", "aten::lstm", "aten::rnn_relu",
                                                      "aten::rnn_tanh"};
  return std::ranges::count(kKinds, std::string_view(node.kind().toQualString())) > 0;
}

void Adapt(jit::Block& block, at::Device device) {
  for (jit::Node* node : block.nodes()) {
    for (jit::Block* inner : node->blocks()) Adapt(*inner, device);
    if (node->maybeSchema() == nullptr) continue;
    const std::optional<int> where = node->schema().argumentIndexWithName("device");
    if (where && node->schema().arguments()[*where].type()->kind() != c10::TypeKind::StringType)
      SetArgument(*node, "device", device);
    if (!IsRecurrent(*node)) continue;
    SetArgument(*node, "train", true);
    SetArgument(*node, "dropout", 0.0);
  }
}

}  // namespace

jit::Module OpenForDevice(const std::string& bytes, at::Device device) {
  std::istringstream stream(bytes);
  jit::Module module = jit::load(stream, device);
  const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph();
  jit::Inline(*graph);
  Adapt(*graph->block(), device);
  return module;
}

}  // namespace springbok
