// What a learner spends on its actors, without learning: intake_bench [ACTORS [SECONDS [GAME]]].
//
// A second process holds the mock actors. Each has its own connection under a key, and answers
// every credit with one of a few recorded rollouts of the paper's Atari settings. The learner's
// side is its own intake and batching, and publishes new weights for each batch. Prints a line of
// JSON.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/log/check.h"
#include "absl/log/log.h"
#include "actors/actor.h"
#include "actors/link.h"
#include "common/process.h"
#include "learner/batching/batcher.h"
#include "learner/intake/intake.h"
#include "levels/registry.h"
#include "model/parameters.h"
#include "proto/spec_codec.h"

namespace springbok {
namespace {

constexpr int kEnvironments = 32, kUnrollLength = 20, kRepeats = 4, kRecordings = 8;
constexpr double kPatienceSeconds = 120;

class UniformPolicy final : public Policy {
  absl::Status Evaluate(const Batch& /*batch*/, int /*t*/, Columns /*columns*/,
                        std::span<float> /*state*/, std::span<float> /*logits*/) override {
    return absl::OkStatus();
  }
};

Players PlayersOf(const std::string& game, int count) {
  const LevelFactory level = {game, [=](const Heartbeat& heartbeat) {
                                return MakeVectorEnvironment(
                                    {.level_name = game, .num_action_repeats = kRepeats},
                                    heartbeat);
                              }};
  return MakePlayers({&level, 1}, 0, count, 1).value();
}

absl::Status Replay(Link link, const Spec& spec, int id, wire::ActorMessage recorded) {
  SB_RETURN_IF_ERROR(link.Join(id).status());
  wire::ActorMessage ready;
  *ready.mutable_ready()->mutable_spec() = EncodeSpec(spec);
  ready.mutable_ready()->set_environments(kEnvironments);
  SB_RETURN_IF_ERROR(link.Send(ready));
  while (true) {
    SB_ASSIGN_OR_RETURN(const Link::Reply reply, link.Await(wire::LearnerMessage::kCredit));
    recorded.mutable_rollout()->set_weights_version(reply.message.credit().weights_version());
    SB_RETURN_IF_ERROR(link.Send(recorded));
  }
}

void RunMocks(int actors, const std::string& game, const std::string& address, const Keys& keys) {
  Rollout rollout(PlayersOf(game, kEnvironments), kUnrollLength, 0);
  UniformPolicy policy;
  std::vector<wire::ActorMessage> recordings(kRecordings);
  for (wire::ActorMessage& recorded : recordings) {
    CHECK_OK(rollout.Run(policy));
    EncodeRollout(rollout, 0, *recorded.mutable_rollout());
  }
  std::vector<std::jthread> threads;
  threads.reserve(actors);
  for (int id = 0; id < actors; ++id) {
    threads.emplace_back([&, id] {
      CHECK_OK(Replay(Link::Connect(address, kPatienceSeconds, keys).value(),
                      rollout.batch().spec(), id, recordings[id % kRecordings]));
    });
  }
}

// By the name of each of this process's threads, of which ZeroMQ numbers its own.
std::map<std::string, double> ProcessorSeconds() {
  std::map<std::string, double> seconds;
  for (const fs::directory_entry& thread : fs::directory_iterator("/proc/self/task")) {
    std::string name;
    double nanoseconds = 0;
    std::ifstream(thread.path() / "comm") >> name;
    std::ifstream(thread.path() / "schedstat") >> nanoseconds;
    seconds[name] += nanoseconds / 1e9;
  }
  return seconds;
}

void RunIntake(int actors, double seconds, const std::string& game) {
  const ScratchFolder folder = ScratchFolder::Make().value();
  const fs::path key_file = folder.path() / "key";
  CHECK_OK(WriteKeyFile(key_file, KeyFileText(NewKeys().value())));
  const Plan plan = MakePlan(PlayersOf(game, 1).spec, {}).value();
  const Compute compute = {.bfloat16 = true};
  Parameters parameters(plan, compute);
  parameters.Initialize(1);

  std::unique_ptr<Socket> socket =
      Socket::Listen("127.0.0.1:0", ReadKeyFile(key_file).value()).value();
  const std::string program = fs::read_symlink("/proc/self/exe");
  const std::unique_ptr<Process> mocks =
      Process::Start(
          {program, {program, absl::StrCat(actors), "0", game, socket->address(), key_file}})
          .value();
  SharedState shared(plan.spec);
  const Intake intake(std::move(socket),
                      {.batch_size = kEnvironments, .unroll_length = kUnrollLength}, shared);
  ReplayBuffer replay;
  Batcher batcher(shared.unrolls, replay, [](int, std::string_view why) { LOG(FATAL) << why; });
  Batch batch(plan.spec, {kUnrollLength, kEnvironments});
  int64_t version = 0;
  const auto learn = [&] {
    shared.weights.Publish(
        {version++, std::make_shared<PublishedWeights>(parameters, compute, false)});
    shared.unrolls.Release(batcher.Fill(batch, kEnvironments)->fresh_unrolls);
    shared.statistics.TakeReport();
  };
  while (shared.actors.counts().connected < actors) {
    CHECK(!mocks->Poll()) << mocks->TakeOutput();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  for (int i = 0; i < std::max(2 * actors, 100); ++i) learn();

  std::map<std::string, double> before = ProcessorSeconds();
  const int64_t first = version;
  const double start = Now();
  // Whole turns, so that each actor's weights and rollout count equally often.
  while (Now() - start < seconds || (version - first) % actors != 0) learn();
  const double frames = 1.0 * (version - first) * kEnvironments * kUnrollLength * kRepeats;
  nlohmann::ordered_json result = {{"actors", actors},
                                   {"frames_per_second", frames / (Now() - start)}};
  double total = 0;
  for (const auto& [name, used] : ProcessorSeconds()) {
    const double cost = 1e6 * (used - before[name]) / frames;
    total += cost;
    if (cost > 0.001) result["us_by_thread"][program.ends_with(name) ? "batching" : name] = cost;
  }
  result["us_per_frame"] = total;
  result["cores_for_2m_frames_per_second"] = 2 * total;
  const Traffic traffic = shared.statistics.traffic();
  CHECK(traffic.refused == 0 && traffic.stale == 0 && shared.actors.counts().connected == actors);
  std::puts(result.dump().c_str());
  std::fflush(stdout);
  mocks->Signal(SIGKILL);
}

}  // namespace
}  // namespace springbok

int main(int argc, char** argv) try {
  springbok::ConfigureProcess();
  springbok::ConfigureEnvironments();  // For its limit on descriptors.
  const int actors = argc > 1 ? std::max(std::stoi(argv[1]), 1) : 500;
  const std::string game = argc > 3 ? argv[3] : "pong";
  if (argc > 5) {
    springbok::RunMocks(actors, game, argv[4], springbok::ReadKeyFile(argv[5]).value());
  } else {
    springbok::RunIntake(actors, argc > 2 ? std::stod(argv[2]) : 10, game);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
