#include "learner/sync/meeting.h"

#include <map>
#include <random>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/clock.h"
#include "common/signals.h"
#include "common/text.h"
#include "learner/sync/torchrun_store.h"

namespace springbok {
namespace {

// The messages. Each other learner repeats "here RANK ADDRESS". The first learner answers "size N"
// each time, and "all TOKEN ADDRESSES" at the end.
constexpr std::string_view kHere = "here", kSize = "size", kAll = "all";
constexpr double kRepeatSeconds = 0.5;
constexpr SocketUse kMeetingUse = {.flag = "rendezvous_address"};

class Participant {
 public:
  Participant(const GroupOptions& options, const std::string& address, const Watch& watch)
      : options_(options), address_(address), watch_(watch) {}

  absl::StatusOr<Meeting> Gather() {
    const std::string own = HostPort::Of(address_).host;
    // Under torchrun the rendezvous port is its agent's.
    const HostPort place = options_.agent_attempt ? HostPort{own, 0}
                                                  : HostPort{ChooseMeetingAddress(options_, own),
                                                             options_.rendezvous.port};
    SB_ASSIGN_OR_RETURN(socket_, Socket::Listen(place.ToString(), options_.keys, kMeetingUse));
    if (options_.agent_attempt) {
      SB_RETURN_IF_ERROR(AwaitAgent());
      TorchrunStore(options_).Post(socket_->address());
    }
    while (!AllAreHere()) {
      SB_RETURN_IF_ERROR(KeepWaiting());
      if (const std::optional<Frames> frames = socket_->Receive(kPollSeconds)) Admit(*frames);
    }
    std::random_device entropy;
    Meeting meeting = {absl::StrCat(entropy(), "-", entropy()), {address_}};
    for (const auto& [rank, follower] : followers_) meeting.addresses.push_back(follower.address);
    const std::string addresses = absl::StrJoin(meeting.addresses, " ");
    for (const auto& [rank, follower] : followers_)
      socket_->Send(FramesOf({follower.id, kAll, meeting.token, addresses}));
    meeting.socket = std::move(socket_);
    return meeting;
  }

  absl::StatusOr<Meeting> Join() {
    SB_ASSIGN_OR_RETURN(const std::string place, FindFirstLearner());
    SB_ASSIGN_OR_RETURN(socket_, Socket::Connect(place, options_.keys, kMeetingUse));
    for (double said = 0;;) {
      SB_RETURN_IF_ERROR(KeepWaiting());
      if (Now() - said > kRepeatSeconds) {
        socket_->Send(FramesOf({kHere, absl::StrCat(options_.rank), address_}));
        said = Now();
      }
      const Frames frames = socket_->Receive(kPollSeconds).value_or(Frames());
      if (socket_->refusals() > 0) {
        return BadInput("the first learner, at ", place,
                        ", refused this one; give all the same --key_file");
      }
      if (Is(frames, kSize, 2) && frames[1].to_string() != absl::StrCat(options_.size)) {
        return BadInput("--num_learners=", options_.size,
                        " conflicts with the first learner, which has --num_learners=",
                        Printable(frames[1].to_string()));
      }
      if (!Is(frames, kAll, 3)) continue;
      Meeting meeting = {frames[1].to_string(), absl::StrSplit(frames[2].to_string_view(), ' ')};
      if (std::ssize(meeting.addresses) == options_.size) return meeting;
    }
  }

 private:
  struct Follower {
    std::string id;
    std::string address;
  };

  static bool Is(std::span<const zmq::message_t> frames, std::string_view word, size_t size) {
    return frames.size() == size && frames[0].to_string_view() == word;
  }

  absl::Status KeepWaiting() {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_RETURN_IF_ERROR(watch_());
    if (waited_.Seconds() <= options_.join_seconds) return absl::OkStatus();
    return Failure("the ", options_.size, " learners did not all come to --rendezvous_address=",
                   options_.rendezvous.ToString(), " within ", options_.join_seconds,
                   " seconds (--peer_timeout_secs)");
  }

  // Waits before using the store, whose client prints a stack trace for each failed try.
  absl::Status AwaitAgent() {
    while (!AcceptsConnections(options_.rendezvous)) {
      SB_RETURN_IF_ERROR(KeepWaiting());
      SB_RETURN_IF_ERROR(Pause(kPollSeconds));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> FindFirstLearner() {
    if (!options_.agent_attempt) return options_.rendezvous.ToString();
    SB_RETURN_IF_ERROR(AwaitAgent());
    for (const TorchrunStore store(options_);;) {
      if (std::optional<std::string> place = store.Read()) return *std::move(place);
      SB_RETURN_IF_ERROR(KeepWaiting());
      SB_RETURN_IF_ERROR(Pause(kPollSeconds));
    }
  }

  // A learner that was started again takes the place of its earlier self.
  void Admit(const Frames& frames) {
    int rank = 0;
    if (!Is(std::span(frames).subspan(1), kHere, 3) ||
        !absl::SimpleAtoi(frames[2].to_string_view(), &rank)) {
      return;
    }
    const Follower follower = {frames[0].to_string(), frames[3].to_string()};
    if (Answer(follower) && rank > 0 && rank < options_.size &&
        ValidateAddress(follower.address).ok())
      followers_[rank] = follower;
  }

  // Returns false if that learner has gone.
  bool Answer(const Follower& follower) {
    return socket_->Send(FramesOf({follower.id, kSize, absl::StrCat(options_.size)}));
  }

  bool AllAreHere() {
    if (std::ssize(followers_) + 1 < options_.size) return false;
    return std::erase_if(followers_, [&](const auto& entry) { return !Answer(entry.second); }) == 0;
  }

  const GroupOptions& options_;
  const std::string& address_;
  const Watch& watch_;
  WaitClock waited_;
  std::unique_ptr<Socket> socket_;
  std::map<int, Follower> followers_;
};

}  // namespace

absl::StatusOr<Meeting> MeetLearners(const GroupOptions& options, const std::string& address,
                                     const Watch& watch) {
  Participant attendee(options, address, watch);
  return options.rank == 0 ? attendee.Gather() : attendee.Join();
}

}  // namespace springbok
