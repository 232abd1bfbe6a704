#include "sc2/install.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/text.h"
#include "sc2/scenarios.h"

namespace springbok::sc2 {
namespace {

constexpr std::string_view kExtension = ".SC2Map";
constexpr size_t kLongestMapPath = 260;

fs::path Named(const std::string& path) {
  if (!path.empty()) return path;
  if (const char* shared = std::getenv("SC2PATH"); shared != nullptr && *shared != '\0') {
    return shared;
  }
  const char* home = std::getenv("HOME");
  return fs::path(home == nullptr ? "." : home) / "StarCraftII";
}

fs::path RootOf(const fs::path& named) {
  std::error_code ignored;
  fs::path whole = fs::absolute(named, ignored).lexically_normal();
  if (!fs::is_regular_file(whole, ignored)) return whole;
  const fs::path versions = whole.parent_path().parent_path();
  return versions.filename() == "Versions" ? versions.parent_path() : whole.parent_path();
}

Map Search(const fs::path& maps, const std::string& file, bool anywhere) {
  std::error_code error;
  if (fs::is_regular_file(maps / file, error)) return {file, maps / file};
  std::set<fs::path> found;
  for (fs::recursive_directory_iterator
           it(maps, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && it != end; it.increment(error)) {
    if (it.depth() > 3) it.disable_recursion_pending();
    if (absl::EqualsIgnoreCase(it->path().filename().string(),
                               fs::path(file).filename().string()) &&
        (anywhere || absl::EndsWithIgnoreCase(it->path().string(), "/" + file))) {
      found.insert(it->path());
    }
  }
  if (found.empty()) return {};
  return {found.begin()->lexically_relative(maps).string(), *found.begin()};
}

}  // namespace

absl::StatusOr<Install> FindInstall(const std::string& path) {
  std::error_code ignored;
  const fs::path named = Named(path);
  Install install = {RootOf(named)};
  if (fs::is_regular_file(named, ignored)) install.program = fs::absolute(named, ignored);
  int newest = install.program.empty() ? -1 : INT32_MAX;
  for (const fs::path& version : Children(install.root / "Versions")) {
    const std::string name = version.filename().string();
    int build = 0;
    if (name.starts_with("Base") && absl::SimpleAtoi(name.substr(4), &build) && build > newest &&
        fs::exists(version / "SC2_x64", ignored)) {
      newest = build;
      install.program = version / "SC2_x64";
    }
  }
  if (install.program.empty()) {
    return BadInput("StarCraft II is not in ", install.root.string(),
                    ", which has no Versions/Base*/SC2_x64; set --sc2_path or $SC2PATH to its "
                    "folder, or attach to a running game with --sc2_port");
  }
  if (access(install.program.c_str(), X_OK) != 0) {
    return BadInput(install.program.string(), " cannot be run; it needs chmod +x");
  }
  return install;
}

absl::StatusOr<Map> FindMap(const std::string& path, const std::string& name, bool optional) {
  const std::string stem =
      absl::EndsWithIgnoreCase(name, kExtension) ? name.substr(0, name.rfind('.')) : name;
  const bool mini = FindMiniGame(stem) != nullptr;
  const std::string file = absl::StrCat(mini ? "mini_games/" : "", stem, kExtension);
  if (file.size() > kLongestMapPath) {
    return BadInput("the map's path is longer than the game's limit of ", kLongestMapPath);
  }
  std::error_code ignored;
  if (stem != name && fs::is_regular_file(name, ignored)) {
    return Map{fs::absolute(name, ignored).string(), name};
  }
  const fs::path root = RootOf(Named(path));
  for (const char* folder : {"Maps", "maps"}) {
    if (Map map = Search(root / folder, file, /*anywhere=*/mini); !map.file.empty()) return map;
  }
  if (optional) return Map{file};
  return BadInput("the map ", Printable(file), " is not in ", (root / "Maps").string(),
                  mini ? "; the mini-games' maps come with pysc2" : "");
}

absl::StatusOr<std::vector<int>> ParsePorts(const std::string& text) {
  std::vector<int> ports;
  std::set<int> seen;
  for (const std::string_view part : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::vector<std::string_view> ends = absl::StrSplit(part, absl::MaxSplits('-', 1));
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        first < 1 || first > last || last > 65535) {
      return BadInput("--sc2_port=", Printable(text),
                      " is not valid; it must be ports from 1 to 65535, as in 5000,5002-5005");
    }
    for (int port = first; port <= last; ++port) {
      if (!seen.insert(port).second) return BadInput("--sc2_port has ", port, " twice");
      ports.push_back(port);
    }
  }
  return ports;
}

}  // namespace springbok::sc2
