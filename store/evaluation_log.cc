#include "store/evaluation_log.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "store/logs.h"

namespace springbok {
namespace {

// Of the row's one level.
std::optional<Evaluation> ParseRow(const LogRow& text) try {
  const auto row = nlohmann::json::parse(text.text);
  const LevelScore score = {row.at("level"), row.at("mean_return"), row.at("episodes"),
                            row.value("info", Info())};
  return Evaluation{
      static_cast<int64_t>(text.frames), text.seconds, {score}, row.value("conditions", "")};
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

std::optional<double> ReturnOn(const Evaluation& evaluation, const std::string& level) {
  const auto found = std::ranges::find(evaluation.levels, level, &LevelScore::name);
  return found == evaluation.levels.end() ? std::nullopt : std::optional(found->mean_return);
}

}  // namespace

absl::StatusOr<std::map<int64_t, Evaluation>> ReadEvaluations(const fs::path& logdir) {
  std::map<int64_t, Evaluation> evaluations;
  SB_RETURN_IF_ERROR(ForEachRow(logdir / kEvaluationsFile, [&](const LogRow& row) {
    if (const std::optional<Evaluation> part = ParseRow(row)) {
      const auto [whole, is_first] = evaluations.emplace(part->frames, *part);
      if (!is_first) whole->second.levels.push_back(part->levels[0]);
    }
  }));
  return evaluations;
}

absl::StatusOr<EvaluationLog> EvaluationLog::Open(const fs::path& logdir,
                                                  const Counters& counters) {
  EvaluationLog log;
  SB_ASSIGN_OR_RETURN(log.file_, ResumeLog(logdir / kEvaluationsFile, counters));
  SB_ASSIGN_OR_RETURN(log.evaluations_, ReadEvaluations(logdir));
  return log;
}

absl::Status EvaluationLog::Add(const Evaluation& evaluation) {
  std::string rows;
  for (const LevelScore& level : evaluation.levels) {
    rows += nlohmann::ordered_json({{"frames", evaluation.frames},
                                    {"seconds", ToTheMillisecond(evaluation.seconds)},
                                    {"level", level.name},
                                    {"mean_return", level.mean_return},
                                    {"episodes", level.episodes},
                                    {"conditions", evaluation.conditions}})
                .dump();
    if (!level.info.empty()) rows.insert(rows.size() - 1, "," + InfoField(level.info));
    rows += "\n";
  }
  evaluations_[evaluation.frames] = evaluation;
  return file_.Append(rows);
}

bool EvaluationLog::CanCompare(const Evaluation& fresh, int64_t frames) const {
  return Has(frames) && evaluations_.at(frames).conditions == fresh.conditions &&
         std::ranges::equal(evaluations_.at(frames).levels, fresh.levels, {}, &LevelScore::name,
                            &LevelScore::name);
}

bool EvaluationLog::Beats(const Evaluation& fresh, int64_t frames, const Suite& suite) const {
  double lead = 0;
  for (size_t i = 0; const LevelScore& level : fresh.levels) {
    const double other = evaluations_.at(frames).levels[i++].mean_return;
    const auto known = std::ranges::find(suite.levels, level.name, &SuiteLevel::name);
    const bool scored = suite.summary != Summary::kNone && known != suite.levels.end();
    const double unit = scored ? known->human - known->random : RangeWith(level, fresh.conditions);
    if (unit > 0) lead += (level.mean_return - other) / unit;
  }
  return lead >= 0;
}

double EvaluationLog::RangeWith(const LevelScore& fresh, const std::string& conditions) const {
  double least = fresh.mean_return, most = fresh.mean_return;
  for (const auto& [frames, evaluation] : evaluations_) {
    if (evaluation.conditions != conditions) continue;
    const double score = ReturnOn(evaluation, fresh.name).value_or(fresh.mean_return);
    least = std::min(least, score);
    most = std::max(most, score);
  }
  return most - least;
}

}  // namespace springbok
