#include "results/match.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "common/text.h"
#include "results/statistics.h"

namespace springbok {
namespace {

// Wilson's, at 95%. Draws make the share vary less than it assumes, so it errs on the wide side.
std::array<double, 2> WilsonInterval(double share, double games) {
  constexpr double kNormalQuantile = 1.959964;
  const double extra = kNormalQuantile * kNormalQuantile;
  const double middle = (share * games + extra / 2) / (games + extra);
  const double reach =
      kNormalQuantile * std::sqrt(share * (1 - share) * games + extra / 4) / (games + extra);
  return {std::max(middle - reach, 0.0), std::min(middle + reach, 1.0)};
}

std::string RecordInWords(const MatchRecord& record) {
  return absl::StrFormat("won %d, drew %d and lost %d", record.wins, record.draws, record.losses);
}

}  // namespace

std::string ReportMatch(const MatchResult& match) {
  MatchRecord all;
  for (const auto& [seat, record] : match.by_seat) all += record;
  const auto games = static_cast<double>(all.games());
  const double share = all.points() / games;
  const std::array<double, 2> interval = WilsonInterval(share, games);
  LOG(INFO) << Printable(match.a) << " " << RecordInWords(all) << " against " << Printable(match.b)
            << ", on " << Printable(match.level);
  LOG(INFO) << absl::StrFormat(
      "%.1f%% of the points, with a 95%% interval of %.1f%% to %.1f%%; a mean return of %.4g",
      100 * share, 100 * interval[0], 100 * interval[1], Mean(match.returns));
  nlohmann::ordered_json json = {{"a", ValidUtf8(match.a)},
                                 {"b", ValidUtf8(match.b)},
                                 {"level", ValidUtf8(match.level)},
                                 {"games", all.games()},
                                 {"wins", all.wins},
                                 {"draws", all.draws},
                                 {"losses", all.losses},
                                 {"share_of_points", share},
                                 {"interval", interval},
                                 {"mean_return", Mean(match.returns)}};
  for (const auto& [seat, record] : match.by_seat) {
    LOG(INFO) << "  in seat " << seat << " it " << RecordInWords(record);
    json["seats"].push_back({{"seat", seat},
                             {"wins", record.wins},
                             {"draws", record.draws},
                             {"losses", record.losses}});
  }
  return json.dump();
}

}  // namespace springbok
