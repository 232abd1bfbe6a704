#pragma once

#include <map>
#include <string>
#include <vector>

#include "learner/group.h"
#include "learner/inbox.h"
#include "learner/training_state.h"

namespace springbok {

// What the first learner tells the others before anything else.
struct Charter {
  std::map<std::string, std::string> settings;
  Counters counters;
};
Charter ShareCharter(Group& group, const Charter& own);

// What the actors of all learners have done.
struct News {
  Traffic traffic;
  std::vector<ActorInfo> actors;
  // Since the news before:
  std::vector<ReceivedEpisode> episodes;
  std::map<int, std::string> left_out;
};

// Keeps the learners in step. They vote before each shared update, and twice a second while any
// is not ready for it, so that a slow learner is told from a dead one. A learner without a group
// votes alone. Calls may throw GroupLost.
class Council {
 public:
  Council(Group* group, Inbox& inbox) : group_(group), inbox_(inbox) {}

  int rank() const { return group_ ? group_->rank() : 0; }
  int size() const { return group_ ? group_->size() : 1; }
  double seconds() const { return group_ ? group_->seconds() : 0; }

  // Returns whether all are ready, or the error with which another has adjourned. A learner that
  // is not ready must still call this often.
  absl::StatusOr<bool> Vote(bool ready);
  // This learner's last vote, unless another has already adjourned. Returns the first error of any.
  absl::Status Adjourn(const absl::Status& status);
  // After that, lets all know how each has ended.
  absl::Status Conclude(const absl::Status& status);

  News TakeNews();

 private:
  News OwnNews();
  absl::StatusOr<bool> Cast(bool ready, const absl::Status& status, bool last);
  void GatherNews();

  Group* group_;
  Inbox& inbox_;
  double voted_at_ = 0;
  double reported_at_ = 0;
  bool adjourned_ = false;
  News gathered_;
};

}  // namespace springbok
