#include "config/commands.h"

#include <algorithm>
#include <vector>

namespace springbok {

std::span<const Verb> AllVerbs() {
  using enum command::Id;
  static const std::vector<Verb> kVerbs = {
      {kStatus, "status", "[RUN]", &Settings::logdir,
       "shows a running job's actors, rates and lag"},
      {kReport, "report", "[RUN...]", &Settings::logdir,
       "writes report.html, with curves and a comparison"},
      {kSweep, "sweep", "FILE", nullptr, "trains a grid, a search or a population"},
      {kMatch, "match", "A B", nullptr, "plays two runs, checkpoints or random against each other"},
      {kExport, "export", "[RUN]", &Settings::logdir, "writes the policy for PyTorch and ONNX"},
      {kKeygen, "keygen", "[FILE]", &Settings::key_file, "makes a --key_file"},
      {kCheck, "check", "", nullptr, "tests this installation on this machine"},
      {kBench, "bench", "", nullptr, "measures each stage, the floor and the whole"},
      {kSc2Probe, "sc2-probe", "", nullptr, "reaches StarCraft II and says what it sees"},
      {kCompletion, "completion", "[bash|zsh]", nullptr, "prints a script for the shell"}};
  return kVerbs;
}

command::Id CommandOf(const Config& config) {
  if (config.mode == Mode::kTest) return command::kTest;
  if (!config.workers_csv_path.empty()) return command::kWorkers;
  if (config.job_name == Job::kActor) return command::kActor;
  return config.task < 0 ? command::kLocalRun : command::kLearnerAlone;
}

std::string CommandName(command::Id id) {
  const auto verb = std::ranges::find(AllVerbs(), id, &Verb::id);
  if (verb != AllVerbs().end()) return std::string(verb->name);
  return id == command::kTest ? "--mode=test" : "--mode=train";
}

}  // namespace springbok
