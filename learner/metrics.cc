#include "learner/metrics.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "common/console.h"
#include "common/signals.h"
#include "common/text.h"
#include "learner/json.h"
#include "learner/logs.h"

namespace springbok {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr double kRowSeconds = 3;
constexpr double kLiveLineSeconds = 0.25;
constexpr double kPlainLineSeconds = 9;
constexpr size_t kRecentReturns = 100;

// Null when there was nothing to average.
OrderedJson Ratio(double sum, double count) {
  return count > 0 ? OrderedJson(sum / count) : OrderedJson();
}

OrderedJson MeanReturn(const Counters& counters) {
  const std::vector<double>& returns = counters.recent_returns;
  return Ratio(std::accumulate(returns.begin(), returns.end(), 0.0), returns.size());
}

}  // namespace

absl::StatusOr<Metrics> Metrics::Open(const RunDirectory* directory, const MetricsOptions& options,
                                      const Counters& counters) {
  Metrics metrics;
  metrics.options_ = options;
  for (SuiteLevel& level : metrics.options_.suite.levels) level.name = ValidUtf8(level.name);
  metrics.scoreboard_ = Scoreboard(options.suite);
  metrics.terminal_ = ConsoleIsTerminal();
  metrics.directory_ = directory;
  if (directory != nullptr) {
    SB_RETURN_IF_ERROR(directory->CheckHeld());
    const fs::path& logdir = directory->path();
    SB_ASSIGN_OR_RETURN(metrics.rows_, ResumeLog(logdir / "metrics.jsonl", counters));
    SB_ASSIGN_OR_RETURN(metrics.episodes_, ResumeLog(logdir / "episodes.jsonl", counters));
    SB_ASSIGN_OR_RETURN(metrics.board_,
                        BoardWriter::Open(logdir, counters.frames, counters.starts));
  }
  metrics.last_row_ = {counters.seconds, counters.frames};
  metrics.shown_at_ = counters.seconds + kRowSeconds - kPlainLineSeconds;
  return metrics;
}

void Metrics::AddUpdate(const UpdateResult& result, std::span<const int64_t> lags) {
  just_updated_ = true;
  for (const int64_t lag : lags) {
    ++window_.unrolls;
    window_.lag += lag;
    window_.max_lag = std::max(window_.max_lag, lag);
  }
  if (!std::isfinite(result.grad_norm)) {
    ++skipped_updates_;
    return;
  }
  ++window_.applied;
  window_.policy += result.losses.policy;
  window_.baseline += result.losses.baseline;
  window_.entropy += result.losses.entropy;
  window_.total += result.losses.Total(options_.loss);
  window_.grad_norm += result.grad_norm;
  window_.max_abs_log_rho = std::max<double>(window_.max_abs_log_rho, result.max_abs_log_rho);
}

void Metrics::LeaveOut(const std::map<int, std::string>& reasons) {
  for (const auto& [task, reason] : reasons) {
    if (IsTask(task) && scoreboard_.LeaveOut(task))
      WarnLeftOut(options_.suite.levels[task], reason);
  }
}

BoardWriter::Scalars Metrics::SuiteScalars() const {
  const Suite& suite = options_.suite;
  const std::vector<double>& scores = scoreboard_.scores();
  BoardWriter::Scalars scalars;
  for (const std::string& name : suite.ScoreNames()) {
    scalars.emplace_back(absl::StrCat(suite.name, "/training_", name),
                         scores.empty() ? NAN : scores[scalars.size()]);
  }
  if (suite.levels.size() > 1) scalars.emplace_back(suite.name + "/partial", scoreboard_.partial());
  return scalars;
}

void Metrics::AddEpisodes(std::span<const ReceivedEpisode> episodes, Counters& counters) {
  std::vector<double>& returns = counters.recent_returns;
  for (const ReceivedEpisode& episode : episodes) {
    if (!IsTask(episode.task)) continue;
    const std::string& level = options_.suite.levels[episode.task].name;
    ++counters.episodes;
    returns.push_back(episode.score);
    const OrderedJson row = {{"frames", counters.frames},
                             {"seconds", ToTheMillisecond(counters.seconds)},
                             {"level", level},
                             {"actor", episode.actor},
                             {"seed", episode.seed},
                             {"return", episode.score},
                             {"length", episode.steps}};
    unwritten_episodes_.append(row.dump()).push_back('\n');
    board_.Add(counters.frames, {{level + "/episode_return", episode.score},
                                 {level + "/episode_frames", static_cast<double>(episode.steps) *
                                                                 options_.num_action_repeats}});
    if (scoreboard_.Add(episode.task, episode.score)) board_.Add(counters.frames, SuiteScalars());
  }
  if (returns.size() > kRecentReturns)
    returns.erase(returns.begin(), returns.end() - kRecentReturns);
}

absl::Status Metrics::Report(const Standing& standing, bool last) {
  const double now = standing.counters.seconds;
  if (directory_ != nullptr && (last || now - held_at_ >= kPollSeconds)) {
    SB_RETURN_IF_ERROR(directory_->CheckHeld());
    held_at_ = now;
  }
  if (!unwritten_episodes_.empty()) {
    SB_RETURN_IF_ERROR(episodes_.Append(std::exchange(unwritten_episodes_, {})));
  }
  // A row waits a little for an update to end, so that its rate covers whole updates.
  const double waited = now - last_row_.seconds;
  const bool row_due =
      last || waited >= 2 * kRowSeconds || (waited >= kRowSeconds && just_updated_);
  just_updated_ = false;
  if (row_due) SB_RETURN_IF_ERROR(WriteRow(standing));
  if (options_.quiet) return absl::OkStatus();
  if (last || (!terminal_ && row_due && now - shown_at_ >= kPlainLineSeconds)) {
    LOG(INFO) << ProgressLine(standing.counters);
    shown_at_ = now;
  } else if (terminal_ && now - shown_at_ >= kLiveLineSeconds) {
    ShowLiveLine(ProgressLine(standing.counters));
    shown_at_ = now;
  }
  return absl::OkStatus();
}

