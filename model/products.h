#pragma once

#include <memory>

#include "model/parameters.h"

namespace springbok {

// The matrix products of a layer y = x W' + b, whose parameters are named by their indices. Results
// are float32 and contiguous. Every `x` and `d_y` is contiguous, and of the operands' type.
class Products {
 public:
  virtual ~Products() = default;

  virtual at::ScalarType operand_type() const = 0;
  virtual at::Tensor Forward(const at::Tensor& x, const Linear& linear) = 0;
  // Adds x W' to `y`.
  virtual void AddForward(const at::Tensor& x, int weight, const at::Tensor& y) = 0;
  virtual at::Tensor InputGradient(const at::Tensor& d_y, int weight) = 0;
  virtual void StoreWeightGradient(const at::Tensor& x, const at::Tensor& d_y, int weight) = 0;
};

// In float32, on any device. The parameters must outlive the result of either.
std::unique_ptr<Products> MakeTorchProducts(Parameters& parameters);
// On the CPU, with weights that are packed once a version. Each new shape takes milliseconds to
// prepare, so there should be few.
std::unique_ptr<Products> MakeDnnlProducts(Parameters& parameters, bool bfloat16);

}  // namespace springbok
