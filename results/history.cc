#include "results/history.h"

#include <nlohmann/json.hpp>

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

absl::Status ReadEpisodes(const fs::path& logdir, History& history) {
  Thinner by_frames(kPoints);
  Thinner by_seconds(kPoints);
  SB_RETURN_IF_ERROR(ForEachRow(logdir / "episodes.jsonl", [&](const LogRow& row) {
    if (const std::optional<double> score = row.Number(R"("return")")) {
      by_frames.Add({row.frames, *score});
      by_seconds.Add({row.seconds, *score});
    }
  }));
  history.metrics["return"] = by_frames.curve();
  history.return_by_seconds = by_seconds.curve();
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
  return history;
}

}  // namespace springbok
