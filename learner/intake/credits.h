#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

namespace springbok {

// Decides which actor may play its next rollout. Arithmetic only: no thread, socket or clock.
//
// An actor has at most one credit. The unrolls being played and those queued never exceed one for
// each environment, plus one batch. That bounds memory and policy lag, and an actor that is slow or
// dead holds up only its own share.
class CreditLedger {
 public:
  explicit CreditLedger(int batch_size) : batch_size_(batch_size) {}

  void Join(const std::string& actor, int environments);
  void Leave(const std::string& actor);
  // The actor has delivered, and waits again. False if it had no credit.
  bool Spend(const std::string& actor);
  // The most unrolls that may be queued when the actor that has waited longest gets its credit.
  // Nothing if none waits.
  std::optional<int64_t> QueueLimit() const;
  // Gives that actor its credit, and returns it. The queue must be within the limit.
  std::string Grant();

  bool HasCredit(const std::string& actor) const;
  int playing() const { return static_cast<int>(accounts_.size() - waiting_.size()); }

 private:
  struct Account {
    int environments = 0;
    bool has_credit = false;
  };

  int batch_size_;
  std::map<std::string, Account> accounts_;
  std::deque<std::string> waiting_;
  int64_t waiting_environments_ = 0;
};

}  // namespace springbok
