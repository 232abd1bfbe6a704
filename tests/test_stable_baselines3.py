"""--loss=ppo against Stable-Baselines3's own update, on one batch and from the same weights."""

import copy
import shutil

import gymnasium
import numpy as np
import pytest
import torch
from conftest import LEARNER, read_checkpoint
from gymnasium import spaces
from mock_actor import MockActor
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

STEPS, COLUMNS, INPUTS = 16, 4, 5
ROWS = STEPS * COLUMNS
RATE = 0.004
# Our losses are sums where theirs are means, and our value loss has a factor of a half.
FLAGS = f"""
    --level_name=gym:Mock-v0 --loss=ppo --num_actors=1 --precision=float32
    --unroll_length={STEPS} --batch_size={COLUMNS} --total_environment_frames={ROWS}
    --ppo_minibatches=1 --ppo_max_kl=0 --ppo_clip=0.1 --noppo_renew_advantages
    --nonormalize_input --nopopart --hidden_sizes=64,64 --activation=tanh --initial_deviation=1
    --discounting=0.97 --vtrace_lambda=0.9 --entropy_cost=0.02 --baseline_cost=0.8
    --epsilon={1e-5 * ROWS} --max_grad_norm={0.5 * ROWS} --momentum=0.9 --decay=0.999
""".split()
LAYERS = {
    "mlp_extractor.policy_net.0": "torso.x.dense0",
    "mlp_extractor.policy_net.2": "torso.x.dense1",
    "mlp_extractor.value_net.0": "value.torso.x.dense0",
    "mlp_extractor.value_net.2": "value.torso.x.dense1",
    "action_net": "policy",
    "value_net": "value",
}


def by_their_names(tensors, kind, policy):
    """The policy layer's rows are the logits or means, and then those of the log deviations."""
    found = {}
    for name, parameter in policy.named_parameters():
        if name == "log_std":
            ours = tensors[f"{kind}/policy.bias"][len(parameter) :]
        else:
            layer, part = name.rsplit(".", 1)
            ours = tensors[f"{kind}/{LAYERS[layer]}.{part}"][: len(parameter)]
        found[name] = torch.tensor(ours)
    return found


class Batch:
    """Row t of `actions`, `rewards` and `ends` is the step that led to observation t."""

    def __init__(self, space):
        chance = np.random.default_rng(1)
        shape = (STEPS + 1, COLUMNS)
        self.continuous = isinstance(space, spaces.Box)
        self.observations = chance.normal(size=(*shape, INPUTS)).astype(np.float32)
        self.actions = (
            chance.normal(size=(*shape, 3)).astype(np.float32)
            if self.continuous
            else chance.integers(3, size=shape)
        )
        self.rewards = chance.normal(size=shape).astype(np.float32)
        self.ends = chance.random(shape) < 0.15
        self.log_probs = np.zeros((STEPS, COLUMNS), np.float32)

    def spec(self):
        return {
            "observations": [{"name": b"x", "kind": 2, "shape": [INPUTS], "stack": 1}],
            "heads": [{"name": b"action", "kind": 2 if self.continuous else 1, "size": 3}],
        }

    def block(self):
        actions = self.actions.ravel().tolist()
        return {
            "levels": [0] * COLUMNS,
            "frames": [{"data": self.observations.swapaxes(0, 1).tobytes()}],
            "choices": [-1] * self.ends.size if self.continuous else actions,
            "values": actions if self.continuous else [],
            "rewards": self.rewards.ravel().tolist(),
            "outcomes": self.ends.tobytes(),
            "log_probs": self.log_probs.ravel().tolist(),
        }

    @torch.no_grad()
    def play(self, model):
        """As if `model` had taken these actions."""
        buffer, seen = model.rollout_buffer, torch.tensor(self.observations)
        for t in range(STEPS):
            actions = self.actions[t + 1]
            values, log_probs, _ = model.policy.evaluate_actions(seen[t], torch.tensor(actions))
            buffer.add(seen[t], actions, self.rewards[t + 1], self.ends[t], values, log_probs)
            self.log_probs[t] = log_probs.numpy()
        buffer.compute_returns_and_advantage(model.policy.predict_values(seen[-1]), self.ends[-1])


def learn(springbok, address, batch, *flags):
    shutil.rmtree(springbok.logdir, ignore_errors=True)
    job = springbok.train(*LEARNER, address, *FLAGS, *flags)
    with MockActor(address) as mock:
        mock.join(COLUMNS, spec=batch.spec()).deliver(batch.block())
        job.wait()
    return read_checkpoint(springbok.logdir / f"checkpoints/{ROWS}.safetensors")[0]


def their_ppo(space, epochs):
    env = gymnasium.Env()
    env.observation_space, env.action_space = spaces.Box(-9, 9, (INPUTS,)), space
    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: copy.copy(env)] * COLUMNS),
        learning_rate=RATE,
        n_steps=STEPS,
        batch_size=ROWS,
        n_epochs=epochs,
        gamma=0.97,
        gae_lambda=0.9,
        clip_range=0.1,
        ent_coef=0.02,
        vf_coef=0.4,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    return model


@pytest.mark.parametrize("epochs", [1, 5])
@pytest.mark.parametrize("space", [spaces.Discrete(3), spaces.Box(-1, 1, (3,))], ids=str)
def test_losses_gradients_and_weights_are_theirs(springbok, address, space, epochs):
    batch, model = Batch(space), their_ppo(space, epochs)
    policy = model.policy
    first = by_their_names(learn(springbok, address, batch, "--learning_rate=0"), "weights", policy)
    policy.load_state_dict(first)
    batch.play(model)
    model.train()
    # They have no cost for a mean that is out of bounds.
    flags = [f"--learning_rate={RATE}", f"--ppo_epochs={epochs}", "--action_bound_cost=0"]
    ours = learn(springbok, address, batch, *flags)

    weights = by_their_names(ours, "weights", policy)
    gradients = by_their_names(ours, "mean_gradient", policy)
    for name, parameter in policy.named_parameters():
        theirs = policy.optimizer.state[parameter]["exp_avg"]
        assert (gradients[name] / ROWS - theirs).norm() <= 1e-4 * theirs.norm(), name
        moved = (parameter - first[name]).norm()
        assert (weights[name] - parameter).norm() <= 1e-3 * moved, name

    row, log = springbok.metrics()[-1], model.logger.name_to_value
    assert (log["train/clip_fraction"] > 0.1) == (epochs > 1)
    for name, figure in {
        "policy_gradient_loss": row["policy_loss"] / ROWS,
        "value_loss": 2 * row["baseline_loss"] / ROWS,
        "entropy_loss": row["entropy_loss"] / ROWS,
        "clip_fraction": row["clipped_share"],
        "approx_kl": row["kl_divergence"],
        "explained_variance": row["explained_variance"],
    }.items():
        if name != "approx_kl" or epochs == 1:  # Theirs is of the last epoch alone.
            assert figure == pytest.approx(log[f"train/{name}"], rel=1e-4, abs=1e-5), name
