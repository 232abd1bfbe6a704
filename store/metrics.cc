#include "store/metrics.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/text.h"
#include "store/logs.h"

namespace springbok {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr size_t kRecentReturns = 100;
constexpr double kShortestRowSeconds = 0.05;

// Null when there was nothing to average.
OrderedJson Ratio(double sum, double count) {
  return count > 0 ? OrderedJson(sum / count) : OrderedJson();
}

OrderedJson ActorList(const std::vector<ActorInfo>& actors) {
  OrderedJson list = OrderedJson::array();
  for (const ActorInfo& actor : actors) {
    list.push_back({{"environments", actor.environments},
                    {"lag", actor.lag},
                    {"learner", actor.learner},
                    {"silent_seconds", actor.silent_seconds},
                    {"task", actor.id},
                    {"unrolls", actor.unrolls}});
  }
  return list;
}

// Only StarCraft II has any.
void AddCommandCounts(const CommandCounts& counts, OrderedJson& row) {
  if (counts == CommandCounts()) return;
  row.update({{"commands", counts.commands},
              {"rejected_commands", counts.rejected_commands},
              {"action_errors", counts.action_errors},
              {"hidden_entities", counts.hidden_entities}});
}

TensorBoardWriter::Scalars ScalarsOf(const OrderedJson& row) {
  TensorBoardWriter::Scalars scalars;
  for (const auto& [name, value] : row.items()) {
    if (value.is_number() && name != "frames") scalars.emplace_back(name, value.get<double>());
  }
  return scalars;
}

}  // namespace

absl::StatusOr<Metrics> Metrics::Open(const RunDirectory* directory, const MetricsOptions& options,
                                      const Counters& counters) {
  Metrics metrics;
  metrics.options_ = options;
  for (SuiteLevel& level : metrics.options_.suite.levels) {
    level.name = ValidUtf8(level.name);
    metrics.levels_.push_back({OrderedJson(level.name).dump()});
  }
  metrics.counters_ = counters;
  metrics.scoreboard_ = Scoreboard(options.suite);
  metrics.at_last_row_ = {counters.seconds, counters.frames};
  metrics.started_at_ = counters.seconds;
  metrics.options_.info_keys.emplace_back(kSuccessKey);
  metrics.directory_ = directory;
  if (directory == nullptr) return metrics;
  SB_RETURN_IF_ERROR(directory->CheckHeld());
  const fs::path& logdir = directory->path();
  SB_ASSIGN_OR_RETURN(metrics.rows_, ResumeLog(logdir / "metrics.jsonl", counters));
  SB_ASSIGN_OR_RETURN(metrics.episodes_, ResumeLog(logdir / "episodes.jsonl", counters));
  SB_ASSIGN_OR_RETURN(metrics.board_,
                      TensorBoardWriter::Open(logdir, counters.frames, counters.starts));
  return metrics;
}

absl::Status Metrics::Add(const Progress& progress, bool last) {
  counters_.frames = progress.frames;
  counters_.steps = progress.steps;
  counters_.updates = progress.updates;
  counters_.seconds = progress.seconds;
  if (progress.update) AddUpdate(*progress.update);
  for (const auto& [level, reason] : progress.actors.left_out) {
    if (IsLevel(level) && scoreboard_.LeaveOut(level))
      WarnLeftOut(options_.suite.levels[level], reason);
  }
  for (const EpisodeRecord& episode : progress.actors.episodes) AddEpisode(episode);
  std::vector<double>& returns = counters_.recent_returns;
  if (returns.size() > kRecentReturns)
    returns.erase(returns.begin(), returns.end() - kRecentReturns);

  // A row waits a little for an update to end, so that its rate covers whole updates. The run's
  // last update is left for the last row, which would otherwise have no losses.
  const double waited = progress.seconds - at_last_row_.seconds;
  const double interval =
      std::clamp((at_last_row_.seconds - started_at_) / 8, kShortestRowSeconds, kRowSeconds);
  const bool ends = progress.frames >= options_.total_frames ||
                    (options_.stop_at_frames > 0 && progress.frames >= options_.stop_at_frames);
  const bool due = !ends && waited >= (progress.update ? interval : 2 * kRowSeconds);
  return due || last ? WriteRow(progress) : absl::OkStatus();
}

