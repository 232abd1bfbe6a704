#include "actors/opponents.h"

#include <algorithm>

namespace springbok {
namespace {

class RandomPolicy final : public Policy {
 public:
  absl::Status Evaluate(const Batch& batch, int t, Columns columns, std::span<float> /*state*/,
                        std::span<float> logits) override {
    const Spec& spec = batch.spec();
    const int64_t width = spec.policy_width();
    std::ranges::fill(logits, 0.0F);
    int first = 0;
    for (const HeadSpec& head : spec.heads) {
      if (head.kind != HeadKind::kCategorical) continue;
      const int mask = head.mask.empty() ? -1 : spec.Find(head.mask);
      for (int row = 0; mask >= 0 && row < columns.count; ++row) {
        std::ranges::transform(
            batch.Frame(mask, t, columns.first + row), &logits[row * width + first],
            [](std::byte allowed) { return allowed == std::byte{0} ? kMaskedLogit : 0; });
      }
      first += head.size;
    }
    return absl::OkStatus();
  }
};

}  // namespace

Contender MakeRandomContender() { return {std::make_unique<RandomPolicy>()}; }

}  // namespace springbok
