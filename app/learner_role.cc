#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "app/evaluator.h"
#include "app/flag_warning.h"
#include "app/league_start.h"
#include "app/roles.h"
#include "app/starting_point.h"
#include "app/tracker.h"
#include "app/trial.h"
#include "common/signals.h"
#include "common/text.h"
#include "config/compare.h"
#include "config/table.h"
#include "config/usage.h"
#include "launch/placement.h"
#include "launch/supervisor.h"
#include "learner/intake/http.h"
#include "learner/sync/coordinator.h"

namespace springbok {
namespace {

constexpr double kLeavingSeconds = 6;

void Announce(const Options& options, const LearnerSetup& setup) {
  const LearnerOptions& learner = options.learner;
  const bool resuming = setup.counters.starts > 0;
  LOG(INFO) << (resuming ? "resuming " : "training ") << options.environment.level_name << " in "
            << setup.directory->path().string()
            << (resuming ? " from " + HumanCount(setup.counters.frames) + " frames" : "")
            << (setup.start.weights_from.empty()
                    ? ""
                    : (resuming ? " with" : " from") +
                          (" the weights of " + setup.start.weights_from));
  for (const auto& [name, change] : setup.start.changed) {
    if (setup.counters.frames >= learner.total_frames) break;
    LOG(INFO) << "changed: --" << name << "=" << Printable(change.to) << ", from "
              << (change.from.empty() ? "nothing" : Printable(change.from));
  }
  LOG(INFO) << absl::StrFormat(
      "model: %s%s, %s loss, %s, batch %d x unroll %d, %s frames",
      ValueText(options.config, &Settings::model), learner.model.use_lstm ? " with LSTM" : "",
      ValueText(options.config, &Settings::loss), ValueText(options.config, &Settings::optimizer),
      learner.update.batch_size, learner.update.unroll_length, HumanCount(learner.total_frames));
  if (setup.group != nullptr) {
    LOG(INFO) << "learners: " << setup.group->size() << ", this one at "
              << setup.group->own_address() << "; gradients go " << setup.group->DescribeSums();
  }
  if (options.config.task < 0) {
    LOG(INFO) << "actors: " << learner.num_actors << (setup.group ? " beside them" : " here")
              << ", each with " << Plural(options.acting.environments, "environment");
  } else {
    LOG(INFO) << "actors: expected at " << setup.socket->address();
  }
}

// The first learner settles the run from its flags and its folder. The others get it from the
// first.
class LearnerRole {
 public:
  LearnerRole(Settings given, Options own, Place place)
      : given_(std::move(given)),
        options_(std::move(own)),
        place_(std::move(place)),
        monitor_(std::max(options_.learner.timeout_seconds, 2 * place_.group.timeout_seconds)) {}

  absl::Status Run(const Observer& observe) {
    quiet_ = observe != nullptr || rank() > 0;
    absl::Status status;
    try {
      status = Prepare();
      if (status.ok()) status = Train(observe);
    } catch (const GroupLost& lost) {
      status = StopSignal() != 0 ? CheckNotStopped() : absl::UnavailableError(lost.what());
    }
    // If all agreed to stop, the learners that this one started exit by themselves. If one was
    // lost, a short wait gets its own error, which says more than ours.
    const bool agreed = group_ != nullptr && (status.ok() || absl::IsCancelled(status));
    const absl::Status theirs = others_.Await(agreed ? kLeavingSeconds : 1);
    return absl::IsUnavailable(status) && !theirs.ok() ? theirs : status;
  }

 private:
  int rank() const { return place_.group.rank; }

  absl::Status Prepare() {
    SB_ASSIGN_OR_RETURN(keys_, KeysOf(options_));
    SB_RETURN_IF_ERROR(ServeHttp());
    if (rank() == 0) {
      SB_RETURN_IF_ERROR(SettleRun());
      if (place_.group.size == 1) return absl::OkStatus();
    }
    SB_RETURN_IF_ERROR(Meet());
    SB_ASSIGN_OR_RETURN(const Counters counters, ShareRun());
    if (rank() == 0) return absl::OkStatus();
    setup_.counters = counters;
    return Listen();
  }

  // Gives every learner the first one's settings, and returns its counters.
  absl::StatusOr<Counters> ShareRun() {
    const RunDescription run = BroadcastRun(
        *group_, {options_.learner.stored_flags, setup_.counters, options_.learner.stop_at_frames});
    if (rank() == 0) return run.counters;
    given_.stop_at_frames = run.stop_at_frames;
    SB_ASSIGN_OR_RETURN(inherited_, FromFlags(run.settings, kInCheckpoint));
    SB_RETURN_IF_ERROR(CheckSame(given_, inherited_, kInCheckpoint, "the first learner"));
    SB_RETURN_IF_ERROR(Adopt());
    return run.counters;
  }

