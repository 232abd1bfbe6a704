#include <algorithm>
#include <csignal>
#include <map>

#include "absl/log/log.h"
#include "absl/strings/str_replace.h"
#include "app/flag_warning.h"
#include "app/logdir.h"
#include "app/roles.h"
#include "app/trial.h"
#include "common/console.h"
#include "common/signals.h"
#include "common/text.h"
#include "launch/supervisor.h"
#include "launch/workers_plan.h"

namespace springbok {
namespace {

// An sshd turns new connections away once ten have not yet logged in.
constexpr int kMaxConnecting = 8;
constexpr double kSavingSeconds = 9;

void PrintCommand(const PlannedProcess& process) {
  std::string line = process.role + ": here:";
  if (const std::optional<Login>& login = process.login) {
    line =
        absl::StrCat(process.role, ": through ssh to ", login->user, login->user.empty() ? "" : "@",
                     login->host, login->port > 0 ? absl::StrCat(" port ", login->port) : "",
                     login->password.empty() ? ":" : ", with a password:");
  }
  for (const auto& [name, value] : process.command.environment)
    absl::StrAppend(&line, " ", name, "=", ShellQuote(value));
  for (const std::string& word : process.command.arguments)
    absl::StrAppend(&line, " ", ShellQuote(word));
  LOG(INFO) << line;
}

// As the process would have printed it without a supervisor.
std::string LogTextOf(const Event& event) {
  if (event.kind == Event::Kind::kOutput || event.text.empty()) return event.text;
  const char* prefix = event.kind == Event::Kind::kError     ? "springbok: "
                       : event.kind == Event::Kind::kWarning ? "springbok: warning: "
                                                             : "";
  return absl::StrCat(prefix, event.text, "\n");
}

class Launcher {
 public:
  Launcher(const Options& options, fs::path logs, std::string key_text, ScratchFolder secrets)
      : ssh_{options.config.ssh_config, options.config.remote_program},
        silence_seconds_(options.config.actor_timeout_secs),
        logs_(std::move(logs)),
        key_text_(std::move(key_text)),
        secrets_(std::move(secrets)) {}
  ~Launcher() { StopActors(actors_); }

  absl::Status Run(const WorkersPlan& plan) {
    absl::Status status = Start(plan);
    while (status.ok() && learners_.running() == std::ssize(plan.learners)) {
      status = Pause(kPollSeconds / 2);
      status.Update(learners_.Poll());
      status.Update(SuperviseActors());
    }
    // The first learner may have evaluations to wait for after the others have finished.
    while (status.ok() && learners_.running() > 0) {
      status = Pause(kPollSeconds / 2);
      status.Update(learners_.Poll());
    }
    if (!status.ok()) learners_.Signal(SIGTERM);
    // A learner's failure is the likelier cause of an actor's.
    SB_RETURN_IF_ERROR(learners_.Await(kSavingSeconds));
    return status.ok() ? CheckNotStopped() : status;
  }

