#include <ATen/ops/empty.h>

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "model/dnnl_program.h"
#include "model/parallel.h"
#include "model/torso.h"

namespace springbok {
namespace {

// How many rows pass through the convolutions together. An Atari observation is 56 kB as input, so
// 16 about fill a core's second-level cache. oneDNN needs that many to make up for its overhead in
// each call, while our convolution has little.
int64_t ChunkRows(bool bfloat16) { return UsesOwnConvolution(bfloat16) ? 4 : 16; }

// Memory that grows to the largest size asked of it. Growing loses its contents.
class Buffer {
 public:
  std::byte* Reserve(int64_t bytes) {
    if (!memory_.defined() || memory_.numel() < bytes) memory_ = at::empty({bytes}, at::kByte);
    return data();
  }
  std::byte* data() const { return static_cast<std::byte*>(memory_.data_ptr()); }

 private:
  at::Tensor memory_;
};

// Returns where the stage's input lies for `count` rows from `first`, perhaps after making it in
// `scratch`.
using Source = std::function<void*(int64_t first, int64_t count, Buffer& scratch)>;

// A torso's convolutional layers, or its dense ones. Convolutions have many activations and few
// weights: a chunk of rows passes through all of them while it is in the cache, and each thread
// takes its own chunks. Dense layers are the reverse, so they take all rows at once.
class Stage {
 public:
  Stage(std::span<const Layer> layers, const Compute& compute, Parameters& parameters)
      : bfloat16_(compute.bfloat16),
        chunked_(layers[0].kind != LayerKind::kDense),
        parameters_(parameters),
        kept_(layers.size()),
        argmaxes_(layers.size()),
        workers_(chunked_ ? AllowedThreads() : 1) {
    for (const Layer& layer : layers) {
      BoundLayer& bound = layers_.emplace_back(BoundLayer{layer});
      if (layer.weight < 0) continue;
      bound.weight_data = parameters.Weight(layer.weight).data_ptr();
      bound.bias_data = parameters.Weight(layer.bias).data_ptr<float>();
    }
  }

  int64_t RowBytes(size_t tensor) const {
    return (tensor == 0 ? layers_[0].in : layers_[tensor - 1].out).size() * (bfloat16_ ? 2 : 4);
  }
  int64_t OutputRowBytes() const { return RowBytes(layers_.size()); }

  void Forward(int64_t rows, const Source& input, std::byte* output, bool training) {
    for (size_t i = 0; training && i < layers_.size(); ++i) {
      if (BackwardReads(i)) kept_[i].Reserve(rows * RowBytes(i));
      if (layers_[i].kind == LayerKind::kMaxPool)
        argmaxes_[i].Reserve(rows * layers_[i].out.size());
    }
    Run({training ? DnnlPass::kTraining : DnnlPass::kInference, rows, input, output});
  }

  // Overwrites `d_output`. `d_input` may be null.
  void Backward(int64_t rows, const Source& input, std::byte* output, std::byte* d_output,
                std::byte* d_input) {
    for (BoundLayer& layer : layers_) {
      if (layer.weight < 0) continue;
      const at::Tensor& weight = parameters_.Gradient(layer.weight);
      const at::Tensor& bias = parameters_.Gradient(layer.bias);
      layer.weight_gradient = (chunked_ ? weight.zero_() : weight).data_ptr<float>();
      layer.bias_gradient = (chunked_ ? bias.zero_() : bias).data_ptr<float>();
    }
    Run({chunked_ ? DnnlPass::kPartialBackward : DnnlPass::kBackward, rows, input, output, d_output,
         d_input});
    for (Worker& worker : workers_) {
      for (auto& [key, program] : worker.programs) program.Flush();
    }
  }

 private:
  struct Job {
    DnnlPass pass;
    int64_t rows;
    const Source& input;
    std::byte* output;
    std::byte* d_output = nullptr;
    std::byte* d_input = nullptr;
  };

  struct Worker {
    DnnlContext context;
    std::map<std::pair<DnnlPass, int64_t>, DnnlProgram> programs;
    std::vector<Buffer> tensors;
    std::vector<Buffer> gradients;
    DnnlBuffers buffers;
  };

  // Whether the backward pass needs this tensor from the forward pass. The input is not kept:
  // making it again from bytes is cheaper than reading it from memory.
  bool BackwardReads(size_t tensor) const {
    return tensor > 0 && (layers_[tensor].weight >= 0 || layers_[tensor - 1].activation ||
                          layers_[tensor - 1].kind == LayerKind::kRelu);
  }

  void Run(const Job& job) {
    const int64_t chunk = chunked_ ? ChunkRows(bfloat16_) : job.rows;
    const int count = static_cast<int>(workers_.size());
    const int64_t share = (job.rows + count - 1) / count;
    InParallel(count, [&](int index) {
      Worker& worker = workers_[index];
      worker.context.Refresh(parameters_.version());
      const int64_t end = std::min(job.rows, (index + 1) * share);
      for (int64_t first = index * share; first < end; first += chunk) {
        const int64_t rows = std::min(chunk, end - first);
        Place(job, first, rows, worker);
        worker.programs
            .try_emplace({job.pass, rows}, layers_, rows, bfloat16_, job.pass,
                         job.d_input != nullptr, worker.context)
            .first->second.Run(worker.buffers);
      }
    });
  }

