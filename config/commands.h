// What a process can be asked to do: train in one of its roles, test, or run a verb.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/settings.h"

namespace springbok {
namespace command {

// A bit for each command, and names for sets of them.
enum Id : unsigned {
  kLocalRun = 1,      // A learner that starts its actors.
  kLearnerAlone = 2,  // A learner with a --task, which starts none.
  kWorkers = 4,       // Starts the processes of --workers_csv_path.
  kActor = 8,
  kTest = 16,
  kStatus = 32,
  kReport = 64,
  kExport = 128,
  kKeygen = 256,
  kCheck = 512,
  kBench = 1024,
  kSc2Probe = 2048,
  kCompletion = 4096,
  kSweep = 8192,
  kMatch = 16384,

  kTrainers = kLocalRun | kLearnerAlone | kWorkers,
  kTrain = kTrainers | kActor,  // --mode=train.
  kLearning = kTrainers | kBench,
  kRunning = kTrain | kTest | kBench | kMatch,
  kPlaying = kRunning & ~kLearnerAlone,  // Those that make environments, or whose children do.
  kAnyCommand = ~0U,
};

}  // namespace command

// `springbok VERB [OPERAND...] [flags]`.
struct Verb {
  command::Id id;
  std::string_view name;
  std::string_view operands;  // As the help shows them. With "..." there may be any number.
  std::optional<std::string> Settings::* setting;  // That the first operand stands for, if any.
  std::string_view summary;
};

std::span<const Verb> AllVerbs();

// Of a command line without a verb.
command::Id CommandOf(const Config& config);

// As the user asks for it: a verb, --mode=train or --mode=test.
std::string CommandName(command::Id id);

}  // namespace springbok
