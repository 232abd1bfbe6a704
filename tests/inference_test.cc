// Acting on the learner, through real sockets.
#include "learner/intake/inference.h"

#include <future>

#include "actors/remote_policy.h"
#include "learner/batching/batcher.h"
#include "learner/intake/intake.h"
#include "proto/spec_codec.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

constexpr double kPatience = 60;

class InferenceTest : public testing::TestWithParam<Path> {};

// Two actors of different sizes share the learner's batches.
TEST_P(InferenceTest, LogProbabilitiesAgreeAtEveryStep) {
  const std::optional<Compute> compute = ComputeFor(GetParam());
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  Pipeline learner(
      {.model = {Architecture::kShallow, true, true, true}, .update = {5, 1}, .compute = *compute});
  SharedState shared(learner.plan().spec);
  shared.weights.Publish({0, learner.updater().Weights()});
  std::unique_ptr<Socket> socket = Must(Socket::Listen("127.0.0.1:0"));
  const std::string address = socket->address();
  const Intake intake(std::move(socket), {.batch_size = 100, .serves_inference = true}, shared);
  const InferenceServer server(learner.plan(), *compute, {256, 0.05}, 1, shared.queries,
                               shared.weights, shared.failure);

  const auto play = [&](int environments) {
    Link link = Must(Link::Connect(address, kPatience));
    const auto make = [](uint64_t seed, int64_t) {
      return std::make_unique<ScriptedEnvironment>(seed, 0.25F, 2);
    };
    Rollout rollout(Must(MakePlayers(make, environments, Must(link.Join(0)).seed())), 5,
                    learner.plan().state_size());
    wire::ActorMessage message;
    *message.mutable_ready()->mutable_spec() = EncodeSpec(learner.plan().spec);
    message.mutable_ready()->set_environments(environments);
    RemotePolicy policy(link);
    for (int unroll = 0; unroll <= 7; ++unroll) {
      Must(link.Send(message));
      EXPECT_TRUE(Must(link.Await(wire::LearnerMessage::kCredit)).payload.empty());
      Must(rollout.Run(policy));
      EncodeRollout(rollout, 0, *message.mutable_rollout());
    }
  };
  std::future<void> other = std::async(std::launch::async, play, 2);
  play(1);
  other.get();
  // The shim runs one kernel at a time, so the learner starts only now.
  ReplayBuffer unused;
  Batcher batcher(shared.unrolls, unused, [](int, std::string_view why) { ADD_FAILURE() << why; });
  for (int unroll = 0; unroll < 21; ++unroll) {
    ASSERT_TRUE(batcher.Fill(learner.updater().next_batch(), 1));
    EXPECT_LE(learner.Learn().max_abs_log_rho,
              compute->bfloat16 ? kBfloat16Tolerance : kFloat32Tolerance);
  }
}

INSTANTIATE_TEST_SUITE_P(, InferenceTest,
                         testing::Values(Path::kCpu, Path::kCpuBfloat16, Path::kDeviceOnCpu,
                                         Path::kGpu, Path::kGpuBfloat16),
                         PathName);

Query QueryOf(int rows) {
  Query query;
  for (int i = 0; i < rows; ++i) query.block.add_levels(0);
  return query;
}

// Only the last of these may wait for its timeout; the others would hang the test.
TEST(QueryQueueTest, ABatchEndsBySizeByEveryoneAskingOrByTimeout) {
  constexpr double kForever = 1e6;
  const Wakeup answered;
  QueryQueue queue(answered);
  queue.SetPlaying(9);
  for (const int rows : {3, 3, 20, 1, 1}) queue.Push(QueryOf(rows));
  EXPECT_EQ(queue.TakeBatch(8, kForever).size(), 2);
  EXPECT_EQ(queue.TakeBatch(8, kForever).size(), 1);
  queue.SetPlaying(2);
  EXPECT_EQ(queue.TakeBatch(8, kForever).size(), 2);
  queue.Push(QueryOf(1));
  EXPECT_EQ(queue.TakeBatch(8, 0.01).size(), 1);
  queue.Close();
  EXPECT_TRUE(queue.TakeBatch(8, kForever).empty());
}

}  // namespace
}  // namespace springbok
