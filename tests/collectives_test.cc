// The learners' collectives by themselves, and how they fail.
#include <ATen/ops/arange.h>

#include <atomic>
#include <fstream>
#include <set>

#include "model/gpu_loader.h"
#include "model/staging.h"
#include "tests/support/groups.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(CollectivesTest, SumExchangeAndBroadcastAmongAnyNumberOfLearners) {
  const std::string large = std::string(size_t{17} << 20, 'a') + "z";
  for (const int size : {1, 2, 3, 5}) {
    const std::optional<Keys> keys = size == 3 ? std::optional(Must(NewKeys())) : std::nullopt;
    RunGroup({.size = size, .keys = keys}, [&](Group& group) {
      for (const int count : {1, 4, 1001}) {
        const at::Tensor own = at::arange(1, count + 1, at::kFloat).mul(group.rank() + 1);
        group.Sum(own);
        EXPECT_TRUE(own.equal(at::arange(1, count + 1, at::kFloat).mul(size * (size + 1) / 2)));
      }
      const std::vector<std::string> all = group.Exchange(std::string(group.rank(), 'x'));
      ASSERT_EQ(all.size(), size);
      for (int rank = 0; rank < size; ++rank) EXPECT_EQ(all[rank], std::string(rank, 'x'));
      EXPECT_TRUE(group.Broadcast(group.rank() == 0 ? large : "other") == large);
    });
  }
}

// With this timeout, only the news going round can end the test.
TEST(CollectivesTest, AllHearOfALearnerThatLeft) {
  RunGroup({.size = 4, .timeout_seconds = 1e6}, [](Group& group) {
    if (group.rank() == 2) return;
    EXPECT_THAT([&] { group.Sum(at::arange(9, at::kFloat)); },
                ThrowsMessage<GroupLost>(HasSubstr("has died")));
    EXPECT_THROW(group.Exchange(""), GroupLost);
  });
}

// As NCCL is when a peer has gone: its sum spoils the array, and then fails or never ends.
class StuckReducer final : public gpu::Reducer {
 public:
  StuckReducer(bool fails, std::atomic<int>& aborted) : fails_(fails), aborted_(aborted) {}
  ~StuckReducer() override { ++aborted_; }

  std::string NewId() override { return "id"; }
  void Connect(const std::string& id, int /*rank*/, int /*size*/) override { EXPECT_EQ(id, "id"); }
  void Sum(float* values, int64_t count) override {
    std::fill_n(values, count, 1.0F);
    summing_ = true;
  }
  bool Done() override {
    if (summing_ && fails_) throw std::runtime_error("NCCL failed: remote error");
    return !summing_;
  }

 private:
  bool fails_;
  std::atomic<int>& aborted_;
  bool summing_ = false;
};

TEST(CollectivesTest, AfterASumOnTheGpusIsLostTheLastWeightsCanBeSaved) {
  struct Case {
    bool fails;
    bool peer_stays;
    std::string words;
  };
  for (const Case& fault : {Case{true, true, "NCCL failed"}, Case{false, false, "has died"},
                            Case{false, true, "did not answer within 2 seconds"}}) {
    std::atomic<int> aborted = 0;
    std::promise<void> saved;
    RunGroup(
        {.size = 2, .timeout_seconds = fault.peer_stays && !fault.fails ? 2 : 1e6},
        [&](Group& group) {
          group.OfferNccl([&] { return std::make_unique<StuckReducer>(fault.fails, aborted); });
          if (group.rank() == 1) return fault.peer_stays ? saved.get_future().wait() : void();
          UseThreads(1);
          Pipeline learner({.compute = {.device_path = true}, .group = &group});
          const TrainingState before = learner.updater().Snapshot();
          learner.Receive(learner.Play());
          EXPECT_THAT([&] { learner.Learn(0.1F); },
                      ThrowsMessage<GroupLost>(HasSubstr(fault.words)));
          EXPECT_GE(aborted, 1);
          EXPECT_TRUE(learner.updater().Snapshot().weights == before.weights);
          saved.set_value();
        });
  }
}

