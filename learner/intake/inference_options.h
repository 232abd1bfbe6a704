#pragma once

namespace springbok {

struct InferenceOptions {
  int batch_size = 256;  // Observations.
  double timeout_seconds = 0.002;
};

}  // namespace springbok
