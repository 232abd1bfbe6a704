// A bfloat16 convolution and its gradients on the CPU. On a GPU this is cuDNN's job.
#pragma once

#include <cstdint>
#include <memory>

namespace springbok::kernels {

struct ConvolutionShape {
  int height = 0;  // Of the input.
  int width = 0;
  int channels = 0;
  int filters = 0;  // A multiple of 16.
  int kernel = 1;
  int stride = 1;
  int padding = 0;

  int out_height() const { return (height + 2 * padding - kernel) / stride + 1; }
  int out_width() const { return (width + 2 * padding - kernel) / stride + 1; }
};

// Images are channels-last, `rows` of them one after another, as the bits of bfloat16 numbers. Sums
// are float32. Used by one thread at a time.
class Convolution {
 public:
  virtual ~Convolution() = default;

  // Copies weights, [filters][kernel][kernel][channels], and biases. Must come first.
  virtual void SetWeights(const uint16_t* weights, const float* bias) = 0;
  // Adds `skip`, unless it is null, before the ReLU.
  virtual void Forward(int64_t rows, const uint16_t* in, const uint16_t* skip, bool relu,
                       uint16_t* out) = 0;
  // Overwrites `d_in`. Needs channels that are a multiple of 16.
  virtual void BackwardData(int64_t rows, const uint16_t* d_out, uint16_t* d_in) = 0;
  // Adds to the sums that Flush hands over.
  virtual void BackwardWeights(int64_t rows, const uint16_t* in, const uint16_t* d_out) = 0;
  // Adds those sums to the two gradients, and starts them again from 0.
  virtual void Flush(float* d_weights, float* d_bias) = 0;
};

// The result is correct on any processor, but fast only with an instruction for bfloat16 dot
// products.
std::unique_ptr<Convolution> MakeConvolution(const ConvolutionShape& shape);
bool HasFastConvolution();

}  // namespace springbok::kernels
