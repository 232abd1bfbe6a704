// The process that Rehearse starts. It exits with 0 once the level has begun an episode, or has
// come as far as compiling a map, which may take most of a minute.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "envs/dmlab/game.h"
#include "envs/dmlab/install.h"

namespace springbok::dmlab {
namespace {

[[noreturn]] void Finish(const absl::Status& status) {
  std::puts(std::string(status.message()).c_str());
  std::fflush(stdout);
  std::_Exit(status.ok() ? 0 : 1);
}

absl::Status Start(fs::path runfiles, const std::string& script,
                   const EnvironmentOptions& options) {
  const LevelCacheParams cache = {
      .fetch = [](void* path, const char* const*, int, const char*, const char*) -> bool {
        Finish(CheckMapCompiler(*static_cast<fs::path*>(path)));
      },
      .context = &runfiles};
  SB_ASSIGN_OR_RETURN(const auto library, OpenLevel(runfiles, script, options, cache));
  return library->Call(&Api::start, 0, 0) == 0 ? absl::OkStatus() : BadInput(library->Error());
}

}  // namespace
}  // namespace springbok::dmlab

int main(int argc, char** argv) {
  namespace dmlab = springbok::dmlab;
  springbok::ConfigureEnvironments();
  if (argc != 5) dmlab::Finish(springbok::BadInput("only springbok runs this program"));
  dmlab::Finish(dmlab::Start(argv[1], argv[2],
                             {.testing = std::string(argv[4]) == "test", .dataset_path = argv[3]}));
}
