// Conversions between raw memory and LibTorch tensors.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <type_traits>
#include <vector>

#include "model/compute.h"

namespace springbok {

inline at::Device DeviceOf(const Compute& compute) {
  return compute.cuda ? at::Device(at::kCUDA, static_cast<at::DeviceIndex>(compute.gpu))
                      : at::Device(at::kCPU);
}

inline at::TensorOptions Floats(const Compute& compute) {
  return at::TensorOptions(DeviceOf(compute)).dtype(at::kFloat);
}

// What the torsos compute in.
inline at::TensorOptions TorsoNumbers(const Compute& compute) {
  return Floats(compute).dtype(compute.bfloat16 ? at::kBFloat16 : at::kFloat);
}

// A tensor over memory that it does not own, and that must outlive it.
template <typename T>
at::Tensor Borrow(T* data, at::IntArrayRef shape, at::Device device = at::kCPU) {
  using Element = std::remove_const_t<T>;
  return at::for_blob(const_cast<Element*>(data), shape)
      .options(at::TensorOptions(device).dtype<Element>())
      .target_device(device)
      .make_tensor();
}

inline std::vector<float> ToVector(const at::Tensor& floats) {
  std::vector<float> values(floats.numel());
  Borrow(values.data(), floats.sizes()).copy_(floats);
  return values;
}

}  // namespace springbok
