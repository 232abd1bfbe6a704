#include "store/evaluation_log.h"

#include "tests/support/checks.h"

namespace springbok {
namespace {

Evaluation At(int64_t frames, double small, double large) {
  return {frames, 1, {{"small", small, 1}, {"large", large, 1}}};
}

TEST(EvaluationLogTest, EachLevelCountsAlikeAlsoAfterAResume) {
  const ScratchFolder folder = TemporaryFolder();
  EvaluationLog first = Must(EvaluationLog::Open(folder.path(), {}));
  for (const Evaluation& one : {At(10, 0, 0), At(20, 1, 900), At(30, 0, 1e6)}) Must(first.Add(one));

  const EvaluationLog log = Must(EvaluationLog::Open(folder.path(), {.frames = 25, .seconds = 1}));
  EXPECT_FALSE(log.Has(30));
  EXPECT_FALSE(log.Beats(At(40, 0.5, 1000), 20, {}))
      << "half of one range, for a tenth of the other";
  EXPECT_TRUE(log.Beats(At(40, 0.95, 1000), 20, {}));
  EXPECT_TRUE(log.Beats(At(40, 1, 900), 20, {})) << "of equals, the later is the best";
  EXPECT_TRUE(log.CanCompare(At(40, 0, 0), 20));
  EXPECT_FALSE(log.CanCompare(At(40, 0, 0), 15));
  EXPECT_FALSE(log.CanCompare({40, 1, {{"small", 0, 1}}}, 20));
  EXPECT_FALSE(log.CanCompare({40, 1, At(40, 0, 0).levels, "other"}, 20));

  const Suite scored = {"", {{"small", 0, 100}, {"large", 0, 1000}}, Summary::kMedianAndMean};
  EXPECT_TRUE(log.Beats(At(40, 0.5, 1000), 20, scored));
  EXPECT_FALSE(log.Beats(At(40, 5, 800), 20, scored));
}

}  // namespace
}  // namespace springbok
