"""Sample Factory with EnvPool: V-trace on Pong, PPO on CartPole. Prints "learnt N" at updates.

Usage: run_sample_factory.py FOLDER nature|deep|mlp SETTING float32|bfloat16
"""

import sys
from typing import Any

import envpool
import torch
from sample_factory.algo.learning.learner import Learner
from sample_factory.algo.utils.misc import LEARNER_ENV_STEPS
from sample_factory.envs.env_utils import register_env
from sample_factory.model.actor_critic import ActorCriticSharedWeights
from sample_factory.train import make_runner
from sf_examples.envpool.atari.train_envpool_atari import parse_atari_args, register_atari_envs
from sf_examples.envpool.envpool_wrappers import EnvPoolResetFixWrapper

# One pass over each batch of 32 unrolls of 20 steps, or for CartPole of 1,024 unrolls of 32.
COMMON = """--env=atari_pong --device=cpu --with_vtrace=True --rollout=20 --recurrence=20
    --batch_size=640 --num_epochs=1 --num_batches_per_epoch=1 --normalize_input=False
    --normalize_returns=False --train_for_env_steps=1000000000 --save_every_sec=100000
    --set_workers_cpu_affinity=False --decorrelate_envs_on_one_worker=False"""
MODELS = {
    "nature": "--encoder_conv_architecture=convnet_atari --encoder_conv_mlp_layers 512",
    "deep": """--encoder_conv_architecture=resnet_impala --encoder_conv_mlp_layers 256
        --use_rnn=True --rnn_type=lstm --rnn_size=256""",
    "mlp": """--env=cartpole --encoder_mlp_layers 128 128 --nonlinearity=relu --env_frameskip=1
        --obs_scale=1 --rollout=32 --recurrence=1 --batch_size=8192 --num_batches_per_epoch=4
        --with_vtrace=False""",
}
SETTINGS = {
    "serial": "--serial_mode=True --async_rl=False --num_workers=1 --env_agents=32",
    "async-1x32": "--serial_mode=False --async_rl=True --num_workers=1 --env_agents=32",
    "async-2x16": "--serial_mode=False --async_rl=True --num_workers=2 --env_agents=16",
    "serial-1024": "--serial_mode=True --async_rl=False --num_workers=1 --env_agents=1024",
    "async-1x1024": "--serial_mode=False --async_rl=True --num_workers=1 --env_agents=1024",
    "async-2x512": "--serial_mode=False --async_rl=True --num_workers=2 --env_agents=512",
}


# With V-trace, release 2.1.1 crashes when it gathers its summaries.
Learner._should_save_summaries = lambda _: False

# Its workers import this file too, with the same arguments.
if sys.argv[-1] == "bfloat16":
    in_bfloat16 = torch.autocast("cpu")(ActorCriticSharedWeights.forward_head)
    ActorCriticSharedWeights.forward_head = lambda *arguments: in_bfloat16(*arguments).float()


def make_cartpoles(_name: str, config: Any, *_: Any, **__: Any) -> Any:
    count = config.env_agents
    env = EnvPoolResetFixWrapper(
        envpool.make("CartPole-v1", "gymnasium", num_envs=count, num_threads=1)
    )
    env.num_agents = count
    return env


def report(_runner: Any, message: dict[str, Any], _policy: int) -> None:
    print("\nlearnt", message[LEARNER_ENV_STEPS], flush=True)


def main() -> None:
    folder, model, setting, _ = sys.argv[1:]
    register_atari_envs()
    register_env("cartpole", make_cartpoles)
    flags = f"{COMMON} {MODELS[model]} {SETTINGS[setting]}".split()
    _, runner = make_runner(parse_atari_args([*flags, f"--train_dir={folder}"]))
    runner.policy_msg_handlers[LEARNER_ENV_STEPS].append(report)
    runner.init()
    runner.run()


if __name__ == "__main__":
    main()
