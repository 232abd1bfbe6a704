#include "learner/updater.h"

#include <ATen/ops/cat.h>

#include <deque>
#include <new>
#include <optional>
#include <utility>

#include "learner/group.h"
#include "learner/loss.h"
#include "learner/optimizer.h"
#include "model/network.h"
#include "model/staging.h"

namespace springbok {

constexpr int64_t kFigures = 5;     // The loss's, then the gradient's norm.
constexpr int64_t kWidenEvery = 4;  // Shared updates.

// What one update in flight needs.
struct UpdateSlot {
  UpdateSlot(const Plan& plan, const Compute& compute, const UpdateOptions& options,
             int64_t weight_bytes)
      : batch(Batch(plan.spec,
                    {options.unroll_length, options.batch_size, plan.state_size(),
                     plan.options.tasks},
                    StagedBatch::Allocator(compute)),
              compute, /*own_stream=*/true),
        figures(HostTensor(compute, {kFigures}, at::kFloat)),
        staged_weights(HostTensor(compute, {compute.device_path ? weight_bytes : 0}, at::kByte)),
        done(compute) {}

  StagedBatch batch;
  std::optional<StagedBatch> finals;
  at::Tensor figures;
  at::Tensor staged_weights;
  std::shared_ptr<const std::string> weights;
  bool stepped = false;
  Fence done;
};

class Updater::Implementation {
 public:
  Implementation(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group)
      : compute_(compute),
        options_(options),
        network_(plan, compute),
        loss_(plan.spec, compute, options),
        optimizer_(plan.trained_size, compute, options.optimizer) {
    if (group != nullptr)
      peers_ = {group->size(), [group](const at::Tensor& own) { group->Sum(own); }};
    for (int i = 0; i < (compute.device_path ? 2 : 1); ++i) {
      slots_.emplace_back(plan, compute, options, network_.parameters().PackedBytes());
    }
  }

  void Start(float learning_rate, double statistics_share) {
    UpdateSlot& slot = SlotOf(started_);
    Parameters& parameters = network_.parameters();
    const BatchView& batch = slot.batch.Upload();
    const Network::Outputs outputs = network_.Forward(batch, /*training=*/true);
    if (!slot.batch.host().finals().empty()) ValueFinalObservations(slot, outputs);
    const at::Tensor scales = network_.value_head().Scales(batch);
    loss_.Run(batch, outputs, scales);
    network_.Backward(loss_.d_logits(), loss_.d_values());
    const bool local = options_.sync_mode == SyncMode::kLocal;
    slot.stepped = local || NextIsShared();
    if (!local) AddGradientsUp();
    if (statistics_share > 0) network_.ObserveInput(batch);
    if (network_.plan().options.popart) network_.value_head().Observe(batch, loss_.targets());
    if (slot.stepped) Step(learning_rate, statistics_share, local ? Peers() : peers_);
    if (slot.stepped && statistics_share == 0 && learning_rate > 0 && WideningIsDue())
      network_.WidenInput(batch, local ? Peers() : peers_);
    if (local && NextIsShared() && peers_.count > 1) {
      parameters.master().copy_(peers_.Mean(parameters.master().clone()));
    }
    if (slot.stepped) parameters.Commit();

    slot.figures.copy_(at::cat({loss_.Figures(), optimizer_.grad_norm()}), /*non_blocking=*/true);
    if (slot.stepped && compute_.device_path) {
      parameters.Pack(static_cast<std::byte*>(slot.staged_weights.data_ptr()));
    } else if (slot.stepped) {
      slot.weights = PackWeights();
    }
    slot.done.Mark();
    ++started_;
  }

  UpdateResult Finish() {
    UpdateSlot& slot = SlotOf(finished_++);
    slot.done.Wait();
    if (slot.stepped && compute_.device_path) {
      slot.weights = std::make_shared<std::string>(
          static_cast<const char*>(slot.staged_weights.data_ptr()), slot.staged_weights.numel());
    }
    const float* figures = slot.figures.data_ptr<float>();
    return {{figures[0], figures[1], figures[2]}, figures[3], figures[4], std::move(slot.weights)};
  }

  std::shared_ptr<const std::string> PackWeights() {
    auto bytes = std::make_shared<std::string>(network_.parameters().PackedBytes(), '\0');
    network_.parameters().Pack(reinterpret_cast<std::byte*>(bytes->data()));
    AwaitQueuedWork(compute_);
    return bytes;
  }

 private:
  friend Updater;

  UpdateSlot& SlotOf(int64_t update) { return slots_[update % slots_.size()]; }

  bool NextIsShared() const { return (started_ + 1) % options_.sync_every == 0; }

  bool WideningIsDue() const {
    return options_.widen_input && started_ / options_.sync_every % kWidenEvery == 0;
  }

  // Over this learner's batches, then over the learners. The optimizer clips the sum.
  void AddGradientsUp() {
    const at::Tensor& gradients = network_.parameters().gradients();
    if (!NextIsShared()) {
      earlier_ = earlier_.defined() ? earlier_.add_(gradients) : gradients.clone();
      return;
    }
    if (earlier_.defined()) gradients.add_(std::exchange(earlier_, {}));
    peers_.Sum(gradients);
  }

  void Step(float learning_rate, double statistics_share, const Peers& peers) {
    optimizer_.Step(network_.parameters(), learning_rate);
    // Only now, so that the statistics which the actors get belong to the weights which they get.
    if (statistics_share > 0) network_.UpdateInputStatistics(statistics_share, peers);
    if (network_.plan().options.popart) {
      network_.value_head().UpdateStatistics(options_.popart_rate, optimizer_.grad_norm(), peers);
    }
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
  at::Tensor earlier_;  // The sum of the gradients since the last shared update.
  Network network_;
  Loss loss_;
  Optimizer optimizer_;
  std::deque<UpdateSlot> slots_;
  int64_t started_ = 0;
  int64_t finished_ = 0;
};

Updater::Updater(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group) try
    : implementation_(std::make_unique<Implementation>(plan, compute, options, group)) {
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

Updater::~Updater() = default;

void Updater::Initialize(uint64_t seed) { implementation_->network_.parameters().Initialize(seed); }

void Updater::Restore(const TrainingState& state) {
  Parameters& parameters = implementation_->network_.parameters();
  parameters.master().copy_(Borrow(state.weights.data(), {std::ssize(state.weights)}));
  parameters.Commit();
  implementation_->optimizer_.Restore(state);
}

TrainingState Updater::Snapshot() const {
  AwaitQueuedWork(implementation_->compute_);  // A copy would wait without a deadline.
  TrainingState state = {.weights = ToVector(implementation_->network_.parameters().master())};
  implementation_->optimizer_.Save(state);
  return state;
}

std::shared_ptr<const std::string> Updater::PackWeights() const {
  return implementation_->PackWeights();
}

int Updater::pending() const {
  return static_cast<int>(implementation_->started_ - implementation_->finished_);
}

int Updater::capacity() const { return static_cast<int>(implementation_->slots_.size()); }

bool Updater::next_is_shared() const { return implementation_->NextIsShared(); }

Batch& Updater::next_batch() {
  return implementation_->SlotOf(implementation_->started_).batch.host();
}

void Updater::Start(float learning_rate, double statistics_share) try {
  implementation_->Start(learning_rate, statistics_share);
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

UpdateResult Updater::Finish() { return implementation_->Finish(); }

}  // namespace springbok
