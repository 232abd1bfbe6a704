#pragma once

#include <map>
#include <string>

namespace springbok {

// Numbers the actors that have no --task. One that has gone leaves its number, and so its learner
// and its turn, to the next that comes. Times are in seconds, on any one clock.
class TaskNumbers {
 public:
  // For a Hello, which may be repeated. `wanted` is -1 for none.
  int For(const std::string& peer, int wanted, double now);
  // An actor with this number is connected to one of the learners.
  void Saw(int task, double now);

 private:
  int Pick(double now);

  std::map<int, double> last_seen_;  // Of the numbers that we picked.
  std::map<std::string, int> picked_for_;
  int next_ = 0;
};

}  // namespace springbok
