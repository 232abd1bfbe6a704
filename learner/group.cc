#include "learner/group.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <utility>

#include "common/clock.h"
#include "common/signals.h"
#include "learner/backends.h"
#include "model/tensors.h"

namespace springbok {

struct Group::Backends {
  c10::intrusive_ptr<c10d::Store> store;
  c10::intrusive_ptr<c10d::Backend> gloo;
  c10::intrusive_ptr<c10d::Backend> nccl;
};

namespace {

// Most exchanges fit this, and so take one round.
constexpr size_t kUsualBytes = 256;
// How long a learner that was told to stop still waits for the others.
constexpr double kStoppingSeconds = 5;

c10::intrusive_ptr<c10d::Store> OpenStore(const GroupOptions& options, const std::string& host,
                                          std::optional<int> listening) {
  c10d::TCPStoreOptions settings;
  settings.port = options.rendezvous.port;
  settings.isServer = listening.has_value();
  settings.waitWorkers = false;
  settings.timeout = std::chrono::hours(24 * 14);  // Join keeps the time.
  settings.masterListenFd = listening;             // Or it would listen on every address.
  settings.useLibUV = false;
  return c10::make_intrusive<c10d::PrefixStore>(
      "springbok" + options.password + options.agent_attempt.value_or(""),
      c10::make_intrusive<c10d::TCPStore>(host, settings));
}

// The store's client prints a stack trace for each failed try.
void AwaitListener(const HostPort& address) {
  while (!AcceptsConnections(address) && Pause(kPollSeconds).ok()) {
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Group>> Group::Join(const GroupOptions& options,
                                                   const std::string& own_address,
                                                   Watch watch) try {
  std::optional<int> listening;
  std::string host = options.rendezvous.host;
  if (options.rank == 0 && !options.agent_attempt) {
    host = ChooseStoreAddress(options, own_address);
    absl::StatusOr<Listener> listener = ListenOn({host, options.rendezvous.port});
    if (!listener.ok()) {
      return BadInput("cannot listen on --rendezvous_address=", options.rendezvous.ToString(), ": ",
                      listener.status().message());
    }
    listening = listener->socket.get();
    listener->socket.Release();
  }
  // None of this can be interrupted, so it gets a thread that can be left behind.
  std::packaged_task<std::unique_ptr<Backends>()> connect([=] {
    if (!listening) AwaitListener({host, options.rendezvous.port});
    if (StopSignal() != 0) return std::unique_ptr<Backends>();
    auto backends = std::make_unique<Backends>(OpenStore(options, host, listening));
    backends->gloo = MakeGloo(backends->store, options, own_address);
    return backends;
  });
  std::future<std::unique_ptr<Backends>> connected = connect.get_future();
  std::thread(std::move(connect)).detach();
  for (WaitClock clock;
       connected.wait_for(Milliseconds(kPollSeconds)) != std::future_status::ready;) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_RETURN_IF_ERROR(watch());
    if (clock.Seconds() > options.join_seconds) {
      return Failure("the ", options.size, " learners did not all come to --rendezvous_address=",
                     options.rendezvous.ToString(), " within ", options.join_seconds,
                     " seconds (--peer_timeout_secs)");
    }
  }
  SB_RETURN_IF_ERROR(CheckNotStopped());
  return std::unique_ptr<Group>(new Group(options, own_address, std::move(watch), connected.get()));
} catch (const std::exception& error) {
  return Failure("the learners could not connect: ", FailureOf(error).message());
}

Group::Group(GroupOptions options, std::string own_address, Watch watch,
             std::unique_ptr<Backends> backends)
    : options_(std::move(options)),
      own_address_(std::move(own_address)),
      watch_(std::move(watch)),
      backends_(std::move(backends)) {}

// A back end's destructor waits for its collectives, and those of a lost group may never end.
Group::~Group() {
  if (lost_) std::ignore = backends_.release();
}

template <typename Start>
void Group::Run(const Start& start) {
  if (std::exchange(lost_, true)) throw GroupLost("contact with another learner was lost");
  const double began = Now();
  const c10::intrusive_ptr<c10d::Work> work = start();
  WaitClock waited;
  WaitClock stopping;
  for (bool last_try = false;; last_try = work->isCompleted()) {
    try {
      work->wait(Milliseconds(kPollSeconds));
      break;
    } catch (const std::exception&) {
      if (last_try) throw GroupLost("another learner has died, or its connection broke");
    }
    if (StopSignal() == 0) stopping.Reset();
    if (const absl::Status watched = watch_(); !watched.ok() && !work->isCompleted()) {
      throw GroupLost(std::string(watched.message()));
    }
    if (waited.Seconds() > options_.timeout_seconds || stopping.Seconds() > kStoppingSeconds) {
      throw GroupLost(absl::StrCat("another learner did not answer within ",
                                   options_.timeout_seconds, " seconds (--sync_timeout_secs)"));
    }
  }
  seconds_ += Now() - began;
  lost_ = false;
}

void Group::Sum(const at::Tensor& tensor) {
  std::vector<at::Tensor> tensors = {tensor};
#ifdef USE_C10D_NCCL
  if (tensor.is_cuda()) {
    if (!backends_->nccl) backends_->nccl = MakeNccl(backends_->store, options_);
    backends_->nccl->allreduce(tensors)->wait();
    return;
  }
#endif
  Run([&] { return backends_->gloo->allreduce(tensors); });
}

// The tensors own their memory, since a collective that was given up may still write to it.
std::vector<std::string> Group::Gather(const std::string& own, size_t size) {
  const auto bytes = static_cast<int64_t>(size);
  std::vector<at::Tensor> in = {at::zeros({bytes}, at::kByte)};
  own.copy(static_cast<char*>(in[0].data_ptr()), size);
  std::vector<std::vector<at::Tensor>> out = {
      at::empty({options_.size, bytes}, at::kByte).unbind()};
  Run([&] { return backends_->gloo->allgather(out, in); });
  std::vector<std::string> all;
  for (const at::Tensor& part : out[0])
    all.emplace_back(static_cast<const char*>(part.data_ptr()), size);
  return all;
}

std::vector<std::string> Group::Exchange(const std::string& own) {
  const auto length_of = [](const std::string& framed) {
    uint64_t length = 0;
    std::memcpy(&length, framed.data(), sizeof length);
    return length;
  };
  const uint64_t length = own.size();
  const std::string framed =
      std::string(reinterpret_cast<const char*>(&length), sizeof length) + own;
  std::vector<std::string> all = Gather(framed, kUsualBytes);
  const size_t needed = sizeof length + length_of(std::ranges::max(all, {}, length_of));
  if (needed > kUsualBytes) all = Gather(framed, needed);
  for (std::string& part : all) part = part.substr(sizeof length, length_of(part));
  return all;
}

std::string Group::Broadcast(std::string bytes) {
  bytes.resize(std::stoull(Exchange(std::to_string(bytes.size()))[0]));
  std::vector<at::Tensor> tensors = {
      Borrow(reinterpret_cast<const uint8_t*>(bytes.data()), {std::ssize(bytes)}).clone()};
  Run([&] { return backends_->gloo->broadcast(tensors); });
  return {static_cast<const char*>(tensors[0].data_ptr()), bytes.size()};
}

}  // namespace springbok