absl::Status Metrics::AddEvaluation(const Evaluation& evaluation) {
  TensorBoardWriter::Scalars scalars;
  for (const LevelScore& level : evaluation.levels) {
    scalars.emplace_back(level.name + "/evaluation_return", level.mean_return);
    for (const auto& [key, mean] : level.info)
      scalars.emplace_back(absl::StrCat(level.name, "/evaluation_info/", key), mean);
  }
  board_.Add(evaluation.frames, scalars);
  return board_.Flush();
}

absl::Status Metrics::Flush() {
  if (directory_ != nullptr) SB_RETURN_IF_ERROR(directory_->CheckHeld());
  if (unwritten_episodes_.empty()) return absl::OkStatus();
  return episodes_.Append(std::exchange(unwritten_episodes_, {}));
}

void Metrics::AddUpdate(const UpdateRecord& update) {
  window_.unrolls += update.unrolls;
  window_.lag += update.lag_sum;
  window_.max_lag = std::max(window_.max_lag, update.max_lag);
  if (!std::isfinite(update.grad_norm)) {
    ++skipped_updates_;
    return;
  }
  ++window_.applied;
  window_.policy += update.policy_loss;
  window_.baseline += update.baseline_loss;
  window_.entropy += update.entropy_loss;
  window_.total += update.total_loss;
  window_.grad_norm += update.grad_norm;
  window_.max_abs_log_rho = std::max<double>(window_.max_abs_log_rho, update.max_abs_log_rho);
  for (const auto& [name, value] : update.diagnostics) {
    Tally& tally = window_.diagnostics[name];
    if (!std::isfinite(value)) continue;
    tally.sum += value;
    ++tally.count;
  }
}

void Metrics::AddEpisode(const EpisodeRecord& episode) {
  if (!IsLevel(episode.level)) return;
  ++counters_.episodes;
  counters_.recent_returns.push_back(episode.score);
  has_new_scores_ |= scoreboard_.Add(episode.level, episode.score);
  LevelLog& level = levels_[episode.level];
  level.returns.sum += episode.score;
  ++level.returns.count;
  level.steps += static_cast<double>(episode.steps);
  const Info info = AddInfo(episode.info, level);
  if (level.games++ % options_.log_episodes_every != 0) return;
  // A JSON object for each game would take several times as long.
  absl::StrAppend(&unwritten_episodes_, R"({"frames":)", counters_.frames, R"(,"seconds":)",
                  OrderedJson(ToTheMillisecond(counters_.seconds)).dump(), R"(,"level":)",
                  level.json_name, R"(,"actor":)", episode.actor, R"(,"seed":)", episode.seed,
                  R"(,"return":)", OrderedJson(episode.score).dump(), R"(,"length":)",
                  episode.steps);
  if (!info.empty()) absl::StrAppend(&unwritten_episodes_, ",", InfoField(info));
  unwritten_episodes_ += "}\n";
}

Info Metrics::AddInfo(const Info& info, LevelLog& level) {
  Info logged;
  for (const auto& [key, value] : info) {
    if (std::ranges::count(options_.info_keys, key) == 0) continue;
    logged[key] = value;
    for (Tally* tally : {&info_[key], &level.info[key]})
      *tally = {tally->sum + value, tally->count + 1};
  }
  return logged;
}

// The means since the last row.
void Metrics::AddGamesToBoard() {
  TensorBoardWriter::Scalars scalars;
  if (std::exchange(has_new_scores_, false)) scalars = SuiteScalars();
  for (size_t i = 0; LevelLog& level : levels_) {
    const std::string& name = options_.suite.levels[i++].name;
    const Tally returns = std::exchange(level.returns, {});
    const double frames = std::exchange(level.steps, 0) * options_.num_action_repeats;
    if (returns.count == 0) continue;
    scalars.emplace_back(name + "/episode_return", returns.sum / returns.count);
    scalars.emplace_back(name + "/episode_frames", frames / returns.count);
    for (const auto& [key, tally] : std::exchange(level.info, {}))
      scalars.emplace_back(absl::StrCat(name, "/info/", key), tally.sum / tally.count);
  }
  if (!scalars.empty()) board_.Add(counters_.frames, scalars);
}

