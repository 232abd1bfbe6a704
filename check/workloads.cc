#include "check/workloads.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/random.h"

namespace springbok::kernels {
namespace {

constexpr int kPixels = 84 * 84;
constexpr int kStack = 4;
constexpr int kUnits = 256;

class Arrays {
 public:
  explicit Arrays(const Allocate& allocate) : allocate_(allocate) {}

  // Uniform in [least, most); for integers, rounded down.
  template <typename T = float>
  T* Make(int64_t size, double least = 0, double most = 0) {
    T* array = static_cast<T*>(allocate_(size * sizeof(T)));
    std::generate_n(array, size,
                    [&] { return static_cast<T>(least + (most - least) * random_.Uniform()); });
    return array;
  }
  // Random outcomes, most of which are kRunning.
  Outcome* Outcomes(int64_t size) {
    auto* outcomes = Make<int32_t>(size, -30, 3);
    for (int32_t& outcome : std::span(outcomes, size)) outcome = std::max(outcome, 0);
    return reinterpret_cast<Outcome*>(outcomes);
  }

 private:
  const Allocate& allocate_;
  Random random_{1};
};

template <typename Args>
Workload Calling(const std::string& name, void (*Backend::*kernel)(const Args&), const Args& args) {
  return {.name = name, .run = [=](const Backend& backend) { (backend.*kernel)(args); }};
}

// The logits become the means and deviations of one Gaussian head.
LossArgs WithGaussians(LossArgs args, const Allocate& allocate) {
  Arrays arrays(allocate);
  args.gaussians = args.width / 2;
  args.head_sizes = arrays.Make<int32_t>(1);
  args.choices = arrays.Make<int32_t>(int64_t{args.steps} * args.columns, kUnused, kUnused);
  args.action_values = arrays.Make(int64_t{args.steps} * args.columns * args.gaussians, -1, 1);
  return args;
}

Workload LossWorkload(const std::string& name, const LossArgs& args) {
  const size_t rows = static_cast<size_t>(args.steps) * args.columns;
  Workload workload = Calling(name, &Backend::loss, args);
  workload.floats = {{args.d_logits, rows * args.width},
                     {args.d_values, rows},
                     {args.targets, rows},
                     {args.advantages, rows},
                     {&args.column_sums->policy, size_t{3} * args.columns}};
  return workload;
}

// The estimates, and then one minibatch of steps drawn at random.
Workload SurrogateWorkload(const std::string& name, LossArgs batch, const Allocate& allocate) {
  constexpr size_t kRows = 300;
  Arrays arrays(allocate);
  batch.pass = LossPass::kEstimates;
  batch.value_scales = arrays.Make(batch.columns, 1, 2);
  const size_t sums = size_t{5} * SurrogateSumsFor(kRows);
  const SurrogateArgs args = {.batch = batch,
                              .normalization = arrays.Make(2, 0.5, 1),
                              .rows = kRows,
                              .steps = arrays.Make<int32_t>(kRows, 0, batch.steps * batch.columns),
                              .logits = arrays.Make(int64_t{kRows} * batch.width, -0.3, 0.3),
                              .values = arrays.Make(kRows, -1, 1),
                              .d_logits = arrays.Make(int64_t{kRows} * batch.width),
                              .d_values = arrays.Make(kRows),
                              .sums = reinterpret_cast<SurrogateSums*>(arrays.Make(sums))};
  return {.name = name,
          .run =
              [=](const Backend& backend) {
                backend.loss(args.batch);
                backend.surrogate(args);
              },
          .floats = {{args.d_logits, kRows * batch.width},
                     {args.d_values, kRows},
                     {&args.sums->policy, sums}}};
}

Workload OptimizerWorkload(const std::string& name, Optimizer kind, const Allocate& allocate) {
  const OptimizerArgs args = MakeOptimizerArgs(kind, kBenchParameters, allocate);
  Workload workload = Calling(name, &Backend::optimizer_step, args);
  const size_t size = args.size;
  workload.floats = {
      {args.weights, size}, {args.mean_square, size}, {&args.progress->grad_norm, 1}};
  return workload;
}

Workload InputWorkload(const Allocate& allocate) {
  const InputArgs args = MakeInputArgs((kBenchSteps + 1) * kBenchColumns, allocate);
  const size_t size = args.rows * kPixels * kStack;
  Workload workload = Calling("input", &Backend::expand_input, args);
  workload.halves = {{static_cast<const uint16_t*>(args.out), size}};
  return workload;
}

std::vector<Workload> LstmWorkloads(const Allocate& allocate) {
  constexpr size_t kSize = size_t{kBenchColumns} * kUnits;
  Arrays arrays(allocate);
  const auto state = [&] { return arrays.Make(kSize, -1, 1); };
  const Outcome* outcomes = arrays.Outcomes(kBenchColumns);
  const LstmForwardArgs forward = {
      kBenchColumns, kUnits,  outcomes, state(), arrays.Make(4 * kSize, -3, 3),
      state(),       state(), state(),  state()};
  const LstmBackwardArgs backward = {kBenchColumns, kUnits,  outcomes,
                                     state(),       state(), state(),
                                     state(),       state(), arrays.Make(4 * kSize, 0, 1)};
  std::vector<Workload> both = {Calling("lstm forward", &Backend::lstm_forward, forward),
                                Calling("lstm backward", &Backend::lstm_backward, backward)};
  both[0].floats = {{forward.gates, 4 * kSize},
                    {forward.cell, kSize},
                    {forward.hidden, kSize},
                    {forward.carried_cell, kSize},
                    {forward.carried_hidden, kSize}};
  both[1].floats = {{backward.gates, 4 * kSize}, {backward.d_cell, kSize}};
  return both;
}

std::vector<Workload> EmbeddingWorkloads(const Allocate& allocate) {
  const auto [forward, backward] =
      MakeEmbeddingArgs(kBenchVocabulary, kBenchWidth, kBenchLookups, allocate);
  constexpr size_t kOut = size_t{kBenchLookups} * kBenchWidth;
  constexpr size_t kTable = size_t{kBenchVocabulary} * kBenchWidth;
  std::vector<Workload> both = {
      Calling("embedding forward", &Backend::embedding_forward, forward),
      Calling("embedding backward", &Backend::embedding_backward, backward)};
  both[0].floats = {{forward.out, kOut}};
  both[1].floats = {{backward.d_table, kTable}};
  return both;
}

float ValueOf(float x) { return x; }
float ValueOf(uint16_t x) { return std::bit_cast<float>(uint32_t{x} << 16); }

template <typename T>
double LargestError(const std::vector<std::span<const T>>& a,
                    const std::vector<std::span<const T>>& b) {
  double largest = 0;
  for (size_t array = 0; array < a.size(); ++array) {
    for (size_t i = 0; i < a[array].size(); ++i) {
      const double want = ValueOf(b[array][i]);
      const double error = std::abs(ValueOf(a[array][i]) - want) / (1 + std::abs(want));
      largest = std::isnan(error) ? INFINITY : std::max(largest, error);
    }
  }
  return largest;
}

}  // namespace

LossArgs MakeLossArgs(int steps, int columns, int actions, const Allocate& allocate) {
  Arrays arrays(allocate);
  const int64_t rows = int64_t{steps} * columns;
  const double uniform = -std::log(actions);
  return {.steps = steps,
          .columns = columns,
          .width = actions,
          .head_sizes = arrays.Make<int32_t>(1, actions, actions),
          .logits = arrays.Make(rows * actions, -1, 1),
          .values = arrays.Make(rows + columns, -1, 1),
          .final_values = arrays.Make(rows, -1, 1),
          .choices = arrays.Make<int32_t>(rows, 0, actions),
          .behaviour_log_probs = arrays.Make(rows, uniform - 0.5, uniform + 0.5),
          .rewards = arrays.Make(rows, -2, 2),
          .outcomes = arrays.Outcomes(rows),
          .d_logits = arrays.Make(rows * actions),
          .d_values = arrays.Make(rows),
          .clipped_rewards = arrays.Make(rows),
          .log_rhos = arrays.Make(rows),
          .targets = arrays.Make(rows),
          .advantages = arrays.Make(rows),
          .column_sums = reinterpret_cast<LossSums*>(arrays.Make(int64_t{3} * columns))};
}

OptimizerArgs MakeOptimizerArgs(Optimizer kind, int64_t size, const Allocate& allocate) {
  Arrays arrays(allocate);
  const bool momentum = kind == Optimizer::kAdam || kind == Optimizer::kRmsPropCentered;
  return {.options = {kind, 0.99F, momentum ? 0.9F : 0, 0.01F, 40},
          .learning_rate = arrays.Make(1, 0.1, 0.1),
          .size = size,
          .gradients = arrays.Make(size, -1, 1),
          .weights = arrays.Make(size, -1, 1),
          .mean_square = arrays.Make(size, 0.1, 1),
          .mean_gradient = arrays.Make(size, -0.1, 0.1),
          .velocity = arrays.Make(size, -0.1, 0.1),
          .progress = new (allocate(sizeof(OptimizerProgress))) OptimizerProgress,
          .scratch = arrays.Make<double>(kOptimizerScratchDoubles)};
}

InputArgs MakeInputArgs(int rows, const Allocate& allocate) {
  Arrays arrays(allocate);
  auto* stacks = arrays.Make<int32_t>(int64_t{rows} * kStack);
  for (int i = 0; i < rows * kStack; ++i) stacks[i] = i / kStack + i % kStack;
  return {.rows = rows,
          .pixels = kPixels,
          .stack = kStack,
          .frames = arrays.Make<uint8_t>(int64_t{rows + kStack} * kPixels, 0, 256),
          .stacks = stacks,
          .mean = arrays.Make(kPixels, 0, 255),
          .scale = arrays.Make(kPixels, 0, 0.1),
          .limit = 5,
          .out = allocate(sizeof(uint16_t) * rows * kPixels * kStack),
          .bfloat16_out = true};
}

std::pair<EmbeddingForwardArgs, EmbeddingBackwardArgs> MakeEmbeddingArgs(int vocabulary, int width,
                                                                         int64_t count,
                                                                         const Allocate& allocate) {
  Arrays arrays(allocate);
  auto* ids = arrays.Make<int32_t>(count, -vocabulary / 9.0, vocabulary);
  for (int32_t& id : std::span(ids, count)) id = std::max(id, 0);
  const Lookups lookups = {count, ids, vocabulary, width, 0};
  const int64_t size = int64_t{vocabulary} * width;
  float* table = arrays.Make(size, -1, 1);
  std::fill_n(table, width, 0);
  return {{lookups, table, arrays.Make(count * width)},
          {lookups, arrays.Make(count * width, -1, 1), arrays.Make(size)}};
}

std::vector<Workload> MakeWorkloads(const Allocate& allocate) {
  std::vector<Workload> all = {
      LossWorkload("loss", MakeLossArgs(kBenchSteps, kBenchColumns, kBenchActions, allocate)),
      LossWorkload("loss of a large batch", MakeLossArgs(100, 128, 18, allocate)),
      LossWorkload("loss with Gaussians",
                   WithGaussians(MakeLossArgs(kBenchSteps, kBenchColumns, 4, allocate), allocate)),
      SurrogateWorkload("ppo", MakeLossArgs(kBenchSteps, kBenchColumns, kBenchActions, allocate),
                        allocate),
      OptimizerWorkload("rmsprop", Optimizer::kRmsProp, allocate),
      OptimizerWorkload("rmsprop_centered", Optimizer::kRmsPropCentered, allocate),
      OptimizerWorkload("rmsprop_torch", Optimizer::kRmsPropTorch, allocate),
      OptimizerWorkload("adam", Optimizer::kAdam, allocate),
      InputWorkload(allocate)};
  for (Workload& lstm : LstmWorkloads(allocate)) all.push_back(std::move(lstm));
  for (Workload& pass : EmbeddingWorkloads(allocate)) all.push_back(std::move(pass));
  return all;
}

double LargestError(const Workload& a, const Workload& b) {
  return std::max(LargestError(a.floats, b.floats), LargestError(a.halves, b.halves));
}

}  // namespace springbok::kernels
