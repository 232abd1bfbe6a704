#include <fstream>

#include "common/random.h"
#include "store/folder_lock.h"
#include "store/logs.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

std::string RowAt(int frames, int padding = 0) {
  return absl::StrCat(R"({"frames":)", frames, R"(,"seconds":)", frames, R"(.5,"level":")",
                      std::string(padding, 'x'), R"(\"return\":7,","return":-2e0})");
}

// What the log holds after a resume at these frames, and one more row.
std::string Resumed(const fs::path& path, const std::string& log, int frames) {
  std::ofstream(path, std::ios::binary) << log;
  Must(Must(ResumeLog(path, {.frames = frames, .seconds = frames + 0.5})).Append("new\n"));
  return Must(ReadFile(path, 1 << 30));
}

TEST(LogTest, AResumeKeepsAllUpToItsCheckpointAndSetsTheRestAside) {
  const std::vector<std::string> damage = {"",
                                           "\r",
                                           "[]",
                                           R"({"frames":1,"seconds":)",
                                           R"({"frames":"x","seconds":1})",
                                           std::string(9, '\0')};
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    const ScratchFolder folder = TemporaryFolder();
    const int saved = random.Below(30);
    std::string kept;
    std::string dropped;
    for (int frames = 1; frames <= 30; ++frames) {
      std::string& part = frames <= saved ? kept : dropped;
      if (random.Below(3) == 0) part += damage[random.Below(6)] + "\n";
      part += RowAt(frames, random.Below(200'000)) + "\n";
    }
    dropped += R"({"frames":1,"se)";
    ASSERT_TRUE(Resumed(folder.path() / "a.jsonl", kept + dropped, saved) == kept + "new\n");
    ASSERT_TRUE(Must(ReadFile(folder.path() / "a.dropped.jsonl", 1 << 30)) == dropped + "\n");
  }
}

TEST(LogTest, AResumeTakesALogAsAnEditorOrACrashLeftIt) {
  const ScratchFolder folder = TemporaryFolder();
  const fs::path path = folder.path() / "a.jsonl";
  EXPECT_EQ(Resumed(path, RowAt(1), 1), RowAt(1) + "\nnew\n");
  EXPECT_EQ(Resumed(path, RowAt(1) + "\r\n" + RowAt(2) + "\r\n", 1), RowAt(1) + "\r\nnew\n");
  EXPECT_EQ(Resumed(path, RowAt(1) + "\n" + std::string(3 << 20, '\0'), 1), RowAt(1) + "\nnew\n");
}

TEST(LogTest, ARowIsFoundWithSpacesInItOrAfterTheRemainsOfAnother) {
  for (const std::string& line :
       {RowAt(3), R"({"frames":2,"seconds":1,"le)" + RowAt(3),
        std::string(R"({"return": -2, "seconds" : 3.5, "frames": 3 })")}) {
    const LogRow row = LogRow::Of(line).value();
    EXPECT_THAT(row, testing::FieldsAre(testing::_, 3, 3.5));
    EXPECT_EQ(row.Number(R"("return")"), -2);
  }
  EXPECT_FALSE(LogRow::Of(R"({"frames":3x4,"seconds":1})"));
  EXPECT_FALSE(LogRow::Of(R"({"frames":NaN,"seconds":1})"));
}

TEST(FolderLockTest, ASilentOwnerElsewhereLosesTheFolderAfterItsLease) {
  const ScratchFolder folder = TemporaryFolder();
  std::unique_ptr<FolderLock> silent = Must(FolderLock::Take(folder.path(), 1e6));
  std::ofstream(folder.path() / ".owner") << "another machine\n1\n";
  EXPECT_THAT(ErrorOf(FolderLock::Take(folder.path(), 0.1)),
              testing::StartsWith("INTERNAL: --logdir"));
  EXPECT_TRUE(silent->held());
  fs::remove(folder.path() / ".lock");
  const std::unique_ptr<FolderLock> next = Must(FolderLock::Take(folder.path(), 0.1));
  EXPECT_FALSE(silent->held());
  silent.reset();
  EXPECT_TRUE(next->held());
}

}  // namespace
}  // namespace springbok
