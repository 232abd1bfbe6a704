#pragma once

#include <map>
#include <string>

namespace springbok {

// Gives ids to the actors that have no --task. The id of one that has gone is given to the next
// that comes, which so gets the same learner and the same turn. Times are in seconds, on any one
// clock.
class ActorIds {
 public:
  // For a Hello, which may be repeated. `wanted` is -1 for none.
  int Assign(const std::string& peer, int wanted, double now);
  // An actor with this id is connected to one of the learners.
  void MarkSeen(int id, double now);

 private:
  int Pick(double now);

  std::map<int, double> last_seen_;  // Of the ids that we picked.
  std::map<std::string, int> picked_for_;
  int next_ = 0;
};

}  // namespace springbok
