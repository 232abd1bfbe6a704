#include "results/history.h"

#include <nlohmann/json.hpp>

#include "store/evaluation_log.h"
#include "store/folder_lock.h"
#include "store/logs.h"

namespace springbok {
namespace {

using Json = nlohmann::json;

constexpr size_t kPoints = 60;

absl::Status ReadMetrics(const fs::path& logdir, History& history) {
  std::map<std::string, Thinner> metrics;
  SB_RETURN_IF_ERROR(ForEachRow(logdir / "metrics.jsonl", [&](const LogRow& row) {
    const Json fields = Json::parse(row.text, nullptr, /*allow_exceptions=*/false);
    if (!fields.is_object()) return;
    for (const auto& [name, value] : fields.items()) {
      if (name == "bottleneck" && value.is_string()) ++history.bottlenecks[value];
      if (value.is_number())
        metrics.try_emplace(name, kPoints)
            .first->second.Add({row.frames, history.last[name] = value});
    }
  }));
  for (const auto& [name, thinner] : metrics) history.metrics[name] = thinner.curve();
  return absl::OkStatus();
}

struct LevelGames {
  Thinner all{kPoints};
  double late_sum = 0;
  int64_t late_games = 0;
};

absl::Status ReadEpisodes(const fs::path& logdir, History& history) {
  Thinner by_frames(kPoints);
  Thinner by_seconds(kPoints);
  std::map<std::string, LevelGames, std::less<>> levels;  // By their names as the rows spell them.
  const double late = history.last.contains("frames") ? 0.9 * history.last["frames"] : 0;
  SB_RETURN_IF_ERROR(ForEachRow(logdir / "episodes.jsonl", [&](const LogRow& row) {
    const std::optional<double> score = row.Number(R"("return")");
    if (!score) return;
    by_frames.Add({row.frames, *score});
    by_seconds.Add({row.seconds, *score});
    const std::string_view name = row.Quoted(R"("level")");
    const auto known = levels.find(name);
    LevelGames& games = known == levels.end() ? levels[std::string(name)] : known->second;
    games.all.Add({row.frames, *score});
    if (row.frames <= late) return;
    games.late_sum += *score;
    ++games.late_games;
  }));
  history.metrics["return"] = by_frames.curve();
  history.return_by_seconds = by_seconds.curve();
  for (const auto& [quoted, games] : levels) {
    const Json name = Json::parse(quoted, nullptr, /*allow_exceptions=*/false);
    if (!name.is_string()) continue;
    history.levels[name] = {games.all.curve(), games.late_games > 0
                                                   ? games.late_sum / games.late_games
                                                   : games.all.curve().back().y};
  }
  return absl::OkStatus();
}

absl::Status AddEvaluations(const fs::path& logdir, History& history) {
  SB_ASSIGN_OR_RETURN(const auto evaluations, ReadEvaluations(logdir));
  for (const auto& [frames, evaluation] : evaluations) {
    const auto x = static_cast<double>(frames);
    for (const LevelScore& score : evaluation.levels) {
      LevelHistory& level = history.levels[score.name];
      level.evaluations.push_back({x, score.mean_return});
      for (const auto& [key, mean] : score.info) level.evaluated_info[key].push_back({x, mean});
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<History> ReadHistory(const fs::path& logdir) {
  History history = {.name = logdir.string(),
                     .running = IsRunning(logdir),
                     .starts = ReadStarts(logdir),
                     .tests = ReadTests(logdir)};
  SB_RETURN_IF_ERROR(ReadMetrics(logdir, history));
  SB_RETURN_IF_ERROR(ReadEpisodes(logdir, history));
  SB_RETURN_IF_ERROR(AddEvaluations(logdir, history));
  SB_ASSIGN_OR_RETURN(history.ratings, ReadRatings(logdir));
  return history;
}

}  // namespace springbok
