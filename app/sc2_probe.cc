#include "app/verbs.h"

#include <nlohmann/json.hpp>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "app/options.h"
#include "app/output.h"
#include "common/text.h"
#include "sc2/probe.h"

namespace springbok {
namespace {

int Total(const std::map<uint32_t, int>& counts) {
  int total = 0;
  for (const auto& [type, count] : counts) total += count;
  return total;
}

void PrintJson(const sc2::ProbeResult& seen) {
  nlohmann::ordered_json line = {
      {"game_version", seen.game_version}, {"base_build", seen.base_build},
      {"created", seen.created},           {"map_name", seen.map_name},
      {"map_size", seen.map_size},         {"playable_area", seen.playable_area},
      {"game_loop", seen.game_loop}};
  for (const auto& [side, counts] : seen.units) line["units"][side] = Total(counts);
  PrintJsonLine(line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void PrintText(const sc2::ProbeResult& seen) {
  LOG(INFO) << "StarCraft II " << Printable(seen.game_version) << ", build " << seen.base_build;
  const auto [x0, y0, x1, y1] = seen.playable_area;
  LOG(INFO) << absl::StrFormat("map: %s, %d x %d, playable from (%d, %d) to (%d, %d)",
                               Printable(seen.map_name), seen.map_size[0], seen.map_size[1], x0, y0,
                               x1, y1);
  LOG(INFO) << "game: " << (seen.created ? "created and joined" : "already in progress")
            << ", at loop " << seen.game_loop;
  for (const char* side : {"self", "enemy", "neutral"}) {
    const std::map<uint32_t, int>& counts = seen.units.at(side);
    const std::string types = absl::StrJoin(counts, ", ", [](std::string* out, const auto& entry) {
      absl::StrAppend(out, entry.second, " of type ", entry.first);
    });
    LOG(INFO) << side << ": " << Plural(Total(counts), "unit")
              << (types.empty() ? "" : " (" + types + ")");
  }
}

}  // namespace

absl::Status RunSc2Probe(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(call.given));
  const std::string& map = options.config.sc2_map;
  SB_ASSIGN_OR_RETURN(
      const sc2::ProbeResult seen,
      sc2::Probe(options.environment.sc2, std::string(absl::StripPrefix(map, "sc2:"))));
  options.config.json ? PrintJson(seen) : PrintText(seen);
  return absl::OkStatus();
}

}  // namespace springbok