TensorBoardWriter::Scalars Metrics::SuiteScalars() const {
  const Suite& suite = options_.suite;
  const std::vector<double>& scores = scoreboard_.scores();
  TensorBoardWriter::Scalars scalars;
  for (const std::string& name : suite.ScoreNames()) {
    scalars.emplace_back(absl::StrCat(suite.name, "/training_", name),
                         scores.empty() ? NAN : scores[scalars.size()]);
  }
  if (suite.levels.size() > 1) scalars.emplace_back(suite.name + "/partial", scoreboard_.partial());
  return scalars;
}

absl::Status Metrics::WriteRow(const Progress& progress) {
  SB_RETURN_IF_ERROR(Flush());
  const Traffic& traffic = progress.actors.traffic;
  const Totals before =
      std::exchange(at_last_row_, {progress.seconds, progress.frames, progress.busy, traffic});
  const Window window = std::exchange(window_, {});
  const double seconds = std::max(progress.seconds - before.seconds, 1e-9);
  const double update_share = (progress.busy.updating - before.busy.updating) / seconds;
  const double sync_share = (progress.busy.syncing - before.busy.syncing) / seconds;
  const double batch_share = (progress.busy.decoding - before.busy.decoding) / seconds;
  const double wait_share = std::max(1 - update_share - sync_share, 0.0);
  const double idle = traffic.actor_idle_seconds - before.traffic.actor_idle_seconds;
  const double acting = traffic.actor_busy_seconds - before.traffic.actor_busy_seconds + idle;
  // The learner lacks unrolls only while both of its threads are idle.
  const double starved = std::min(wait_share, 1 - batch_share);
  ++latest_row_.number;
  latest_row_.frames_per_second = (progress.frames - before.frames) / seconds;
  latest_row_.bottleneck = acting > 0 && idle / acting > starved ? "learner" : "actors";
  OrderedJson row = {
      {"frames", counters_.frames},
      {"steps", counters_.steps},
      {"updates", counters_.updates},
      {"episodes", counters_.episodes},
      {"seconds", ToTheMillisecond(counters_.seconds)},
      {"frames_per_second", latest_row_.frames_per_second},
      {"episode_return", Ratio(counters_.SumOfRecentReturns(), counters_.recent_returns.size())},
      {"learning_rate", progress.learning_rate},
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
      {"bottleneck", latest_row_.bottleneck},
      {"actors", progress.actors.connected},
      {"bytes_per_unroll",
       Ratio(traffic.bytes - before.traffic.bytes, traffic.unrolls - before.traffic.unrolls)},
      {"refused", traffic.refused},
      {"skipped_updates", skipped_updates_},
      {"stale_unrolls", traffic.stale},
      {"learners", options_.learners},
      {"learner_sync_share", sync_share}};
  for (const auto& [name, tally] : window.diagnostics) row[name] = Ratio(tally.sum, tally.count);
  for (auto& [key, tally] : info_) {
    row["info/" + key] = Ratio(tally.sum, tally.count);
    tally = {};
  }
  AddCommandCounts(traffic.games, row);
  board_.Add(counters_.frames, ScalarsOf(row));
  AddGamesToBoard();
  SB_RETURN_IF_ERROR(board_.Flush());
  for (const auto& [name, value] : SuiteScalars()) row[name] = value;  // A NaN is written as null.
  SB_RETURN_IF_ERROR(rows_.Append(row.dump() + "\n"));

  row["total_frames"] = options_.total_frames;
  row["actor_list"] = ActorList(progress.actors.actors);
  latest_row_.status = row.dump() + "\n";
  if (directory_ == nullptr) return absl::OkStatus();
  SB_RETURN_IF_ERROR(directory_->CheckHeld());
  return WriteFileAtomically(directory_->path() / "status.json", latest_row_.status,
                             Durability::kCached);
}

}  // namespace springbok
