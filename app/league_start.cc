#include "app/league_start.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "app/contenders.h"
#include "common/text.h"
#include "store/league_files.h"

namespace springbok {
namespace {

// "runs/a", "./runs/a" and "runs/a/" are one opponent.
std::string MemberName(std::string_view typed) {
  const std::string name = (fs::path(typed) / "").lexically_normal().parent_path();
  return ValidUtf8(name == kRandomPlayer && typed != name ? "./" + name : name);
}

absl::StatusOr<std::string> ReadMember(const fs::path& logdir, const LeagueTable& table, int id) {
  if (table.members[id].is_random()) return "";
  const fs::path file = MemberPath(logdir, table, id);
  SB_ASSIGN_OR_RETURN(std::string bytes, ReadFile(file, INT64_MAX));
  SB_RETURN_IF_ERROR(DecodeCheckpoint(bytes, file.string()).status());
  return bytes;
}

absl::StatusOr<std::string> ReadFixedOpponent(const std::string& typed) {
  SB_ASSIGN_OR_RETURN(std::optional<ChosenCheckpoint> chosen,
                      FindContender(typed, "--fixed_opponents"));
  if (!chosen) return "";
  Checkpoint& checkpoint = chosen->checkpoint;
  checkpoint.DropOptimizerState();
  checkpoint.league.reset();
  return EncodeCheckpoint(std::move(checkpoint));
}

// Takes each opponent that it finds out of `named`.
absl::Status ReadPool(const fs::path& logdir, std::vector<std::string>& named,
                      LeagueState& league) {
  const bool names_any = !named.empty();
  for (int id = 0; id < std::ssize(league.table.members); ++id) {
    LeagueMember& member = league.table.members[id];
    const auto is_it = [&](const std::string& typed) {
      return member.fixed && MemberName(typed) == member.name;
    };
    const bool is_named = std::ranges::any_of(named, is_it);
    if (!std::exchange(member.in_pool, false) || (member.fixed && names_any && !is_named)) continue;
    absl::StatusOr<std::string> bytes = ReadMember(logdir, league.table, id);
    if (bytes.ok()) {
      member.in_pool = true;
      league.pool[id] = std::make_shared<const std::string>(*std::move(bytes));
      LOG_IF(INFO, is_named && !member.is_random())
          << Printable(member.name) << " plays as it was when it joined the league";
      std::erase_if(named, is_it);
    } else if (member.fixed && !is_named) {
      return BadInput(bytes.status().message(), "; it was the copy of ", Printable(member.name),
                      ", so give --fixed_opponents again");
    } else {
      LOG(WARNING) << bytes.status().message() << "; it leaves the league";
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LeagueState> OpenLeague(const StartingPoint& start, const Options& options) {
  const Config& config = options.config;
  std::vector<std::string> named = SplitList(config.fixed_opponents);
  for (std::string& typed : named) {
    if (std::ranges::count(named.data(), &typed, MemberName(typed), MemberName) > 0)
      return BadInput("--fixed_opponents has ", Printable(typed), " twice");
  }
  LeagueState league;
  if (start.directory && start.checkpoint && start.checkpoint->league) {
    league.table = *start.checkpoint->league;
    SB_RETURN_IF_ERROR(ReadPool(start.directory->path(), named, league));
  }
  std::vector<LeagueMember>& members = league.table.members;
  for (const std::string& typed : named) {
    SB_ASSIGN_OR_RETURN(std::string bytes, ReadFixedOpponent(typed));
    league.pool[static_cast<int>(members.size())] =
        std::make_shared<const std::string>(std::move(bytes));
    members.push_back(
        {MemberName(typed), true, start.checkpoint ? start.checkpoint->counters.frames : 0});
  }
  const int64_t left =
      config.total_environment_frames - (start.checkpoint ? start.checkpoint->counters.frames : 0);
  const int64_t snapshots = left / options.learner.league.value_or(LeagueOptions()).snapshot_frames;
  if (std::ssize(members) + snapshots > kMostMembers) {
    return BadInput("a league can have had ", kMostMembers, " members, and this one would take ",
                    snapshots, " more snapshots; raise --league_snapshot_frames");
  }
  const auto stays = [](const LeagueMember& member) { return member.fixed && member.in_pool; };
  if (config.league_size > 0 || std::ranges::any_of(members, stays)) return league;
  return BadInput("--league_size=0 leaves nobody to play against; add --fixed_opponents");
}

std::string FixedOpponentsOf(const LeagueState& league) {
  std::vector<std::string> names;
  for (const LeagueMember& member : league.table.members) {
    if (member.fixed && member.in_pool) names.push_back(member.name);
  }
  return absl::StrJoin(names, ",");
}

absl::Status CheckFixedOpponents(const LeagueState& league, const Spec& spec,
                                 const Settings& given) {
  for (const auto& [id, bytes] : league.pool) {
    const LeagueMember& member = league.table.members[id];
    if (!member.fixed) continue;
    if (const absl::Status loads = LoadMember(*bytes, spec, given).status(); !loads.ok())
      return BadInput("--fixed_opponents cannot have ", Printable(member.name), ": ",
                      loads.message());
  }
  return absl::OkStatus();
}

}  // namespace springbok
