#include "results/evals.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace springbok {
namespace {

constexpr const char* kEvalsFolder = "evals";
constexpr const char* kLatestTest = "eval.json";
constexpr const char* kPreviousTest = "eval.previous.json";
constexpr size_t kMaxTestBytes = size_t{1} << 30;

// The files of a run's tests, oldest first. A run of the first release has no folder for them, and
// only its last two tests.
std::vector<fs::path> TestFiles(const fs::path& logdir) {
  std::vector<fs::path> files = Children(logdir / kEvalsFolder);
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".json"; });
  std::ranges::sort(files);
  return files.empty() ? std::vector{logdir / kPreviousTest, logdir / kLatestTest} : files;
}

// Writes a test under the next free number. Creating the file claims the number.
absl::StatusOr<fs::path> AddTestFile(const fs::path& folder, const std::string& json) {
  for (size_t number = Children(folder).size() + 1;; ++number) {
    fs::path file = folder / absl::StrFormat("%06d.json", number);
    const Descriptor claim(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (claim.get() < 0 && errno == EEXIST) continue;
    SB_RETURN_IF_ERROR(WriteFileAtomically(file, json));
    return file;
  }
}

std::optional<KeptTest> ParseTest(const std::string& text) try {
  const nlohmann::ordered_json json = nlohmann::ordered_json::parse(text);
  KeptTest test = {.mean_return = json.at("mean_return"), .partial = json.value("partial", false)};
  std::vector<std::string> levels;
  for (const auto& [name, level] : json.at("levels").items()) {
    levels.push_back(name);
    test.games += std::ssize(level.at("returns"));
  }
  test.subject = {json.value("checkpoint", ""), json.at("frames"),
                  json.value("level_name", absl::StrJoin(levels, ",")),
                  json.value("options", std::map<std::string, std::string>())};
  return test;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace

absl::Status KeepTest(const fs::path& logdir, const std::string& json) {
  const fs::path folder = logdir / kEvalsFolder;
  std::error_code error;
  if (fs::create_directory(folder, error)) {
    for (const char* name : {kPreviousTest, kLatestTest}) {
      const absl::StatusOr<std::string> old = ReadFile(logdir / name, kMaxTestBytes);
      if (old.ok()) SB_RETURN_IF_ERROR(AddTestFile(folder, *old).status());
    }
  }
  if (error) return Failure("cannot write ", folder.string(), ": ", error.message());
  SB_ASSIGN_OR_RETURN(fs::path copy, AddTestFile(folder, json));
  // The copy is made under this test's own number, since another test may be making one too.
  SB_RETURN_IF_ERROR(WriteFileAtomically(copy.replace_extension(".tmp"), json));
  fs::copy_file(logdir / kLatestTest, logdir / kPreviousTest, fs::copy_options::overwrite_existing,
                error);
  fs::rename(copy, logdir / kLatestTest, error);
  if (!error) return absl::OkStatus();
  return Failure("cannot write ", (logdir / kLatestTest).string(), ": ", error.message());
}

std::vector<KeptTest> ReadTests(const fs::path& logdir) {
  std::vector<KeptTest> tests;
  for (const fs::path& file : TestFiles(logdir)) {
    if (std::optional<KeptTest> test = ParseTest(ReadFile(file, kMaxTestBytes).value_or("")))
      tests.push_back(*std::move(test));
  }
  return tests;
}

}  // namespace springbok
