#include "learner/league/league.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "learner/league/ratings.h"

namespace springbok {
namespace {

// Of the games against the pool, this share is spread evenly, so that every record stays known.
constexpr double kEvenShare = 0.1;

// A blank one if there is none.
LeagueMember LatestSnapshot(const LeagueTable& table) {
  for (const LeagueMember& member : table.members | std::views::reverse) {
    if (!member.fixed) return member;
  }
  return {};
}

}  // namespace

void AddRecords(const MatchRecords& records, LeagueTable& table) {
  for (const auto& [id, record] : records) {
    if (id >= 0 && id < std::ssize(table.members)) table.records[id] += record;
  }
}

void AddSnapshot(int64_t frames, std::string checkpoint, LeagueState& league) {
  LeagueTable& table = league.table;
  // So the logs show the whole pool, even those that no game was against.
  if (!table.records.empty()) {
    for (const int id : std::views::keys(league.pool)) table.records.try_emplace(id);
  }
  league.pool[static_cast<int>(table.members.size())] =
      std::make_shared<const std::string>(std::move(checkpoint));
  table.members.push_back({.name = std::to_string(frames),
                           .frames = frames,
                           .rating = LatestSnapshot(table).rating,
                           .records = std::exchange(table.records, {})});
  FitRatings(table.members);
  int64_t records = 0;
  for (LeagueMember& member : table.members | std::views::reverse) {
    records += std::ssize(member.records);
    if (records > kMostRecords) member.records.clear();
  }
}

void ThinPool(int size, LeagueState& league) {
  std::vector<LeagueMember>& members = league.table.members;
  std::vector<int> snapshots;
  for (const int id : std::views::keys(league.pool)) {
    if (!members[id].fixed) snapshots.push_back(id);
  }
  while (std::ssize(snapshots) > size) {
    // The one goes whose neighbours are closest. The start of the run is the first one's.
    const auto gap = [&](size_t i) {
      return members[snapshots[i + 1]].frames - (i == 0 ? 0 : members[snapshots[i - 1]].frames);
    };
    size_t spare = 0;
    for (size_t i = 1; i + 1 < snapshots.size(); ++i) spare = gap(i) < gap(spare) ? i : spare;
    members[snapshots[spare]].in_pool = false;
    league.pool.erase(snapshots[spare]);
    snapshots.erase(snapshots.begin() + static_cast<int64_t>(spare));
  }
}

Roster MakeRoster(const LeagueState& league, const LeagueOptions& options) {
  MatchRecords recent = LatestSnapshot(league.table).records;
  for (const auto& [id, record] : league.table.records) recent[id] += record;
  Roster roster;
  double total = 0;
  for (const auto& [id, checkpoint] : league.pool) {
    // A member that has not been played counts as an equal.
    const double won = (recent[id].points() + 1) / (static_cast<double>(recent[id].games()) + 2);
    roster.push_back({id, std::pow(1 - won, options.focus), checkpoint,
                      league.table.members[id].fixed ? 0 : options.exploring_share});
    total += roster.back().chance;
  }
  for (RosterEntry& entry : roster) {
    entry.chance = (1 - options.self_share) * ((1 - kEvenShare) * entry.chance / total +
                                               kEvenShare / static_cast<double>(roster.size()));
  }
  return roster;
}

}  // namespace springbok
