// Each kernel with seeded arguments of the size that training gives it.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/backend.h"

namespace springbok::kernels {

// Returns memory that both the host and the back end can use, and that outlives the workloads.
using Allocate = std::function<void*(size_t bytes)>;

// The paper's Atari batch, and the size of the `nature` model.
inline constexpr int kBenchSteps = 20;
inline constexpr int kBenchColumns = 32;
inline constexpr int kBenchActions = 6;
inline constexpr int64_t kBenchParameters = 1'687'719;
// The sizes of the instructions in DeepMind Lab's default batch.
inline constexpr int kBenchVocabulary = 1001;
inline constexpr int kBenchWidth = 20;
inline constexpr int kBenchLookups = 101 * 2 * 16;

LossArgs MakeLossArgs(int steps, int columns, int actions, const Allocate& allocate);
OptimizerArgs MakeOptimizerArgs(Optimizer kind, int64_t size, const Allocate& allocate);
// Arguments that expand Atari frames to bfloat16.
InputArgs MakeInputArgs(int rows, const Allocate& allocate);

// Arguments for an embedding, in which a tenth of the lookups are padding.
std::pair<EmbeddingForwardArgs, EmbeddingBackwardArgs> MakeEmbeddingArgs(int vocabulary, int width,
                                                                         int64_t count,
                                                                         const Allocate& allocate);

struct Workload {
  std::string name;
  std::function<void(const Backend&)> run;
  std::vector<std::span<const float>> floats;     // The kernel's float32 results.
  std::vector<std::span<const uint16_t>> halves;  // Its bfloat16 results.
};

// Every kernel. Two calls give equal inputs in separate memory.
std::vector<Workload> MakeWorkloads(const Allocate& allocate);

// The largest |a - b| / (1 + |b|) over all results; infinite if any is NaN.
double LargestError(const Workload& a, const Workload& b);

}  // namespace springbok::kernels
