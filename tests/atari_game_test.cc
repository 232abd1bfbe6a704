// Atari's rules and preprocessing, on a stand-in console.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <map>
#include <numeric>
#include <set>

#include "envs/atari/game.h"

namespace springbok::atari {
namespace {

using testing::Each;
using testing::ElementsAre;

// By the number of the frame within a game.
struct Script {
  int last_frame = 1'000'000;
  std::set<int> lost_lives;
  std::map<int, int> rewards;
  std::map<int, uint8_t> flashes;
};

// The screen is all 200 in the first game and all 50 in later ones, unless it flashes.
class ScriptedConsole final : public Emulator {
 public:
  explicit ScriptedConsole(Script script) : script_(std::move(script)) {}

  ScreenFormat format() const override {
    ScreenFormat format = {8, 8};
    std::iota(format.grey.begin(), format.grey.end(), 0);
    return format;
  }
  int actions() const override { return 2; }
  void NewGame() override {
    ++games_;
    frame_ = 0;
    Draw();
  }
  int Act(int /*action*/) override {
    EXPECT_FALSE(game_over());
    ++frame_;
    Draw();
    return script_.rewards[frame_];
  }
  bool game_over() const override { return frame_ >= script_.last_frame; }
  int lives() const override {
    return 3 - static_cast<int>(std::distance(script_.lost_lives.begin(),
                                              script_.lost_lives.upper_bound(frame_)));
  }
  std::span<const uint8_t> screen() const override { return screen_; }

  int frame() const { return frame_; }

 private:
  void Draw() {
    const uint8_t usual = games_ == 1 ? 200 : 50;
    screen_.assign(64, script_.flashes.contains(frame_) ? script_.flashes[frame_] : usual);
  }

  Script script_;
  int games_ = 0;
  int frame_ = 0;
  std::vector<uint8_t> screen_;
};

struct Table {
  explicit Table(const Script& script, GameOptions options = {.noop_max = 0})
      : console(new ScriptedConsole(script)),
        game(std::unique_ptr<Emulator>(console), (options.height = options.width = 4, options)) {}

  void Reset() { game.Reset(pixels.data()); }
  SpringbokStep Step() { return game.Step(0, pixels.data()); }
  // The last step, with the whole episode's reward.
  SpringbokStep PlayEpisode() {
    Reset();
    SpringbokStep step = {};
    float total = 0;
    for (steps = 0; step.outcome == SPRINGBOK_RUNNING; ++steps) total += (step = Step()).reward;
    return {total, step.outcome, step.game_continues};
  }

