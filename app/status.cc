#include <nlohmann/json.hpp>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "actors/link.h"
#include "app/logdir.h"
#include "app/output.h"
#include "app/verbs.h"
#include "common/text.h"

namespace springbok {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kPatienceSeconds = 3;

absl::StatusOr<Json> AskLearner(const Settings& given, const Options& options) {
  SB_ASSIGN_OR_RETURN(const std::optional<Keys> keys, KeysOf(options));
  const double patience = given.peer_timeout_secs.value_or(kPatienceSeconds);
  SB_ASSIGN_OR_RETURN(Link link, Link::Connect(options.config.learner_address, patience, keys));
  SB_ASSIGN_OR_RETURN(const std::string text, link.AskStatus());
  Json status = Json::parse(text);
  status["running"] = true;
  return status;
}

absl::StatusOr<Json> ReadFolder(const fs::path& logdir) {
  const bool running = IsRunning(logdir);
  const absl::StatusOr<std::string> text = ReadFile(logdir / "status.json", 64 << 20);
  if (!text.ok() && !running)
    return BadInput("no run is known in ", logdir.string(), ": ", text.status().message());
  Json status = Json::parse(text.value_or("{}"));
  status["running"] = running;
  return status;
}

std::string Figure(const Json& value) {
  return value.is_number() ? absl::StrFormat("%.2f", value.get<double>()) : "-";
}

void PrintStatus(const Json& status) {
  if (!status.contains("frames")) {
    LOG(INFO) << "starting";
    return;
  }
  const bool running = status.at("running");
  LOG(INFO) << (running ? "running: " : "not running: ") << HumanCount(status.at("frames"))
            << " of " << HumanCount(status.at("total_frames")) << " frames in "
            << HumanDuration(status.at("seconds")) << ", return "
            << Figure(status.at("episode_return"));
  if (!running) return;
  LOG(INFO) << HumanCount(status.at("frames_per_second")) << " frames/s, policy lag "
            << Figure(status.at("policy_lag"))
            << ", bottleneck: " << Printable(status.at("bottleneck").get<std::string>());
  LOG(INFO) << Plural(status.at("learners"), "learner") << ", "
            << Plural(status.at("actors"), "actor") << "; " << status.at("refused") << " refused, "
            << status.at("stale_unrolls") << " stale unrolls, " << status.at("skipped_updates")
            << " skipped updates";
  std::multimap<int, Json> actors;
  for (const Json& actor : status.at("actor_list")) actors.emplace(actor.at("task"), actor);
  LOG(INFO) << "actor  learner  environments     unrolls   lag  silent";
  for (const auto& [id, actor] : actors) {
    LOG(INFO) << absl::StrFormat("%5d %8d %13d %11d %5d %6.1fs", id, actor.at("learner").get<int>(),
                                 actor.at("environments").get<int>(),
                                 actor.at("unrolls").get<int64_t>(), actor.at("lag").get<int64_t>(),
                                 actor.at("silent_seconds").get<double>());
  }
}

}  // namespace

absl::Status RunStatus(const Invocation& call) try {
  const Settings& given = call.given;
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given));
  const absl::StatusOr<fs::path> logdir = FindRun(given, "status");
  const bool by_folder = !given.learner_address && logdir.ok();
  SB_ASSIGN_OR_RETURN(const Json status,
                      by_folder ? ReadFolder(*logdir) : AskLearner(given, options));
  if (options.config.json) {
    PrintJsonLine(status.dump());
  } else {
    LOG(INFO) << (by_folder ? logdir->string() : options.config.learner_address);
    PrintStatus(status);
  }
  return absl::OkStatus();
} catch (const Json::exception&) {
  return Failure("the run's status is not in a form that this release knows");
}

}  // namespace springbok
