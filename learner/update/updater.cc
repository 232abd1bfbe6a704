#include "learner/update/updater.h"

#include <ATen/ops/cat.h>

#include <deque>
#include <new>
#include <optional>
#include <utility>

#include "learner/sync/group.h"
#include "learner/update/loss.h"
#include "learner/update/optimizer.h"
#include "model/network.h"
#include "model/staging.h"

namespace springbok {

constexpr int64_t kFigures = 5;  // The loss's four, then the gradient's norm.

// What one update in flight needs.
struct UpdateSlot {
  UpdateSlot(const Plan& plan, const Compute& compute, const UpdateOptions& options)
      : batch(Batch(plan.spec,
                    {options.unroll_length, options.batch_size, plan.state_size(),
                     plan.options.levels},
                    StagedBatch::Allocator(compute)),
              compute, /*own_stream=*/true),
        figures(HostTensor(compute, {kFigures}, at::kFloat)),
        done(compute) {}

  StagedBatch batch;
  std::optional<StagedBatch> finals;
  at::Tensor figures;
  std::shared_ptr<PublishedWeights> weights;
  Fence done;
};

class Updater::Implementation {
 public:
  Implementation(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group, int spare_buffers)
      : compute_(compute),
        options_(options),
        network_(plan, compute),
        loss_(plan.spec, compute, options),
        optimizer_(plan.trained_size, compute, options.optimizer) {
    if (group != nullptr)
      peers_ = {group->size(), [group](const at::Tensor& own) { group->Sum(own); }};
    for (int i = 0; i < capacity() + spare_buffers; ++i)
      slots_.emplace_back(plan, compute, options);
  }

  void Start(const UpdateStep& step) {
    UpdateSlot& slot = SlotOf(started_);
    const BatchView& batch = slot.batch.Upload();
    ComputeGradients(slot, batch);
    if (step.use == GradientUse::kKeep) KeepGradients();
    if (step.use == GradientUse::kSumAndStep) SumGradients();
    if (step.statistics_share > 0) network_.ObserveInput(batch);
    if (network_.plan().options.popart) network_.value_head().Observe(batch, loss_.targets());
    if (step.use != GradientUse::kKeep) {
      ChangeWeights(step, batch);
      slot.weights = Publish();
    }
    slot.figures.copy_(at::cat({loss_.Figures(), optimizer_.grad_norm()}), /*non_blocking=*/true);
    slot.done.Mark();
    ++started_;
  }

  UpdateResult Finish() {
    UpdateSlot& slot = SlotOf(finished_++);
    slot.done.Wait();
    const float* figures = slot.figures.data_ptr<float>();
    return {{figures[0], figures[1], figures[2]}, figures[3], figures[4], std::move(slot.weights)};
  }

 private:
  friend Updater;

  int capacity() const { return compute_.device_path ? 2 : 1; }
  UpdateSlot& SlotOf(int64_t update) { return slots_[update % slots_.size()]; }

  // Every write to the weights goes through this, as other threads may be reading them.
  Parameters& WritableParameters() {
    if (published_) std::exchange(published_, nullptr)->Expire();
    return network_.parameters();
  }

  std::shared_ptr<PublishedWeights> Publish() {
    if (!published_)
      published_ = std::make_shared<PublishedWeights>(network_.parameters(), compute_);
    return published_;
  }

  void ComputeGradients(UpdateSlot& slot, const BatchView& batch) {
    const Network::Outputs outputs = network_.Forward(batch, /*training=*/true);
    if (!slot.batch.host().finals().empty()) ValueFinalObservations(slot, outputs);
    const at::Tensor scales = network_.value_head().Scales(batch);
    loss_.Run(batch, outputs, scales);
    network_.Backward(loss_.d_logits(), loss_.d_values());
  }

  void KeepGradients() {
    const at::Tensor& gradients = network_.parameters().gradients();
    kept_ = kept_.defined() ? kept_.add_(gradients) : gradients.clone();
  }

  // Over this learner's batches, then over the learners. The optimizer clips the sum.
  void SumGradients() {
    const at::Tensor& gradients = network_.parameters().gradients();
    if (kept_.defined()) gradients.add_(std::exchange(kept_, {}));
    peers_.Sum(gradients);
  }

