#include "learner/batching/epoch.h"

#include <numeric>
#include <utility>

namespace springbok {
namespace {

// Unlike std::shuffle, the same with every standard library.
std::vector<int32_t> Permutation(int size, Random& random) {
  std::vector<int32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (int i = size - 1; i > 0; --i) std::swap(order[i], order[random.Below(i + 1)]);
  return order;
}

}  // namespace

Epoch DrawEpoch(const EpochShape& shape, Random& random) {
  const int steps = shape.whole_unrolls ? shape.steps : 0;
  const std::vector<int32_t> firsts =
      Permutation(shape.whole_unrolls ? shape.columns : shape.steps * shape.columns, random);
  Epoch epoch;
  for (const int32_t first : firsts) epoch.columns.push_back(first % shape.columns);
  for (int64_t i = 0; i < shape.minibatches; ++i) {
    const auto begin = static_cast<int>(i * std::ssize(firsts) / shape.minibatches);
    const auto end = static_cast<int>((i + 1) * std::ssize(firsts) / shape.minibatches);
    epoch.minibatches.push_back({steps, end - begin, static_cast<int>(epoch.rows.size()), begin});
    for (int t = 0; t <= steps; ++t) {
      for (int k = begin; k < end; ++k) epoch.rows.push_back(firsts[k] + t * shape.columns);
    }
  }
  return epoch;
}

}  // namespace springbok
