// A child's output, line by line.
#pragma once

#include <string>
#include <string_view>

#include "common/clock.h"

namespace springbok {

// Holds back the unfinished line of a stream that arrives in pieces.
class LineBuffer {
 public:
  // The lines that `bytes` complete, each with its newline. A line is ended once it passes 1 MiB.
  std::string Add(std::string_view bytes);
  // Ends the unfinished line, if there is one, and returns it.
  std::string Flush();
  // Since the unfinished line began.
  double age() const { return Now() - began_at_; }

 private:
  std::string unfinished_;
  double began_at_ = 0;
};

// Those lines, each after `prefix` and with its control characters escaped.
std::string PrintableLines(std::string_view prefix, std::string_view lines);

}  // namespace springbok
