#include "learner/sync/group.h"

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>
#include <utility>

#include "common/clock.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr size_t kBroadcastPieceBytes = size_t{16} << 20;
// How long a learner that was told to stop still waits for the others.
constexpr double kStoppingSeconds = 5;
constexpr std::chrono::seconds kAbortTime{5};
constexpr const char* kBroken = "another learner has died, or its connection broke";

// Aborting NCCL ends its kernel at once, but may then wait for a peer.
void Abandon(std::unique_ptr<gpu::Reducer> reducer) {
  if (reducer == nullptr) return;
  std::packaged_task<void()> abort([own = std::move(reducer)]() mutable { own.reset(); });
  const std::future<void> aborted = abort.get_future();
  std::thread(std::move(abort)).detach();
  aborted.wait_for(kAbortTime);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Group>> Group::Join(const GroupOptions& options,
                                                   const std::string& own_address,
                                                   Watch watch) try {
  std::unique_ptr<Group> group(new Group(options, own_address, std::move(watch)));
  SB_ASSIGN_OR_RETURN(group->ring_, Ring::Listen(own_address, options.keys));
  SB_ASSIGN_OR_RETURN(const Meeting meeting,
                      MeetLearners(options, group->ring_->address(), group->watch_));
  group->on_one_machine_ = std::ranges::all_of(meeting.addresses, [&](const std::string& address) {
    const std::string host = HostPort::Of(address).host;
    return host == own_address || IsLoopback(host);
  });
  const int next = (options.rank + 1) % options.size;
  SB_RETURN_IF_ERROR(group->ring_->Connect(meeting.addresses[next], meeting.token));
  group->Exchange("");
  return group;
} catch (const std::exception& error) {
  SB_RETURN_IF_ERROR(CheckNotStopped());
  return Failure("the learners could not connect: ", FailureOf(error).message());
}

Group::~Group() {
  if (ring_) ring_->SayGoodbye();
  Abandon(std::move(reducer_));
}

std::string Group::DescribeSums() const {
  if (reducer_) return "through NCCL";
  return absl::StrCat("through host memory", options_.keys ? ", encrypted" : "",
                      nccl_withheld_ ? "; --insecure would allow NCCL, which no key protects" : "");
}

// Closing the ring makes the learner before this one lose the group too, and so on round the ring.
void Group::ThrowLost(const std::string& cause) {
  ring_.reset();
  Abandon(std::move(reducer_));
  throw GroupLost(cause);
}

void Group::Await(const std::function<bool()>& attempt, double timeout_seconds) {
  if (ring_ == nullptr) throw GroupLost("contact with another learner was lost");
  const double began = Now();
  WaitClock waited;
  WaitClock stopping;
  while (!attempt()) {
    if (const absl::Status watched = watch_(); !watched.ok() || ring_->Broken()) {
      // A message that it sent before it left may still be waiting.
      if (attempt()) break;
      ThrowLost(watched.ok() ? kBroken : std::string(watched.message()));
    }
    if (StopSignal() == 0) stopping.Reset();
    if (waited.Seconds() > timeout_seconds || stopping.Seconds() > kStoppingSeconds) {
      ThrowLost(absl::StrCat("another learner did not answer within ", timeout_seconds,
                             " seconds (--sync_timeout_secs)"));
    }
  }
  seconds_ += Now() - began;
}

void Group::Send(std::string_view bytes) {
  Await(
      [&] {
        if (ring_->Send(bytes)) return true;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        return false;
      },
      options_.timeout_seconds);
}

zmq::message_t Group::Receive() {
  std::optional<zmq::message_t> message;
  Await([&] { return (message = ring_->Receive(kPollSeconds)).has_value(); },
        options_.timeout_seconds);
  return *std::move(message);
}

void Group::AwaitReducer(const std::function<void()>& begin, double timeout_seconds) {
  bool begun = false;
  const auto attempt = [&] {
    std::string failure;
    try {
      if (!std::exchange(begun, true)) begin();
      for (const double end = Now() + kPollSeconds; !reducer_->Done();) {
        if (Now() > end) {
          // No learner leaves in good order during a sum, as all vote again after it.
          if (ring_->NextHasGone()) throw std::runtime_error(kBroken);
          return false;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(20));
      }
      return true;
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
    ThrowLost(failure);
  };
  Await(attempt, timeout_seconds);
}

void Group::OfferNccl(const ReducerFactory& make) {
  const bool allowed = on_one_machine_ || options_.insecure;
  const std::vector<std::string> offers = Exchange(!make ? "lacks" : allowed ? "has" : "withholds");
  if (std::ranges::count(offers, "lacks") > 0) return;
  nccl_withheld_ = std::ranges::count(offers, "withholds") > 0;
  if (nccl_withheld_) return;
  for (const auto& [name, value] : NcclVariables(options_, own_address_, on_one_machine_))
    setenv(name.c_str(), value.c_str(), 1);
  reducer_ = make();
  const std::string id = Broadcast(rank() == 0 ? reducer_->NewId() : "");
  const double patience = std::max(options_.join_seconds, options_.timeout_seconds);
  AwaitReducer([&] { reducer_->Connect(id, rank(), size()); }, patience);
}

void Group::Sum(const at::Tensor& tensor) {
  if (reducer_) {
    return AwaitReducer([&] { reducer_->Sum(tensor.data_ptr<float>(), tensor.numel()); },
                        options_.timeout_seconds);
  }
  const at::Tensor host = tensor.cpu();
  SumInRing({host.data_ptr<float>(), static_cast<size_t>(host.numel())});
  if (!tensor.is_cpu()) tensor.copy_(host);
}

// The ring all-reduce. Each of N parts goes round once to be summed, and once more to be copied.
void Group::SumInRing(std::span<float> values) {
  const auto part = [&](int number) {
    const size_t first = values.size() * number / size();
    return values.subspan(first, values.size() * (number + 1) / size() - first);
  };
  for (int step = 0; step < 2 * (size() - 1); ++step) {
    const std::span<float> out = part(RankBefore(step % size()));
    const std::span<float> in = part(RankBefore((step + 1) % size()));
    Send({reinterpret_cast<const char*>(out.data()), out.size_bytes()});
    const zmq::message_t message = Receive();
    if (message.size() != in.size_bytes()) ThrowLost("another learner has a model of another size");
    const bool adds = step < size() - 1;
    for (const char* bytes = message.data<char>(); float& own : in) {
      float theirs = 0;
      std::memcpy(&theirs, std::exchange(bytes, bytes + sizeof theirs), sizeof theirs);
      own = adds ? own + theirs : theirs;
    }
  }
}

std::vector<std::string> Group::Exchange(const std::string& own) {
  std::vector<std::string> all(size());
  all[rank()] = own;
  for (int step = 0; step < size() - 1; ++step) {
    Send(all[RankBefore(step)]);
    all[RankBefore(step + 1)] = Receive().to_string();
  }
  return all;
}

std::string Group::Broadcast(std::string bytes) {
  bytes.resize(std::stoull(Exchange(std::to_string(bytes.size()))[0]));
  for (size_t first = 0; first < bytes.size(); first += kBroadcastPieceBytes) {
    const size_t count = std::min(kBroadcastPieceBytes, bytes.size() - first);
    if (rank() > 0) Receive().to_string_view().copy(&bytes[first], count);
    if (rank() + 1 < size()) Send(std::string_view(bytes).substr(first, count));
  }
  return bytes;
}

}  // namespace springbok
