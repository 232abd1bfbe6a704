#include "envs/vector_environment.h"

#include <algorithm>
#include <utility>

namespace springbok {

void KeepFinalObservation(Batch& batch, int t, int column) {
  FinalObservation last = {t, column};
  for (int i = 0; i < std::ssize(batch.spec().observations); ++i) {
    const std::span<const std::byte> frame = batch.Frame(i, t + 1, column);
    last.frames.emplace_back(frame.begin(), frame.end());
  }
  std::vector<FinalObservation>& finals = batch.finals();
  const auto next = std::ranges::upper_bound(finals, PlaceOfFinal(last), {}, PlaceOfFinal);
  finals.insert(next, std::move(last));
}

}  // namespace springbok
