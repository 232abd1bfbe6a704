"""Whole runs on the stand-in for DeepMind Lab, and one on the real thing at $DMLAB_PATH."""

import json
import os

import numpy as np
import pytest
from conftest import BUILD, ENDLESS, checkpoints, is_gone, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

REAL = os.environ.get("DMLAB_PATH")
STAND_IN = BUILD / "dmlab_stand_in/29"
SMALL = ["--model=mlp", "--width=8", "--height=8", "--unroll_length=10", "--num_actors=1"]
CANNOT_LOAD = {
    "natlab_fixed_large_map",
    "psychlab_arbitrary_visuomotor_mapping",
    "psychlab_continuous_recognition",
}


@pytest.fixture(autouse=True)
def temporary(monkeypatch, tmp_path_factory):
    """Installs the stand-in, and returns the folder for temporary files."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.delenv("DMLAB_PATH", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{STAND_IN}/bin")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def start_apart(springbok, address, *flags):
    learner = springbok.train("--job_name=learner", "--task=0", address, *flags)
    return learner, springbok.start("--job_name=actor", "--task=0", address)


def test_scalable_agents_commands(springbok, address, temporary):
    actor = springbok.start("--job_name=actor", "--task=0", address)
    flags = """--job_name=learner --task=0 --num_actors=1 --level_name=dmlab30 --batch_size=2
        --entropy_cost=0.0033391318945337044 --learning_rate=0.00031866995608948655
        --total_environment_frames=1000 --reward_clipping=soft_asymmetric --partial_suite"""
    learner = springbok.run(*flags.split(), address)
    actor.wait()
    [springbok.logdir] = (springbok.folder / "runs").iterdir()
    assert checkpoints(springbok.logdir) == [1600]
    assert learner.err.count("LEAVING OUT") == 3
    assert all(name in learner.err for name in CANNOT_LOAD)
    assert springbok.metrics()[-1]["dmlab30/partial"] == 1

    job = springbok.run("--mode=test", "--level_name=dmlab30", "--test_num_episodes=10")
    result = json.loads((springbok.logdir / "eval.json").read_text())
    levels = result["levels"]
    assert (result["partial"], set(result["left_out"]), len(levels)) == (True, CANNOT_LOAD, 27)
    assert {len(level["returns"]) for level in levels.values()} == {10}
    held_out = levels["rooms_collect_good_objects_test"]
    want = 100 * (np.mean(held_out["returns"]) - 0.073) / (10 - 0.073)
    assert held_out["human_normalized"] == pytest.approx(want)
    scores = np.array([level["human_normalized"] for level in levels.values()])
    assert result["scores"] == pytest.approx(
        {"no_cap": scores.mean(), "cap_100": np.minimum(scores, 100).mean()}
    )
    assert all(name in job.out for name in [*levels, "PARTIAL: 27 of 30"])
    assert not list(temporary.iterdir())


def test_one_actor_plays_every_level_and_the_score_is_logged(springbok):
    flags = ["--level_name=dmlab30", *SMALL, "--batch_size=30", "--total_environment_frames=3e4"]
    job = springbok.train(*flags, "--dataset_path=dummy", "--partial_suite").wait()
    assert job.err.count("--dataset_path=dummy") == 2
    assert len({row["level"] for row in springbok.episodes()}) == 29
    last = springbok.metrics()[-1]
    assert last["dmlab30/partial"] == 1
    board = EventAccumulator(str(springbok.logdir)).Reload()
    for tag in ["dmlab30/training_no_cap", "dmlab30/training_cap_100"]:
        assert board.Scalars(tag)[-1].value == pytest.approx(last[tag])
    assert board.Scalars("rooms_watermaze/episode_return")


@pytest.mark.parametrize("install", [STAND_IN, REAL], ids=["stand_in", "real"])
@pytest.mark.parametrize("inference", ["actor", "learner"])
def test_the_full_agent_is_on_policy_at_learning_rate_zero(springbok, install, inference):
    if install is None:
        pytest.skip("$DMLAB_PATH is not set")
    levels = "--level_name=rooms_select_nonmatching_object,language_select_described_object"
    flags = ["--learning_rate=0", "--precision=float32", "--popart", f"--inference={inference}"]
    sizes = ["--num_actors=1", "--envs_per_actor=2", "--total_environment_frames=1600"]
    springbok.train(levels, f"--dmlab_path={install}", *flags, *sizes).wait()
    gaps = [row["max_abs_log_rho"] for row in springbok.metrics()]
    assert max(gap for gap in gaps if gap is not None) <= 1e-5
    assert springbok.episodes()


def test_the_agent_learns_to_follow_an_instruction(springbok):
    # With one action a game, neither the last reward nor luck can tell it the side.
    level = ["--level_name=language_select_described_object", "--num_action_repeats=100"]
    recipe = ["--use_lstm=false", "--batch_size=16", "--optimizer=adam", "--entropy_cost=0.1"]
    springbok.train(*level, *SMALL, *recipe, "--total_environment_frames=8e6").wait()
    assert springbok.metrics()[-1]["episode_return"] >= 0.9


def test_a_slow_level_holds_up_no_other_actor(springbok):
    levels = "--level_name=dmlab:stand_in/slow,rooms_watermaze"
    springbok.train(levels, *SMALL, "--num_actors=2", "--envs_per_actor=1", ENDLESS)
    springbok.wait_for_actors(2)
    assert [row["actor"] for row in springbok.episodes()].index(0) >= 20


def test_a_slow_level_is_not_taken_for_a_dead_actor(springbok):
    # Its first batch takes 18 seconds.
    flags = ["--envs_per_actor=2", "--peer_timeout_secs=12", "--total_environment_frames=80"]
    assert springbok.train("--level_name=dmlab:stand_in/slow", *SMALL, *flags).wait().err == ""


@pytest.mark.parametrize("apart", [False, True])
def test_an_actor_that_aborts_is_started_again(springbok, address, temporary, apart):
    flags = ["--level_name=dmlab:stand_in/abort_once", *SMALL, "--total_environment_frames=8000"]
    jobs = start_apart(springbok, address, *flags) if apart else [springbok.train(*flags)]
    for job in jobs:
        job.wait()
    assert jobs[-1].err.count("actor 0 was ended by signal 6; starting it again") == 1
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("apart", [False, True])
def test_an_abort_that_repeats_ends_the_run_with_dmlabs_message(springbok, address, apart):
    flags = ["--level_name=dmlab:stand_in/abort", *SMALL, ENDLESS]
    for job in start_apart(springbok, address, *flags) if apart else [springbok.train(*flags)]:
        last_line = job.wait(1).err.splitlines()[-1]
        assert "died 5 times in a row" in last_line
        assert "script error: attempt to index a nil value" in last_line
    assert checkpoints(springbok.logdir)[-1] > 0


def test_an_actor_takes_its_game_process_with_it(springbok, address):
    _, actor = start_apart(springbok, address, "--level_name=rooms_watermaze", *SMALL, ENDLESS)
    springbok.wait_for_actors(1)
    [child] = actor.actors()
    actor.process.kill()
    wait_for(lambda: is_gone(child), "the game's process to go")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--level_name=dmlab30", "--dmlab_path=."], "github.com/google-deepmind/lab"),
        (["--level_name=natlab_fixed_large_map"], "Couldn't load maps/natlab_large.bsp"),
        (["--level_name=dmlab30"], "cannot load, and only --partial_suite"),
        (["--level_name=rooms_watermaze,psychlab_continuous_recognition"], "--dataset_path"),
        (["--level_name=dmlab30", "--envs_per_actor=2"], "use --envs_per_actor=8"),
    ],
)
def test_bad_input(springbok, flags, message):
    [line] = springbok.run(*flags, status=2).err.splitlines()
    assert message in line
    assert not (springbok.folder / "runs").exists()
