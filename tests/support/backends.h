#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/backend.h"

namespace springbok::kernels {

// The CUDA kernels' source, run on the CPU.
const Backend& ShimBackend();

// Runs a test with each Highway target of this processor, with the shim, and on a GPU if there is
// one.
class BackendTest : public testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> Names();

 protected:
  void SetUp() override;
  void TearDown() override;

  // Runs a kernel to its end.
  void Run(const std::function<void(const Backend&)>& call) {
    call(*backend_);
    Synchronize();
  }
  template <typename Args>
  void Run(void (*Backend::*kernel)(const Args&), const Args& args) {
    Run([&](const Backend& backend) { (backend.*kernel)(args); });
  }

  // Memory that both the test and the kernel can use, until the test ends. A write just past it
  // fails the test.
  template <typename T>
  T* Array(size_t size, T fill = {}) {
    T* array = static_cast<T*>(Allocate(size * sizeof(T)));
    std::fill_n(array, size, fill);
    return array;
  }
  template <typename T>
  T* Copy(const std::vector<T>& values) {
    T* array = Array<T>(values.size());
    std::ranges::copy(values, array);
    return array;
  }

  // Gives `args` room for its results, filled with NaN so that one left unwritten shows.
  void AddOutputs(LossArgs& args);
  LossSums TotalOf(const LossArgs& args);
  // Fresh optimizer state around these weights.
  OptimizerArgs NewOptimizer(const OptimizerOptions& options, const std::vector<float>& weights);

 private:
  void* Allocate(size_t bytes);
  void Synchronize();

  const Backend* backend_ = nullptr;
  std::vector<std::pair<std::shared_ptr<char>, size_t>> allocations_;
};

#define SB_TEST_ON_EVERY_BACKEND(suite)                                      \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(BackendTest::Names()), \
                           [](const auto& test) { return test.param; })

// To eight significant bits, ties to even.
double RoundToBfloat16(float x);

// |got - want| <= tolerance * (1 + |want|) for each element. A NaN never passes.
testing::AssertionResult AllClose(const float* got, const std::vector<double>& want,
                                  double tolerance);

}  // namespace springbok::kernels