TEST(CollectivesTest, NcclIsUsedOnlyIfAllHaveIt) {
  std::atomic<int> aborted = 0;
  const Group::ReducerFactory make = [&] { return std::make_unique<StuckReducer>(true, aborted); };
  RunGroup({.size = 2}, [&](Group& group) {
    group.OfferNccl(group.rank() == 0 ? make : nullptr);
    const at::Tensor own = at::arange(3, at::kFloat);
    group.Sum(own);
    EXPECT_THAT(ToVector(own), testing::ElementsAre(0, 2, 4));
  });
}

TEST(CollectivesTest, NcclIsKeptToTheLearnersNetwork) {
  using testing::Contains;
  using testing::Pair;
  const auto on = [](const char* name) { return Contains(Pair("NCCL_SOCKET_IFNAME", name)); };
  unsetenv("NCCL_SOCKET_IFNAME");
  EXPECT_THAT(NcclVariables({.interface = "eth1"}, "10.0.0.1", true), on("=lo"));
  EXPECT_THAT(NcclVariables({.interface = "eth1"}, "10.0.0.1", false), on("=eth1"));
  EXPECT_THAT(NcclVariables({}, "127.0.0.1", false), on("=lo"));
}

TEST(StagingTest, AGpuThatHangsIsGivenUp) {
  EXPECT_THAT([] { AwaitGpu([] { return false; }, 0.01); },
              ThrowsMessage<std::runtime_error>(HasSubstr("the GPU has not answered")));
}

TEST(StagingTest, AGpuSeesFewNumbersOfRows) {
  std::set<int> sizes;
  for (int rows = 1; rows <= 256; ++rows) {
    sizes.insert(PaddedRows({.device_path = true}, rows));
    EXPECT_GE(PaddedRows({.device_path = true}, rows), rows);
    EXPECT_EQ(PaddedRows({}, rows), rows);
  }
  EXPECT_THAT(sizes, testing::ElementsAre(16, 32, 64, 128, 256));
}

// The IPv4 and IPv6 addresses, as the kernel spells them, on which this process listens.
std::multiset<std::string> ListeningAddresses() {
  std::set<std::string> own;
  for (const fs::path& descriptor : Children("/proc/self/fd")) {
    std::error_code ignored;
    own.insert(fs::read_symlink(descriptor, ignored));
  }
  std::multiset<std::string> addresses;
  for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    std::ifstream rows(table);
    for (std::string row; std::getline(rows, row);) {
      std::istringstream words(row);
      const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
      if (fields[3] == "0A" && own.contains("socket:[" + fields[9] + "]"))
        addresses.insert(fields[1].substr(0, fields[1].find(':')));
    }
  }
  return addresses;
}

// The real library. It opens its first socket before it looks for a GPU.
TEST(NcclTest, ListensOnLoopbackAlone) {
  const absl::StatusOr<const gpu::Module*> module = LoadGpuModule();
  if (!module.ok() || (*module)->make_reducer == nullptr) GTEST_SKIP() << "there is no NCCL here";
  for (const auto& [name, value] : NcclVariables({}, "127.0.0.1", true))
    setenv(name.c_str(), value.c_str(), 1);
  const size_t before = ListeningAddresses().size();
  (*module)->make_reducer(0)->NewId();
  EXPECT_THAT(ListeningAddresses(),
              testing::AllOf(testing::SizeIs(testing::Gt(before)), testing::Each("0100007F")));
}

TEST(NcclTest, OneRankSumsWhatWasQueuedBeforeOnItsCard) {
  const std::optional<Compute> compute = ComputeFor(Path::kGpu);
  if (!compute || !NcclFor(*compute)) GTEST_SKIP() << "this machine lacks the hardware";
  RunGroup({.size = 1}, [&](Group& group) {
    UseDevice(*compute);
    group.OfferNccl(NcclFor(*compute));
    ASSERT_EQ(group.DescribeSums(), "through NCCL");
    const at::Tensor own = at::arange(1 << 22, Floats(*compute)).mul_(2);
    group.Sum(own);
    EXPECT_TRUE(own.cpu().equal(at::arange(1 << 22, at::kFloat).mul_(2)));
  });
}

}  // namespace
}  // namespace springbok
