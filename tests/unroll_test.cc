#include <cmath>
#include <cstring>
#include <functional>
#include <set>

#include "actors/evaluate.h"
#include "levels/registry.h"
#include "proto/spec_codec.h"
#include "proto/unroll_codec.h"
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
  absl::Status Evaluate(const Batch&, int, std::span<float>, std::span<float> logits) override {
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
  wire::Unroll unroll;
  EncodeUnroll(sent, 0, unroll);
  Batch received(spec, {1, 1});
  Must(DecodeUnroll(unroll, 0, received));
  EXPECT_TRUE(std::ranges::equal(sent.bytes(), received.bytes()));
}

TEST(UnrollTest, RefusesWhatCannotBeLearntFrom) {
  Pipeline pipeline({.update = {10, 1}});
  const wire::Unroll good = pipeline.Play().unrolls(0);
  const std::vector<uint8_t>& mask = pipeline.environment(0).history()[0].before.mask;
  const int forbidden = static_cast<int>(std::ranges::find(mask, 0) - mask.begin());
  const std::vector<std::pair<std::string, std::function<void(wire::Unroll&)>>> damages = {
      {"0 steps", [](auto& u) { u.Clear(); }},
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
      {"task id", [](auto& u) { u.set_task_id(1); }},
      {"token is out of range", [](auto& u) { u.mutable_finals(0)->mutable_frames(3)->at(0) = 9; }},
      {"unknown outcome", [](auto& u) { u.set_outcomes(2, 3); }},
      {"frames are damaged", [](auto& u) { u.mutable_frames(0)->pop_back(); }},
      {"frames are damaged", [](auto& u) { u.set_frames(1, u.frames(0)); }},
      {"truncations", [](auto& u) { u.clear_finals(); }},
      {"truncations", [](auto& u) { *u.add_finals() = u.finals(0); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->set_step(99); }},
      {"truncations", [](auto& u) { u.mutable_finals(0)->mutable_frames(0)->pop_back(); }},
      {"observation is not finite",
       [](auto& u) { u.mutable_finals(0)->set_frames(1, std::string(12, '\xFF')); }}};
  Batch& batch = pipeline.updater().next_batch();
  for (const auto& [cause, damage] : damages) {
    wire::Unroll unroll = good;
    damage(unroll);
    EXPECT_THAT(ErrorOf(DecodeUnroll(unroll, 0, batch)), IsBadInput(cause));
    EXPECT_TRUE(batch.finals().empty());
  }
  Must(DecodeUnroll(good, 0, batch));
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
  const auto game = testing::FieldsAre(0, 0, testing::_, 60, 3);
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
      wire::Unroll unroll;
      EncodeUnroll(rollout.batch(), column, unroll);
      sequences.emplace(unroll.choices().begin(), unroll.choices().end());
    }
  }
  EXPECT_EQ(sequences.size(), 16);
}

TEST(EvaluationTest, EachPlayerPlaysItsShareWhateverItsSpeed) {
  UniformPolicy policy;
  std::array<int, 4> games = {};
  for (const Episode& episode :
       Must(PlayEpisodes(Must(MakePlayers(CartPole(), 4, 1)), policy, 0, 42, [](int) {}))) {
    ++games[episode.player];
  }
  EXPECT_THAT(games, ElementsAre(11, 11, 10, 10));
}

}  // namespace
}  // namespace springbok
