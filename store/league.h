// A league as a run keeps it. docs/formats.md has its files.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace springbok {

// In place of a run or a checkpoint: the policy that plays at random.
inline constexpr const char* kRandomPlayer = "random";

struct MatchRecord {
  int64_t wins = 0;
  int64_t draws = 0;
  int64_t losses = 0;

  int64_t games() const { return wins + draws + losses; }
  double points() const { return static_cast<double>(wins) + 0.5 * static_cast<double>(draws); }
  // Counts a game by the sign of `lead`.
  void Add(int lead) { ++(lead > 0 ? wins : lead < 0 ? losses : draws); }
  MatchRecord& operator+=(const MatchRecord& other) {
    return *this = {wins + other.wins, draws + other.draws, losses + other.losses};
  }
  bool operator==(const MatchRecord&) const = default;
};

// Of the policy that learns, by the opponent's id.
using MatchRecords = std::map<int, MatchRecord>;

struct LeagueMember {
  std::string name;      // A fixed opponent's, as the user gave it; or a snapshot's frames.
  bool fixed = false;    // Otherwise it is a snapshot.
  int64_t frames = 0;    // Of this run, when it joined.
  bool in_pool = true;   // Games are still played against it.
  double rating = 0;     // Elo.
  MatchRecords records;  // A snapshot's: of the games between the snapshot before it and itself.

  bool is_random() const { return fixed && name == kRandomPlayer; }
};

struct LeagueTable {
  std::vector<LeagueMember> members;  // By id. None ever leaves this list.
  MatchRecords records;               // Since the latest snapshot.
};

struct LeagueState {
  LeagueTable table;
  // By id, for each member in the pool: an encoded checkpoint, or no bytes for random play.
  std::map<int, std::shared_ptr<const std::string>> pool;
};

}  // namespace springbok
