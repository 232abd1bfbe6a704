#include "envs/connect_four.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace springbok {
namespace {

class ConnectFour final : public SeatedGame {
 public:
  ConnectFour()
      : SeatedGame({.spec = {{{"board", ObservationKind::kVector, {2 * kCells}},
                              {"open_columns", ObservationKind::kMask, {kWidth}}},
                             {{.name = "column", .size = kWidth, .mask = "open_columns"}}},
                    .has_time_limit = true,
                    .seats = 2}) {}

  absl::Status Begin(const Table& table) override {
    bits_ = {};
    cells_ = {};
    heights_ = {};
    moves_ = 0;
    Ask(table);
    return absl::OkStatus();
  }

  absl::Status Play(const Table& table) override {
    const int seat = moves_++ % 2;
    const int column = table.action(seat).choices[0];
    if (column < 0 || column >= kWidth || heights_[column] == kHeight)
      return Failure("column ", column, " of connect_four is not open");
    const int row = heights_[column]++;
    bits_[seat] |= uint64_t{1} << (column * kBitsOfColumn + row);
    cells_[seat][row * kWidth + column] = 1;
    if (HasLine(bits_[seat])) {
      table.turns()[seat].reward = 1;
      table.turns()[1 - seat].reward = -1;
    } else if (moves_ < kCells) {
      Ask(table);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Picture> Show() override {
    constexpr int kSide = 32;
    constexpr int kRadius = 13;
    using Colour = std::array<uint8_t, 3>;
    constexpr Colour kBoard = {30, 70, 170}, kHole = {240, 240, 240};
    constexpr Colour kFirst = {215, 45, 45}, kSecond = {245, 205, 40};
    Picture picture = {kHeight * kSide, kWidth * kSide};
    for (int y = 0; y < picture.height; ++y) {
      for (int x = 0; x < picture.width; ++x) {
        const int cell = (kHeight - 1 - y / kSide) * kWidth + x / kSide;
        const int dx = x % kSide - kSide / 2, dy = y % kSide - kSide / 2;
        const Colour& disc = cells_[0][cell] > 0 ? kFirst : cells_[1][cell] > 0 ? kSecond : kHole;
        const Colour& colour = dx * dx + dy * dy < kRadius * kRadius ? disc : kBoard;
        picture.rgb.insert(picture.rgb.end(), colour.begin(), colour.end());
      }
    }
    return picture;
  }

 private:
  static constexpr int kWidth = 7;
  static constexpr int kHeight = 6;
  static constexpr int kCells = kWidth * kHeight;
  // The spare bit keeps a line from running on into the next column.
  static constexpr int kBitsOfColumn = kHeight + 1;

  static bool HasLine(uint64_t bits) {
    constexpr std::array kDirections = {1, kBitsOfColumn - 1, kBitsOfColumn, kBitsOfColumn + 1};
    return std::ranges::any_of(kDirections, [&](int shift) {
      const uint64_t pairs = bits & bits >> shift;
      return (pairs & pairs >> 2 * shift) != 0;
    });
  }

  void Ask(const Table& table) const {
    const int seat = moves_ % 2;
    std::byte* board = table.frame(seat, 0);
    std::memcpy(board, cells_[seat].data(), sizeof cells_[0]);
    std::memcpy(board + sizeof cells_[0], cells_[1 - seat].data(), sizeof cells_[0]);
    std::ranges::transform(heights_, table.frame(seat, 1),
                           [](int height) { return static_cast<std::byte>(height < kHeight); });
    table.turns()[seat].state = SeatState::kActs;
  }

  // Each seat's pieces, as the rules and as the policy read them.
  std::array<uint64_t, 2> bits_ = {};
  std::array<std::array<float, kCells>, 2> cells_ = {};
  std::array<int, kWidth> heights_ = {};
  int moves_ = 0;
};

}  // namespace

std::unique_ptr<SeatedGame> MakeConnectFour() { return std::make_unique<ConnectFour>(); }

}  // namespace springbok
