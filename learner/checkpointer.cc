#include "learner/checkpointer.h"

#include "absl/log/log.h"

namespace springbok {

// A start that has no league passes the table on, for a later one that has.
Checkpointer::Checkpointer(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan)
    : options_(options), setup_(setup), plan_(plan) {
  if (setup.resume_from && setup.resume_from->league) league_ = {*setup.resume_from->league};
}

absl::Status Checkpointer::SaveLeague(const Counters& counters, const LeagueState& league) {
  if (!active()) return absl::OkStatus();
  SB_RETURN_IF_ERROR(setup_.directory->CheckHeld());
  if (!league_writer_) {
    SB_ASSIGN_OR_RETURN(league_writer_,
                        LeagueWriter::Open(setup_.directory->path(), counters,
                                           league_ ? league_->table.members.size() : 0));
  }
  SB_RETURN_IF_ERROR(league_writer_->Write(league, counters));
  league_ = league;
  return absl::OkStatus();
}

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
  if (league_) checkpoint.league = league_->table;
  return checkpoint;
}

absl::Status Checkpointer::SaveElsewhere(const Counters& counters, const TrainingState& state) {
  const fs::path lost = (setup_.directory->path() / "").lexically_normal().parent_path();
  SB_ASSIGN_OR_RETURN(const fs::path folder,
                      NewRunUnder(lost.has_parent_path() ? lost.parent_path() : ".",
                                  lost.filename().string() + "-rescued"));
  SB_ASSIGN_OR_RETURN(RunDirectory rescue, RunDirectory::Open(folder));
  if (league_) {
    SB_ASSIGN_OR_RETURN(LeagueWriter writer,
                        LeagueWriter::Open(folder, counters, league_->table.members.size()));
    SB_RETURN_IF_ERROR(writer.Write(*league_, counters));
  }
  SB_RETURN_IF_ERROR(rescue.Save(Assemble(counters, state), options_.keep_checkpoints).status());
  LOG(WARNING) << "saved this run in " << folder.string() << " instead";
  return rescue.Record(setup_.start, options_.flagfile);
}

}  // namespace springbok
