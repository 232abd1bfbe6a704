#include "config/validate.h"

#include "common/files.h"
#include "common/socket.h"
#include "common/text.h"

namespace springbok {
namespace {

absl::Status CheckUtf8(std::string_view name, const std::string& value) {
  if (value == ValidUtf8(value)) return absl::OkStatus();
  return BadInput("--", name, "=", Printable(value), " is not UTF-8 text");
}

absl::Status CheckRole(const Config& config) {
  if (config.job_name == Job::kActor && config.mode == Mode::kTest)
    return BadInput("--job_name=actor has no part in --mode=test, which is one process");
  if (config.job_name == Job::kLearner && config.task >= config.num_learners) {
    return BadInput("--task=", config.task,
                    " is not valid for a learner; it must be below --num_learners=",
                    config.num_learners, ", or -1 to start the actors too");
  }
  if (!config.fixed_opponents.empty() && config.opponents != OpponentChoice::kLeague)
    return BadInput("--fixed_opponents needs --opponents=league");
  if (!config.record.empty() && config.mode != Mode::kTest)
    return BadInput("--record needs --mode=test");
  if (config.deterministic && config.inference == InferencePlace::kLearner) {
    return BadInput(
        "--deterministic needs --inference=actor: the learner batches queries as they come");
  }
  return absl::OkStatus();
}

absl::Status CheckPpo(const Config& config) {
  if (config.loss != PolicyLoss::kPpo) return absl::OkStatus();
  if (config.sync_every > 1 && config.sync_mode == SyncChoice::kGlobal) {
    return BadInput("--loss=ppo cannot add up the gradients of --sync_every=", config.sync_every,
                    " batches; use --sync_mode=local, or a larger --batch_size");
  }
  const int64_t parts = int64_t{config.batch_size} * (config.use_lstm ? 1 : config.unroll_length);
  if (config.ppo_minibatches <= parts) return absl::OkStatus();
  return BadInput("--ppo_minibatches=", config.ppo_minibatches, " is too many for a batch of ",
                  Plural(parts, config.use_lstm ? "unroll" : "step"),
                  config.use_lstm ? ", which an LSTM needs whole" : "");
}

absl::Status CheckAddress(std::string_view name, const std::string& address) {
  const absl::Status valid = ValidateAddress(address);
  if (valid.ok()) return absl::OkStatus();
  return BadInput("--", name, "=", Printable(address), " is not valid; ", valid.message());
}

// Pointing into a run would start another inside it.
absl::Status CheckLogdir(const std::string& logdir) {
  fs::path path = fs::path(logdir + "/").lexically_normal().parent_path();
  if (path.extension() == ".safetensors") path = path.parent_path();
  std::error_code ignored;
  if (path.filename() != "checkpoints" || !fs::exists(path.parent_path() / "config.flags", ignored))
    return absl::OkStatus();
  return BadInput("--logdir=", logdir, " is inside a run; use --logdir=",
                  path.has_parent_path() ? path.parent_path().string() : ".");
}

}  // namespace

// A checkpoint keeps these as UTF-8, and a resumed run takes them from there. A plug-in's path is
// given anew each time.
absl::Status CheckStorable(const Settings& given) {
  if (given.level_name && !given.level_name->starts_with("plugin:"))
    SB_RETURN_IF_ERROR(CheckUtf8("level_name", *given.level_name));
  SB_RETURN_IF_ERROR(CheckUtf8("log_info", given.log_info.value_or("")));
  SB_RETURN_IF_ERROR(CheckUtf8("eval_env_options", given.eval_env_options.value_or("")));
  return CheckUtf8("env_options", given.env_options.value_or(""));
}

absl::Status CheckAllowed(const Config& config) {
  return FromFlags(ToFlags(config, kInConfig), kInConfig).status();
}

absl::Status CheckConsistent(const Config& config) {
  SB_RETURN_IF_ERROR(CheckRole(config));
  SB_RETURN_IF_ERROR(CheckPpo(config));
  SB_RETURN_IF_ERROR(CheckAddress("learner_address", config.learner_address));
  SB_RETURN_IF_ERROR(CheckAddress("rendezvous_address", config.rendezvous_address));
  if (!config.http_address.empty())
    SB_RETURN_IF_ERROR(CheckAddress("http_address", config.http_address));
  return CheckLogdir(config.logdir);
}

}  // namespace springbok
