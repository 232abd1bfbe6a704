#include "launch/workers_plan.h"

#include <algorithm>
#include <map>

#include "launch/ranks.h"
#include "launch/supervisor.h"

namespace springbok {
namespace {

constexpr int kUsualSshPort = 22;

// Each host is looked up once.
class Hosts {
 public:
  explicit Hosts(const WorkersFile& file) {
    for (const auto* rows : {&file.learners, &file.actors}) {
      for (const WorkerRow& row : *rows) {
        const std::string& host = row.login.host;
        if (facts_.contains(host)) continue;
        const bool loopback = IsLoopback(host);
        facts_[host] = {loopback, loopback || IsThisMachine(host)};
        if (!loopback && (outside_.empty() || !facts_[host].ours)) outside_ = host;
      }
    }
  }

  bool all_loopback() const { return outside_.empty(); }
  bool IsOurs(const WorkerRow& row) const { return facts_.at(row.login.host).ours; }

  // Other machines cannot reach a row that says localhost by that name.
  std::string PublicName(const WorkerRow& row) const {
    const std::string& host = row.login.host;
    return facts_.at(host).loopback && !all_loopback() ? AddressTowards(outside_).value_or(host)
                                                       : host;
  }

  std::optional<Login> LoginFor(const WorkerRow& row) const {
    const Login& login = row.login;
    const bool direct = IsOurs(row) && (login.port == 0 || login.port == kUsualSshPort);
    return direct ? std::nullopt : std::optional(login);
  }

 private:
  struct Facts {
    bool loopback = false;
    bool ours = false;
  };
  std::map<std::string, Facts> facts_;
  std::string outside_;
};

absl::Status TakeCount(std::string_view flag, const std::vector<WorkerRow>& rows,
                       std::optional<int>& count) {
  if (!count) count = static_cast<int>(rows.size());
  if (*count == std::ssize(rows)) return absl::OkStatus();
  return BadInput("--", flag, "=", *count, " conflicts with --workers_csv_path, which has ",
                  rows.size());
}

// A learner takes its own GPU from those of its row, which other rows may name too.
std::map<std::string, std::string> LearnerVariables(const WorkersFile& file, const Hosts& hosts,
                                                    int rank) {
  const WorkerRow& own = file.learners[rank];
  GroupOptions group = {.rank = rank, .size = static_cast<int>(file.learners.size())};
  for (const WorkerRow& other : file.learners) {
    if (other.login.host != own.login.host && !(hosts.IsOurs(other) && hosts.IsOurs(own))) continue;
    ++group.local_size;
    group.local_rank += other.line < own.line && other.gpus == own.gpus;
  }
  std::map<std::string, std::string> variables = VariablesFor(group);
  if (own.gpus) variables["CUDA_VISIBLE_DEVICES"] = *own.gpus;
  return variables;
}

}  // namespace

absl::Status TakeCounts(const WorkersFile& file, Settings& given) {
  SB_RETURN_IF_ERROR(TakeCount("num_learners", file.learners, given.num_learners));
  SB_RETURN_IF_ERROR(TakeCount("num_actors", file.actors, given.num_actors));
  if (given.job_name || given.task || given.learner_address) {
    const char* flag = given.job_name ? "job_name" : given.task ? "task" : "learner_address";
    return BadInput("--", flag, " conflicts with --workers_csv_path, whose rows say that");
  }
  return absl::OkStatus();
}

WorkersPlan PlanWorkers(const WorkersFile& file, Settings given) {
  given.workers_csv_path.reset();
  given.remote_program.reset();
  given.ssh_config.reset();
  given.key_file.reset();
  given.dry_run.reset();
  const Hosts hosts(file);
  // On our own machine a free port is better than the usual one.
  const auto address_of = [&](const WorkerRow& row, int port, int usual) {
    if (port == 0) port = hosts.IsOurs(row) ? FreePort().value_or(usual) : usual;
    return HostPort{hosts.PublicName(row), port}.ToString();
  };
  if (file.learners.size() > 1 && !given.rendezvous_address)
    given.rendezvous_address = address_of(file.learners[0], 0, GroupOptions().rendezvous.port);
  WorkersPlan plan = {.on_loopback = hosts.all_loopback()};
  std::vector<std::string> addresses;
  for (const WorkerRow& row : file.learners) {
    const int rank = static_cast<int>(addresses.size());
    Settings flags = given;
    flags.job_name = Job::kLearner;
    flags.task = rank;
    flags.learner_address = addresses.emplace_back(address_of(row, row.port, 8000 + rank));
    plan.learners.push_back({absl::StrCat("learner ", rank),
                             OwnProgram(ToFlags(flags), LearnerVariables(file, hosts, rank)),
                             hosts.LoginFor(row)});
  }
  Settings flags = Select(given, kToOwnActors);
  for (const WorkerRow& row : file.actors) {
    const int actor = static_cast<int>(plan.actors.size());
    flags.learner_address = addresses[actor % addresses.size()];
    plan.actors.push_back(
        {absl::StrCat("actor ", actor), ActorCommand(actor, ToFlags(flags)), hosts.LoginFor(row)});
  }
  return plan;
}

}  // namespace springbok
