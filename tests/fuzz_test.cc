// The fuzzers' seeds, which the parsers must take, and what the fuzzers have found.
#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

TEST(FuzzTest, SeedsAreTakenAndFindsDoNoHarm) {
  for (const std::string target : {"unroll", "checkpoint", "workers", "flagfile"}) {
    const std::vector<fs::path> inputs =
        Children(SPRINGBOK_SOURCE_DIR "/tests/fuzz/inputs/" + target);
    EXPECT_FALSE(inputs.empty()) << target;
    for (const fs::path& input : inputs) {
      EXPECT_EQ(Fuzz(target, Must(ReadFile(input, 1 << 20))),
                !input.filename().string().starts_with("bad"))
          << input;
    }
  }
}

}  // namespace
}  // namespace springbok
