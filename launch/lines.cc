#include "launch/lines.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/text.h"

namespace springbok {

std::string LineBuffer::Add(std::string_view bytes) {
  constexpr size_t kLongestLine = 1 << 20;
  const size_t whole = bytes.rfind('\n') + 1;
  std::string lines;
  if (whole > 0) lines = std::exchange(unfinished_, {}).append(bytes.substr(0, whole));
  if (unfinished_.empty()) began_at_ = Now();
  unfinished_ += bytes.substr(whole);
  if (unfinished_.size() > kLongestLine) lines += Flush();
  return lines;
}

std::string LineBuffer::Flush() {
  return unfinished_.empty() ? "" : std::exchange(unfinished_, {}) + "\n";
}

std::string PrintableLines(std::string_view prefix, std::string_view lines) {
  std::string printable;
  for (std::string_view line : absl::StrSplit(absl::StripSuffix(lines, "\n"), '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line);
    const bool plain = std::ranges::none_of(line, absl::ascii_iscntrl);
    absl::StrAppend(&printable, prefix, plain ? line : Printable(line, line.size()), "\n");
  }
  return printable;
}

}  // namespace springbok
