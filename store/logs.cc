#include "store/logs.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/strip.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok {
namespace {

// Longer than any row.
constexpr int64_t kBlockBytes = 1 << 20;
// Reading more than this takes long enough to be worth a line on the console.
constexpr int64_t kLongLogBytes = 64 << 20;

int64_t SizeOrZero(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  return error ? 0 : static_cast<int64_t>(size);
}

void SayReading(const fs::path& path) {
  LOG(INFO) << "reading " << path.string() << ", " << HumanBytes(SizeOrZero(path));
}

// Within a JSON string a quote is escaped, so no text can pass for a key.
std::string_view AfterKey(std::string_view text, std::string_view key) {
  const size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  std::string_view rest = absl::StripLeadingAsciiWhitespace(text.substr(at + key.size()));
  return absl::ConsumePrefix(&rest, ":") ? absl::StripLeadingAsciiWhitespace(rest) : "";
}

absl::StatusOr<std::string> ReadRange(const fs::path& path, int64_t begin, int64_t end) {
  std::string bytes(end - begin, '\0');
  if (std::ifstream(path, std::ios::binary).seekg(begin).read(bytes.data(), end - begin))
    return bytes;
  return Failure("cannot read ", path.string());
}

// Where the last row that the counters account for ends, before its newline. 0 if there is none.
absl::StatusOr<int64_t> EndOfCountedRows(const fs::path& path, int64_t size,
                                         const Counters& counters) {
  bool said = false;
  for (int64_t end = size; end > 0;) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    if (size - end > kLongLogBytes && !std::exchange(said, true)) SayReading(path);
    const int64_t begin = std::max<int64_t>(end - kBlockBytes, 0);
    SB_ASSIGN_OR_RETURN(const std::string block, ReadRange(path, begin, end));
    std::string_view rest = block;
    while (!rest.empty()) {
      const size_t newline = rest.rfind('\n');
      if (newline == std::string_view::npos && begin > 0 && rest.size() < block.size()) break;
      const std::optional<LogRow> row = LogRow::Of(rest.substr(newline + 1));
      if (row && row->frames <= counters.frames &&
          row->seconds <= ToTheMillisecond(counters.seconds))
        return begin + std::ssize(rest);
      rest = rest.substr(0, newline == std::string_view::npos ? 0 : newline);
    }
    end = begin + std::ssize(rest);
  }
  return 0;
}

// Moves the bytes from `kept` on to the file of dropped rows.
absl::Status SetAside(const fs::path& path, int64_t kept, int64_t size) {
  SB_ASSIGN_OR_RETURN(AppendFile dropped,
                      AppendFile::Open(fs::path(path).replace_extension(".dropped.jsonl")));
  for (int64_t at = kept; at < size; at += kBlockBytes) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_ASSIGN_OR_RETURN(std::string block, ReadRange(path, at, std::min(at + kBlockBytes, size)));
    if (at + kBlockBytes >= size && !block.ends_with('\n')) block += '\n';
    SB_RETURN_IF_ERROR(dropped.Append(block));
  }
  std::error_code error;
  fs::resize_file(path, kept, error);
  return error ? Failure("cannot write ", path.string(), ": ", error.message()) : absl::OkStatus();
}

}  // namespace

double ToTheMillisecond(double seconds) { return std::round(seconds * 1000) / 1000; }

// The space keeps a key called "frames" from looking like the start of a row.
std::string InfoField(const Info& info) {
  return R"("info":{ )" + nlohmann::json(info).dump().substr(1);
}

std::optional<LogRow> LogRow::Of(std::string_view line) {
  // A row may follow what a crash left of another, on the same line.
  if (const size_t start = line.rfind(R"({"frames":)"); start != std::string_view::npos)
    line.remove_prefix(start);
  const LogRow row = {absl::StripTrailingAsciiWhitespace(line)};
  const std::optional<double> frames = row.Number(R"("frames")");
  const std::optional<double> seconds = row.Number(R"("seconds")");
  if (!frames || !seconds || !row.text.ends_with('}')) return std::nullopt;
  return LogRow{row.text, *frames, *seconds};
}

std::string_view LogRow::Quoted(std::string_view key) const {
  const std::string_view rest = AfterKey(text, key);
  for (size_t at = 1; rest.starts_with('"') && at < rest.size(); at += rest[at] == '\\' ? 2 : 1) {
    if (rest[at] == '"') return rest.substr(0, at + 1);
  }
  return {};
}

std::optional<double> LogRow::Number(std::string_view key) const {
  std::string_view rest = AfterKey(text, key);
  double number = NAN;
  rest.remove_prefix(absl::from_chars(rest.data(), rest.data() + rest.size(), number).ptr -
                     rest.data());
  rest = absl::StripLeadingAsciiWhitespace(rest);
  if (std::isfinite(number) && (rest.starts_with(',') || rest.starts_with('}'))) return number;
  return std::nullopt;
}

absl::Status ForEachRow(const fs::path& path, const std::function<void(const LogRow&)>& visit) {
  if (SizeOrZero(path) > kLongLogBytes) SayReading(path);
  std::ifstream in(path);
  int64_t damaged = 0;
  for (std::string line; StopSignal() == 0 && std::getline(in, line);) {
    if (const std::optional<LogRow> row = LogRow::Of(line)) {
      visit(*row);
    } else if (!in.eof() && !absl::StripAsciiWhitespace(line).empty()) {
      ++damaged;  // The last line may still be being written.
    }
  }
  SB_RETURN_IF_ERROR(CheckNotStopped());
  if (!in.eof() && SizeOrZero(path) > 0) return Failure("cannot read ", path.string());
  if (damaged > 0) LOG(WARNING) << path.string() << " has " << Plural(damaged, "damaged line");
  return absl::OkStatus();
}

absl::StatusOr<AppendFile> ResumeLog(const fs::path& path, const Counters& counters) {
  const int64_t size = SizeOrZero(path);
  SB_ASSIGN_OR_RETURN(const int64_t end, EndOfCountedRows(path, size, counters));
  const int64_t kept = end == 0 ? 0 : end + 1;
  if (kept < size) SB_RETURN_IF_ERROR(SetAside(path, kept, size));
  SB_ASSIGN_OR_RETURN(AppendFile log, AppendFile::Open(path));
  // An editor may have taken the last newline away.
  if (kept > size) SB_RETURN_IF_ERROR(log.Append("\n"));
  return log;
}

}  // namespace springbok