 private:
  absl::Status Start(const WorkersPlan& plan) {
    if (!key_text_.empty()) SB_RETURN_IF_ERROR(WriteKeyFile(secrets_.path() / "key", key_text_));
    for (const PlannedProcess& process : plan.actors) {
      SB_ASSIGN_OR_RETURN(Child child, ChildFor(process));
      SupervisedActor& actor = actors_.emplace(actors_.size(), std::move(child)).first->second;
      SB_RETURN_IF_ERROR(Listen(process, actor.child(), /*is_first_learner=*/false));
    }
    for (const PlannedProcess& process : plan.learners) {
      SB_ASSIGN_OR_RETURN(Child child, ChildFor(process));
      SB_ASSIGN_OR_RETURN(Child * started, learners_.Add(std::move(child)));
      SB_RETURN_IF_ERROR(
          Listen(process, *started, /*is_first_learner=*/&process == plan.learners.data()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Child> ChildFor(const PlannedProcess& process) const {
    if (process.login) {
      SB_ASSIGN_OR_RETURN(Command ssh, SshCommand(*process.login, ssh_));
      return Child(process.role + " on " + process.login->host, std::move(ssh),
                   RunRequest(process.command, key_text_));
    }
    Command command = process.command;
    if (!key_text_.empty())
      command.arguments.push_back("--key_file=" + (secrets_.path() / "key").string());
    return Child(process.role, std::move(command));
  }

  // All of a child's lines go to its log. The console gets the first learner's, and every warning.
  absl::Status Listen(const PlannedProcess& process, Child& child, bool is_first_learner) {
    SB_ASSIGN_OR_RETURN(
        AppendFile opened,
        AppendFile::Open(logs_ / (absl::StrReplaceAll(process.role, {{" ", "-"}}) + ".log")));
    child.set_listener([this, log = std::make_shared<AppendFile>(std::move(opened)), &child,
                        is_first_learner](const Event& event) {
      log->Append(LogTextOf(event)).IgnoreError();
      if (event.kind == Event::Kind::kWarning) child.Show(event);
      if (event.kind == Event::Kind::kOutput && is_first_learner)
        ShowLines(PrintableLines("", event.text));
      if (event.kind == Event::Kind::kActorSilent && actors_.contains(event.number))
        actors_.at(event.number).KillIfOlderThan(silence_seconds_);
    });
    return absl::OkStatus();
  }

  absl::Status SuperviseActors() {
    auto connecting = std::ranges::count_if(
        actors_, [](auto& entry) { return entry.second.child().connecting(); });
    for (auto entry = actors_.begin(); entry != actors_.end();) {
      SupervisedActor& actor = entry->second;
      const bool idle = !actor.child().running();
      const bool must_wait = idle && connecting >= kMaxConnecting;
      SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status,
                          must_wait ? std::nullopt : actor.Poll());
      connecting += idle && actor.child().connecting();
      if (exit_status.value_or(0) != 0 && StopSignal() == 0)
        SB_RETURN_IF_ERROR(actor.ScheduleRestart(*exit_status));
      entry = exit_status == 0 ? actors_.erase(entry) : std::next(entry);
    }
    return absl::OkStatus();
  }

  SshOptions ssh_;
  double silence_seconds_;
  fs::path logs_;
  std::string key_text_;
  ScratchFolder secrets_;
  Learners learners_;
  std::map<int, SupervisedActor> actors_;  // By actor id.
};

absl::StatusOr<WorkersFile> ReadWorkersFile(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxWorkersBytes);
  if (!bytes.ok()) return BadInput("--workers_csv_path: ", bytes.status().message());
  SB_ASSIGN_OR_RETURN(WorkersFile file, ParseWorkersFile(*bytes, path));
  for (const std::string& column : file.unknown_columns)
    LOG(WARNING) << path << ": the column " << column << " is ignored";
  return file;
}

absl::StatusOr<WorkersPlan> CheckAndPlan(const WorkersFile& file, Settings given) {
  SB_RETURN_IF_ERROR(TakeCounts(file, given));
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given));
  SB_RETURN_IF_ERROR(CheckEnoughActors(options));
  WarnBeforeLaunch(given, command::kWorkers);
  return PlanWorkers(file, std::move(given));
}

}  // namespace

absl::Status RunWorkers(const Settings& given) {
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given));
  SB_ASSIGN_OR_RETURN(const WorkersFile file, ReadWorkersFile(options.config.workers_csv_path));
  SB_ASSIGN_OR_RETURN(std::optional<Keys> keys, KeysOf(options));
  SB_ASSIGN_OR_RETURN(WorkersPlan plan, CheckAndPlan(file, given));
  if (options.config.dry_run) {
    std::ranges::for_each(plan.learners, PrintCommand);
    std::ranges::for_each(plan.actors, PrintCommand);
    return absl::OkStatus();
  }
  if (!keys && !plan.on_loopback && !options.config.insecure) {
    SB_ASSIGN_OR_RETURN(keys, NewKeys());
  }
  SB_ASSIGN_OR_RETURN(const fs::path logdir, ChooseLogdir(options));
  if (IsRunning(logdir)) return BadInput("--logdir=", logdir.string(), " is in use by another run");
  if (options.config.logdir.empty())
    plan.learners[0].command.arguments.push_back("--logdir=" + logdir.string());
  std::error_code error;
  fs::create_directories(logdir / "logs", error);
  if (error) return BadInput("cannot write to --logdir=", logdir.string(), ": ", error.message());
  LOG(INFO) << "starting " << Plural(std::ssize(plan.learners), "learner") << " and "
            << Plural(std::ssize(plan.actors), "actor") << "; their logs are in "
            << (logdir / "logs").string();
  SB_ASSIGN_OR_RETURN(ScratchFolder secrets, ScratchFolder::Make());
  return Launcher(options, logdir / "logs", keys ? KeyFileText(*keys) : "", std::move(secrets))
      .Run(plan);
}

}  // namespace springbok
