#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace springbok {

// Reads rows as RFC 4180 has them, with any separator and any kind of line end. Space around a
// value is dropped, unless it is inside the quotes. The text must outlive the reader.
class CsvReader {
 public:
  static constexpr size_t kMaxColumns = 16384;

  CsvReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  bool done() const { return text_.empty(); }
  // Where the row last asked for begins.
  int line() const { return line_; }
  // Without the empty values at its end. A line that starts with # has none.
  absl::StatusOr<std::vector<std::string>> NextRow();

 private:
  std::string_view text_;
  char separator_;
  int line_ = 0;
  int next_line_ = 1;
};

}  // namespace springbok
