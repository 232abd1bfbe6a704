#include "learner/intake/credits.h"

namespace springbok {

void CreditLedger::Join(const std::string& actor, int environments) {
  Leave(actor);
  accounts_[actor] = {environments, true};
  Spend(actor);
}

void CreditLedger::Leave(const std::string& actor) {
  const auto account = accounts_.find(actor);
  if (account == accounts_.end()) return;
  if (std::erase(waiting_, actor) > 0) waiting_environments_ -= account->second.environments;
  accounts_.erase(account);
}

bool CreditLedger::Spend(const std::string& actor) {
  if (!HasCredit(actor)) return false;
  Account& account = accounts_.at(actor);
  account.has_credit = false;
  waiting_.push_back(actor);
  waiting_environments_ += account.environments;
  return true;
}

bool CreditLedger::HasCredit(const std::string& actor) const {
  const auto account = accounts_.find(actor);
  return account != accounts_.end() && account->second.has_credit;
}

std::optional<int64_t> CreditLedger::QueueLimit() const {
  if (waiting_.empty()) return std::nullopt;
  return waiting_environments_ + batch_size_ - accounts_.at(waiting_.front()).environments;
}

std::string CreditLedger::Grant() {
  std::string actor = waiting_.front();
  Account& account = accounts_.at(actor);
  account.has_credit = true;
  waiting_.pop_front();
  waiting_environments_ -= account.environments;
  return actor;
}

}  // namespace springbok
