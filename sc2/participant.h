#pragma once

#include <optional>
#include <utility>

#include "sc2/commands.h"
#include "sc2/session.h"

namespace springbok::sc2 {

// One agent's side of a game: its process, what it sees there, and its steps. Errors are the
// client's, so pass them through session().Lose.
class Participant {
 public:
  // `scenario` must outlive this.
  Participant(const Scenario& scenario, const EnvironmentOptions& options, std::optional<int> port);

  Session& session() { return session_; }

  // After joining a new game as this player.
  absl::Status Enter(uint32_t player);
  // Whether the game's loops are enough for another episode.
  bool CanPlayAgain() const { return simulated_ + max_loops_ < kLastLoop; }
  // Takes the first observation of an episode. False if that has ended at once.
  absl::StatusOr<bool> BeginEpisode(bool has_opponent);

  // Sends a command, a step and the request for an observation, and does not wait.
  absl::Status SendStep(ActionView action);
  absl::StatusOr<StepResult> ReceiveStep();

  void Write(ObservationView out) const { WriteObservation(scenario_, scene_, out); }
  bool pays_score() const { return pays_score_; }
  CommandCounts TakeCounts() { return std::exchange(counts_, {}); }

 private:
  StepResult See(const api::ResponseObservation& seen, bool ended);

  const Scenario& scenario_;
  const int max_loops_;
  const int step_loops_;
  Session session_;
  api::Request act_;
  api::Request step_;
  api::Request observe_;

  CommandCounts counts_;
  bool pays_score_ = false;
  uint32_t player_ = 0;
  int64_t simulated_ = 0;  // Loops since the game was created.
  int64_t loops_ = 0;      // Of this episode.
  int64_t score_ = 0;
  Scene scene_;
  bool commanded_ = false;
};

}  // namespace springbok::sc2
