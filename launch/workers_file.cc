#include "launch/workers_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/text.h"
#include "launch/csv.h"

namespace springbok {
namespace {

constexpr int kMaxTitleLines = 100;
constexpr size_t kMaxLearners = 4096;
constexpr size_t kMaxActors = 100000;
constexpr int kMostGpus = 16;
constexpr size_t kMaxValueBytes = 1024;

using Row = std::vector<std::string>;

bool IsMadeOf(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(
      text, [&](char c) { return absl::ascii_isalnum(c) || absl::StrContains(marks, c); });
}

// Leaves the reader after the row that names the columns, and returns those names.
std::optional<Row> FindHeader(CsvReader& reader) {
  while (!reader.done() && reader.line() < kMaxTitleLines) {
    absl::StatusOr<Row> row = reader.NextRow();
    if (!row.ok()) break;
    for (std::string& name : *row) {
      name = absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(name)),
                                 {{" ", "_"}, {"-", "_"}});
    }
    if (std::ranges::count(*row, "job") + std::ranges::count(*row, "ip") > 0)
      return *std::move(row);
  }
  return std::nullopt;
}

class Table {
 public:
  absl::Status TakeHeader(const Row& header) {
    const std::set<std::string> known = {
        "job", "ip", "tf_port", "cuda_visible_devices", "ssh_port", "ssh_username", "ssh_password"};
    for (const std::string& name : header) {
      if (known.contains(name) && !columns_.emplace(name, width_).second)
        return BadInput("two columns are called ", name);
      if (!known.contains(name) && !name.empty()) file_.unknown_columns.push_back(Printable(name));
      ++width_;
    }
    for (const char* name : {"job", "ip"}) {
      if (!columns_.contains(name)) return BadInput("there is no column called ", name);
    }
    // A column that is only misnamed would be ignored, and its rows would get defaults.
    for (const std::string& missing : known) {
      if (columns_.contains(missing)) continue;
      for (const std::string& name : file_.unknown_columns) {
        const bool part =
            missing.ends_with("_" + name) || (name.size() > 3 && missing.starts_with(name));
        if (part || !Nearest(name, {&missing, 1}).empty())
          return BadInput("the column ", name, " is not known; did you mean ", missing, "?");
      }
    }
    return absl::OkStatus();
  }

  absl::Status TakeRow(Row row, int line) {
    if (row.size() > width_) {
      return BadInput("it has ", row.size(), " values, but there are ", width_,
                      " columns; put a value like 0,1 in quotes");
    }
    if (std::ranges::any_of(
            row, [](const std::string& value) { return value.size() > kMaxValueBytes; })) {
      return BadInput("a value is longer than ", kMaxValueBytes, " bytes");
    }
    row_ = std::move(row);
    const std::string job = absl::AsciiStrToLower(Word("job"));
    if (job != "learner" && job != "actor") return Wrong("job", "learner or actor");
    SB_ASSIGN_OR_RETURN(WorkerRow worker, ReadWorker());
    worker.line = line;
    if (job == "learner" && worker.port > 0) {
      const auto [first, fresh] = listening_.try_emplace({worker.login.host, worker.port}, line);
      if (!fresh)
        return BadInput("the learner of line ", first->second, " has the same ip and tf_port");
    }
    (job == "learner" ? file_.learners : file_.actors).push_back(std::move(worker));
    if (file_.learners.size() <= kMaxLearners && file_.actors.size() <= kMaxActors)
      return absl::OkStatus();
    return BadInput("a run can have at most ", kMaxLearners, " learners and ", kMaxActors,
                    " actors");
  }

  absl::StatusOr<WorkersFile> Finish() {
    if (file_.learners.empty()) return BadInput("no row has the job learner");
    if (file_.actors.size() >= file_.learners.size()) return std::move(file_);
    return BadInput("each learner needs an actor, but there are ",
                    Plural(std::ssize(file_.learners), "learner"), " and ",
                    Plural(std::ssize(file_.actors), "actor"));
  }

