#pragma once

#include "kernels/backend.h"

// Highway targets that are not compiled: those whose vectors have no fixed size, and so cannot be
// members of a struct, and those that would give the same code as another target.
#define HWY_DISABLED_TARGETS                                                                   \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2)

namespace springbok::kernels::simd {

void ExpandInput(const InputArgs& args);
void Loss(const LossArgs& args);
void Surrogate(const SurrogateArgs& args);
void OptimizerStep(const OptimizerArgs& args);
void LstmForward(const LstmForwardArgs& args);
void LstmBackward(const LstmBackwardArgs& args);
void EmbeddingForward(const EmbeddingForwardArgs& args);
void EmbeddingBackward(const EmbeddingBackwardArgs& args);

}  // namespace springbok::kernels::simd
