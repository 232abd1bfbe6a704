#include "app/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "common/console.h"
#include "common/keys.h"
#include "store/run_directory.h"

namespace springbok {
namespace {

std::FILE* json_stream = stdout;

bool IsRun(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "config.flags", ignored) || HasCheckpoints(folder);
}

// Whether a run keeps, or will keep, something of its own there.
bool BelongsToRun(const fs::path& path) {
  const fs::path folder = path.parent_path();
  if (folder.filename() == "checkpoints" || folder.filename() == "evals" ||
      folder.filename() == "unevaluated")
    return IsRun(folder.parent_path());
  const std::string name = path.filename();
  for (const char* start : {".lock", ".owner", "config.flags", "episodes.", "eval.json",
                            "eval.previous.json", "evaluations.", "events.out.", "metrics.",
                            "starts.jsonl", "status.json", kBestCheckpoint}) {
    if (name.starts_with(start)) return IsRun(folder);
  }
  return false;
}

// Empty if there is no objection.
std::string ObjectionTo(const fs::path& path, const Settings& given) {
  std::error_code ignored;
  if (BelongsToRun(path)) return "a run keeps its own files there";
  if (access(path.parent_path().c_str(), W_OK) != 0) return ErrnoText();
  if (!fs::exists(path, ignored)) return "";
  if (!fs::is_regular_file(path, ignored)) return "it is not a plain file";
  if (ReadCheckpoint(path).ok()) return "it is a checkpoint";
  if (ReadKeyFile(path).ok()) return "it is a key";
  if (given.model && fs::equivalent(given.model->file, path, ignored)) return "it is the --model";
  return "";
}

}  // namespace

absl::StatusOr<fs::path> ChooseOutput(const Settings& given, const fs::path& usual) {
  const bool named = IsSet(given.output);
  const fs::path path = named ? fs::path(*given.output) : usual;
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  const std::string objection = error ? error.message() : ObjectionTo(real, given);
  if (objection.empty()) return fs::is_symlink(path, error) ? real : path;
  return BadInput("cannot write ", named ? "--output=" : "", path.string(), ": ", objection,
                  "; name another file with --output");
}

absl::Status ReserveOutputForJson(const Settings& given) {
  if (!given.json.value_or(false)) return absl::OkStatus();
  std::fflush(stdout);
  json_stream = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
  if (json_stream == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
    return Failure("--json needs a standard output: ", ErrnoText());
  return absl::OkStatus();
}

void PrintJsonLine(std::string_view json) {
  ShowLiveLine("");
  std::fwrite(json.data(), 1, json.size(), json_stream);
  std::fputc('\n', json_stream);
  std::fflush(json_stream);
}

}  // namespace springbok
