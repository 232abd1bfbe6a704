#pragma once

#include <string>

#include "common/events.h"

namespace springbok {

// What a worker has yet to send to its launcher. Other events overtake output, so that they arrive
// in time however much is printed, and sending never blocks.
class Outbox {
 public:
  void Add(const Event& event);
  // Writes what `descriptor` takes now. Drops everything if its reader has gone.
  void Send(int descriptor);

  bool empty() const { return sending_.empty() && events_.empty() && output_.empty(); }
  // Whether no more output should be added for now.
  bool full() const;

 private:
  std::string TakeNext();

  std::string sending_;  // Encoded, and perhaps partly written.
  std::string events_;   // Encoded.
  std::string output_;   // As it was printed.
  size_t output_taken_ = 0;
};

}  // namespace springbok
