#include <set>
#include <thread>

#include "common/files.h"
#include "common/machine.h"
#include "common/network.h"
#include "common/process.h"
#include "common/socket.h"
#include "common/spec.h"
#include "common/text.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

void Write(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  Must(WriteFileAtomically(path, text));
}

TEST(MachineTest, TakesTheTightestLimitOfAGroupAndItsParents) {
  const ScratchFolder mount = TemporaryFolder();
  Write(mount.path() / "pod/cpu.max", "150000 100000\n");
  Write(mount.path() / "pod/memory.max", "max\n");
  Write(mount.path() / "pod/task/cpu.max", "max 100000\n");
  Write(mount.path() / "pod/task/memory.max", "4096\n");
  EXPECT_THAT(ReadCgroupLimits(mount.path(), "0::/pod/task\n"), testing::FieldsAre(1.5, 4096));
  EXPECT_THAT(ReadCgroupLimits(mount.path(), "0::/\n"),
              testing::FieldsAre(std::nullopt, std::nullopt));
  Write(mount.path() / "cpu,cpuacct/job/cpu.cfs_quota_us", "300000\n");
  Write(mount.path() / "cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(ReadCgroupLimits(mount.path(), "3:cpu,cpuacct:/job\n").cores, 3);
}

TEST(ProcessTest, ArgumentsStayTextAndTheEnvironmentIsTheChildsAlone) {
  setenv("SPRINGBOK_TEST", "parent", 1);
  const auto child = Must(Process::Start(
      {"/bin/sh",
       {"sh", "-c", R"([ "$1" = '$(a b)' ] && exit "$SPRINGBOK_TEST")", "sh", "$(a b)"},
       {{"SPRINGBOK_TEST", "7"}}}));
  while (!child->Poll()) std::this_thread::yield();
  EXPECT_EQ(child->Poll(), 7);
  EXPECT_STREQ(std::getenv("SPRINGBOK_TEST"), "parent");
}

TEST(TextTest, DecodesWhatEditorsSaveAndRefusesTheRest) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view bytes :
       {"é😀"sv, "\xEF\xBB\xBFé😀"sv, "\xFF\xFE\xE9\0\x3D\xD8\0\xDE"sv,
        "\xFE\xFF\0\xE9\xD8\x3D\xDE\0"sv}) {
    EXPECT_EQ(DecodeText(bytes), "é😀");
  }
  // Half a unit, half a surrogate pair, UTF-16 without its mark, and UTF-32.
  for (const std::string_view bytes :
       {"\xFF\xFE\xE9"sv, "\xFF\xFE\x3D\xD8"sv, "a\0b\0"sv, "\xFF\xFE\0\0a\0\0\0"sv}) {
    EXPECT_EQ(DecodeText(bytes), std::nullopt);
  }
}

TEST(NetworkTest, FreePortsDifferAndAreNotTheKernelsToGiveAway) {
  std::set<int> ports;
  for (int i = 0; i < 1000; ++i) ports.insert(Must(FreePort()));
  EXPECT_EQ(ports.size(), 1000);
  EXPECT_LT(*ports.rbegin(), 32768);
}

TEST(SocketTest, NamesABusyPort) {
  const auto first = Must(Socket::Listen("localhost:0"));
  EXPECT_THAT(ErrorOf(Socket::Listen(first->address())),
              IsBadInput(first->address() + ": the port is already in use"));
}

TEST(SpecTest, RefusesSizesAndReferencesThatCannotBe) {
  const Spec good = {{{"x", ObservationKind::kImage, {2, 2, 1}}}, {{.name = "action", .size = 2}}};
  Must(Validate(good));
  const auto error = [&](const auto& change) {
    Spec spec = good;
    change(spec);
    return ErrorOf(Validate(spec));
  };
  EXPECT_THAT(error([](Spec& s) { s.heads.clear(); }), IsBadInput("1 to 64"));
  EXPECT_THAT(error([](Spec& s) { s.observations[0].shape = {1 << 30, 1 << 30, 16}; }),
              IsBadInput("elements"));
  EXPECT_THAT(error([](Spec& s) { s.observations[0].shape = {-2, -2, 1}; }),
              IsBadInput("elements"));
  EXPECT_THAT(error([](Spec& s) { s.observations[0].shape = {4}; }), IsBadInput("3 dimensions"));
  EXPECT_THAT(error([](Spec& s) { s.observations[0].kind = ObservationKind(9); }),
              IsBadInput("unknown kind"));
  EXPECT_THAT(error([](Spec& s) { s.observations.push_back(s.observations[0]); }),
              IsBadInput("own name"));
  EXPECT_THAT(error([](Spec& s) { s.heads[0].mask = "x"; }), IsBadInput("needs a mask"));
  EXPECT_THAT(error([](Spec& s) { s.heads[0].used_with = {0}; }), IsBadInput("cannot depend"));
}

}  // namespace
}  // namespace springbok
