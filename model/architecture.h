// Which kind of torso each observation gets.
#pragma once

#include <algorithm>

#include "common/spec.h"

namespace springbok {

// The kind of torso for images. kAuto is kShallow, but gives small images kMlp, as vectors have.
enum class Architecture { kShallow, kNature, kDeep, kMlp, kAuto };

// The one that a user's torso takes: the first image, or else the first vector.
inline int ScriptedObservation(const Spec& spec) {
  auto first = std::ranges::find_if(spec.observations, &ObservationSpec::is_image);
  if (first == spec.observations.end())
    first = std::ranges::find(spec.observations, ObservationKind::kVector, &ObservationSpec::kind);
  return static_cast<int>(first - spec.observations.begin());
}

inline Architecture ArchitectureOf(const ObservationSpec& observation, Architecture wanted) {
  constexpr int kSmallestForShallow = 20;
  if (!observation.is_image()) return Architecture::kMlp;
  if (wanted != Architecture::kAuto) return wanted;
  return std::min(observation.shape[0], observation.shape[1]) < kSmallestForShallow
             ? Architecture::kMlp
             : Architecture::kShallow;
}

// Whether any observation gets the kMlp torso. With `scripted`, one has a user's torso.
inline bool HasMlpTorso(const Spec& spec, Architecture architecture, bool scripted) {
  for (int i = 0; const ObservationSpec& observation : spec.observations) {
    if (i++ == ScriptedObservation(spec) && scripted) continue;
    const bool has_torso = observation.is_image() || observation.kind == ObservationKind::kVector;
    if (has_torso && ArchitectureOf(observation, architecture) == Architecture::kMlp) return true;
  }
  return false;
}

}  // namespace springbok
