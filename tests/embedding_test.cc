#include <cmath>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

using EmbeddingTest = BackendTest;

// Multiples of 1/8 keep every sum exact.
TEST_P(EmbeddingTest, BothPassesAreProductsWithAOneHotMatrix) {
  const std::vector<Lookups> shapes = {{1, nullptr, 1, 1, -1},
                                       {0, nullptr, 5, 3, 0},
                                       {700, nullptr, 101, 20, 0},
                                       {513, nullptr, 3, 33, 2},
                                       {40, nullptr, 50, 300, -1}};
  Random random(1);
  const auto draw = [&](int64_t size) {
    std::vector<float> values(size);
    for (float& x : values) x = static_cast<float>(random.Below(33) - 16) / 8;
    return values;
  };
  for (Lookups lookups : shapes) {
    const int64_t width = lookups.width;
    std::vector<int32_t> ids(lookups.count);
    for (int32_t& id : ids) id = random.Below(lookups.vocabulary);
    lookups.ids = Copy(ids);
    const std::vector<float> table = draw(lookups.vocabulary * width);
    const std::vector<float> d_out = draw(lookups.count * width);
    std::vector<double> want_out(d_out.size());
    std::vector<double> want_d_table(table.size());
    for (int64_t i = 0; i < lookups.count; ++i) {
      for (int word = 0; word < lookups.vocabulary; ++word) {
        const double hot = ids[i] == word && word != lookups.padding ? 1 : 0;
        for (int64_t x = 0; x < width; ++x) {
          want_out[i * width + x] += hot * table[word * width + x];
          want_d_table[word * width + x] += hot * d_out[i * width + x];
        }
      }
    }
    float* out = Array<float>(d_out.size(), NAN);
    float* d_table = Array<float>(table.size(), NAN);
    Run(&Backend::embedding_forward, {lookups, Copy(table), out});
    Run(&Backend::embedding_backward, {lookups, Copy(d_out), d_table});
    EXPECT_TRUE(ids.empty() || AllClose(out, want_out, 0)) << width;
    EXPECT_TRUE(AllClose(d_table, want_d_table, 0)) << width;
  }
}

TEST_P(EmbeddingTest, AnIdOutsideTheTableTouchesNoMemoryAndShowsAsNan) {
  const Lookups lookups = {5, Copy<int32_t>({-1, 2, 1, INT32_MAX, INT32_MIN}), 2, 1, 0};
  float* out = Array<float>(5);
  float* d_table = Array<float>(2, NAN);
  Run(&Backend::embedding_forward, {lookups, Copy<float>({7, 8}), out});
  Run(&Backend::embedding_backward, {lookups, Copy<float>({1, 2, 3, 4, 5}), d_table});
  for (const int i : {0, 1, 3, 4}) EXPECT_TRUE(std::isnan(out[i])) << i;
  EXPECT_EQ(out[2], 8);
  EXPECT_TRUE(AllClose(d_table, {0, 3}, 0));
}

SB_TEST_ON_EVERY_BACKEND(EmbeddingTest);

}  // namespace
}  // namespace springbok::kernels
