#include "envs/dmlab/install.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/text.h"
#include "envs/python.h"

namespace springbok::dmlab {
namespace {

constexpr std::string_view kHowToGetIt =
    "; build its pip package as github.com/google-deepmind/lab describes, and install that or "
    "point --dmlab_path at it";
constexpr int kDatasetImages = 2400;

std::optional<fs::path> RunfilesAt(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = path.filename() == kLibraryFile ? path.parent_path() : path;
  for (const fs::path& candidate : {folder, folder / "deepmind_lab", folder / "org_deepmind_lab"}) {
    if (fs::exists(candidate / kLibraryFile, ignored) &&
        fs::is_directory(candidate / "baselab", ignored)) {
      return (fs::absolute(candidate, ignored) / "").lexically_normal().parent_path();
    }
  }
  return std::nullopt;
}

// DMLab puts these two paths into command lines without quoting them.
absl::Status CheckPlain(const std::string& path, std::string_view name) {
  constexpr size_t kLongest = 400;
  const auto is_plain = [](unsigned char c) {
    return c >= 0x80 || absl::ascii_isalnum(c) ||
           absl::StrContains("/._-@,=", static_cast<char>(c));
  };
  if (path.size() <= kLongest && std::ranges::all_of(path, is_plain)) return absl::OkStatus();
  return BadInput("DeepMind Lab cannot work with ", name, "=", Printable(path),
                  "; use a short path, or a link, without spaces or characters that a shell reads");
}

absl::StatusOr<fs::path> Search(const std::string& given) {
  const char* variable = std::getenv("DMLAB_PATH");
  const std::string named = given.empty() && variable != nullptr ? variable : given;
  if (!named.empty()) {
    if (const std::optional<fs::path> found = RunfilesAt(named)) return *found;
    return BadInput(given.empty() ? "$DMLAB_PATH=" : "--dmlab_path=", Printable(named), " has no ",
                    kLibraryFile, " beside a baselab folder, so it is not DeepMind Lab",
                    kHowToGetIt);
  }
  const auto has_it = [](const fs::path& folder) { return RunfilesAt(folder).has_value(); };
  if (const std::optional<fs::path> folder = FindPackageFolder(has_it)) return *RunfilesAt(*folder);
  return BadInput("this --level_name needs DeepMind Lab, and none was found", kHowToGetIt,
                  ", also to resume or test a run");
}

bool CanRun(const fs::path& program) { return access(program.c_str(), X_OK) == 0; }

}  // namespace

absl::StatusOr<fs::path> FindInstall(const std::string& given) {
  SB_ASSIGN_OR_RETURN(fs::path runfiles, Search(given));
  SB_RETURN_IF_ERROR(CheckPlain(runfiles.string(), "--dmlab_path"));
  for (const fs::path& temporary : PathsIn("TMPDIR")) {
    SB_RETURN_IF_ERROR(CheckPlain(temporary.string(), "$TMPDIR"));
  }
  return runfiles;
}

absl::Status CheckMapCompiler(const fs::path& runfiles) {
  for (const char* tool : {"deepmind/level_generation/compile_map.sh", "q3map2/q3map2", "bspc"}) {
    if (!CanRun(runfiles / tool)) {
      return BadInput("it compiles its maps, but ", (runfiles / tool).string(), " cannot be run");
    }
  }
  for (const char* program : {"zip", "bash"}) {
    const auto has_it = [&](const fs::path& bin) { return CanRun(bin / program); };
    if (std::ranges::none_of(PathsIn("PATH"), has_it)) {
      return BadInput("it compiles its maps, which needs the ", program, " program");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDataset(const std::string& dataset_path) {
  if (dataset_path == "dummy") return absl::OkStatus();
  for (int i = 1; i <= kDatasetImages; ++i) {
    const std::string image = absl::StrFormat("%04d.png", i);
    if (!dataset_path.empty() && access((fs::path(dataset_path) / image).c_str(), R_OK) == 0)
      continue;
    return BadInput("it needs the images of Brady et al. (2008), and --dataset_path=",
                    Printable(dataset_path), " has no ", image);
  }
  return absl::OkStatus();
}

}  // namespace springbok::dmlab
