#include "model/pointers.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linspace.h>

#include <algorithm>
#include <utility>

namespace springbok {
namespace {

constexpr float kScoreScale = 0.125F;  // One over the root of kEntityUnits.
// A floor for a bump's exponent. Smaller bumps would only make slow denormal products.
constexpr float kLeastExponent = -20;

// [rows, queries, entities], from `queries` of [rows, queries * kEntityUnits].
at::Tensor Scores(const at::Tensor& queries, const Entities& table) {
  return queries.mul(kScoreScale)
      .reshape({queries.size(0), -1, kEntityUnits})
      .bmm(table.keys.transpose(1, 2));
}

at::Tensor RowLogits(const at::Tensor& outputs, const Entities& table, int64_t table_rows) {
  const at::Tensor scores = Scores(outputs.slice(1, 0, kEntityUnits), table).squeeze(1);
  return at::cat({at::constant_pad_nd(scores, {0, table_rows - scores.size(1)}),
                  outputs.slice(1, kEntityUnits)},
                 1);
}

}  // namespace

at::Tensor Pointers::Forward(const at::Tensor& outputs, std::vector<Entities> tables,
                             bool training) {
  const at::AutoGradMode grad_mode(training);
  tape_.Begin(training);
  const at::Tensor all = tape_.Watch(outputs);
  for (Entities& table : tables) table.keys = tape_.Watch(table.keys);

  std::vector<at::Tensor> parts;
  int64_t used = 0;
  for (const HeadSpec& head : plan_.spec.heads) {
    if (head.kind != HeadKind::kCategorical) continue;
    const int64_t width = PolicyOutputs(plan_.spec, head);
    const at::Tensor own = all.narrow(1, std::exchange(used, used + width), width);
    if (head.table.empty()) {
      parts.push_back(own);
      continue;
    }
    const int observation = plan_.spec.Find(head.table);
    const Entities& table =
        tables[std::ranges::find(plan_.encoders, observation, &EncoderPlan::observation) -
               plan_.encoders.begin()];
    parts.push_back(head.grid > 0
                        ? GridLogits(own, table, head.grid)
                        : RowLogits(own, table, plan_.spec.observations[observation].shape[0]));
  }
  parts.push_back(all.slice(1, used));
  const at::Tensor logits = at::cat(parts, 1);
  if (training) logits_ = logits;
  return logits.detach();
}

Pointers::Gradients Pointers::Backward(const at::Tensor& d_logits) {
  std::vector<at::Tensor> all = tape_.Backward({std::exchange(logits_, {})}, {d_logits});
  for (at::Tensor& gradient : all) gradient = gradient.narrow(0, 0, d_logits.size(0));
  return {all[0], {all.begin() + 1, all.end()}};
}

// A bump is the product of one along x and one along y, so their sum is a matrix product.
at::Tensor Pointers::GridLogits(const at::Tensor& outputs, const Entities& table, int side) const {
  const int64_t queries = std::ssize(kBumpCells) * kEntityUnits;
  const at::Tensor heights = Scores(outputs.slice(1, 0, queries), table).flatten(1).unsqueeze(2);
  const at::Tensor centres = at::linspace(1.0 / side - 1, 1 - 1.0 / side, side, Floats(compute_));
  const at::Tensor squares = table.positions.unsqueeze(3).sub(centres).mul_(side / 2.0).square_();
  std::vector<at::Tensor> widths;
  widths.reserve(kBumpCells.size());
  for (const float cells : kBumpCells) widths.push_back(squares.mul(-0.5 / (cells * cells)));
  const at::Tensor bumps = at::cat(widths, 1).clamp_min_(kLeastExponent).exp_();
  return bumps.select(2, 1)
      .mul(heights)
      .transpose(1, 2)
      .bmm(bumps.select(2, 0))
      .add(outputs.narrow(1, queries, side).unsqueeze(1))
      .add(outputs.narrow(1, queries + side, side).unsqueeze(2))
      .flatten(1);
}

}  // namespace springbok
