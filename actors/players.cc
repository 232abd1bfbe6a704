#include "actors/players.h"

#include <utility>

namespace springbok {

absl::StatusOr<Roster> MakeRoster(std::span<const LevelFactory> levels, int64_t first, int count,
                                  uint64_t seed, const Heartbeat& heartbeat) {
  Roster roster;
  for (int64_t turn = first; std::ssize(roster.players) < count; ++turn) {
    const int task = static_cast<int>(turn % std::ssize(levels));
    if (roster.left_out.size() == levels.size()) return BadInput(roster.left_out.begin()->second);
    if (roster.left_out.contains(task)) continue;
    SB_RETURN_IF_ERROR(heartbeat());
    const uint64_t own = MixSeed({seed, roster.players.size()});
    absl::StatusOr<std::unique_ptr<Environment>> made =
        levels[task].make(own, first + std::ssize(roster.players));
    if (levels[task].optional && absl::IsInvalidArgument(made.status())) {
      roster.left_out[task] = made.status().message();
      continue;
    }
    SB_RETURN_IF_ERROR(made.status());
    roster.players.push_back({*std::move(made), task, own, Random(MixSeed({own}))});
    const Spec& spec = roster.players.back().environment->spec();
    if (const Player& model = roster.players[0]; spec != model.environment->spec()) {
      return BadInput("the levels of --level_name must have one spec, but ",
                      levels[model.task].name, " has [", Describe(model.environment->spec()),
                      "] and ", levels[task].name, " has [", Describe(spec), "]");
    }
  }
  return roster;
}

absl::StatusOr<std::vector<Player>> MakePlayers(const EnvironmentFactory& make, int count,
                                                uint64_t seed) {
  const LevelFactory level = {"the level", make};
  SB_ASSIGN_OR_RETURN(Roster roster, MakeRoster({&level, 1}, 0, count, seed));
  return std::move(roster.players);
}

}  // namespace springbok
