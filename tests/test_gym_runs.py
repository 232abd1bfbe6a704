"""Whole runs on environments that are easy to misread, slow to close, endless or talkative."""

import json
import re
import signal
import sys

import gymnasium
import onnxruntime
import pytest
import springbok as package
from conftest import ACTOR, ENDLESS, LEARNER, OWN_ENVS, wait_for

ONE = ["--num_actors=1", "--envs_per_actor=4"]
BRIEF = "--total_environment_frames=500"


def start(springbok, task, *flags):
    return springbok.train(f"--level_name=gym:odd_envs:{task}-v0", *flags, env=OWN_ENVS)


def evaluation(springbok):
    return json.loads((springbok.logdir / "eval.json").read_text())


def test_an_input_that_wakes_after_its_statistics_were_gathered_is_seen(springbok):
    flags = ["--normalize_frames=512", "--total_environment_frames=3e4", "--discounting=0"]
    start(springbok, "Late", *ONE, *flags, "--deterministic").wait()
    assert springbok.metrics()[-1]["episode_return"] >= 3.6  # Chance is 2.


def test_float_images_texts_and_nested_actions_are_learnt_and_exported(springbok):
    flags = ["--total_environment_frames=2.8e4", "--discounting=0", "--env_options=length = 1"]
    out = start(springbok, "Mixed", *ONE, *flags, "--deterministic").wait().out
    assert "options: length=1\n" in out and "actions: 3 choices, 2 choices, 1 Gaussian" in out
    assert re.search(r"observation depth: .* an image, 20 high and 24 wide, with 1 channel\n", out)
    start(springbok, "Mixed", "--mode=test", "--test_num_episodes=50").wait()
    assert evaluation(springbok)["mean_return"] >= 2.6  # Chance is 1.3.

    springbok.run("export", "run")
    policy, env = package.load_policy(springbok.logdir), gymnasium.make("odd_envs:Mixed-v0")
    for seed in range(10):
        agent = package.Agent(policy, env, greedy=True)
        assert env.step(agent.act(env.reset(seed=seed)[0]))[1] == 3


@pytest.mark.long
def test_onnx_takes_float_images_and_pooled_texts(springbok):
    start(springbok, "Mixed", *ONE, "--total_environment_frames=4000").wait()
    springbok.run("export", "run")
    policy = package.load_policy(springbok.logdir)
    policy.save_onnx(springbok.folder / "policy.onnx")
    session = onnxruntime.InferenceSession(springbok.folder / "policy.onnx")
    for inputs, ours in policy.example():
        [logits] = session.run(None, {name: value.numpy() for name, value in inputs.items()})
        assert logits == pytest.approx(ours["logits"].numpy(), abs=1e-4)


def test_an_observation_that_stops_fitting_ends_the_run(springbok):
    last = start(springbok, "Dim", *ONE).wait(2).err.splitlines()[-1]
    assert "camera is float64 of shape (24, 24, 1), from 0.392" in last
    assert "declared as Box(0, 255, (24, 24, 1), uint8)" in last


def test_a_mask_that_comes_late_is_refused_or_used(springbok):
    assert "--action_mask=always" in start(springbok, "LateMask", *ONE).wait(2).err
    springbok.logdir = springbok.folder / "masked"
    start(springbok, "LateMask", *ONE, BRIEF, "--action_mask=always").wait()
    assert {row["return"] for row in springbok.episodes()} == {0}


def test_a_missing_package_names_the_python(springbok):
    flags = ["--level_name=gym:LunarLander-v3", f"--python={sys.executable}"]
    assert f"the Python was {sys.executable}; --python" in springbok.run(*flags, status=2).err


def test_a_level_that_cannot_load_ends_a_run_or_a_test(springbok):
    levels = "--level_name=gym:CartPole-v1,gym:CartPol-v0"
    error = springbok.train(levels, *ONE).wait(2).err
    assert "gym:CartPol-v0 cannot load" in error and not springbok.logdir.exists()
    assert "LEAVING OUT" in springbok.train(levels, *ONE, BRIEF, "--partial_suite").wait().err
    assert "cannot load" in springbok.train("--mode=test", "--nopartial_suite").wait(2).err


def notes(springbok):
    log = springbok.folder / "log"
    return log.read_text().split() if log.exists() else []


@pytest.mark.parametrize(
    ("end", "status"), [("done", 0), ("signal", 143), ("fault", 2), ("all signalled", 143)]
)
def test_every_environment_is_closed(springbok, end, status):
    # Together they take longer than a silent actor is waited for.
    options = {"done": "seconds=1.6", "fault": "seconds=0.1,fault=step"}
    options = f"--env_options=log=log,{options.get(end, 'seconds=0.1,fault=close')}"
    job = start(springbok, "Slow", *ONE, options, BRIEF if end == "done" else ENDLESS)
    if status == 143:
        springbok.wait_for_actors(1)
        for process in [job.process, *(job.children() if end == "all signalled" else [])]:
            process.terminate()
    job.wait(status)
    assert notes(springbok).count("made") == notes(springbok).count("closed") >= 5


def test_a_constructor_that_hangs_is_named_and_can_be_stopped(springbok):
    hang = "--env_options=log=log,hang=made"
    job = start(springbok, "Slow", hang)
    timed = start(springbok, "Slow", hang, "--actor_timeout_secs=1")
    wait_for(lambda: notes(springbok), "a constructor")
    job.process.send_signal(signal.SIGINT)
    job.wait(130)
    assert (
        "gave up waiting for gym:odd_envs:Slow-v0 to be made after 1 seconds" in timed.wait(1).err
    )


def test_a_game_without_an_end_is_cut_off(springbok):
    flags = ["--env_options=length=-1", "--max_episode_steps=7"]
    start(springbok, "Cue", *ONE, BRIEF, *flags).wait()
    assert {row["length"] for row in springbok.episodes()} == {7}
    start(springbok, "Cue", "--mode=test", "--max_episode_steps=300").wait()
    assert 100 < evaluation(springbok)["mean_return"] <= 300


def test_nothing_that_is_printed_is_lost(springbok):
    flags = ["--env_options=log=log,width=2000", "--total_environment_frames=2000"]
    out = start(springbok, "Slow", *ONE, *flags).wait().out
    taken = [int(steps) for steps in re.findall(r"took (\d+) steps", out)]
    assert len(taken) == len(notes(springbok)) / 2
    assert out.count(f"actor 0: {'.' * 2000}\n") == sum(taken) >= 2000


def test_what_a_game_prints_stays_out_of_json(springbok):
    flags = ["--env_options=log=log,width=3", *ONE]
    start(springbok, "Slow", *flags, BRIEF).wait()
    test = start(springbok, "Slow", "--mode=test", "--json").wait()
    assert json.loads(test.out)["mean_return"] == 0 and "...\n" in test.err
    level = "--level_name=gym:odd_envs:Slow-v0"
    bench = springbok.run("bench", level, *flags, "--bench_secs=0.5", "--json", env=OWN_ENVS)
    assert "actors_to_start" in json.loads(bench.out) and "...\n" in bench.err


def test_an_actor_apart_says_how_it_reads_and_closes_all(springbok, address):
    level, options = "--level_name=gym:odd_envs:Slow-v0", "--env_options=log='log'"
    learner = springbok.train(*LEARNER, address, level, options, BRIEF, *ONE)
    out = springbok.run(ACTOR, address, level, env=OWN_ENVS).out
    learner.wait()
    assert "options: log='log'" in out and "observation: Discrete becomes a one-hot" in out
    assert notes(springbok).count("closed") == 5
