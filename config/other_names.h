// What other libraries call our settings.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace springbok {

struct OtherName {
  std::string_view theirs;
  std::string_view ours;
  std::string_view caveat;  // Where the value does not carry over as it is.
};

// Stable-Baselines3's, CleanRL's, Sample Factory's and TorchBeast's. docs/migrating.md has the
// same.
inline constexpr auto kOtherNames = std::to_array<OtherName>({
    {"gamma", "discounting"},
    {"gae_lambda", "vtrace_lambda"},
    {"ent_coef", "entropy_cost"},
    {"exploration_loss_coeff", "entropy_cost"},
    {"vf_coef", "baseline_cost", "It is twice Stable-Baselines3's, and the same as CleanRL's."},
    {"value_loss_coeff", "baseline_cost", "It is twice as large."},
    {"algo", "loss"},
    {"clip_range", "ppo_clip"},
    {"clip_coef", "ppo_clip"},
    {"ppo_clip_ratio", "ppo_clip"},
    {"target_kl", "ppo_max_kl", "It is 1.5 times Stable-Baselines3's."},
    {"n_epochs", "ppo_epochs"},
    {"update_epochs", "ppo_epochs"},
    {"num_epochs", "ppo_epochs"},
    {"epochs", "ppo_epochs"},
    {"num_minibatches", "ppo_minibatches"},
    {"num_batches_per_epoch", "ppo_minibatches"},
    {"minibatch_size", "ppo_minibatches", "It is their number, not their size."},
    {"n_steps", "unroll_length"},
    {"num_steps", "unroll_length"},
    {"rollout", "unroll_length"},
    {"n_envs", "batch_size", "It is how many unrolls an update learns from."},
    {"num_envs", "batch_size", "It is how many unrolls an update learns from."},
    {"num_workers", "num_actors"},
    {"num_envs_per_worker", "envs_per_actor"},
    {"normalize_advantage", "normalize_advantages"},
    {"norm_adv", "normalize_advantages"},
    {"norm_obs", "normalize_input"},
    {"norm_reward", "popart"},
    {"normalize_returns", "popart"},
    {"lr", "learning_rate"},
    {"anneal_lr", "learning_rate_schedule"},
    {"lr_schedule", "learning_rate_schedule"},
    {"adam_eps", "epsilon"},
    {"alpha", "decay"},
    {"grad_norm_clipping", "max_grad_norm"},
    {"net_arch", "hidden_sizes"},
    {"encoder_mlp_layers", "hidden_sizes"},
    {"activation_fn", "activation"},
    {"nonlinearity", "activation"},
    {"log_std_init", "initial_deviation", "It is the deviation itself, not its logarithm."},
    {"initial_stddev", "initial_deviation"},
    {"adaptive_stddev", "state_dependent_deviation"},
    {"actor_critic_share_weights", "separate_value_torso", "It is the opposite."},
    {"use_rnn", "use_lstm"},
    {"env", "level_name"},
    {"env_id", "level_name"},
    {"total_timesteps", "total_environment_frames"},
    {"n_timesteps", "total_environment_frames"},
    {"total_steps", "total_environment_frames"},
    {"train_for_env_steps", "total_environment_frames"},
    {"train_dir", "logdir"},
    {"savedir", "logdir"},
    {"eval_deterministic", "greedy"},
});

// CleanRL writes its flags with hyphens. Null if `name` is none of these.
inline const OtherName* FindOtherName(std::string name) {
  std::ranges::replace(name, '-', '_');
  const auto* found = std::ranges::find(kOtherNames, name, &OtherName::theirs);
  return found == kOtherNames.end() ? nullptr : found;
}

}  // namespace springbok
