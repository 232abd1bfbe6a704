#include "tests/support/cuda_shim.h"

#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

namespace {

constexpr size_t kStackBytes = size_t{64} * 1024;
constexpr int kMaxThreads = 1024;
constexpr const char* kUneven = "not all threads of a block reached a barrier";

struct Fiber {
  ucontext_t context;
  std::vector<char> stack;
  bool finished = false;
};

ucontext_t scheduler;
bool barriers_allowed = false;
std::vector<Fiber> fibers(kMaxThreads);
const std::function<void()>* running_kernel = nullptr;

void RunFiber() {
  (*running_kernel)();
  fibers[threadIdx.x].finished = true;
}

void Prepare(Fiber& fiber) {
  fiber.stack.resize(kStackBytes);
  fiber.finished = false;
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = kStackBytes};
  fiber.context.uc_link = &scheduler;
  makecontext(&fiber.context, RunFiber, 0);
}

// Runs each thread to its next barrier, and returns how many ended instead.
[[gnu::noinline]] size_t RunToBarrier(std::span<const unsigned> order) {
  size_t finished = 0;
  for (const unsigned thread : order) {
    threadIdx.x = thread;
    swapcontext(&scheduler, &fibers[thread].context);
    finished += fibers[thread].finished ? 1 : 0;
  }
  return finished;
}

void RunBlock(std::vector<unsigned>& order, std::minstd_rand& random) {
  const std::span<const unsigned> first = std::span(order).first(1);
  const std::span<const unsigned> rest = std::span(order).subspan(1);
  Prepare(fibers[first[0]]);
  // If one thread meets no barrier then none may, and plain calls are much faster than fibers.
  barriers_allowed = true;
  if (RunToBarrier(first) == 1) {
    barriers_allowed = false;
    for (const unsigned thread : rest) {
      threadIdx.x = thread;
      (*running_kernel)();
    }
    return;
  }
  for (const unsigned thread : rest) Prepare(fibers[thread]);
  size_t finished = RunToBarrier(rest);
  while (finished == 0) {
    std::ranges::shuffle(order, random);
    finished = RunToBarrier(order);
  }
  if (finished != order.size()) throw std::logic_error(kUneven);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __syncthreads() {
  if (!barriers_allowed) throw std::logic_error(kUneven);
  swapcontext(&fibers[threadIdx.x].context, &scheduler);
}

void RunGrid(int blocks, int threads, const std::function<void()>& kernel) {
  if (blocks < 1 || threads < 1 || threads > kMaxThreads) throw std::logic_error("an invalid grid");
  gridDim.x = blocks;
  blockDim.x = threads;
  running_kernel = &kernel;
  std::vector<unsigned> order(threads);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(blocks);
  std::ranges::shuffle(order, random);
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) RunBlock(order, random);
}