  ScriptedConsole* console;
  Game game;
  std::array<uint8_t, 16> pixels = {};
  int steps = 0;
};

auto Ends(float reward, int outcome, bool game_continues) {
  return testing::FieldsAre(reward, outcome, game_continues ? 1 : 0);
}

TEST(AtariGameTest, TheCapCountsEmulatorFrames) {
  Table table({}, {.noop_max = 0, .max_episode_frames = 400});
  EXPECT_THAT(table.PlayEpisode(), Ends(0, SPRINGBOK_TRUNCATED, false));
  EXPECT_EQ(table.steps, 100);
}

TEST(AtariGameTest, LivesEndEpisodesButNotTheGame) {
  const Script script = {30, {10, 21, 30}, {{3, 10}, {15, 20}, {30, 30}}};
  Table table(script);
  EXPECT_THAT(table.PlayEpisode(), Ends(10, SPRINGBOK_TERMINATED, true));
  EXPECT_THAT(table.PlayEpisode(), Ends(20, SPRINGBOK_TERMINATED, true));
  EXPECT_THAT(table.PlayEpisode(), Ends(30, SPRINGBOK_TERMINATED, false));
  EXPECT_THAT(Table(script, {.noop_max = 0, .life_loss_ends_episode = false}).PlayEpisode(),
              Ends(60, SPRINGBOK_TERMINATED, false));
}

TEST(AtariGameTest, TheCapHoldsAcrossLostLivesInEveryGame) {
  Table table({.lost_lives = {50}, .rewards = {{40, 1}, {90, 2}}}, {.max_episode_frames = 101});
  for (int game = 0; game < 2; ++game) {
    EXPECT_THAT(table.PlayEpisode(), Ends(1, SPRINGBOK_TERMINATED, true));
    EXPECT_THAT(table.PlayEpisode(), Ends(2, SPRINGBOK_TRUNCATED, false));
    EXPECT_EQ(table.console->frame(), 101);
  }
}

TEST(AtariGameTest, AnEndOnTheLastAllowedFrameIsNoTruncation) {
  const GameOptions options = {.noop_max = 0, .max_episode_frames = 8};
  EXPECT_THAT(Table({.last_frame = 8}, options).PlayEpisode(),
              Ends(0, SPRINGBOK_TERMINATED, false));
  EXPECT_THAT(Table({.lost_lives = {8}}, options).PlayEpisode(),
              Ends(0, SPRINGBOK_TERMINATED, false));
}

TEST(AtariGameTest, NothingOfOneGameShowsInTheNext) {
  for (int last_frame = 5; last_frame <= 8; ++last_frame) {
    Table table({.last_frame = last_frame});
    table.PlayEpisode();
    EXPECT_THAT(table.pixels, Each(200));
    table.Reset();
    EXPECT_THAT(table.pixels, Each(50));
    table.Step();
    EXPECT_THAT(table.pixels, Each(50));
    table.Step();
    EXPECT_THAT(table.pixels, Each(50));
  }
}

TEST(AtariGameTest, OnlyTheLastTwoFramesOfAStepArePooled) {
  std::vector<int> seen;
  for (int frame = 1; frame <= 4; ++frame) {
    Table table({.flashes = {{frame, 254}}});
    table.Reset();
    table.Step();
    seen.push_back(table.pixels[0]);
  }
  EXPECT_THAT(seen, ElementsAre(200, 200, 254, 254));
}

TEST(AtariGameTest, GamesStartWithOneToThirtyNoOps) {
  Table table({}, {.noop_max = 30});
  std::set<int> starts;
  for (int game = 0; game < 500; ++game) {
    table.Reset();
    starts.insert(table.console->frame());
  }
  EXPECT_EQ(starts.size(), 30);
  EXPECT_EQ(*starts.begin(), 1);
  EXPECT_EQ(*starts.rbegin(), 30);
}

// The mean of the pooled screen over an output pixel's rectangle.
double AreaMean(const ScreenFormat& screen, const std::vector<uint8_t>& a,
                const std::vector<uint8_t>& b, double top, double left, double height,
                double width) {
  double sum = 0;
  for (int y = static_cast<int>(top); y < std::min<double>(top + height, screen.height); ++y) {
    for (int x = static_cast<int>(left); x < std::min<double>(left + width, screen.width); ++x) {
      const int i = y * screen.width + x;
      sum += std::max(screen.grey[a[i]], screen.grey[b[i]]) *
             (std::min(y + 1.0, top + height) - std::max<double>(y, top)) *
             (std::min(x + 1.0, left + width) - std::max<double>(x, left));
    }
  }
  return sum / (height * width);
}

TEST(PreprocessorTest, AveragesAreasOnEveryTarget) {
  Random random(1);
  for (const auto [rows, height, width, odd] : {std::array{210, 84, 84, 0},
                                                {250, 84, 84, 1},
                                                {210, 72, 96, 0},
                                                {210, 210, 160, 0},
                                                {210, 5, 3, 0}}) {
    ScreenFormat screen = {rows, 160};
    for (uint8_t& grey : screen.grey) grey = random.Below(256);
    std::vector<uint8_t> a(rows * size_t{160});
    for (uint8_t& index : a) index = 2 * random.Below(128);
    std::vector<uint8_t> b = a;
    for (size_t i = 0; i < b.size(); i += 1 + random.Below(100)) b[i] = 2 * random.Below(128);
    b[b.size() / 2] |= odd;
    const double tall = 1.0 * rows / height;
    const double wide = 160.0 / width;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      std::vector<uint8_t> out(static_cast<size_t>(height) * width);
      Preprocessor(screen, height, width).Run(a.data(), b.data(), out.data());
      hwy::SetSupportedTargetsForTest(0);
      for (int i = 0; i < height * width; ++i) {
        const auto [y, x] = std::div(i, width);
        ASSERT_NEAR(out[i], AreaMean(screen, a, b, y * tall, x * wide, tall, wide), 0.501)
            << hwy::TargetName(target) << ", " << height << "x" << width << ", pixel " << i;
      }
    }
  }
}

}  // namespace
}  // namespace springbok::atari
