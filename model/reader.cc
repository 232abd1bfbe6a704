#include "model/reader.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace springbok {
namespace {

constexpr float kBelowOutputs = -2;  // Less than any LSTM output, which lies in [-1, 1].

}  // namespace

Reader::Reader(const Plan& plan, const ReaderPlan& reader, const Compute& compute,
               Parameters& parameters)
    : spec_(plan.spec.observations[reader.observation]),
      plan_(reader),
      pools_(plan.options.pool_tokens),
      compute_(compute),
      parameters_(parameters),
      lstm_(reader.lstm, compute, parameters, MakeTorchProducts(parameters)),
      lengths_(
          at::arange(1, spec_.elements() + 1, at::TensorOptions(DeviceOf(compute)).dtype(at::kLong))
              .view({-1, 1})) {}

// Returns the distinct rows of `tokens`, and sets `places` to each row's index among them. A batch
// seldom has many different texts, so this saves work. The device path keeps all rows.
at::Tensor Reader::Distinct(const at::Tensor& tokens, at::Tensor& places) const {
  if (compute_.device_path) return tokens;
  places = at::empty({tokens.size(0)}, at::kLong);
  const auto* bytes = static_cast<const char*>(tokens.data_ptr());
  const size_t size = spec_.frame_bytes();
  std::unordered_map<std::string_view, int64_t> known;
  std::vector<int64_t> firsts;
  for (int64_t row = 0; row < tokens.size(0); ++row) {
    const auto [text, fresh] = known.try_emplace({bytes + row * size, size}, std::ssize(firsts));
    if (fresh) firsts.push_back(row);
    places.data_ptr<int64_t>()[row] = text->second;
  }
  return tokens.index_select(0, Borrow(firsts.data(), {std::ssize(firsts)}));
}

at::Tensor Reader::Forward(const BatchView& batch, bool training) {
  const FramePool& pool = batch.observations[plan_.observation];
  at::Tensor places;
  const at::Tensor tokens =
      Distinct(Borrow(reinterpret_cast<const int32_t*>(pool.frames), {pool.size, spec_.elements()},
                      DeviceOf(compute_))
                   .index_select(0, Borrow(pool.stacks, {batch.rows()}, DeviceOf(compute_))),
               places);
  const int64_t texts = tokens.size(0);
  const at::Tensor length = tokens.ne(0).cumprod(1, at::kLong).sum(1);
  // On the CPU, stop at the longest text, as most are short or empty. A GPU runs every step, since
  // reading the length would make the host wait for the device.
  const int64_t steps =
      compute_.device_path ? spec_.elements() : std::max<int64_t>(length.max().item<int64_t>(), 1);
  const at::Tensor ids = tokens.narrow(1, 0, steps).t().contiguous();
  const at::Tensor embedded = at::empty({steps * texts, kEmbeddingWidth}, Floats(compute_));
  compute_.kernels->embedding_forward({LookupsOf(ids),
                                       parameters_.Weight(plan_.embedding).data_ptr<float>(),
                                       embedded.data_ptr<float>()});
  Lstm::Trace trace = lstm_.Forward(embedded, static_cast<int>(texts), nullptr, nullptr);
  const at::Tensor hidden = trace.hidden.view({steps, texts, -1});
  const at::Tensor counts = lengths_.narrow(0, 0, steps).unsqueeze(2);
  at::Tensor shares = counts.eq(length.unsqueeze(1)).to(at::kFloat);
  if (pools_) {
    const at::Tensor beyond = counts.gt(length.unsqueeze(1));
    const at::Tensor peak = hidden.masked_fill(beyond, kBelowOutputs).argmax(0).add_(1);
    shares = shares.add(counts.eq(peak).masked_fill_(beyond, false));
  }
  const at::Tensor features = hidden.mul(shares).sum(0);
  if (training) {
    places_ = places;
    ids_ = ids;
    shares_ = shares;
    trace_ = std::move(trace);
  }
  return places.defined() ? features.index_select(0, places) : features;
}

void Reader::Backward(const at::Tensor& d_features) {
  const int64_t rows = d_features.size(0);
  const at::Tensor d_texts = at::zeros({ids_.size(1), kReaderUnits}, Floats(compute_));
  if (places_.defined()) {
    d_texts.index_add_(0, places_.narrow(0, 0, rows), d_features);
  } else {
    d_texts.narrow(0, 0, rows).copy_(d_features);
  }
  const at::Tensor d_hidden = shares_.mul(d_texts).contiguous().view({-1, kReaderUnits});
  const at::Tensor d_embedded = lstm_.Backward(trace_, d_hidden);
  compute_.kernels->embedding_backward({LookupsOf(ids_), d_embedded.data_ptr<float>(),
                                        parameters_.Gradient(plan_.embedding).data_ptr<float>()});
}

kernels::Lookups Reader::LookupsOf(const at::Tensor& ids) const {
  return {ids.numel(), ids.data_ptr<int32_t>(), spec_.vocabulary, kEmbeddingWidth, /*padding=*/0};
}

}  // namespace springbok
