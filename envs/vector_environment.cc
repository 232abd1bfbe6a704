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
  const auto place = [](const FinalObservation& kept) { return std::pair(kept.step, kept.column); };
  std::vector<FinalObservation>& finals = batch.finals();
  const auto next = std::ranges::upper_bound(finals, place(last), {}, place);
  finals.insert(next, std::move(last));
}

}  // namespace springbok
