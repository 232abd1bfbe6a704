#include "check/noise.h"

namespace springbok {

absl::Status NoiseEnvironment::Begin(ObservationView out) {
  for (size_t i = 0; i < out.size(); ++i) Draw(spec().observations[i], out[i]);
  return absl::OkStatus();
}

absl::StatusOr<StepResult> NoiseEnvironment::Advance(ActionView /*action*/, ObservationView out) {
  SB_RETURN_IF_ERROR(Begin(out));
  ++steps_;
  return StepResult{static_cast<float>(random_.Normal()), steps_ % 8 == 4   ? Outcome::kTruncated
                                                          : steps_ % 8 == 7 ? Outcome::kTerminated
                                                                            : Outcome::kRunning};
}

void NoiseEnvironment::Draw(const ObservationSpec& observation, std::byte* out) {
  const ObservationKind kind = observation.kind;
  for (int64_t i = 0; i < observation.elements(); ++i) {
    if (kind == ObservationKind::kImage) {
      out[i] = static_cast<std::byte>(random_.Below(256));
    } else if (kind == ObservationKind::kMask) {
      out[i] = static_cast<std::byte>(i == 0 || random_.Below(4) > 0);
    } else if (kind == ObservationKind::kTokens) {
      reinterpret_cast<int32_t*>(out)[i] = random_.Below(observation.vocabulary);
    } else {
      const bool is_type = kind == ObservationKind::kEntities && i % observation.shape[1] == 0;
      reinterpret_cast<float*>(out)[i] = static_cast<float>(
          is_type ? random_.Below(observation.vocabulary) : 2 * random_.Uniform() - 1);
    }
  }
}

}  // namespace springbok
