#include <bit>
#include <cmath>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

class InputTest : public BackendTest {
 protected:
  void Check(InputArgs args) {
    constexpr int kFrames = 9;
    Random random(1);
    const size_t size = static_cast<size_t>(args.pixels) * args.channels;
    std::vector<uint8_t> frames(kFrames * size);
    std::vector<float> mean(size), scale(size);
    std::vector<int32_t> stacks(args.rows * args.stack);
    for (uint8_t& x : frames) x = random.Below(256);
    for (float& x : mean) x = static_cast<float>(255 * random.Uniform());
    for (float& x : scale) x = static_cast<float>(0.1 * random.Uniform());
    for (int32_t& x : stacks) x = random.Below(kFrames);

    std::vector<double> want;
    for (int64_t row = 0; row < args.rows; ++row) {
      for (size_t first = 0; first < size; first += args.channels) {
        for (int k = 0; k < args.stack; ++k) {
          for (size_t i = first; i < first + args.channels; ++i) {
            const float frame = frames[stacks[row * args.stack + k] * size + i];
            const float x = std::clamp((frame - mean[i]) * scale[i], -args.limit, args.limit);
            want.push_back(args.bfloat16_out ? RoundToBfloat16(x) : x);
          }
        }
      }
    }
    args.frames = Copy(frames);
    if (args.float_frames) args.frames = Copy(std::vector<float>(frames.begin(), frames.end()));
    args.stacks = Copy(stacks);
    args.mean = Copy(mean);
    args.scale = Copy(scale);
    float* floats = Array<float>(want.size(), NAN);
    uint16_t* halves = Array<uint16_t>(want.size(), 0xFFFF);
    args.out = args.bfloat16_out ? static_cast<void*>(halves) : floats;
    Run(&Backend::expand_input, args);
    for (size_t i = 0; args.bfloat16_out && i < want.size(); ++i) {
      floats[i] = std::bit_cast<float>(uint32_t{halves[i]} << 16);
    }
    EXPECT_TRUE(AllClose(floats, want, 0));
  }
};

TEST_P(InputTest, RebuildsStacksAndNormalisesExactly) {
  const std::vector<InputArgs> shapes = {{3, 84 * 84, 1, 4}, {5, 37, 1, 4}, {2, 301, 3, 1},
                                         {4, 21, 3, 2},      {7, 1, 4, 1},  {1, 50, 1, 3},
                                         {70, 1, 3, 1},      {2, 16, 1, 1}};
  for (InputArgs args : shapes) {
    for (int types = 0; types < 8; ++types) {
      SCOPED_TRACE(testing::Message() << args.pixels << " pixels, types " << types);
      args.float_frames = (types & 1) != 0;
      args.bfloat16_out = (types & 2) != 0;
      args.limit = (types & 4) != 0 ? 5 : INFINITY;
      Check(args);
    }
  }
}

SB_TEST_ON_EVERY_BACKEND(InputTest);

}  // namespace
}  // namespace springbok::kernels
