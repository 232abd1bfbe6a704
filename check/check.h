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

// Compares each kernel of `compute` with the CPU's. If `compute` is the CPU, compares with the
// kernel for the oldest instruction set.
std::vector<Check> KernelChecks(const Compute& compute);

// Compares each model's log-probabilities and gradients under `compute` with the CPU's in float32.
// If `compute` is the CPU, compares oneDNN and our convolutions with LibTorch's operations.
std::vector<Check> ModelChecks(const Compute& compute);

// Whole runs of this program, which learn small tasks, resume on the other device, and play Atari.
std::vector<Check> RunChecks(bool cuda, const std::string& rom_path);

}  // namespace springbok
