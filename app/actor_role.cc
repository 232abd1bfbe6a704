#include <sys/resource.h>

#include <cstdlib>

#include "absl/log/log.h"
#include "app/contenders.h"
#include "app/flag_warning.h"
#include "app/roles.h"
#include "app/trial.h"
#include "common/signals.h"
#include "config/compare.h"
#include "launch/supervisor.h"

namespace springbok {

absl::Status RunActorRole(const Settings& given) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);  // An actor starts no learner, so this reaches none.
  SB_ASSIGN_OR_RETURN(const Options own, MakeOptions(given));
  SB_ASSIGN_OR_RETURN(const std::optional<Keys> keys, KeysOf(own));
  Settings unwarned = WarnOfUnusedFlags(given, command::kActor, /*run=*/nullptr);
  if (own.config.dry_run) {
    LOG(INFO) << "one actor: for the learner at " << own.config.learner_address
              << ", CUDA_VISIBLE_DEVICES=''";
    return absl::OkStatus();
  }
  std::optional<int> supervised_id;
  const auto configure = [&](int actor_id, const Flags& flags) -> absl::StatusOr<ActingOptions> {
    SB_ASSIGN_OR_RETURN(const Settings sent, FromFlags(flags, kToActors));
    SB_RETURN_IF_ERROR(CheckSame(given, sent, kBindsActors, "the learner's run"));
    SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given, sent));
    unwarned = WarnOfUnusedFlags(unwarned, command::kActor, &options.config);
    // DeepMind Lab can abort its process, so it plays in a supervised child.
    if (options.family == Family::kDmlab && !IsChild()) supervised_id = actor_id;
    if (supervised_id) return absl::CancelledError();
    if (const int niceness = options.config.actor_niceness;
        niceness > getpriority(PRIO_PROCESS, 0) && niceness > 0)
      setpriority(PRIO_PROCESS, 0, niceness);
    SB_RETURN_IF_ERROR(TryActing(options));
    ActingOptions acting = options.acting;
    acting.load_opponent = [&given](std::string_view bytes, const Spec& spec) {
      return LoadMember(bytes, spec, given);
    };
    return acting;
  };
  ActorOptions actor = {own.config.task, own.config.learner_address, own.learner.timeout_seconds,
                        configure, keys};
  absl::Status status = RunActor(actor);
  if (!supervised_id) return status;
  actor.actor_id = *supervised_id;
  status = SuperviseActor(actor.actor_id, ToFlags(given));
  if (absl::IsInternal(status)) GiveUp(actor, status);
  return status;
}

}  // namespace springbok
