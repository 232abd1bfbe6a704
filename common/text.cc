#include "common/text.h"

#include <algorithm>
#include <boost/endian/arithmetic.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <nlohmann/json.hpp>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace springbok {
namespace {

// Edits from `a` to `b`, ignoring case. Swapping two neighbours is one edit.
size_t EditDistance(std::string_view a_text, std::string_view b_text) {
  const std::string a = absl::AsciiStrToLower(a_text);
  const std::string b = absl::AsciiStrToLower(b_text);
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

template <typename Unit>
std::optional<std::string> FromUtf16(std::string_view bytes) try {
  namespace conv = boost::locale::conv;
  if (bytes.size() % 2 != 0) return std::nullopt;
  const auto* units = reinterpret_cast<const Unit*>(bytes.data());
  return conv::utf_to_utf<char>(units, units + bytes.size() / 2, conv::stop);
} catch (const boost::locale::conv::conversion_error&) {
  return std::nullopt;
}

constexpr size_t kQuotedLines = 3;

// Without blank ones, and without the indented lines of a stack trace.
std::vector<std::string> QuotableLines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    if (line.starts_with('\t') || line.starts_with("stack traceback:")) continue;
    lines.push_back(Printable(absl::StripAsciiWhitespace(line), /*longest=*/800));
  }
  return lines;
}

}  // namespace

std::string Nearest(std::string_view word, std::span<const std::string> candidates) {
  word = word.substr(0, 100);
  std::string nearest;
  size_t best = word.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    if (const size_t distance = EditDistance(word, candidate); distance < best) {
      best = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::vector<std::string> SplitList(std::string_view list) {
  std::vector<std::string> items = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

std::string ValidUtf8(std::string_view bytes) {
  using Json = nlohmann::json;
  return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string Printable(std::string_view text, size_t longest) {
  std::string printable;
  for (const char c : text.substr(0, longest)) {
    printable += absl::ascii_iscntrl(c) ? absl::CHexEscape({&c, 1}) : std::string(1, c);
  }
  return ValidUtf8(printable) + (text.size() > longest ? "..." : "");
}

std::optional<std::string> DecodeText(std::string_view bytes) {
  const std::optional<std::string> text =
      bytes.starts_with("\xFF\xFE")   ? FromUtf16<boost::endian::little_uint16_t>(bytes)
      : bytes.starts_with("\xFE\xFF") ? FromUtf16<boost::endian::big_uint16_t>(bytes)
                                      : std::string(bytes);
  if (!text || absl::StrContains(*text, '\0')) return std::nullopt;
  return std::string(absl::StripPrefix(*text, "\uFEFF"));
}

std::string FirstLines(std::string_view message) {
  const std::vector<std::string> lines = QuotableLines(message);
  return absl::StrJoin(std::span(lines).first(std::min(kQuotedLines, lines.size())), " / ");
}

std::string LastLines(std::string_view output) {
  const std::vector<std::string> lines = QuotableLines(output);
  return absl::StrJoin(std::span(lines).last(std::min(kQuotedLines, lines.size())), " / ");
}

std::string Plural(int64_t count, std::string_view noun) {
  return absl::StrFormat("%d %s%s", count, noun, count == 1 ? "" : "s");
}

std::string HumanCount(double count) {
  if (count >= 1e9) return absl::StrFormat("%.2fB", count / 1e9);
  if (count >= 1e6) return absl::StrFormat("%.2fM", count / 1e6);
  if (count >= 1e4) return absl::StrFormat("%.1fk", count / 1e3);
  return absl::StrFormat("%.0f", count);
}

std::string HumanBytes(double bytes) {
  if (bytes >= 1e12) return absl::StrFormat("%.1f TB", bytes / 1e12);
  if (bytes >= 1e9) return absl::StrFormat("%.1f GB", bytes / 1e9);
  return absl::StrFormat("%.1f MB", bytes / 1e6);
}

std::string HumanDuration(double seconds) {
  const auto whole = static_cast<int64_t>(std::clamp(seconds, 0.0, 1e12));
  if (whole >= 172800) return absl::StrFormat("%.1f days", whole / 86400.0);
  if (whole >= 3600)
    return absl::StrFormat("%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
  return absl::StrFormat("%d:%02d", whole / 60, whole % 60);
}

}  // namespace springbok
