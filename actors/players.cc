#include "actors/players.h"

#include <utility>

namespace springbok {
namespace {

absl::Status CheckOneSpec(const LevelFactory& first, const Spec& first_spec,
                          const LevelFactory& other, const Spec& other_spec) {
  if (first_spec == other_spec) return absl::OkStatus();
  return BadInput("the levels of --level_name must have one spec, but ", first.name, " has [",
                  Describe(first_spec), "] and ", other.name, " has [", Describe(other_spec), "]");
}

}  // namespace

absl::StatusOr<Roster> MakeRoster(std::span<const LevelFactory> levels, int64_t first, int count,
                                  uint64_t seed, const Heartbeat& heartbeat) {
  Roster roster;
  for (int64_t turn = first; std::ssize(roster.players) < count; ++turn) {
    const int task = static_cast<int>(turn % std::ssize(levels));
    if (roster.left_out.size() == levels.size()) return BadInput(roster.left_out.begin()->second);
    if (roster.left_out.contains(task)) continue;
    SB_RETURN_IF_ERROR(heartbeat());
    const uint64_t own = MixSeed({seed, roster.players.size()});
    const int64_t number = first + std::ssize(roster.players);
    absl::StatusOr<std::unique_ptr<Environment>> made = levels[task].make(own, number);
    if (levels[task].optional && absl::IsInvalidArgument(made.status())) {
      roster.left_out[task] = made.status().message();
      continue;
    }
    SB_RETURN_IF_ERROR(made.status());
    roster.players.push_back({*std::move(made), task, own, Random(MixSeed({own})), number});
    const Player& model = roster.players[0];
    SB_RETURN_IF_ERROR(CheckOneSpec(levels[model.task], model.environment->spec(), levels[task],
                                    roster.players.back().environment->spec()));
  }
  return roster;
}

absl::Status ChangeLevel(std::span<const LevelFactory> levels, int task, Player& player,
                         std::map<int, std::string>& left_out) {
  const Spec spec = player.environment->spec();
  player.environment.reset();  // The new one may need its memory, or the game that it attached to.
  player.seed = MixSeed({player.seed, static_cast<uint64_t>(task)});
  absl::StatusOr<std::unique_ptr<Environment>> made = levels[task].make(player.seed, player.number);
  if (levels[task].optional && absl::IsInvalidArgument(made.status())) {
    left_out[task] = made.status().message();
    task = player.task;
    made = levels[task].make(player.seed, player.number);
  }
  SB_ASSIGN_OR_RETURN(player.environment, std::move(made));
  return CheckOneSpec(levels[std::exchange(player.task, task)], spec, levels[task],
                      player.environment->spec());
}

absl::StatusOr<std::vector<Player>> MakePlayers(const EnvironmentFactory& make, int count,
                                                uint64_t seed) {
  const LevelFactory level = {"the level", make};
  SB_ASSIGN_OR_RETURN(Roster roster, MakeRoster({&level, 1}, 0, count, seed));
  return std::move(roster.players);
}

}  // namespace springbok
