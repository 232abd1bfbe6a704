// What `springbok check` tries. Nothing here needs Python or the source tree.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/compute.h"

namespace springbok {

struct Check {
  std::string name;
  // What was measured, in words, or why it failed. May throw.
  std::function<absl::StatusOr<std::string>()> run;
};

// Each kernel of `compute` against the CPU's. On the CPU, against its oldest instruction set.
std::vector<Check> KernelChecks(const Compute& compute);

// Each model's log-probabilities and gradients under `compute`, against the CPU in float32. On the
// CPU, where a model is oneDNN primitives and our convolutions, against LibTorch's operations.
std::vector<Check> ModelChecks(const Compute& compute);

// Whole runs of this program, which learn small tasks, resume on the other device, and play Atari.
std::vector<Check> RunChecks(bool cuda, const std::string& rom_path);

}  // namespace springbok
