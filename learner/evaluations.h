#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "store/evaluation_log.h"
#include "store/run_directory.h"

namespace springbok {

// Plays whole games with one checkpoint at a time, without ever making its caller wait.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual const Suite& suite() const = 0;
  // As in Evaluation. They are this start's, whichever start saved the checkpoint.
  virtual std::string conditions() const = 0;
  virtual absl::Status Start(const fs::path& checkpoint) = 0;
  // Nothing until the games are over. Bad input means that another try would fail too.
  virtual absl::StatusOr<std::optional<std::vector<LevelScore>>> Poll() = 0;
};

// Takes a run's waiting checkpoints through an evaluator in their order, logs the results, and
// keeps the best. They wait on disk, so that none is lost if the run stops. Used by one thread at a
// time.
class Evaluations {
 public:
  struct Options {
    bool quiet = false;
    std::function<absl::Status(const Evaluation&)> listen;
  };

  // The evaluator and the directory must outlive this.
  static absl::StatusOr<Evaluations> Open(Evaluator& evaluator, RunDirectory& directory,
                                          const Counters& counters, Options options);

  // Call often while training goes on.
  absl::Status Poll();
  // Waits until none is left, or a stop signal comes, and calls `tick` meanwhile.
  absl::Status Finish(const std::function<void()>& tick);

 private:
  Evaluations(Evaluator& evaluator, RunDirectory& directory, EvaluationLog log, Options options)
      : evaluator_(&evaluator),
        directory_(&directory),
        log_(std::move(log)),
        options_(std::move(options)) {}

  absl::Status StartNext();
  absl::Status Record(const Evaluation& evaluation, const fs::path& file);
  absl::Status CountFailure(const absl::Status& failure);

  Evaluator* evaluator_;
  RunDirectory* directory_;
  EvaluationLog log_;
  Options options_;
  std::optional<Evaluation> playing_;  // Without its levels.
  fs::path playing_file_;
  int failures_in_a_row_ = 0;
  bool warned_of_backlog_ = false;
};

}  // namespace springbok
