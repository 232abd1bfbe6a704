#include "learner/checkpointer.h"

#include "absl/log/log.h"

namespace springbok {

absl::Status Checkpointer::SaveFirst(const Counters& counters, const TrainingState& state) {
  if (!active()) return absl::OkStatus();
  SB_RETURN_IF_ERROR(setup_.directory->Record(setup_.start, options_.flagfile));
  if (setup_.best_is_stale) SB_RETURN_IF_ERROR(setup_.directory->RetireBest());
  if (!setup_.start.weights_from.empty())
    SB_RETURN_IF_ERROR(setup_.directory->SetAsideIfKept(counters.frames));
  return Save(counters, state);
}

absl::Status Checkpointer::Save(const Counters& counters, const TrainingState& state,
                                CheckpointMarks marks) {
  if (!active()) return absl::OkStatus();
  return setup_.directory->Save(Assemble(counters, state), options_.keep_checkpoints, marks)
      .status();
}

absl::Status Checkpointer::SaveLast(const Counters& counters, const TrainingState& state,
                                    CheckpointMarks marks) {
  if (!active()) return absl::OkStatus();
  const absl::Status saved = Save(counters, state, marks);
  if (!saved.ok() && !setup_.directory->CheckHeld().ok())
    SB_RETURN_IF_ERROR(SaveElsewhere(counters, state));
  SB_RETURN_IF_ERROR(saved);
  if (!options_.quiet)
    LOG(INFO) << "saved " << CheckpointPath(setup_.directory->path(), counters.frames).string();
  return absl::OkStatus();
}

Checkpoint Checkpointer::Assemble(const Counters& counters, const TrainingState& state) const {
  Checkpoint checkpoint = {.settings = options_.stored_flags, .counters = counters};
  checkpoint.Store(plan_, state);
  return checkpoint;
}

absl::Status Checkpointer::SaveElsewhere(const Counters& counters, const TrainingState& state) {
  const fs::path lost = (setup_.directory->path() / "").lexically_normal().parent_path();
  SB_ASSIGN_OR_RETURN(const fs::path folder,
                      NewRunUnder(lost.has_parent_path() ? lost.parent_path() : ".",
                                  lost.filename().string() + "-rescued"));
  SB_ASSIGN_OR_RETURN(RunDirectory rescue, RunDirectory::Open(folder));
  SB_RETURN_IF_ERROR(rescue.Save(Assemble(counters, state), options_.keep_checkpoints).status());
  LOG(WARNING) << "saved this run in " << folder.string() << " instead";
  return rescue.Record(setup_.start, options_.flagfile);
}

}  // namespace springbok
