#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <set>

#include "actors/evaluate.h"
#include "levels/registry.h"
#include "proto/block_codec.h"
#include "proto/spec_codec.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

using testing::ElementsAre;

std::vector<uint8_t> StackAt(const Batch& batch, int t, int column) {
  const FramePool& pool = batch.view().observations[0];
  const size_t size = batch.spec().observations[0].frame_bytes();
  std::vector<uint8_t> stack;
  for (const int32_t frame : std::span(pool.stacks + 4 * batch.view().row(t, column), 4)) {
    const auto* first = reinterpret_cast<const uint8_t*>(pool.frames) + frame * size;
    stack.insert(stack.end(), first, first + size);
  }
  return stack;
}

class UniformPolicy final : public Policy {
  absl::Status Evaluate(const Batch&, int, Columns, std::span<float>,
                        std::span<float> logits) override {
    std::ranges::fill(logits, 0.0F);
    return absl::OkStatus();
  }
};

TEST(UnrollTest, EveryRewardArrivesOnce) {
  Pipeline pipeline({.update = {4, 1}, .reward_scale = 1, .reward_offset = 0});
  std::vector<float> rewards;
  for (int unroll = 0; unroll < 3; ++unroll) {
    const BatchView& view = pipeline.Receive(pipeline.Play()).view();
    rewards.insert(rewards.end(), view.rewards + 1, view.rewards + 5);
  }
  EXPECT_THAT(rewards, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
}

// Unrolls shorter and longer than the stack. The message is gone before the batch is read.
TEST(UnrollTest, TheLearnerSeesTheStacksThatTheActorSaw) {
  for (const int steps : {1, 2, 5, 16}) {
    Pipeline pipeline({.update = {steps, 2}});
    std::vector<uint8_t> last;
    for (int first = 0; first < 35; first += steps) {
      const Batch& batch = pipeline.Receive(pipeline.Play());
      const std::vector<Move>& history = pipeline.environment(1).history();
      for (int t = 0; t < steps; ++t)
        ASSERT_TRUE(StackAt(batch, t, 1) == history[first + t].before.image);
      EXPECT_TRUE(first == 0 || StackAt(batch, 0, 1) == last);
      last = StackAt(batch, steps, 1);
      if (batch.finals().empty()) continue;
      const int column = static_cast<int>(batch.finals().size()) - 1;
      EXPECT_TRUE(StackAt(batch.GatherFinals(), 0, column) ==
                  history[first + batch.finals().back().step].after.image);
    }
  }
}

TEST(UnrollTest, CarriesEveryKindOfObservationAndAction) {
  const Spec spec = {{{"words", ObservationKind::kTokens, {5}, 1, 1 << 24},
                      {"units", ObservationKind::kEntities, {3, 2}, 2}},
                     {{.name = "verb", .size = 2}, {"aim", HeadKind::kGaussian, 2, "", {1}}}};
  EXPECT_EQ(Must(DecodeSpec(EncodeSpec(spec))), spec);
  const Batch sent(spec, {1, 1});
  sent.Frame(0, 1, 0)[2] = std::byte{7};
  sent.Frame(1, 1, 0)[20] = std::byte{9};
  std::ranges::copy(std::array{1, kUnused}, sent.view().choices + 2);
  std::ranges::copy(std::array{0.5F, -2.0F}, sent.view().values + 2);
  sent.view().log_probs[0] = 1.5F;
  wire::Block block;
  EncodeBlock(sent, Compression::kLz4, block);
  Batch received(spec, {1, 1});
  Must(DecodeBlock(block, received));
  EXPECT_TRUE(std::ranges::equal(sent.bytes(), received.bytes()));
}

// All that one column holds, as the network and the loss read it.
std::vector<double> ContentsOf(const Batch& batch, int column) {
  const BatchView& view = batch.view();
  std::vector<double> all = {1.0 * view.levels[column]};
  const auto add = [&](const auto& values) {
    for (const auto value : values) all.push_back(static_cast<double>(value));
  };
  add(batch.State(column));
  for (int t = 0; t <= view.steps; ++t) {
    const int64_t row = view.row(t, column);
    add(StackAt(batch, t, column));
    for (int i = 1; i < std::ssize(view.observations); ++i) add(batch.Frame(i, t, column));
    add(batch.Choices(t, column));
    add(std::array{view.rewards[row], t < view.steps ? view.log_probs[row] : 0});
    add(std::array{view.outcomes[row]});
  }
  for (const FinalObservation& last : batch.finals()) {
    if (last.column != column) continue;
    all.push_back(last.step);
    for (const std::vector<std::byte>& frame : last.frames) add(frame);
  }
  return all;
}

TEST(UnrollTest, AnyColumnsOfABlockGoToAnyColumnsOfABatch) {
  Pipeline pipeline({.model = {Architecture::kMlp, true, true, false, true, 3}, .update = {16, 5}});
  pipeline.Play();
  pipeline.Play();
  const Batch& sent = pipeline.rollout().batch();
  ASSERT_GE(sent.finals().size(), 5);
  for (const Compression compression : {Compression::kNone, Compression::kLz4}) {
    wire::Block block;
    EncodeBlock(sent, std::array<Columns, 2>{{{0, 1}, {2, 3}}}, compression, block);
    EXPECT_EQ(block.frames(0).ends_size(), compression == Compression::kLz4 ? 4 : 0);
    Batch batch(sent.spec(), {16, 7, sent.shape().state_size, 3});
    Must(CheckLayout(block, batch));
    Must(DecodeColumns(block, {1, 3}, batch, 4));
    Must(DecodeColumns(block, {0, 2}, batch, 1));
    CopyColumns(block, {2, 1}, batch, 0);
    for (const auto& [to, from] :
         std::map<int, int>{{0, 3}, {1, 0}, {2, 2}, {4, 2}, {5, 3}, {6, 4}})
      EXPECT_TRUE(ContentsOf(batch, to) == ContentsOf(sent, from)) << from << " to " << to;
    EXPECT_FALSE(ContentsOf(batch, 0) == ContentsOf(batch, 1));
  }
}

TEST(UnrollTest, RefusesWhatCannotBeLearntFrom) {
  Pipeline pipeline({.update = {10, 1}});
  const wire::Block good = pipeline.Play().block();
  const std::vector<uint8_t>& mask = pipeline.environment(0).history()[0].before.mask;
  const int forbidden = static_cast<int>(std::ranges::find(mask, 0) - mask.begin());
  const std::vector<std::pair<std::string, std::function<void(wire::Block&)>>> damages = {
      {"no columns", [](auto& u) { u.Clear(); }},
      {"11 steps but --unroll_length is 10", [](auto& u) { u.add_log_probs(0); }},
      {"sizes", [](auto& u) { u.add_choices(0); }},
      {"sizes", [](auto& u) { u.clear_state(); }},
      {"reward is not finite", [](auto& u) { u.set_rewards(3, NAN); }},
      {"log-probability", [](auto& u) { u.set_log_probs(3, -INFINITY); }},
      {"log-probability", [](auto& u) { u.set_log_probs(3, 0.5F); }},
      {"state is not finite", [](auto& u) { u.set_state(511, INFINITY); }},
      {"out of range", [](auto& u) { u.set_choices(2, 5); }},
      {"out of range", [](auto& u) { u.set_choices(2, kUnused); }},
      {"out of range", [](auto& u) { u.set_choices(3, u.choices(3) == kUnused ? 0 : kUnused); }},
      {"mask forbids",
       [&](auto& u) {
         u.set_choices(2, forbidden);
         u.set_choices(3, forbidden % 3 == 0 ? kUnused : 0);
       }},
      {"level id", [](auto& u) { u.set_levels(0, 1); }},
      {"token is out of range", [](auto& u) { u.mutable_finals(0)->mutable_frames(3)->at(0) = 9; }},
      {"unknown outcome", [](auto& u) { u.mutable_outcomes()->at(2) = 3; }},
      {"unknown outcome", [](auto& u) { u.mutable_outcomes()->at(0) = '\xFF'; }},
      {"frames are damaged", [](auto& u) { u.mutable_frames(0)->mutable_data()->pop_back(); }},
      {"frames are damaged", [](auto& u) { u.mutable_frames(0)->clear_ends(); }},
      {"frames are damaged", [](auto& u) { u.mutable_frames(0)->add_ends(0); }},
      {"frames are damaged", [](auto& u) { *u.mutable_frames(1) = u.frames(0); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->set_column(1); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->set_column(-1); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->set_step(u.finals(0).step() - 1); }},
      {"truncations", [](auto& u) { u.clear_finals(); }},
      {"truncations", [](auto& u) { *u.add_finals() = u.finals(0); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->set_step(99); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->mutable_frames(0)->pop_back(); }},
      {"observation is not finite",
       [](auto& u) { u.mutable_finals(0)->set_frames(1, std::string(12, '\xFF')); }}};
  Batch& batch = pipeline.updater().next_batch();
  for (const auto& [cause, damage] : damages) {
    wire::Block block = good;
    damage(block);
    EXPECT_THAT(ErrorOf(DecodeBlock(block, batch)), IsBadInput(cause));
    EXPECT_TRUE(batch.finals().empty());
  }
  Must(DecodeBlock(good, batch));
}

// Three lives, worth 10, 20 and 30.
class ThreeLives final : public Environment {
 public:
  ThreeLives()
      : Environment({{{"x", ObservationKind::kMask, {1}}}, {{.name = "action", .size = 1}}}) {}

 private:
  absl::Status Begin(ObservationView) override { return absl::OkStatus(); }
  absl::StatusOr<StepResult> Advance(ActionView, ObservationView) override {
    life_ = life_ % 3 + 1;
    return StepResult{10.0F * life_, Outcome::kTerminated, life_ < 3};
  }

  int life_ = 0;
};

TEST(RolloutTest, ReportsWholeGamesAndTrainsOnLives) {
  Rollout rollout(
      Must(MakePlayers([](uint64_t, int64_t) { return std::make_unique<ThreeLives>(); }, 1, 1)), 7,
      0);
  UniformPolicy policy;
  Must(rollout.Run(policy));
  const auto game =
      testing::FieldsAre(0, 0, testing::_, 60, 3, testing::IsEmpty(), testing::Eq(std::nullopt));
  EXPECT_THAT(rollout.episodes(), ElementsAre(game, game));
  EXPECT_THAT(std::span(rollout.batch().view().outcomes + 1, 7),
              testing::Each(Outcome::kTerminated));
  EXPECT_THAT(std::span(rollout.batch().view().rewards + 1, 3), ElementsAre(10, 20, 30));
}

EnvironmentFactory CartPole() {
  return [](uint64_t seed, int64_t) { return MakeEnvironment({.level_name = "cartpole"}, seed); };
}

TEST(RolloutTest, NoTwoPlayersActAlike) {
  std::set<std::vector<int32_t>> sequences;
  UniformPolicy policy;
  for (int seed = 1; seed <= 4; ++seed) {
    Rollout rollout(Must(MakePlayers(CartPole(), 4, seed)), 64, 0);
    Must(rollout.Run(policy));
    for (int column = 0; column < 4; ++column) {
      std::vector<int32_t> choices;
      for (int t = 1; t <= 64; ++t) choices.push_back(rollout.batch().Choices(t, column)[0]);
      sequences.insert(choices);
    }
  }
  EXPECT_EQ(sequences.size(), 16);
}

TEST(EvaluationTest, EachPlayerPlaysItsShareWhateverItsSpeed) {
  UniformPolicy policy;
  std::array<int, 4> games = {};
  for (const Episode& episode :
       Must(PlayEpisodes(Must(MakePlayers(CartPole(), 4, 1)), policy, 0, {}, 42, [](int) {}))) {
    ++games[episode.player];
  }
  EXPECT_THAT(games, ElementsAre(11, 11, 10, 10));
}

}  // namespace
}  // namespace springbok
