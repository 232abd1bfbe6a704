#include "store/starts.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

namespace springbok {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Change, from, to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Start, start, frames, changed, weights_from, settings, given)

namespace {

constexpr const char* kStartsFile = "starts.jsonl";

std::optional<Start> ParseStart(const std::string& line) try {
  nlohmann::json row = nlohmann::json::parse(line);
  row.emplace("given", nlohmann::json::array());  // Earlier releases did not record it.
  return row.get<Start>();
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace

std::vector<Start> ReadStarts(const fs::path& logdir) {
  std::vector<Start> starts;
  std::ifstream in(logdir / kStartsFile);
  for (std::string line; std::getline(in, line);) {
    if (std::optional<Start> start = ParseStart(line)) starts.push_back(*std::move(start));
  }
  return starts;
}

absl::Status AppendStart(const fs::path& logdir, const Start& start) {
  const fs::path path = logdir / kStartsFile;
  std::string text;
  if (std::error_code ignored; fs::exists(path, ignored)) {
    SB_ASSIGN_OR_RETURN(text, ReadFile(path, size_t{1} << 30));
  }
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const nlohmann::ordered_json row = start;
  text += row.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  return WriteFileAtomically(path, text);
}

}  // namespace springbok
