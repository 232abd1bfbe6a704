"""Whole runs with the defaults for users' levels: PPO, open bounds and greedy tests."""

import json
import shutil

import gymnasium
import pytest
import springbok as package
from conftest import ACTOR, LEARNER, OWN_ENVS, ROOT, read_checkpoint

FAR = "--level_name=gym:odd_envs:Far-v0"
AIM = "--level_name=gym:own_envs:Aim-v0"
OLD_RUN = ROOT / "tests/data/format1_gym"
AS_IT_WAS = {
    "loss": "vtrace",
    "normalize_advantages": "false",
    "hidden_sizes": "128,128",
    "separate_value_torso": "false",
    "state_dependent_deviation": "true",
    "open_action_bounds": "false",
}


def returns_of_test(springbok, *flags):
    job = springbok.train("--mode=test", "--json", *flags, env=OWN_ENVS).wait()
    [level] = json.loads(job.out)["levels"].values()
    return level["returns"]


def settings(springbok):
    lines = (springbok.logdir / "config.flags").read_text().splitlines()
    return dict(line[2:].split("=", 1) for line in lines if line.startswith("--"))


@pytest.mark.parametrize(
    ("low", "high", "best"), [("-inf", "inf", 3), (10, "inf", 12.5), ("-inf", -4, -4), (2, 6, 6)]
)
def test_the_best_action_is_reached_whichever_bounds_it_has(springbok, low, high, best):
    flags = [f"--env_options=low='{low}',high='{high}',best={best}", "--deterministic"]
    springbok.train(FAR, *flags, "--total_environment_frames=1e5", env=OWN_ENVS).wait()
    greedy = returns_of_test(springbok, FAR, "--greedy")
    assert min(greedy) > -0.1

    springbok.run("export", "run")
    env = gymnasium.make("odd_envs:Far-v0", low=low, high=high, best=best)
    agent = package.Agent(package.load_policy(springbok.logdir), env, greedy=True)
    assert agent.act(env.reset(seed=1)[0]) == pytest.approx([best], abs=0.03)


def test_a_greedy_test_draws_nothing(springbok):
    flags = ["--env_options=low=-1,high=1,best=0.5", "--learning_rate=0"]
    springbok.train(FAR, *flags, "--total_environment_frames=100", env=OWN_ENVS).wait()
    drawn, greedy = returns_of_test(springbok, FAR), returns_of_test(springbok, FAR, "--greedy")
    assert max(drawn) - min(drawn) > 0.5
    assert greedy == pytest.approx([-2] * 10, abs=0.1)  # Four steps with a mean near 0.


def test_the_guard_ends_a_batch_and_the_log_shows_it(springbok):
    flags = ["--level_name=gym:CartPole-v1", "--total_environment_frames=2000", "--deterministic"]
    flags += ["--learning_rate=0.01", "--ppo_epochs=6"]
    springbok.train(*flags, "--ppo_max_kl=0").wait()
    free = springbok.metrics()[-1]
    shutil.rmtree(springbok.logdir)
    springbok.train(*flags, "--ppo_max_kl=0.002").wait()
    guarded = springbok.metrics()[-1]
    assert free["epochs"] == 6 > guarded["epochs"] > 0
    assert free["kl_divergence"] > 0.002 >= guarded["kl_divergence"] >= 0
    assert 1 > free["clipped_share"] > guarded["clipped_share"]
    assert free["explained_variance"] < 1


def test_defaults_follow_the_spec_when_only_remote_actors_play(springbok, address):
    level = "--level_name=gym:Pendulum-v1"
    learner = springbok.train(level, *LEARNER, address, "--total_environment_frames=4000")
    springbok.start(level, ACTOR, address).wait()
    learner.wait()
    assert (settings(springbok)["ppo_clip"], settings(springbok)["discounting"]) == ("0.3", "0.993")
    shutil.rmtree(springbok.logdir)
    springbok.train("--level_name=gym:CartPole-v1", "--total_environment_frames=100").wait()
    assert (settings(springbok)["ppo_clip"], settings(springbok)["discounting"]) == ("0.2", "0.997")


def test_a_run_from_before_ppo_plays_and_resumes_as_it_was(springbok):
    shutil.copytree(OLD_RUN, springbok.logdir)
    frames = springbok.saved()
    before, _ = read_checkpoint(springbok.logdir / f"checkpoints/{frames}.safetensors")
    assert sum(returns_of_test(springbok, AIM, "--test_num_episodes=100")) > -50  # Chance: -300.
    springbok.train(AIM, f"--total_environment_frames={frames + 1000}", env=OWN_ENVS).wait()
    after, _ = read_checkpoint(springbok.logdir / f"checkpoints/{springbok.saved()}.safetensors")
    assert {n: t.shape for n, t in after.items()} == {n: t.shape for n, t in before.items()}
    assert AS_IT_WAS.items() <= settings(springbok).items()
    assert springbok.metrics()[-1]["episode_return"] >= -0.5


def test_the_flags_of_a_run_from_before_ppo_repeat_it(springbok):
    flags = [f"--flagfile={OLD_RUN}/config.flags", "--total_environment_frames=500"]
    assert springbok.train(*flags, env=OWN_ENVS).wait().err == ""
    assert AS_IT_WAS.items() <= settings(springbok).items()


def test_old_weights_keep_their_deviation(springbok):
    flags = [AIM, f"--init_from={OLD_RUN}", "--total_environment_frames=500"]
    refused = springbok.train(*flags, "--nostate_dependent_deviation", env=OWN_ENVS).wait(2)
    assert "depends on the state" in refused.err
    warned = springbok.train(*flags, "--initial_deviation=0.3", env=OWN_ENVS).wait()
    assert "--initial_deviation has no effect" in warned.err
    assert "--initial_deviation" in springbok.train(AIM, "--initial_deviation=0.5").wait(2).err