  absl::StatusOr<Settled> Settle(const Spec& spec) {
    if (rank() == 0) SB_RETURN_IF_ERROR(Adopt(&spec));
    if (unchecked_league_)
      SB_RETURN_IF_ERROR(CheckFixedOpponents(*std::exchange(unchecked_league_, {}), spec, given_));
    if (group_) SB_RETURN_IF_ERROR(ShareRun().status());
    start_.settings = ToFlags(options_.config, kInConfig);
    return Settled{options_.learner, start_};
  }

  absl::Status ServeHttp() {
    if (options_.config.http_address.empty()) return absl::OkStatus();
    HostPort address = HostPort::Of(options_.config.http_address);
    if (address.port != 0 && place_.group.local_size > 1)
      address.port += rank() % place_.group.local_size;
    SB_ASSIGN_OR_RETURN(http_, HttpServer::Start(address, monitor_));
    LOG(INFO) << "metrics: http://" << HostPort{address.host, http_->port()}.ToString()
              << "/metrics";
    return absl::OkStatus();
  }

  absl::Status SettleRun() {
    SB_ASSIGN_OR_RETURN(StartingPoint start, FindStartingPoint(given_, quiet_));
    given_.checkpoint.reset();
    given_.init_from = start.origin;
    inherited_ = start.inherited;
    SB_RETURN_IF_ERROR(Adopt(start.checkpoint ? &start.checkpoint->spec : nullptr));
    SB_RETURN_IF_ERROR(CheckApplies(given_, start.latest, options_.family));
    if (options_.config.task < 0) {
      SB_ASSIGN_OR_RETURN(const Plan plan, TryLocally(options_, setup_.compute, &notes_));
      if (start.checkpoint) SB_RETURN_IF_ERROR(start.checkpoint->StateFor(plan).status());
      setup_.spec = plan.spec;
      SB_RETURN_IF_ERROR(Adopt(&plan.spec));
    }
    if (options_.learner.league) {
      SB_ASSIGN_OR_RETURN(setup_.league, OpenLeague(start, options_));
      given_.fixed_opponents = options_.config.fixed_opponents = FixedOpponentsOf(setup_.league);
      if (setup_.spec) {
        SB_RETURN_IF_ERROR(CheckFixedOpponents(setup_.league, *setup_.spec, given_));
      } else {
        unchecked_league_ = setup_.league;
      }
    }
    if (options_.learner.eval_every_frames > 0 && !quiet_) {
      SB_ASSIGN_OR_RETURN(evaluator_, MakeEvaluator(given_, options_, setup_.spec));
    }
    SB_RETURN_IF_ERROR(Listen());
    if (!quiet_)
      WarnOfUnusedFlags(given_, CommandOf(options_.config), &options_.config,
                        setup_.spec ? &*setup_.spec : nullptr);
    return StartFrom(std::move(start), options_.config, setup_);
  }

  absl::Status Adopt(const Spec* spec = nullptr) {
    SB_ASSIGN_OR_RETURN(options_, MakeOptions(given_, inherited_, place_.sharers, spec));
    SB_RETURN_IF_ERROR(CheckEnoughActors(options_));
    LearnerOptions& learner = options_.learner;
    learner.own_actors = static_cast<int>(ActorIdsOf(options_.config, rank()).size());
    if (options_.config.task < 0) learner.local_actors.count = learner.own_actors;
    learner.quiet = quiet_;
    SB_ASSIGN_OR_RETURN(setup_.compute, ComputeOf(options_.config, place_));
    return absl::OkStatus();
  }

  absl::Status Listen() {
    const HostPort address =
        ListeningAddress(given_, options_.config, rank(), group_ ? group_->own_address() : "");
    SB_RETURN_IF_ERROR(CheckGuarded(options_.config, "learner_address", address));
    SB_ASSIGN_OR_RETURN(setup_.socket, Socket::Listen(address.ToString(), keys_));
    return absl::OkStatus();
  }

