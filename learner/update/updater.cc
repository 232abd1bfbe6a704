#include "learner/update/updater.h"

#include <deque>
#include <new>

#include "learner/update/device_update.h"

namespace springbok {
namespace {

// OpenMP's threads wait for one another after each operation, and so for any actor that has one of
// their cores. Below this many operations a pass, that costs more than they save. The network then
// shares out only its convolutions, or if it is fused all but the loss.
constexpr double kLeastOpenMpFlops = 2e9;

int OpenMpThreadsFor(const Plan& plan, const Compute& compute, const UpdateOptions& options) {
  const bool small = PassFlops(CostOf(plan), options) < kLeastOpenMpFlops;
  return small || FusedNetwork::Suits(plan, compute) ? 1 : AllowedThreads();
}

}  // namespace

struct Updater::Implementation {
  Implementation(const Plan& plan, const Compute& chosen, const UpdateOptions& options,
                 Group* group)
      : compute(chosen),
        openmp_threads(OpenMpThreadsFor(plan, compute, options)),
        update(plan, compute, options, group) {}

  UpdateSlot& SlotOf(int64_t number) { return slots[number % slots.size()]; }

  Compute compute;
  int openmp_threads;
  std::deque<UpdateSlot> slots;  // Outlives the graphs that read it.
  DeviceUpdate update;
  int64_t started = 0;
  int64_t finished = 0;
};

Updater::Updater(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group, int spare_buffers) try
    : implementation_(std::make_unique<Implementation>(plan, compute, options, group)) {
  for (int i = 0; i < capacity() + spare_buffers; ++i)
    implementation_->slots.emplace_back(plan, compute, options, i);
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

Updater::~Updater() = default;

void Updater::Initialize(uint64_t seed) {
  implementation_->update.WritableParameters().Initialize(seed);
}

void Updater::Restore(const TrainingState& state) { implementation_->update.Restore(state); }

TrainingState Updater::Snapshot() const { return implementation_->update.Snapshot(); }

std::shared_ptr<PublishedWeights> Updater::Weights() {
  std::shared_ptr<PublishedWeights> weights = implementation_->update.Publish();
  AwaitQueuedWork(implementation_->compute);
  return weights;
}

int Updater::pending() const {
  return static_cast<int>(implementation_->started - implementation_->finished);
}

int Updater::capacity() const { return implementation_->compute.device_path ? 2 : 1; }

std::vector<Batch*> Updater::buffers() {
  std::vector<Batch*> batches;
  for (UpdateSlot& slot : implementation_->slots) batches.push_back(&slot.batch.host());
  return batches;
}

Batch& Updater::next_batch() {
  return implementation_->SlotOf(implementation_->started).batch.host();
}

void Updater::Start(const UpdateStep& step) try {
  const ThreadLimit limit(implementation_->openmp_threads);
  UpdateSlot& slot = implementation_->SlotOf(implementation_->started);
  if (step.learns) implementation_->update.Learn(slot, step);
  if (step.use != GradientUse::kKeep) slot.weights = implementation_->update.Publish();
  slot.done.Mark();
  ++implementation_->started;
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

UpdateResult Updater::Finish() {
  UpdateSlot& slot = implementation_->SlotOf(implementation_->finished++);
  slot.done.Wait();
  return implementation_->update.ResultIn(slot);
}

}  // namespace springbok
