#include "actors/players.h"

#include <algorithm>
#include <utility>

#include "common/random.h"
#include "envs/vector_adapter.h"

namespace springbok {
namespace {

absl::Status CheckOneSpec(const LevelFactory& first, const Spec& first_spec,
                          const LevelFactory& other, const Spec& other_spec) {
  if (first_spec == other_spec) return absl::OkStatus();
  return BadInput("the levels of --level_name must have one spec, but ", first.name, " has [",
                  Describe(first_spec), "] and ", other.name, " has [", Describe(other_spec), "]");
}

absl::StatusOr<GameInfo> LoadGame(VectorEnvironment& environment, int column,
                                  const LevelFactory& level, const Player& player) {
  absl::StatusOr<GameInfo> game =
      environment.Load(column, {level.name, player.seed, player.number});
  if (game.ok() || level.optional || !level.one_of_several) return game;
  return CannotLoad(level.name, game.status());
}

// A number for each seat goes at the end of the first vector, or else makes a vector of its own.
void AddSeatNumbers(Players& players) {
  std::vector<ObservationSpec>& all = players.spec.observations;
  players.seat_tensor = static_cast<int>(
      std::ranges::find(all, ObservationKind::kVector, &ObservationSpec::kind) - all.begin());
  if (players.seat_tensor == std::ssize(all))
    all.push_back({"seat", ObservationKind::kVector, {0}});
  all[players.seat_tensor].shape[0] += players.seats;
}

absl::Status ApplySeatRules(const LevelFactory& level, Players& players) {
  if (players.seats < level.seat_rules.fewest_seats) {
    return BadInput(level.name,
                    " has one player, so there is no seat for an opponent; leave "
                    "--opponents and --test_opponent out");
  }
  if (players.seats == 0) return absl::OkStatus();
  if (level.one_of_several)
    return BadInput(level.name, " has seats, so it must be a run's only level");
  if (players.seats > kMaxSeats)
    return BadInput(level.name, " has ", players.seats, " seats, and ", kMaxSeats, " are the most");
  const auto is_stacked = [](const ObservationSpec& observation) { return observation.stack > 1; };
  if (std::ranges::any_of(players.spec.observations, is_stacked))
    return BadInput(level.name, " has seats, so its frames cannot be stacked; try --use_lstm");
  players.seat_rules = level.seat_rules;
  players.level = level.name;
  if (level.seat_rules.observe_seat && players.seats > 1) AddSeatNumbers(players);
  players.notes.push_back(absl::StrCat(
      "seats: ", players.seats, players.seat_tensor < 0 ? "" : ", each of which sees its number"));
  return Validate(players.spec);
}

}  // namespace

absl::StatusOr<Players> MakePlayers(std::span<const LevelFactory> levels, int64_t first, int count,
                                    uint64_t seed, const Heartbeat& heartbeat, int first_seed) {
  Players players = {.heartbeat = heartbeat};
  SB_ASSIGN_OR_RETURN(players.environment, levels[0].make(heartbeat));
  std::vector<GameSetup> expected;
  expected.reserve(count);
  for (int64_t column = 0; column < count; ++column) {
    expected.push_back({levels[(first + column) % std::ssize(levels)].name,
                        MixSeed({seed, static_cast<uint64_t>(first_seed + column)}),
                        first + column});
  }
  players.environment->Expect(expected);
  for (int64_t turn = first; std::ssize(players.columns) < count; ++turn) {
    const int level_id = static_cast<int>(turn % std::ssize(levels));
    if (players.left_out.size() == levels.size()) return BadInput(players.left_out.begin()->second);
    if (players.left_out.contains(level_id)) continue;
    SB_RETURN_IF_ERROR(heartbeat());
    const LevelFactory& level = levels[level_id];
    const int column = static_cast<int>(players.columns.size());
    const Player player = {level_id, expected[column].seed, expected[column].number};
    const absl::StatusOr<GameInfo> game = LoadGame(*players.environment, column, level, player);
    if (level.optional && absl::IsInvalidArgument(game.status())) {
      players.left_out[level_id] = game.status().message();
      continue;
    }
    SB_RETURN_IF_ERROR(game.status());
    players.columns.push_back(player);
    if (column == 0) {
      players.spec = game->spec;
      players.notes = game->notes;
      players.restarts_take_a_step = game->restarts_take_a_step;
      players.seats = game->seats;
    }
    if (game->seats != players.seats)
      return BadInput("the games of ", level.name, " must all have ", players.seats, " seats");
    SB_RETURN_IF_ERROR(
        CheckOneSpec(levels[players.columns[0].level_id], players.spec, level, game->spec));
  }
  SB_RETURN_IF_ERROR(ApplySeatRules(levels[players.columns[0].level_id], players));
  return players;
}

absl::StatusOr<Players> MakePlayers(const EnvironmentFactory& make, int count, uint64_t seed) {
  const auto adapt = [&](const Heartbeat& heartbeat) {
    return std::make_unique<VectorAdapter>(
        [make](const GameSetup& game) { return make(game.seed, game.number); }, heartbeat);
  };
  const LevelFactory level = {"the level", adapt};
  return MakePlayers({&level, 1}, 0, count, seed);
}

absl::Status ChangeLevel(Players& players, int column, std::span<const LevelFactory> levels,
                         int level_id, LeftOutLevels& left_out) {
  SB_RETURN_IF_ERROR(players.heartbeat());
  Player& player = players.columns[column];
  player.seed = MixSeed({player.seed, static_cast<uint64_t>(level_id)});
  absl::StatusOr<GameInfo> game = LoadGame(*players.environment, column, levels[level_id], player);
  if (levels[level_id].optional && absl::IsInvalidArgument(game.status())) {
    left_out[level_id] = game.status().message();
    level_id = player.level_id;
    game = LoadGame(*players.environment, column, levels[level_id], player);
  }
  SB_RETURN_IF_ERROR(game.status());
  const int before = std::exchange(player.level_id, level_id);
  return CheckOneSpec(levels[before], players.spec, levels[level_id], game->spec);
}

absl::Status CannotLoad(const std::string& level, const absl::Status& cause) {
  if (!absl::IsInvalidArgument(cause)) return cause;
  return BadInput(level,
                  " cannot load, and only --partial_suite leaves a level out: ", cause.message());
}

}  // namespace springbok