  absl::Status Meet() {
    GroupOptions& group = place_.group;
    if (rank() == 0 && !group.agent_attempt) SB_RETURN_IF_ERROR(AwaitRendezvousName(group));
    absl::StatusOr<std::string> own;
    for (WaitClock clock; absl::IsUnavailable((own = ChooseOwnAddress(group)).status());) {
      if (clock.Seconds() > group.join_seconds) return BadInput(own.status().message());
      SB_RETURN_IF_ERROR(Pause(0.4));
    }
    SB_RETURN_IF_ERROR(own.status());
    for (const std::string& host : {*own, ChooseMeetingAddress(group, *own)})
      SB_RETURN_IF_ERROR(
          CheckGuarded(options_.config, "rendezvous_address", {host, group.rendezvous.port}));
    group.keys = keys_;
    if (place_.starts_others) {
      SB_RETURN_IF_ERROR(StartOthers());
    } else {
      LOG(INFO) << "learner " << rank() << " of " << group.size << ", at " << *own
                << ", is meeting the others at " << group.rendezvous.ToString();
    }
    SB_ASSIGN_OR_RETURN(group_, Group::Join(group, *own, [this] { return others_.Poll(); }));
    return absl::OkStatus();
  }

  absl::Status StartOthers() {
    Settings flags = given_;
    flags.rendezvous_address = place_.group.rendezvous.ToString();
    for (GroupOptions other = place_.group; ++other.rank < other.size;) {
      other.local_rank = other.rank;
      SB_RETURN_IF_ERROR(others_
                             .Add({absl::StrCat("learner ", other.rank),
                                   OwnProgram(ToFlags(flags), VariablesFor(other))})
                             .status());
    }
    return absl::OkStatus();
  }

  absl::Status Train(const Observer& observe) {
    if (rank() == 0 && !setup_.directory) {
      SB_ASSIGN_OR_RETURN(setup_.directory, OpenNewRun(options_));
    }
    if (group_) group_->OfferNccl(NcclFor(setup_.compute));
    Settings flags = Select(given_, kToOwnActors);
    HostPort address = HostPort::Of(setup_.socket->address());
    if (address.host == "0.0.0.0" || address.host == "::") address.host = "127.0.0.1";
    flags.learner_address = address.ToString();
    OwnActors actors(
        options_.config.task < 0 ? ActorIdsOf(options_.config, rank()) : std::vector<int>(),
        ToFlags(flags), options_.config.actor_timeout_secs);
    setup_.monitor = &monitor_;
    setup_.group = group_.get();
    setup_.observe = observe;
    setup_.evaluator = evaluator_.get();
    std::optional<Tracker> tracker;
    if (!quiet_ && !options_.config.wandb_project.empty())
      tracker.emplace(given_, options_, setup_.directory->path(), setup_.start.start);
    setup_.supervise = [&](const ActorRegistry& registry) {
      others_.Poll().IgnoreError();  // The next vote finds out that a learner has failed.
      if (tracker) tracker->Poll();
      std::vector<ConnectedActor> connected;
      for (const ActorInfo& actor : registry.own())
        connected.push_back({actor.id, actor.silent_seconds});
      return actors.Supervise(connected);
    };
    start_ = setup_.start;
    for (const auto& [name, value] : ToFlags(Select(given_, kInConfig)))
      start_.given.push_back(name);
    setup_.settle = [this](const Spec& spec) { return Settle(spec); };
    if (!options_.learner.quiet) Announce(options_, setup_);
    for (const std::string& note : notes_) LOG_IF(INFO, !options_.learner.quiet) << note;
    const absl::Status status = RunLearner(options_.learner, std::move(setup_));
    if (tracker) tracker->Finish(status.ok());
    return status;
  }

  Settings given_;
  Settings inherited_;  // From a checkpoint, or from the first learner.
  Start start_;
  bool quiet_ = false;
  Options options_;
  Place place_;
  std::optional<Keys> keys_;
  Monitor monitor_;
  std::unique_ptr<HttpServer> http_;
  Learners others_;
  std::unique_ptr<Group> group_;
  std::unique_ptr<Evaluator> evaluator_;
  LearnerSetup setup_;
  std::optional<LeagueState> unchecked_league_;  // Until an actor has brought the spec.
  std::vector<std::string> notes_;
};

}  // namespace

absl::Status RunLearnerRole(const Settings& given, const Observer& observe) {
  SB_ASSIGN_OR_RETURN(Options own, MakeOptions(given));
  SB_ASSIGN_OR_RETURN(Place place, PlaceOf(given, own.config));
  if (!own.config.dry_run) return LearnerRole(given, std::move(own), std::move(place)).Run(observe);
  SB_ASSIGN_OR_RETURN(own, MakeOptions(given, {}, place.sharers));
  SB_RETURN_IF_ERROR(CheckEnoughActors(own));
  WarnBeforeLaunch(given, CommandOf(own.config));
  return DescribeProcesses(own.config, place);
}

}  // namespace springbok