absl::Status Metrics::WriteRow(const Standing& standing) {
  const Counters& counters = standing.counters;
  const Traffic& traffic = standing.traffic;
  const Mark before =
      std::exchange(last_row_, {counters.seconds, counters.frames, standing.batch_seconds,
                                standing.update_seconds, standing.sync_seconds, traffic});
  const Window window = std::exchange(window_, {});
  const double seconds = std::max(counters.seconds - before.seconds, 1e-9);
  const double batch_share = (standing.batch_seconds - before.batch_seconds) / seconds;
  const double update_share = (standing.update_seconds - before.update_seconds) / seconds;
  const double sync_share = (standing.sync_seconds - before.sync_seconds) / seconds;
  const double wait_share = std::max(1 - batch_share - update_share - sync_share, 0.0);
  const double idle = traffic.actor_idle_seconds - before.traffic.actor_idle_seconds;
  const double acting = traffic.actor_busy_seconds - before.traffic.actor_busy_seconds + idle;
  frames_per_second_ = (counters.frames - before.frames) / seconds;
  bottleneck_ = acting > 0 && idle / acting > wait_share ? "learner" : "actors";
  OrderedJson row = {
      {"frames", counters.frames},
      {"steps", counters.steps},
      {"updates", counters.updates},
      {"episodes", counters.episodes},
      {"seconds", ToTheMillisecond(counters.seconds)},
      {"frames_per_second", frames_per_second_},
      {"episode_return", MeanReturn(counters)},
      {"learning_rate", standing.learning_rate},
      {"policy_lag", Ratio(window.lag, window.unrolls)},
      {"max_policy_lag", window.unrolls > 0 ? OrderedJson(window.max_lag) : OrderedJson()},
      {"max_abs_log_rho", window.applied > 0 ? OrderedJson(window.max_abs_log_rho) : OrderedJson()},
      {"total_loss", Ratio(window.total, window.applied)},
      {"policy_loss", Ratio(window.policy, window.applied)},
      {"baseline_loss", Ratio(window.baseline, window.applied)},
      {"entropy_loss", Ratio(window.entropy, window.applied)},
      {"grad_norm", Ratio(window.grad_norm, window.applied)},
      {"learner_update_share", update_share},
      {"learner_batch_share", batch_share},
      {"learner_wait_share", wait_share},
      {"actor_wait_share", Ratio(idle, acting)},
      {"bottleneck", bottleneck_},
      {"actors", traffic.actors},
      {"bytes_per_unroll",
       Ratio(traffic.bytes - before.traffic.bytes, traffic.unrolls - before.traffic.unrolls)},
      {"refused", traffic.refused},
      {"skipped_updates", skipped_updates_},
      {"stale_unrolls", traffic.stale},
      {"learners", options_.learners},
      {"learner_sync_share", sync_share}};
  if (const CommandCounts& games = traffic.games; games != CommandCounts()) {
    row.update({{"commands", games.commands},
                {"rejected_commands", games.rejected_commands},
                {"action_errors", games.action_errors},
                {"hidden_entities", games.hidden_entities}});
  }
  BoardWriter::Scalars scalars;
  for (const auto& [name, value] : row.items()) {
    if (value.is_number() && name != "frames") scalars.emplace_back(name, value.get<double>());
  }
  board_.Add(counters.frames, scalars);
  SB_RETURN_IF_ERROR(board_.Flush());
  for (const auto& [name, value] : SuiteScalars()) row[name] = value;  // A NaN is written as null.
  SB_RETURN_IF_ERROR(rows_.Append(row.dump() + "\n"));

  row["total_frames"] = options_.total_frames;
  row["actor_list"] = nlohmann::json(standing.actors);
  const std::string status = row.dump() + "\n";
  if (options_.monitor != nullptr) options_.monitor->SetStatus(status);
  if (directory_ == nullptr) return absl::OkStatus();
  SB_RETURN_IF_ERROR(directory_->CheckHeld());
  return WriteFileAtomically(directory_->path() / "status.json", status, Durability::kCached);
}

std::string Metrics::ProgressLine(const Counters& counters) const {
  const OrderedJson mean = MeanReturn(counters);
  const double left = std::max<int64_t>(options_.total_frames - counters.frames, 0);
  std::string line = absl::StrFormat(
      "%3.0f%%  %s frames  return %s", std::floor(100 - 100 * left / options_.total_frames),
      HumanCount(counters.frames),
      mean.is_null() ? "-" : absl::StrFormat("%.2f", mean.get<double>()));
  if (!scoreboard_.scores().empty()) {
    absl::StrAppendFormat(&line, "  score %.1f%s", scoreboard_.scores()[0],
                          scoreboard_.partial() ? " (partial)" : "");
  }
  if (frames_per_second_ <= 0) return line;
  absl::StrAppend(&line, "  ", HumanCount(frames_per_second_), " frames/s  ",
                  HumanDuration(left / frames_per_second_), " left  bottleneck: ", bottleneck_);
  return line;
}

}  // namespace springbok
