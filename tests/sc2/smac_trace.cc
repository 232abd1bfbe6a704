// Usage: SC2PATH=... smac_trace MAP EPISODES
//
// Prints a line of JSON for each start and each step, with what every seat sees. Mostly the seats
// take their first target, so that some battles are won, and otherwise they act at random.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "common/random.h"
#include "sc2/smac.h"

namespace springbok {
namespace {

constexpr int kFirstAttack = 6;

void PrintAndChoose(const Batch& batch, std::span<const Turn> turns, double care, Random& random) {
  nlohmann::json line = {{"reward", turns[0].reward}, {"state", turns[0].state}};
  for (int seat = 0; seat < std::ssize(turns); ++seat) {
    const auto* features = reinterpret_cast<const float*>(batch.Frame(0, 1, seat).data());
    std::vector<int> allowed;
    for (int choice = 0; const std::byte flag : batch.Frame(1, 1, seat)) {
      if (flag != std::byte{0}) allowed.push_back(choice);
      ++choice;
    }
    const auto attack = std::ranges::lower_bound(allowed, kFirstAttack);
    batch.Choices(1, seat)[0] = attack != allowed.end() && random.Uniform() < care
                                    ? *attack
                                    : allowed[random.Below(static_cast<int>(allowed.size()))];
    line["features"].push_back(
        std::vector(features, features + batch.spec().observations[0].elements()));
    line["allowed"].push_back(allowed);
    line["choices"].push_back(batch.Choices(1, seat)[0]);
  }
  std::puts(line.dump().c_str());
}

absl::Status Trace(const std::string& map, int episodes) {
  SB_ASSIGN_OR_RETURN(const std::unique_ptr<SeatedGame> game,
                      sc2::MakeSmac(map, {.num_action_repeats = 8, .sc2 = {.difficulty = 7}}, {}));
  const Batch batch(game->info().spec, {1, game->info().seats});
  std::vector<Turn> turns(game->info().seats);
  const Table table(batch, 0, turns);
  Random random(1);
  for (int episode = 0; episode < episodes; ++episode) {
    const double care = episode % 3 * 0.5;
    SB_RETURN_IF_ERROR(game->Begin(table));
    for (PrintAndChoose(batch, turns, care, random); turns[0].state == SeatState::kActs;
         PrintAndChoose(batch, turns, care, random)) {
      game->StartPlaying(table);
      SB_RETURN_IF_ERROR(game->Play(table));
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace springbok

int main(int /*argc*/, char** argv) try {
  const absl::Status status = springbok::Trace(argv[1], std::stoi(argv[2]));
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
