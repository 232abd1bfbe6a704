#include "results/lineage.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include "absl/strings/numbers.h"

namespace springbok {
namespace {

bool IsCopy(const Start& start) { return start.start > 1 && !start.weights_from.empty(); }

// Oldest first. Each start's settings hold until the next one's frames.
std::vector<const Start*> AncestralStarts(const History& run, std::span<const History> runs) {
  std::vector<const Start*> starts;
  int64_t before = INT64_MAX;
  for (const History* ancestor = &run; ancestor != nullptr;) {
    const History* own = std::exchange(ancestor, nullptr);
    for (const Start& start : own->starts | std::views::reverse) {
      if (start.frames >= before) continue;
      starts.push_back(&start);
      if (!IsCopy(start)) continue;
      before = start.frames;
      const std::string parent =
          fs::path(start.weights_from).parent_path().parent_path().filename();
      const auto found = std::ranges::find(runs, parent, &History::folder_name);
      if (found != runs.end()) ancestor = &*found;
      break;
    }
  }
  std::ranges::reverse(starts);
  return starts;
}

}  // namespace

bool IsPopulation(std::span<const History> runs) {
  return std::ranges::any_of(
      runs, [](const History& run) { return std::ranges::any_of(run.starts, IsCopy); });
}

std::map<std::string, Curve> LineageOf(const History& run, std::span<const History> runs) {
  std::set<std::string> changed;
  for (const History& any : runs) {
    for (const Start& start : any.starts) {
      for (const auto& [name, change] : start.changed) changed.insert(name);
    }
  }
  const std::vector<const Start*> starts = AncestralStarts(run, runs);
  const double end = run.last.contains("frames") ? run.last.at("frames") : 0;
  std::map<std::string, Curve> curves;
  for (size_t i = 0; i < starts.size(); ++i) {
    const auto from = static_cast<double>(starts[i]->frames);
    const double until = i + 1 < starts.size() ? static_cast<double>(starts[i + 1]->frames) : end;
    for (const auto& [name, text] : starts[i]->settings) {
      if (double value = 0;
          until > from && changed.contains(name) && absl::SimpleAtod(text, &value))
        curves[name].insert(curves[name].end(), {{from, value}, {until, value}});
    }
  }
  return curves;
}

}  // namespace springbok
