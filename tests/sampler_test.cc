#include "actors/sampler.h"

#include <array>
#include <cmath>
#include <numbers>

#include "tests/support/checks.h"

namespace springbok {
namespace {

using testing::HasSubstr;

// The actions of `rows` games, which all have these logits. Game i has the stream `first` + i.
struct Draws {
  Draws(const Spec& spec, const std::vector<float>& logits, int rows, int first = 0,
        const Sampling& sampling = {})
      : choices(rows * spec.heads.size()),
        values(static_cast<size_t>(rows) * spec.action_values()),
        log_probs(rows) {
    std::vector<Random> streams;
    std::vector<float> all;
    for (uint64_t row = 0; row < log_probs.size(); ++row) {
      streams.emplace_back(MixSeed({first + row}));
      all.insert(all.end(), logits.begin(), logits.end());
    }
    status = Sampler(spec, sampling)
                 .Draw(all, streams, {choices.data(), values.data(), log_probs.data()});
  }

  std::vector<int32_t> choices;
  std::vector<float> values;
  std::vector<float> log_probs;
  absl::Status status;
};

TEST(SamplerTest, DrawsByProbabilityAndNeverAMaskedChoice) {
  const Spec spec = {{}, {{.name = "action", .size = 5}}};
  const Draws draws(spec, {kMaskedLogit, 100, kMaskedLogit, 100 + std::log(3.0F), kMaskedLogit},
                    10000);
  Must(draws.status);
  std::array<int, 5> counts = {};
  for (int i = 0; const int32_t choice : draws.choices) {
    ASSERT_NEAR(draws.log_probs[i++], std::log(choice == 1 ? 0.25 : 0.75), 1e-5);
    ++counts[choice];
  }
  EXPECT_NEAR(counts[1], 2500, 150);
  EXPECT_EQ(counts[1] + counts[3], 10000);
}

TEST(SamplerTest, RefusesAnEmptyMaskAndOutputsThatAreNotFinite) {
  const Spec spec = {{}, {{.name = "action", .size = 2}, {"aim", HeadKind::kGaussian, 1}}};
  EXPECT_THAT(ErrorOf(Draws(spec, {kMaskedLogit, kMaskedLogit, 0, 0}, 1).status),
              HasSubstr("allows none"));
  for (const bool greedy : {false, true}) {
    for (const std::vector<float>& logits : std::vector<std::vector<float>>{
             {NAN, 0, 0, 0}, {0, NAN, 0, 0}, {0, INFINITY, 0, 0}, {0, 0, NAN, 0}, {0, 0, 0, NAN}}) {
      EXPECT_THAT(ErrorOf(Draws(spec, logits, 3, 0, {.greedy = greedy}).status),
                  HasSubstr("not finite"));
    }
  }
}

TEST(SamplerTest, DrawsGaussiansFromTheDistributionThatItReports) {
  constexpr int kDraws = 40000;
  const Draws draws({{}, {{"aim", HeadKind::kGaussian, 1}}}, {3, -1}, kDraws);
  const double deviation = std::exp(2.3 * std::tanh(-1 / 2.3));
  double sum = 0, within = 0, far = 0;
  for (int i = 0; const float value : draws.values) {
    const double z = (value - 3) / deviation;
    ASSERT_NEAR(draws.log_probs[i++],
                -z * z / 2 - std::log(deviation * std::sqrt(2 * std::numbers::pi)), 1e-4);
    sum += value;
    within += std::abs(z) < 1;
    far += z > 2;
  }
  EXPECT_NEAR(sum / kDraws, 3, 0.01);
  EXPECT_NEAR(within / kDraws, 0.6827, 0.01);
  EXPECT_NEAR(far / kDraws, 0.0228, 0.003);
}

TEST(SamplerTest, AJointActionCountsItsUsedHeadsAndDependsOnItsOwnStreamAlone) {
  const Spec spec = {{},
                     {{.name = "verb", .size = 2},
                      {"aim", HeadKind::kGaussian, 1},
                      {.name = "object", .size = 3, .used_with = {1}}}};
  const std::vector<float> logits = {0, 0, 0, 0, 0, 5, 0};
  const Draws together(spec, logits, 37);
  for (size_t row = 0; row < 37; ++row) {
    const Draws alone(spec, logits, 1, static_cast<int>(row));
    EXPECT_THAT(alone.choices, testing::ElementsAreArray(&together.choices[3 * row], 3));
    EXPECT_EQ(alone.values[0], together.values[row]);
    EXPECT_TRUE(spec.Allows(alone.choices));
    const double z = alone.values[0] - 5;
    EXPECT_NEAR(together.log_probs[row],
                -std::log(alone.choices[0] == 1 ? 6 : 2) - z * z / 2 - 0.9189385, 1e-5);
  }
  const Draws greedy(spec, {0, 1, 0, 2, 1, 5, 0}, 1, 0, {.greedy = true});
  EXPECT_THAT(greedy.choices, testing::ElementsAre(1, kUnused, 1));
  EXPECT_EQ(greedy.values[0], 5);
}

}  // namespace
}  // namespace springbok
