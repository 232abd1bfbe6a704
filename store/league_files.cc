#include "store/league_files.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "store/logs.h"

namespace springbok {
namespace {

double ToATenth(double rating) { return std::round(10 * rating) / 10; }

std::string RatingsRow(const LeagueTable& table, const LeagueMember& snapshot, double seconds) {
  nlohmann::ordered_json row = {{"frames", snapshot.frames},
                                {"seconds", ToTheMillisecond(seconds)},
                                {"rating", ToATenth(snapshot.rating)}};
  for (const auto& [id, record] : snapshot.records) {
    const LeagueMember& opponent = table.members[id];
    row["opponents"].push_back({{"name", opponent.name},
                                {"fixed", opponent.fixed},
                                {"rating", ToATenth(opponent.rating)},
                                {"wins", record.wins},
                                {"draws", record.draws},
                                {"losses", record.losses}});
  }
  return row.dump() + "\n";
}

std::optional<RatedSnapshot> ParseRatingsRow(const LogRow& text) try {
  const auto row = nlohmann::json::parse(text.text);
  RatedSnapshot snapshot = {static_cast<int64_t>(text.frames), row.at("rating")};
  for (const nlohmann::json& one : row.at("opponents")) {
    snapshot.rivals.push_back({one.at("name"),
                               one.at("fixed"),
                               one.at("rating"),
                               {one.at("wins"), one.at("draws"), one.at("losses")}});
  }
  return snapshot;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace

fs::path MemberPath(const fs::path& logdir, const LeagueTable& table, int id) {
  const LeagueMember& member = table.members[id];
  return logdir / "league" /
         (member.fixed ? absl::StrCat("fixed", id, ".safetensors")
                       : absl::StrCat(member.frames, ".safetensors"));
}

absl::StatusOr<LeagueWriter> LeagueWriter::Open(const fs::path& logdir, const Counters& counters,
                                                size_t members) {
  LeagueWriter writer;
  writer.logdir_ = logdir;
  writer.logged_ = members;
  SB_ASSIGN_OR_RETURN(writer.ratings_, ResumeLog(logdir / kRatingsFile, counters));
  return writer;
}

absl::Status LeagueWriter::Write(const LeagueState& league, const Counters& counters) {
  for (const auto& [id, checkpoint] : league.pool) {
    if (checkpoint->empty() || written_.contains(id)) continue;
    const fs::path file = MemberPath(logdir_, league.table, id);
    std::error_code ignored;
    fs::create_directory(file.parent_path(), ignored);
    SB_RETURN_IF_ERROR(WriteFileAtomically(file, *checkpoint));
    written_.insert(id);
  }
  for (; logged_ < league.table.members.size(); ++logged_) {
    const LeagueMember& member = league.table.members[logged_];
    if (!member.records.empty())
      SB_RETURN_IF_ERROR(ratings_.Append(RatingsRow(league.table, member, counters.seconds)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RatedSnapshot>> ReadRatings(const fs::path& logdir) {
  std::vector<RatedSnapshot> snapshots;
  SB_RETURN_IF_ERROR(ForEachRow(logdir / kRatingsFile, [&](const LogRow& row) {
    if (std::optional<RatedSnapshot> snapshot = ParseRatingsRow(row))
      snapshots.push_back(*std::move(snapshot));
  }));
  return snapshots;
}

}  // namespace springbok
