// Each SIMD kernel beside the same computation in plain LibTorch operations, on one thread. Before
// the two are timed, their results are compared.
#include <ATen/ops/embedding.h>
#include <ATen/ops/embedding_dense_backward.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/sparse_coo_tensor.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>
#include <benchmark/benchmark.h>
#include <torch/csrc/autograd/autograd.h>

#include <list>

#include "check/workloads.h"
#include "model/tensors.h"

namespace springbok::kernels {
namespace {

using at::Tensor;

class Memory {
 public:
  Allocate allocator() {
    return [this](size_t bytes) {
      return blocks_.emplace_back(at::zeros({static_cast<int64_t>(bytes)}, at::kByte)).data_ptr();
    };
  }

 private:
  std::list<Tensor> blocks_;
};

// Returns the gradient of the logits.
Tensor TorchLoss(const LossArgs& args) {
  const int64_t steps = args.steps;
  const std::array<int64_t, 2> shape = {steps, args.columns};
  const LossOptions& options = args.options;
  const Tensor logits = Borrow(args.logits, {steps, args.columns, args.width}).requires_grad_();
  const Tensor all_values = Borrow(args.values, {steps + 1, args.columns});
  const Tensor values = all_values.narrow(0, 0, steps).detach().requires_grad_();
  const Tensor log_probs = logits.log_softmax(2);
  const Tensor taken =
      log_probs.gather(2, Borrow(args.choices, shape).to(at::kLong).unsqueeze(2)).squeeze(2);
  const Tensor rho = taken.detach().sub(Borrow(args.behaviour_log_probs, shape)).exp().clamp_max(1);
  const Tensor outcomes = Borrow(reinterpret_cast<const int32_t*>(args.outcomes), shape);
  const Tensor running = outcomes.eq(static_cast<int>(Outcome::kRunning));
  const Tensor bootstrap = at::where(
      running, all_values.narrow(0, 1, steps),
      Borrow(args.final_values, shape).mul(outcomes.eq(static_cast<int>(Outcome::kTruncated))));
  const Tensor deltas = Borrow(args.rewards, shape)
                            .clamp(-1, 1)
                            .add(bootstrap, options.discounting)
                            .sub(values.detach())
                            .mul(rho);
  const Tensor traces = rho.mul(running).mul(options.discounting);
  const Tensor corrections = at::zeros({steps + 1, args.columns});
  for (int64_t t = steps - 1; t >= 0; --t)
    corrections[t].copy_(deltas[t].addcmul(traces[t], corrections[t + 1]));
  // With all caps and lambda at 1, the advantage is the correction.
  const Tensor advantages = corrections.narrow(0, 0, steps);
  const Tensor loss = taken.mul(advantages)
                          .sum()
                          .neg()
                          .add(values.detach().add(advantages).sub(values).square().sum(),
                               0.5 * options.baseline_cost)
                          .add(log_probs.exp().mul(log_probs).sum(), options.entropy_cost);
  return torch::autograd::grad({loss}, {logits, values})[0];
}

// In place and over one flat buffer, which is LibTorch at its best.
Tensor TorchRmsProp(const OptimizerArgs& args, const Tensor& scaled, const Tensor& divisor) {
  const Tensor gradients = Borrow(args.gradients, {args.size});
  const Tensor square = Borrow(args.mean_square, {args.size});
  const double scale = std::min(args.options.max_grad_norm / gradients.norm().item<double>(), 1.0);
  scaled.copy_(gradients).mul_(scale);
  square.mul_(args.options.decay).addcmul_(scaled, scaled, 1 - args.options.decay);
  divisor.copy_(square).add_(args.options.epsilon).sqrt_();
  return Borrow(args.weights, {args.size}).addcdiv_(scaled, divisor, -*args.learning_rate);
}

Tensor TorchInput(const InputArgs& args) {
  return Borrow(static_cast<const uint8_t*>(args.frames), {args.rows + args.stack, args.pixels})
      .index_select(0, Borrow(args.stacks, {args.rows * args.stack}))
      .view({args.rows, args.stack, args.pixels})
      .to(at::kFloat)
      .sub_(Borrow(args.mean, {args.pixels}))
      .mul_(Borrow(args.scale, {args.pixels}))
      .clamp_(-args.limit, args.limit)
      .transpose(1, 2)
      .to(at::kBFloat16, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous);
}

// Times one of the two, after checking that they agree.
template <typename Ours, typename Theirs>
void Compare(benchmark::State& state, bool libtorch, const Ours& ours, const Theirs& theirs) {
  if (!ours().flatten().allclose(theirs().flatten(), 1e-3, 1e-4))
    return state.SkipWithError("the results differ");
  while (state.KeepRunning()) benchmark::DoNotOptimize(libtorch ? theirs() : ours());
}

void Loss(benchmark::State& state, bool libtorch) {
  Memory memory;
  const LossArgs args =
      MakeLossArgs(state.range(0), state.range(1), state.range(2), memory.allocator());
  const Tensor out = Borrow(args.d_logits, {args.steps, args.columns, args.width});
  Compare(
      state, libtorch, [&] { return SimdBackend().loss(args), out; },
      [&] { return TorchLoss(args); });
}

void RmsProp(benchmark::State& state, bool libtorch) {
  Memory memory;
  const OptimizerArgs ours =
      MakeOptimizerArgs(Optimizer::kRmsProp, kBenchParameters, memory.allocator());
  const OptimizerArgs theirs =
      MakeOptimizerArgs(Optimizer::kRmsProp, kBenchParameters, memory.allocator());
  const Tensor out = Borrow(ours.weights, {ours.size});
  const Tensor scaled = at::empty_like(out);
  const Tensor divisor = at::empty_like(out);
  Compare(
      state, libtorch, [&] { return SimdBackend().optimizer_step(ours), out; },
      [&] { return TorchRmsProp(theirs, scaled, divisor); });
}

void Input(benchmark::State& state, bool libtorch) {
  Memory memory;
  const InputArgs args = MakeInputArgs(16, memory.allocator());
  const Tensor out =
      Borrow(static_cast<at::BFloat16*>(args.out), {args.rows, args.pixels, args.stack});
  Compare(
      state, libtorch, [&] { return SimdBackend().expand_input(args), out; },
      [&] { return TorchInput(args); });
}

enum class Lookup { kOurs, kLibTorch, kSparseProduct };

// Both passes. Each side allocates its results; the one-hot matrices are made beforehand.
void Embedding(benchmark::State& state, Lookup side) {
  Memory memory;
  const auto made =
      MakeEmbeddingArgs(state.range(0), state.range(1), state.range(2), memory.allocator());
  const Lookups& lookups = made.first.lookups;
  const Tensor ids = Borrow(lookups.ids, {lookups.count}).to(at::kLong);
  const Tensor table = Borrow(made.first.table, {lookups.vocabulary, lookups.width});
  const Tensor d_out = Borrow(made.second.d_out, {lookups.count, lookups.width});
  const Tensor words = ids.nonzero().view({-1});
  const Tensor one_hot =
      at::sparse_coo_tensor(at::stack({words, ids.index_select(0, words)}),
                            table.new_ones({words.size(0)}), {lookups.count, lookups.vocabulary});
  const Tensor by_lookup = one_hot.to_sparse_csr();
  const Tensor by_word = one_hot.t().to_sparse_csr();
  const auto run = [&](Lookup which) -> std::array<Tensor, 2> {
    if (which == Lookup::kSparseProduct) return {by_lookup.mm(table), by_word.mm(d_out)};
    if (which == Lookup::kLibTorch) {
      return {at::embedding(table, ids, 0),
              at::embedding_dense_backward(d_out, ids, lookups.vocabulary, 0, false)};
    }
    const Tensor out = at::empty_like(d_out);
    const Tensor d_table = at::empty_like(table);
    SimdBackend().embedding_forward({lookups, made.first.table, out.data_ptr<float>()});
    SimdBackend().embedding_backward({lookups, made.second.d_out, d_table.data_ptr<float>()});
    return {out, d_table};
  };
  const auto close = [](const Tensor& a, const Tensor& b) { return a.allclose(b, 1e-3, 1e-4); };
  if (!std::ranges::equal(run(side), run(side == Lookup::kOurs ? Lookup::kLibTorch : Lookup::kOurs),
                          close))
    return state.SkipWithError("the results differ");
  while (state.KeepRunning()) benchmark::DoNotOptimize(run(side));
}

}  // namespace
}  // namespace springbok::kernels

int main(int argc, char** argv) {
  namespace kernels = springbok::kernels;
  springbok::ConfigureProcess();
  for (const bool libtorch : {false, true}) {
    const std::string side = libtorch ? "/libtorch" : "/springbok";
    benchmark::RegisterBenchmark("loss" + side, kernels::Loss, libtorch)
        ->Args({kernels::kBenchSteps, kernels::kBenchColumns, kernels::kBenchActions})
        ->Args({100, 32, 9});
    benchmark::RegisterBenchmark("rmsprop" + side, kernels::RmsProp, libtorch);
    benchmark::RegisterBenchmark("input" + side, kernels::Input, libtorch);
  }
  using kernels::Lookup;
  for (const auto& [name, side] : {std::pair("embedding/springbok", Lookup::kOurs),
                                   std::pair("embedding/libtorch", Lookup::kLibTorch),
                                   std::pair("embedding/sparse", Lookup::kSparseProduct)}) {
    benchmark::RegisterBenchmark(name, kernels::Embedding, side)
        ->Args({kernels::kBenchVocabulary, kernels::kBenchWidth, kernels::kBenchLookups})
        ->Args({30000, 500, 50000});
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
