#include "learner/intake/dispatcher.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "common/status.h"
#include "learner/intake/credits.h"

namespace springbok {
namespace {

void PassOn(Delivery delivery, const Dispatcher::Channels& channels) {
  channels.statistics.AddRollout(delivery.unrolls.actor, delivery.rest, delivery.unrolls.unrolls(),
                                 delivery.bytes);
  channels.unrolls.Push(std::move(delivery.unrolls));
}

class AsyncDispatcher final : public Dispatcher {
 public:
  AsyncDispatcher(Channels channels, int batch_size, bool sends_weights)
      : channels_(channels), credits_(batch_size), sends_weights_(sends_weights) {}

  absl::Status Join(const std::string& peer, int /*index*/, int /*environments*/,
                    int unrolls) override {
    credits_.Join(peer, unrolls);
    return absl::OkStatus();
  }
  void Leave(const std::string& peer) override { credits_.Leave(peer); }
  bool HasCredit(const std::string& peer) const override { return credits_.HasCredit(peer); }
  int playing() const override { return credits_.playing(); }

  std::optional<Grant> NextGrant() override {
    const std::optional<int64_t> limit = credits_.QueueLimit();
    if (!limit || !channels_.unrolls.BacklogIsAtMost(*limit)) return std::nullopt;
    std::optional<Publication> latest =
        sends_weights_ ? channels_.weights.LatestPacked() : channels_.weights.Latest();
    if (!latest || latest->weights == nullptr) return std::nullopt;
    return Grant{credits_.Grant(), *std::move(latest)};
  }

  void Deliver(const std::string& peer, Delivery delivery) override {
    credits_.Spend(peer);
    PassOn(std::move(delivery), channels_);
  }

 private:
  Channels channels_;
  CreditLedger credits_;
  bool sends_weights_;
};

class DeterministicDispatcher final : public Dispatcher {
 public:
  DeterministicDispatcher(Channels channels, const TurnOptions& options)
      : channels_(channels), options_(options), actors_(options.actors) {
    for (int64_t turn = 0; Actor& actor : actors_) actor.turn = turn++;
    channels.weights.KeepHistory();
  }

  absl::Status Join(const std::string& peer, int index, int environments, int unrolls) override {
    if (index < 0 || index >= options_.actors || environments != options_.environments) {
      return BadInput(
          "with --deterministic, its --task must be below the run's --num_actors, and "
          "its --envs_per_actor must be ",
          options_.environments);
    }
    unrolls_per_turn_ = unrolls;
    Leave(actors_[index].peer);
    actors_[index].peer = peer;
    index_of_[peer] = index;
    return absl::OkStatus();
  }

  // The actor's replacement will play its turn.
  void Leave(const std::string& peer) override {
    if (const auto node = index_of_.extract(peer))
      actors_[node.mapped()] = {actors_[node.mapped()].turn};
  }

  bool HasCredit(const std::string& peer) const override {
    return index_of_.contains(peer) && actors_[index_of_.at(peer)].has_credit;
  }

  int playing() const override {
    return static_cast<int>(std::ranges::count(actors_, true, &Actor::has_credit));
  }

  std::optional<Grant> NextGrant() override {
    std::ranges::move(channels_.weights.TakeHistory(), std::back_inserter(versions_));
    while (versions_.size() > 1 && versions_.front().unrolls_taken < Needed(next_turn_))
      versions_.pop_front();
    for (Actor& actor : actors_) {
      if (actor.peer.empty() || actor.has_credit) continue;
      const auto version =
          std::ranges::lower_bound(versions_, Needed(actor.turn), {}, &Publication::unrolls_taken);
      if (version == versions_.end()) continue;
      actor.has_credit = true;
      return Grant{actor.peer, *version};
    }
    return std::nullopt;
  }

  void Deliver(const std::string& peer, Delivery delivery) override {
    Actor& actor = actors_[index_of_.at(peer)];
    actor.has_credit = false;
    early_[std::exchange(actor.turn, actor.turn + options_.actors)] = std::move(delivery);
    while (auto node = early_.extract(next_turn_)) {
      ++next_turn_;
      passed_on_ += node.mapped().unrolls.unrolls();
      PassOn(std::move(node.mapped()), channels_);
    }
  }

 private:
  struct Actor {
    int64_t turn = 0;  // Of its next rollout.
    std::string peer;  // Empty while it is not connected.
    bool has_credit = false;
  };

  // How many unrolls the weights for that turn must have learnt from.
  int64_t Needed(int64_t turn) const {
    return passed_on_ + (turn - next_turn_ - options_.actors) * unrolls_per_turn_ -
           options_.unrolls_per_version;
  }

  Channels channels_;
  TurnOptions options_;
  std::vector<Actor> actors_;  // By index.
  std::map<std::string, int> index_of_;
  std::deque<Publication> versions_;   // Those that a turn may still need.
  std::map<int64_t, Delivery> early_;  // By turn: rollouts that came before an earlier turn's.
  int unrolls_per_turn_ = 0;
  int64_t next_turn_ = 0;
  int64_t passed_on_ = 0;  // Unrolls.
};

}  // namespace

std::unique_ptr<Dispatcher> MakeAsyncDispatcher(Dispatcher::Channels channels, int batch_size,
                                                bool sends_weights) {
  return std::make_unique<AsyncDispatcher>(channels, batch_size, sends_weights);
}

std::unique_ptr<Dispatcher> MakeDeterministicDispatcher(Dispatcher::Channels channels,
                                                        const TurnOptions& options) {
  return std::make_unique<DeterministicDispatcher>(channels, options);
}

}  // namespace springbok
