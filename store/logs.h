// A run's logs of JSON lines, which may be gigabytes long and damaged anywhere.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "common/files.h"
#include "common/info.h"
#include "store/training_state.h"

namespace springbok {

// Rounds seconds as the logs write them.
double ToTheMillisecond(double seconds);

// A row's last field, with its key.
std::string InfoField(const Info& info);

// A whole line of a log. It is searched, not parsed, which is many times faster.
struct LogRow {
  // Nothing unless the line has frames and seconds, and ends as an object does.
  static std::optional<LogRow> Of(std::string_view line);
  // `key` must include its quotes.
  std::optional<double> Number(std::string_view key) const;
  // With its quotes and escapes. Empty if there is none.
  std::string_view Quoted(std::string_view key) const;

  std::string_view text;
  double frames = 0;
  double seconds = 0;
};

// Passes over lines that are not rows. A stop signal ends it with kCancelled.
absl::Status ForEachRow(const fs::path& path, const std::function<void(const LogRow&)>& visit);

// Opens a log to go on from a checkpoint with these counters. What a killed run wrote after that
// checkpoint moves to NAME.dropped.jsonl, so that the log never runs backwards. Reads only that far
// from the end, and leaves all before it as it is.
absl::StatusOr<AppendFile> ResumeLog(const fs::path& path, const Counters& counters);

}  // namespace springbok
