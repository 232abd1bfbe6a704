#include "learner/league/ratings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace springbok {
namespace {

constexpr double kEloPerLogit = 400 / std::numbers::ln10;
constexpr double kRatingTolerance = 1e-6;  // In logits.
// A long league stops short of that, and its next fit goes on from there.
constexpr int64_t kMostPairVisits = 4'000'000;

struct Pairing {
  int other;
  double games;
  double points;
};

// Newton's step for one member's strength, with the others' held.
double StrengthStep(double own, const std::vector<Pairing>& pairings,
                    const std::vector<double>& strengths) {
  double slope = 0;
  double curvature = 0;
  for (const auto& [other, games, points] : pairings) {
    const double expected = 1 / (1 + std::exp(strengths[other] - own));
    slope += points - games * expected;
    curvature += games * expected * (1 - expected);
  }
  return curvature > 0 ? std::clamp(slope / curvature, -1.0, 1.0) : 0;
}

}  // namespace

void FitRatings(std::vector<LeagueMember>& members) {
  std::vector<std::vector<Pairing>> pairings(members.size());
  std::vector<double> strengths;
  for (int id = 0; const LeagueMember& member : members) {
    for (const auto& [other, record] : member.records) {
      if (record.games() == 0) continue;
      const double games = static_cast<double>(record.games()) + 1;
      const double points = record.points() + 0.5;
      pairings[id].push_back({other, games, points});
      pairings[other].push_back({id, games, games - points});
    }
    strengths.push_back(member.rating / kEloPerLogit);
    ++id;
  }
  double moved = INFINITY;
  for (int64_t visits = 0; moved > kRatingTolerance && visits < kMostPairVisits;) {
    moved = 0;
    for (size_t id = 0; id < members.size(); ++id) {
      const double step = StrengthStep(strengths[id], pairings[id], strengths);
      strengths[id] += step;
      moved = std::max(moved, std::abs(step));
      visits += std::ssize(pairings[id]);
    }
  }
  for (size_t id = 0; id < members.size(); ++id)
    members[id].rating = (strengths[id] - strengths[0]) * kEloPerLogit;
}

}  // namespace springbok
