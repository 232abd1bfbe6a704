#include "results/history.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "learner/run_directory.h"

namespace springbok {
namespace {

using Json = nlohmann::json;

constexpr size_t kPoints = 60;

Json Parse(const std::string& text) {
  return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

bool HasNumber(const Json& row, const char* name) {
  return row.contains(name) && row[name].is_number();
}

template <typename Visit>
void ForEachRow(const fs::path& path, const Visit& visit) {
  std::ifstream in(path);
  for (std::string line; std::getline(in, line);) {
    const Json row = Parse(line);
    if (HasNumber(row, "frames") && HasNumber(row, "seconds")) visit(row);
  }
}

}  // namespace

History ReadHistory(const fs::path& logdir) {
  History history = {logdir.string(), IsRunning(logdir)};
  std::map<std::string, Thinner> metrics;
  ForEachRow(logdir / "metrics.jsonl", [&](const Json& row) {
    for (const auto& [name, value] : row.items()) {
      if (name == "bottleneck" && value.is_string()) ++history.bottlenecks[value];
      if (value.is_number())
        metrics.try_emplace(name, kPoints)
            .first->second.Add({row["frames"], history.last[name] = value});
    }
  });
  Thinner& by_frames = metrics.try_emplace("return", kPoints).first->second;
  Thinner by_seconds(kPoints);
  ForEachRow(logdir / "episodes.jsonl", [&](const Json& row) {
    if (!HasNumber(row, "return")) return;
    by_frames.Add({row["frames"], row["return"]});
    by_seconds.Add({row["seconds"], row["return"]});
  });
  for (const auto& [name, thinner] : metrics) history.metrics[name] = thinner.curve();
  history.return_by_seconds = by_seconds.curve();
  const Json test = Parse(ReadFile(logdir / "eval.json", 1 << 28).value_or(""));
  if (HasNumber(test, "mean_return")) history.tested = test["mean_return"];
  return history;
}

}  // namespace springbok
