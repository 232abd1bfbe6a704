#include "sc2/smac_maps.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/text.h"

namespace springbok::sc2 {
namespace {

std::vector<SmacMap> SmacMaps() {
  using enum Sc2Race;
  const std::vector<uint32_t> infantry = {51, 48, kMedivacType};  // Marauders and marines first.
  const std::vector<uint32_t> gateway = {73, 74};                 // Zealots and stalkers.
  return {{"3m", 3, 3, 60},
          {"8m", 8, 8, 120},
          {"25m", 25, 25, 150},
          {"5m_vs_6m", 5, 6, 70},
          {"8m_vs_9m", 8, 9, 120},
          {"10m_vs_11m", 10, 11, 150},
          {"27m_vs_30m", 27, 30, 180},
          {"MMM", 10, 10, 150, kTerran, kTerran, infantry},
          {"MMM2", 10, 12, 180, kTerran, kTerran, infantry},
          {"2s3z", 5, 5, 120, kProtoss, kProtoss, gateway},
          {"3s5z", 8, 8, 150, kProtoss, kProtoss, gateway},
          {"3s5z_vs_3s6z", 8, 9, 170, kProtoss, kProtoss, gateway},
          {"3s_vs_3z", 3, 3, 150, kProtoss, kProtoss},
          {"3s_vs_4z", 3, 4, 200, kProtoss, kProtoss},
          {"3s_vs_5z", 3, 5, 250, kProtoss, kProtoss},
          {"1c3s5z", 9, 9, 180, kProtoss, kProtoss, {4, 74, 73}},
          {"2m_vs_1z", 2, 1, 150, kTerran, kProtoss},
          {"corridor", 6, 24, 400, kProtoss, kZerg},
          {"6h_vs_8z", 6, 8, 150, kZerg, kProtoss},
          {"2s_vs_1sc", 2, 1, 300, kProtoss, kZerg},
          {"so_many_baneling", 7, 32, 100, kProtoss, kZerg},
          {"bane_vs_bane", 24, 24, 200, kZerg, kZerg, {9, 105}},
          {"2c_vs_64zg", 2, 64, 400, kProtoss, kZerg}};
}

}  // namespace

absl::StatusOr<SmacMap> FindSmacMap(std::string_view name) {
  std::vector<std::string_view> names;
  for (const SmacMap& map : SmacMaps()) {
    if (absl::EqualsIgnoreCase(map.name, absl::StripSuffix(name, ".SC2Map"))) return map;
    names.push_back(map.name);
  }
  return BadInput("--level_name=smac:", Printable(name), " is not one of SMAC's maps, which are ",
                  absl::StrJoin(names, ", "));
}

}  // namespace springbok::sc2