  // Points the worker's buffers at `rows` rows from `first`.
  void Place(const Job& job, int64_t first, int64_t rows, Worker& worker) const {
    const size_t last = layers_.size();
    worker.tensors.resize(last);
    worker.gradients.resize(last);
    DnnlBuffers& buffers = worker.buffers;
    buffers.tensors.assign(last + 1, nullptr);
    buffers.gradients.assign(last + 1, nullptr);
    buffers.argmaxes.assign(last, nullptr);
    const bool training = job.pass != DnnlPass::kInference;
    buffers.tensors[0] = job.input(first, rows, worker.tensors[0]);
    buffers.tensors[last] = job.output + first * RowBytes(last);
    if (job.d_input != nullptr) buffers.gradients[0] = job.d_input + first * RowBytes(0);
    if (job.d_output != nullptr) buffers.gradients[last] = job.d_output + first * RowBytes(last);
    for (size_t i = 1; i < last; ++i) {
      buffers.tensors[i] = training && BackwardReads(i)
                               ? kept_[i].data() + first * RowBytes(i)
                               : worker.tensors[i].Reserve(rows * RowBytes(i));
      if (job.d_output != nullptr)
        buffers.gradients[i] = worker.gradients[i].Reserve(rows * RowBytes(i));
      if (training && layers_[i].kind == LayerKind::kMaxPool) {
        buffers.argmaxes[i] = argmaxes_[i].data() + first * layers_[i].out.size();
      }
    }
  }

  bool bfloat16_;
  bool chunked_;
  Parameters& parameters_;
  std::vector<BoundLayer> layers_;
  // Activations and max-pool positions that the backward pass needs, for all rows of the last
  // training pass.
  std::vector<Buffer> kept_;
  std::vector<Buffer> argmaxes_;
  std::vector<Worker> workers_;
};

class DnnlTorso final : public Torso {
 public:
  DnnlTorso(const TorsoPlan& plan, const Compute& compute, Parameters& parameters)
      : compute_(compute), features_(plan.layers.back().out.size()) {
    const auto dense = std::ranges::find(plan.layers, LayerKind::kDense, &Layer::kind);
    if (dense != plan.layers.begin()) {
      steps_.emplace_back(std::span(plan.layers.begin(), dense), compute, parameters);
    }
    if (dense != plan.layers.end()) {
      steps_.emplace_back(std::span(dense, plan.layers.end()), compute, parameters);
    }
  }

  at::Tensor Forward(const kernels::InputArgs& input, bool training) override {
    if (training) training_input_ = input;
    std::byte* output = nullptr;
    for (Step& step : steps_) {
      const Source source = SourceFor(step, input, output);
      output = (training ? step.training_output : step.inference_output)
                   .Reserve(input.rows * step.stage.OutputRowBytes());
      step.stage.Forward(input.rows, source, output, training);
    }
    return Features(output, input.rows).to(at::kFloat, /*non_blocking=*/false, /*copy=*/true);
  }

  void Backward(const at::Tensor& d_features) override {
    const int64_t rows = d_features.size(0);
    for (Step& step : steps_) step.d_output.Reserve(rows * step.stage.OutputRowBytes());
    Features(steps_.back().d_output.data(), rows).copy_(d_features);
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const Step* below = std::next(step) == steps_.rend() ? nullptr : &*std::next(step);
      step->stage.Backward(
          rows, SourceFor(*step, training_input_, below ? below->training_output.data() : nullptr),
          step->training_output.data(), step->d_output.data(),
          below ? below->d_output.data() : nullptr);
    }
  }

 private:
  struct Step {
    Step(std::span<const Layer> layers, const Compute& compute, Parameters& parameters)
        : stage(layers, compute, parameters) {}

    Stage stage;
    Buffer training_output;
    Buffer inference_output;
    Buffer d_output;
  };

  // A stage's input: the output of the stage below, or for the first stage the expanded frames.
  Source SourceFor(const Step& step, const kernels::InputArgs& input, std::byte* below) const {
    const int64_t row_bytes = step.stage.RowBytes(0);
    if (below != nullptr) {
      return [=](int64_t first, int64_t, Buffer&) { return below + first * row_bytes; };
    }
    return [this, &input, row_bytes](int64_t first, int64_t count, Buffer& scratch) {
      kernels::InputArgs chunk = input;
      chunk.rows = count;
      chunk.stacks += first * input.stack;
      chunk.out = scratch.Reserve(count * row_bytes);
      compute_.kernels->expand_input(chunk);
      return chunk.out;
    };
  }

  at::Tensor Features(std::byte* data, int64_t rows) const {
    return at::from_blob(data, {rows, features_}, TorsoNumbers(compute_));
  }

  Compute compute_;
  int64_t features_;
  std::list<Step> steps_;
  kernels::InputArgs training_input_;
};

}  // namespace

std::unique_ptr<Torso> MakeDnnlTorso(const TorsoPlan& plan, const Compute& compute,
                                     Parameters& parameters) {
  return std::make_unique<DnnlTorso>(plan, compute, parameters);
}

}  // namespace springbok
