#include <algorithm>

#include "envs/toy.h"

namespace springbok {
namespace {

constexpr int kRows = 10;
constexpr int kColumns = 5;

class Catch final : public ToyEnvironment {
 public:
  Catch(const EnvironmentOptions& options, uint64_t seed)
      : ToyEnvironment({"pixels", ObservationKind::kImage, {options.height, options.width, 1}}, 3,
                       options.num_action_repeats, seed),
        height_(options.height),
        width_(options.width) {}

 private:
  void Start(Random& random) override {
    ball_row_ = 0;
    ball_column_ = random.Below(kColumns);
    paddle_ = kColumns / 2;
  }

  StepResult Tick(ActionView action) override {
    const int choice = action.choices[0];
    paddle_ = std::clamp(paddle_ + choice - 1, 0, kColumns - 1);
    if (++ball_row_ < kRows - 1) return {};
    return {paddle_ == ball_column_ ? 1.0F : -1.0F, Outcome::kTerminated};
  }

  void Draw(std::byte* out) const override {
    std::fill_n(out, height_ * width_, std::byte{0});
    DrawCell(ball_row_, ball_column_, out);
    DrawCell(kRows - 1, paddle_, out);
  }

  void DrawCell(int row, int column, std::byte* out) const {
    for (int64_t y = row * height_ / kRows; y < (row + 1) * height_ / kRows; ++y) {
      std::byte* line = out + y * width_;
      std::fill(line + column * width_ / kColumns, line + (column + 1) * width_ / kColumns,
                std::byte{255});
    }
  }

  int64_t height_;
  int64_t width_;
  int ball_row_ = 0;
  int ball_column_ = 0;
  int paddle_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakeCatch(const EnvironmentOptions& options,
                                                       uint64_t seed) {
  if (options.height < kRows || options.width < kColumns) {
    return BadInput("catch needs a --width of at least ", kColumns, " and a --height of at least ",
                    kRows);
  }
  return std::make_unique<Catch>(options, seed);
}

}  // namespace springbok
