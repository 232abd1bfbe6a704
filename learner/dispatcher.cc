#include "learner/dispatcher.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "learner/credits.h"

namespace springbok {
namespace {

class FreeDispatcher final : public Dispatcher {
 public:
  FreeDispatcher(Inbox& inbox, int batch_size) : inbox_(inbox), credits_(batch_size) {}

  absl::Status Join(const std::string& actor, int /*seat*/, int environments) override {
    credits_.Join(actor, environments);
    return absl::OkStatus();
  }
  void Leave(const std::string& actor) override { credits_.Leave(actor); }
  bool HasCredit(const std::string& actor) const override { return credits_.HasCredit(actor); }
  int playing() const override { return credits_.playing(); }

  std::optional<Grant> NextGrant() override {
    Publication weights = inbox_.weights();
    if (weights.bytes == nullptr) return std::nullopt;
    std::optional<std::string> actor = credits_.Grant(inbox_.queued());
    if (!actor) return std::nullopt;
    return Grant{*std::move(actor), std::move(weights)};
  }

  void Deliver(const std::string& actor, Delivery delivery) override {
    credits_.Spend(actor);
    inbox_.Deliver(std::move(delivery));
  }

 private:
  Inbox& inbox_;
  CreditLedger credits_;
};

class TurnDispatcher final : public Dispatcher {
 public:
  TurnDispatcher(Inbox& inbox, const TurnOptions& options)
      : inbox_(inbox), options_(options), seats_(options.actors) {
    for (int64_t turn = 0; Seat& seat : seats_) seat.turn = turn++;
    inbox.KeepPublications();
  }

  absl::Status Join(const std::string& actor, int seat, int environments) override {
    if (seat < 0 || seat >= options_.actors || environments != options_.environments) {
      return BadInput(
          "with --deterministic, its --task must be below the run's --num_actors, and "
          "its --envs_per_actor must be ",
          options_.environments);
    }
    Leave(seats_[seat].actor);
    seats_[seat].actor = actor;
    seat_of_[actor] = seat;
    return absl::OkStatus();
  }

  void Leave(const std::string& actor) override {
    if (const auto node = seat_of_.extract(actor))
      seats_[node.mapped()] = {seats_[node.mapped()].turn};
  }

  bool HasCredit(const std::string& actor) const override {
    return seat_of_.contains(actor) && seats_[seat_of_.at(actor)].has_credit;
  }

  int playing() const override {
    return static_cast<int>(std::ranges::count(seats_, true, &Seat::has_credit));
  }

  std::optional<Grant> NextGrant() override {
    std::ranges::move(inbox_.TakePublications(), std::back_inserter(versions_));
    while (versions_.size() > 1 && versions_.front().learnt < Needed(next_turn_))
      versions_.pop_front();
    for (Seat& seat : seats_) {
      if (seat.actor.empty() || seat.has_credit) continue;
      const auto weights =
          std::ranges::lower_bound(versions_, Needed(seat.turn), {}, &Publication::learnt);
      if (weights == versions_.end()) continue;
      seat.has_credit = true;
      return Grant{seat.actor, *weights};
    }
    return std::nullopt;
  }

  void Deliver(const std::string& actor, Delivery delivery) override {
    Seat& seat = seats_[seat_of_.at(actor)];
    seat.has_credit = false;
    early_[std::exchange(seat.turn, seat.turn + options_.actors)] = std::move(delivery);
    while (auto node = early_.extract(next_turn_)) {
      ++next_turn_;
      passed_on_ += node.mapped().rollout.unrolls_size();
      inbox_.Deliver(std::move(node.mapped()));
    }
  }

 private:
  struct Seat {
    int64_t turn = 0;  // Of its next rollout.
    std::string actor;
    bool has_credit = false;
  };

  // How many unrolls the weights for that turn must have learnt from.
  int64_t Needed(int64_t turn) const {
    return passed_on_ + (turn - next_turn_ - options_.actors) * options_.environments -
           options_.unrolls_per_version;
  }

  Inbox& inbox_;
  TurnOptions options_;
  std::vector<Seat> seats_;
  std::map<std::string, int> seat_of_;
  std::deque<Publication> versions_;
  std::map<int64_t, Delivery> early_;  // By turn.
  int64_t next_turn_ = 0;
  int64_t passed_on_ = 0;  // Unrolls.
};

}  // namespace

std::unique_ptr<Dispatcher> MakeFreeDispatcher(Inbox& inbox, int batch_size) {
  return std::make_unique<FreeDispatcher>(inbox, batch_size);
}

std::unique_ptr<Dispatcher> MakeTurnDispatcher(Inbox& inbox, const TurnOptions& options) {
  return std::make_unique<TurnDispatcher>(inbox, options);
}

}  // namespace springbok