  // The statistics change with the weights, so that actors always get a pair that belongs together.
  void ChangeWeights(const UpdateStep& step, const BatchView& batch) {
    const Peers peers = step.use == GradientUse::kSumAndStep ? peers_ : Peers();
    Parameters& parameters = WritableParameters();
    optimizer_.Step(parameters, step.learning_rate);
    if (step.statistics_share > 0) network_.UpdateInputStatistics(step.statistics_share, peers);
    if (network_.plan().options.popart)
      network_.value_head().UpdateStatistics(options_.popart_rate, optimizer_.grad_norm(), peers);
    if (step.widens_input) network_.WidenInput(batch, peers);
    if (step.use == GradientUse::kStepAndAverage && peers_.count > 1)
      parameters.master().copy_(peers_.Mean(parameters.master().clone()));
    parameters.Commit();
  }

  // A truncated episode bootstraps from its own last observation: one more step of the network,
  // from the state that the step before left.
  void ValueFinalObservations(UpdateSlot& slot, const Network::Outputs& outputs) {
    const Batch& host = slot.batch.host();
    const int count = static_cast<int>(host.finals().size());
    const int padded = PaddedRows(compute_, count);
    const at::Tensor host_rows = HostTensor(compute_, {padded}, at::kLong).zero_();
    for (int64_t* row = host_rows.data_ptr<int64_t>();
         const FinalObservation& last : host.finals()) {
      *row++ = host.view().row(last.step, last.column);
    }
    const at::Tensor rows = host_rows.to(Floats(compute_).dtype(at::kLong), /*non_blocking=*/true);
    BatchView finals = slot.finals
                           .emplace(host.GatherFinals(StagedBatch::Allocator(compute_), padded),
                                    compute_, /*own_stream=*/false)
                           .Upload();
    at::Tensor state;
    if (outputs.state.defined()) {
      state = outputs.state.index_select(0, rows);
      finals.state = state.data_ptr<float>();
    }
    const at::Tensor values = network_.Forward(finals, /*training=*/false).values;
    loss_.final_values().index_copy_(0, rows.narrow(0, 0, count), values.narrow(0, 0, count));
  }

  Compute compute_;
  UpdateOptions options_;
  Peers peers_;
  at::Tensor kept_;  // The sum of the gradients since the last optimizer step.
  Network network_;
  Loss loss_;
  Optimizer optimizer_;
  std::deque<UpdateSlot> slots_;
  std::shared_ptr<PublishedWeights> published_;  // The present weights, once asked for.
  int64_t started_ = 0;
  int64_t finished_ = 0;
};

Updater::Updater(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group, int spare_buffers) try
    : implementation_(
          std::make_unique<Implementation>(plan, compute, options, group, spare_buffers)) {
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

Updater::~Updater() = default;

void Updater::Initialize(uint64_t seed) { implementation_->WritableParameters().Initialize(seed); }

void Updater::Restore(const TrainingState& state) {
  Parameters& parameters = implementation_->WritableParameters();
  parameters.master().copy_(Borrow(state.weights.data(), {std::ssize(state.weights)}));
  parameters.Commit();
  implementation_->optimizer_.Restore(state);
}

TrainingState Updater::Snapshot() const {
  AwaitQueuedWork(implementation_->compute_);  // The copy below would wait forever on a hung GPU.
  TrainingState state = {.weights = ToVector(implementation_->network_.parameters().master())};
  implementation_->optimizer_.Save(state);
  return state;
}

std::shared_ptr<PublishedWeights> Updater::Weights() {
  std::shared_ptr<PublishedWeights> weights = implementation_->Publish();
  AwaitQueuedWork(implementation_->compute_);
  return weights;
}

int Updater::pending() const {
  return static_cast<int>(implementation_->started_ - implementation_->finished_);
}

int Updater::capacity() const { return implementation_->capacity(); }

std::vector<Batch*> Updater::buffers() {
  std::vector<Batch*> batches;
  for (UpdateSlot& slot : implementation_->slots_) batches.push_back(&slot.batch.host());
  return batches;
}

Batch& Updater::next_batch() {
  return implementation_->SlotOf(implementation_->started_).batch.host();
}

void Updater::Start(const UpdateStep& step) try {
  implementation_->Start(step);
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

UpdateResult Updater::Finish() { return implementation_->Finish(); }

}  // namespace springbok
