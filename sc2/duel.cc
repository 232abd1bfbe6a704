#include "sc2/duel.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/network.h"
#include "common/random.h"
#include "sc2/participant.h"

namespace springbok::sc2 {
namespace {

class Duel final : public SeatedGame {
 public:
  Duel(Scenario scenario, const EnvironmentOptions& options,
       const std::array<std::optional<int>, 2>& ports, uint64_t seed)
      : SeatedGame({.spec = SpecOf(scenario), .has_time_limit = true, .seats = 2}),
        scenario_(std::move(scenario)),
        seed_(seed),
        random_(seed),
        sides_{{{scenario_, options, ports[0]}, {scenario_, options, ports[1]}}} {}

  absl::Status CheckFiles() { return host().CheckFiles(scenario_.map); }

  absl::Status Begin(const Table& table) override {
    SB_RETURN_IF_ERROR(LoseBothUnless(StartEpisode()));
    for (int seat = 0; seat < 2; ++seat) Ask(table, seat, SeatState::kActs);
    return absl::OkStatus();
  }

  // Neither process answers a step until the other has been sent its own.
  void StartPlaying(const Table& table) override {
    sent_ = absl::OkStatus();
    for (int seat = 0; Participant& side : sides_)
      sent_.Update(side.session().Explain(side.SendStep(table.action(seat++))));
  }

  absl::Status Play(const Table& table) override {
    SB_RETURN_IF_ERROR(LoseBothUnless(sent_));
    std::array<StepResult, 2> results;
    for (int seat = 0; Participant& side : sides_) {
      const absl::StatusOr<StepResult> result = side.ReceiveStep();
      SB_RETURN_IF_ERROR(LoseBothUnless(side.session().Explain(result.status())));
      results[seat++] = *result;
    }
    for (int seat = 0; seat < 2; ++seat) {
      StepResult own = results[seat];
      // One side may hear of the end before the other.
      if (const StepResult& other = results[1 - seat];
          other.outcome == Outcome::kTerminated && own.outcome != Outcome::kTerminated)
        own = {sides_[seat].pays_score() ? own.reward : -other.reward, Outcome::kTerminated};
      table.turns()[seat].reward = own.reward;
      Ask(table, seat,
          own.outcome == Outcome::kRunning      ? SeatState::kActs
          : own.outcome == Outcome::kTerminated ? SeatState::kTerminated
                                                : SeatState::kTruncated);
    }
    if (table.turns()[0].state == SeatState::kActs) return absl::OkStatus();
    return host().KeepReplay(scenario_.map, seed_, episodes_++);
  }

  void SetHeartbeat(const Heartbeat& heartbeat) override {
    for (Participant& side : sides_) side.session().set_heartbeat(heartbeat);
  }
  CommandCounts TakeCounts() override { return sides_[0].TakeCounts() += sides_[1].TakeCounts(); }

 private:
  Session& host() { return sides_[0].session(); }
  Session& guest() { return sides_[1].session(); }

  // One process cannot go on without the other.
  absl::Status LoseBothUnless(absl::Status status) {
    for (Participant& side : sides_) {
      if (!status.ok()) side.session().Disconnect();
    }
    return status;
  }

  absl::Status Connect() {
    for (Participant& side : sides_) side.session().Disconnect();
    // One may be stuck in a step until the other has left their game, so both are always tried.
    absl::Status status;
    for (Participant& side : sides_) {
      absl::Status reached = side.session().Connect();
      if (reached.ok()) reached = Session::Leave({&side.session()});
      if (!reached.ok() && !absl::IsUnavailable(reached)) return reached;
      status.Update(reached);
    }
    SB_RETURN_IF_ERROR(status);
    for (int& port : ports_) {
      SB_ASSIGN_OR_RETURN(port, FreePort());
    }
    return absl::OkStatus();
  }

  absl::Status StartEpisode() {
    if (host().IsWorn(episodes_) || !host().connected()) SB_RETURN_IF_ERROR(Connect());
    SB_ASSIGN_OR_RETURN(
        const auto players,
        host().Host(guest(), scenario_.map, static_cast<uint32_t>(random_.Next()), ports_));
    for (int seat = 0; Participant& side : sides_) {
      SB_RETURN_IF_ERROR(side.session().Explain(side.Enter(players[seat++])));
      const absl::StatusOr<bool> running = side.BeginEpisode(/*has_opponent=*/true);
      if (running.value_or(false)) continue;
      return side.session().Explain(running.ok()
                                        ? absl::UnavailableError("ended a game as soon as it began")
                                        : running.status());
    }
    return absl::OkStatus();
  }

  void Ask(const Table& table, int seat, SeatState state) const {
    std::vector<std::byte*> frames(info().spec.observations.size());
    for (int i = 0; i < std::ssize(frames); ++i) frames[i] = table.frame(seat, i);
    sides_[seat].Write(frames);
    table.turns()[seat].state = state;
  }

  const Scenario scenario_;
  const uint64_t seed_;
  Random random_;
  std::array<Participant, 2> sides_;
  SharedPorts ports_ = {};
  absl::Status sent_;
  int64_t episodes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SeatedGame>> MakeDuel(const std::string& map,
                                                     const EnvironmentOptions& options,
                                                     const GameSetup& setup) {
  Scenario scenario = ScenarioOf(map, options.sc2.race);
  if (!scenario.general)
    return BadInput("sc2:", map, " is a mini-game for one player, so it takes no --opponents");
  std::array<std::optional<int>, 2> ports;
  for (int64_t number = 2 * setup.number; std::optional<int>& port : ports) {
    SB_ASSIGN_OR_RETURN(port, PrepareSession(options.sc2, number++));
  }
  if (ports[0] && ports[0] == ports[1])
    return BadInput("two agents need two games, and --sc2_port names one");
  auto duel = std::make_unique<Duel>(std::move(scenario), options, ports, setup.seed);
  SB_RETURN_IF_ERROR(duel->CheckFiles());
  return duel;
}

}  // namespace springbok::sc2