 private:
  std::string Cell(const std::string& column) const {
    const auto found = columns_.find(column);
    return found != columns_.end() && found->second < row_.size() ? row_[found->second] : "";
  }

  std::string Word(const std::string& column) const {
    return std::string(absl::StripAsciiWhitespace(Cell(column)));
  }

  // In a row that has slipped, any value may be the password.
  absl::Status Wrong(const std::string& column, std::string_view wanted) const {
    const bool secret = columns_.contains("ssh_password") || !file_.unknown_columns.empty();
    return BadInput(column, " must be ", wanted,
                    Word(column).empty() ? ", but it is empty"
                    : secret             ? ""
                                         : ", not '" + Printable(Word(column)) + "'");
  }

  // A column with gaps may have been saved as 8000.0.
  absl::StatusOr<int> Port(const std::string& column) const {
    double port = 0;
    if (Word(column).empty()) return 0;
    if (absl::SimpleAtod(absl::StripSuffix(Word(column), ",0"), &port) && port >= 1 &&
        port <= 65535 && port == std::floor(port)) {
      return static_cast<int>(port);
    }
    return Wrong(column, "a port from 1 to 65535");
  }

  absl::StatusOr<WorkerRow> ReadWorker() const {
    WorkerRow worker = {.login = {.host = absl::AsciiStrToLower(Word("ip")),
                                  .user = Word("ssh_username"),
                                  .password = Cell("ssh_password")}};
    const std::string& host = worker.login.host;
    if (host.empty() || host[0] == '-' || !IsMadeOf(host, ".-_:") ||
        std::ranges::count(host, ':') == 1) {
      return Wrong("ip", "a host's name or address, without a port");
    }
    if (worker.login.user.starts_with('-') || !IsMadeOf(worker.login.user, ".-_@\\"))
      return Wrong("ssh_username", "a user's name");
    SB_ASSIGN_OR_RETURN(worker.port, Port("tf_port"));
    SB_ASSIGN_OR_RETURN(worker.login.port, Port("ssh_port"));
    const std::string gpus =
        absl::StrReplaceAll(absl::StripSuffix(Word("cuda_visible_devices"), ".0"), {{" ", ""}});
    if (!IsMadeOf(gpus, ",-/")) return Wrong("cuda_visible_devices", "a list such as 0,1");
    // No server listens there, but a GPU's number that has slipped into the next column would.
    for (const int port : {worker.port, worker.login.port}) {
      if (!gpus.empty() && port > 0 && port < kMostGpus)
        return BadInput("a port cannot be ", port, "; put a value like 0,1 in quotes");
    }
    if (!gpus.empty()) worker.gpus = gpus == "-1" ? "" : gpus;
    return worker;
  }

  std::map<std::string, size_t> columns_;
  size_t width_ = 0;
  Row row_;
  std::map<std::pair<std::string, int>, int> listening_;
  WorkersFile file_;
};

absl::StatusOr<WorkersFile> ReadTable(CsvReader& reader, const Row& header) {
  Table table;
  SB_RETURN_IF_ERROR(table.TakeHeader(header));
  while (!reader.done()) {
    SB_ASSIGN_OR_RETURN(Row row, reader.NextRow());
    if (!row.empty()) SB_RETURN_IF_ERROR(table.TakeRow(std::move(row), reader.line()));
  }
  return table.Finish();
}

}  // namespace

absl::StatusOr<WorkersFile> ParseWorkersFile(std::string_view bytes, const std::string& name) {
  const std::optional<std::string> text = DecodeText(bytes);
  if (!text) return BadInput(name, ":1: it is not text; save the sheet as CSV");
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvReader reader(*text, separator);
    const std::optional<Row> header = FindHeader(reader);
    if (!header) continue;
    absl::StatusOr<WorkersFile> file = ReadTable(reader, *header);
    if (file.ok()) return file;
    return BadInput(name, ":", reader.line(), ": ", file.status().message());
  }
  return BadInput(name, ":1: no row names the columns job and ip");
}

}  // namespace springbok
