#include <cmath>
#include <fstream>

#include "store/run_directory.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

using testing::HasSubstr;

Checkpoint Small(int64_t frames, int actions = 6) {
  const Plan plan =
      Must(MakePlan({{{"x", ObservationKind::kVector, {2}}}, {{.name = "action", .size = actions}}},
                    {Architecture::kMlp}));
  Checkpoint checkpoint = {.settings = {{"level_name", "\"crc32c\":\"é"}},
                           .counters = {.frames = frames}};
  checkpoint.Store(plan, {.weights = std::vector<float>(plan.total_size, 1)});
  return checkpoint;
}

TEST(CheckpointTest, ARestoredRunGoesOnBitForBit) {
  for (int kind = 0; kind < 4; ++kind) {
    const PipelineOptions options = {
        .model = {Architecture::kShallow, true, true, true},
        .update = {5, 3, {}, {static_cast<kernels::Optimizer>(kind), 0.9F, 0.5F, 0.01F, 1}},
        .compute = ComputeFor(Path::kCpuBfloat16).value_or(Compute())};
    Pipeline original(options);
    original.Receive(original.Play());
    original.Learn(0.01F, 0.5);
    Checkpoint saved = {.counters = {1, 2, 3, 4, 5, 6.5, {7, 8}}};
    saved.Store(original.plan(), original.updater().Snapshot());
    const Checkpoint loaded = Must(DecodeCheckpoint(Must(EncodeCheckpoint(saved)), "c"));
    EXPECT_EQ(loaded.spec, original.plan().spec);
    EXPECT_THAT(loaded.counters,
                testing::FieldsAre(1, 2, 3, 4, 5, 6.5, testing::ElementsAre(7, 8)));
    Pipeline restored(options);
    restored.updater().Restore(Must(loaded.StateFor(restored.plan())));
    const wire::ActorMessage::Rollout rollout = original.Play();
    original.Receive(rollout);
    restored.Receive(rollout);
    EXPECT_TRUE(*original.Learn(0.01F).weights->Pack() == *restored.Learn(0.01F).weights->Pack())
        << "optimizer " << kind;
  }
}

TEST(CheckpointTest, AnActionsBoundsComeBack) {
  Checkpoint saved = Small(1);
  saved.spec.heads = {
      {.name = "action", .kind = HeadKind::kGaussian, .size = 1, .bounds = {-1.5F, 1e30F}}};
  EXPECT_EQ(Must(DecodeCheckpoint(Must(EncodeCheckpoint(saved)), "c")).spec, saved.spec);
}

TEST(CheckpointTest, AnyFlippedBitOrCutIsRefused) {
  const ScratchFolder folder = TemporaryFolder();
  const fs::path path = folder.path() / "c";
  Must(WriteFileAtomically(path, Must(EncodeCheckpoint(Small(1)))));
  EXPECT_EQ(Must(ReadCheckpoint(path)).settings, Small(1).settings);
  const std::string good = Must(ReadFile(path, 1 << 20));
  Random random(1);
  for (size_t at = 0; at < good.size(); at += at < 2000 ? 1 + random.Below(20) : 997) {
    std::string flipped = good;
    flipped[at] ^= static_cast<char>(1 << random.Below(8));
    for (const std::string& bad : {flipped, good.substr(0, at)}) {
      std::ofstream(path, std::ios::binary) << bad;
      ASSERT_THAT(ErrorOf(ReadCheckpoint(path)), HasSubstr("is damaged")) << "at byte " << at;
    }
  }
}

TEST(CheckpointTest, AnotherModelIsRefusedWithBothShapes) {
  const Plan four = Must(MakePlan(Small(1, 4).spec, {Architecture::kMlp}));
  EXPECT_THAT(ErrorOf(Small(1, 6).StateFor(four)),
              IsBadInput("policy.weight is 6x135 but this model's is 4x133"));
}

TEST(CheckpointTest, ANewerFormatIsNotTakenForDamage) {
  EXPECT_THAT(ErrorOf(DecodeCheckpoint(EncodeTensorFile({{{"format_version", "2"}}}), "c")),
              IsBadInput("needs a newer Springbok"));
}

TEST(RunDirectoryTest, KeepsTheNewestAndStepsBackFromDamage) {
  const ScratchFolder folder = TemporaryFolder();
  RunDirectory run = Must(RunDirectory::Open(folder.path()));
  EXPECT_FALSE(Must(LoadNewestCheckpoint(run.path())));
  std::vector<fs::path> files;
  for (const int frames : {8, 9, 10}) files.push_back(Must(run.Save(Small(frames), 2)));
  EXPECT_FALSE(fs::exists(files[0]));
  EXPECT_EQ(Must(LoadNewestCheckpoint(run.path()))->counters.frames, 10);
  fs::resize_file(files[2], 100);
  EXPECT_EQ(Must(LoadNewestCheckpoint(run.path()))->counters.frames, 9);
  fs::resize_file(files[1], 100);
  EXPECT_THAT(ErrorOf(LoadNewestCheckpoint(run.path())), IsBadInput("no whole checkpoint"));
}

TEST(RunDirectoryTest, ADamagedCheckpointPushesNoWholeOneOut) {
  const ScratchFolder folder = TemporaryFolder();
  const auto at = [&](int frames) { return CheckpointPath(folder.path(), frames); };
  const auto files = [&] { return Children(folder.path() / "checkpoints"); };
  for (const int frames : {1, 2})
    Must(Must(RunDirectory::Open(folder.path())).Save(Small(frames), 2));
  fs::resize_file(at(2), 100);
  RunDirectory run = Must(RunDirectory::Open(folder.path()));
  Must(run.Save(Small(3), 2));
  EXPECT_THAT(files(), testing::UnorderedElementsAre(at(1), at(2), at(3)));
  Must(run.Save(Small(4), 2));
  EXPECT_THAT(files(), testing::UnorderedElementsAre(at(3), at(4)));
  fs::resize_file(at(4), 100);
  Must(run.Save(Small(5), 2));
  EXPECT_THAT(files(), testing::UnorderedElementsAre(at(3), at(4), at(5)));
}

TEST(RunDirectoryTest, KeepsTheBestAcrossStarts) {
  const ScratchFolder folder = TemporaryFolder();
  for (int frames = 0; const double score : {1, 3, 2}) {
    Checkpoint checkpoint = Small(++frames);
    checkpoint.counters.recent_returns.assign(20, score);
    Must(Must(RunDirectory::Open(folder.path())).Save(checkpoint, 1));
  }
  EXPECT_EQ(Must(ReadCheckpoint(folder.path() / kBestCheckpoint)).counters.frames, 2);
}

TEST(RunDirectoryTest, AFailedSaveLeavesTheLastGoodOne) {
  const ScratchFolder folder = TemporaryFolder();
  RunDirectory run = Must(RunDirectory::Open(folder.path()));
  Must(run.Save(Small(1), 1));
  Checkpoint poisoned = Small(2);
  poisoned.tensors.begin()->second.values[0] = NAN;
  EXPECT_THAT(ErrorOf(run.Save(poisoned, 1)), HasSubstr("not finite"));
  fs::create_symlink("/dev/full", run.path() / "checkpoints" / ".3.safetensors.tmp");
  EXPECT_THAT(ErrorOf(run.Save(Small(3), 1)), HasSubstr("No space left"));
  EXPECT_EQ(Must(LoadNewestCheckpoint(run.path()))->counters.frames, 1);
}

}  // namespace
}  // namespace springbok
