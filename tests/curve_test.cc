#include "results/curve.h"

#include <array>

#include "tests/support/checks.h"

namespace springbok {
namespace {

TEST(CurveTest, AShortSeedCountsAsFarAsItGot) {
  const Band band = Combine(std::array{Curve{{0, 0}, {150, 300}}, Curve{{0, 10}, {30, 10}}});
  ASSERT_EQ(band.mean.size(), 151);
  EXPECT_NEAR(band.mean[20].y, 25, 1e-9);
  EXPECT_NEAR(band.low[20].y, 10, 1e-9);
  EXPECT_NEAR(band.high[20].y, 40, 1e-9);
  EXPECT_NEAR(band.mean[100].y, 200, 1e-9);
}

}  // namespace
}  // namespace springbok
