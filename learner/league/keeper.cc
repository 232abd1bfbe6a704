#include "learner/league/keeper.h"

#include <algorithm>
#include <utility>

#include "store/json.h"

namespace springbok {
namespace {

constexpr int kReviewsPerSnapshot = 8;

}  // namespace

LeagueKeeper::LeagueKeeper(const LeagueOptions& options, LeagueState league,
                           const UpdateSchedule& schedule, int64_t total_frames, Group* group,
                           Snapshot snapshot)
    : options_(options),
      league_(std::move(league)),
      schedule_(schedule),
      total_frames_(total_frames),
      group_(group),
      snapshot_(std::move(snapshot)) {}

absl::Status LeagueKeeper::Begin() {
  const auto is_fixed = [&](const auto& entry) { return league_.table.members[entry.first].fixed; };
  if (options_.size > 0 && std::ranges::all_of(league_.pool, is_fixed))
    SB_RETURN_IF_ERROR(TakeSnapshot());
  Weigh();
  return absl::OkStatus();
}

void LeagueKeeper::Share() {
  if (group_ == nullptr) return;
  league_.table = nlohmann::json::parse(group_->Broadcast(nlohmann::json(league_.table).dump()));
  for (int id = 0; id < std::ssize(league_.table.members); ++id) {
    if (!league_.table.members[id].in_pool) continue;
    std::shared_ptr<const std::string>& bytes = league_.pool[id];
    bytes = std::make_shared<const std::string>(group_->Broadcast(bytes ? *bytes : ""));
  }
  Weigh();
}

void LeagueKeeper::Count(int64_t number, const MatchRecords& records) {
  for (const auto& [id, record] : records) unshared_[id] += record;
  if (!ReviewIsDue(number)) return;
  const MatchRecords own = std::exchange(unshared_, {});
  if (group_ == nullptr) return AddRecords(own, league_.table);
  for (const std::string& theirs : group_->Exchange(nlohmann::json(own).dump()))
    AddRecords(nlohmann::json::parse(theirs), league_.table);
}

bool LeagueKeeper::ReviewIsDue(int64_t number) const {
  const int64_t period = std::max<int64_t>(options_.snapshot_frames / kReviewsPerSnapshot, 1);
  return number + 1 == schedule_.batches() || schedule_.Completes(number, period) ||
         schedule_.Completes(number, options_.snapshot_frames);
}

absl::Status LeagueKeeper::Review(int64_t number, int64_t frames) {
  if (frames >= total_frames_ || schedule_.Completes(number, options_.snapshot_frames))
    SB_RETURN_IF_ERROR(TakeSnapshot());
  Weigh();
  return absl::OkStatus();
}

absl::Status LeagueKeeper::TakeSnapshot() {
  Checkpoint checkpoint = snapshot_();
  const int64_t frames = checkpoint.counters.frames;
  SB_ASSIGN_OR_RETURN(std::string bytes, EncodeCheckpoint(std::move(checkpoint)));
  AddSnapshot(frames, std::move(bytes), league_);
  return absl::OkStatus();
}

void LeagueKeeper::Weigh() {
  ThinPool(options_.size, league_);
  roster_ = std::make_shared<const Roster>(MakeRoster(league_, options_));
}

}  // namespace springbok
