#include "learner/batching/epoch.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <span>

namespace springbok {
namespace {

TEST(EpochTest, EveryStepIsLearntFromOnceInMinibatchesOfAboutOneSize) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    EpochShape shape = {1 + random.Below(9), 1 + random.Below(9), 1, trial % 2 == 0};
    const int pieces = shape.columns * (shape.whole_unrolls ? 1 : shape.steps);
    shape.minibatches = 1 + random.Below(pieces);
    const Epoch epoch = DrawEpoch(shape, random);
    ASSERT_EQ(epoch.minibatches.size(), shape.minibatches);
    std::vector<int32_t> learnt;
    for (const MinibatchPlace& place : epoch.minibatches) {
      EXPECT_THAT(place.columns - pieces / shape.minibatches, testing::AnyOf(0, 1));
      const auto rows = std::span(epoch.rows).subspan(place.first_row);
      learnt.insert(learnt.end(), rows.begin(), rows.begin() + place.learnt_rows());
      for (int i = 0; i < (place.steps + 1) * place.columns; ++i) {
        EXPECT_EQ(rows[i] % shape.columns, epoch.columns[place.first_column + i % place.columns]);
        if (!shape.whole_unrolls) continue;
        EXPECT_EQ(rows[i] / shape.columns, i / place.columns);
      }
    }
    std::vector<int32_t> all(static_cast<size_t>(shape.steps) * shape.columns);
    std::iota(all.begin(), all.end(), 0);
    std::ranges::sort(learnt);
    EXPECT_EQ(learnt, all);
  }
}

TEST(EpochTest, EachStepIsAsLikelyInEachPlace) {
  constexpr int kDraws = 6000;
  Random random(1);
  std::vector<int> counts(36);
  for (int i = 0; i < kDraws; ++i) {
    for (int place = 0; const int32_t row : DrawEpoch({2, 3, 2}, random).rows)
      ++counts[6 * place++ + row];
  }
  EXPECT_THAT(counts, testing::Each(testing::AllOf(testing::Gt(880), testing::Lt(1120))));
}

}  // namespace
}  // namespace springbok
