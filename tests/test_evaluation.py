"""Evaluation during training, and checkpoints by frames."""

import json
import time

import numpy as np
import pytest
from conftest import ACTOR, CATCH, LEARNER, OWN_ENVS, checkpoints, read_checkpoint, rows, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_workers import WORKERS, write_rows

GUESS = ["--level_name=gym:info_envs:Guess-v0", "--loss=vtrace", "--replay_fraction=0"]
GUESS += ["--batch_size=4", "--unroll_length=5", "--num_actors=1"]


def evaluations(springbok):
    return rows(springbok.logdir / "evaluations.jsonl")


def weights(folder, frames):
    tensors, _ = read_checkpoint(folder / f"checkpoints/{frames}.safetensors")
    return b"".join(tensors[name].tobytes() for name in sorted(tensors))


def test_evaluations_line_up_choose_the_best_and_change_no_weight(springbok):
    flags = [CATCH, "--deterministic", "--total_environment_frames=16000"]
    flags += ["--optimizer=adam", "--learning_rate=0.01"]
    marks = ["--eval_every_frames=5000", "--checkpoint_every_frames=5000", "--keep_checkpoints=1"]
    springbok.train(*flags, *marks, "--eval_episodes=50", "--greedy").wait()
    found = evaluations(springbok)
    assert [row["frames"] for row in found] == [5120, 10080, 15040, 16000]
    assert checkpoints(springbok.logdir) == [5120, 10080, 15040, 16000]
    assert {(row["level"], row["episodes"]) for row in found} == {("catch", 50)}
    assert found[-1]["mean_return"] > found[0]["mean_return"]
    best = max(reversed(found), key=lambda row: row["mean_return"])
    assert read_checkpoint(springbok.logdir / "best.safetensors")[1]["frames"] == best["frames"]
    assert not list((springbok.logdir / "unevaluated").iterdir())
    board = EventAccumulator(str(springbok.logdir)).Reload().Scalars("catch/evaluation_return")
    assert np.allclose([e.value for e in board], [row["mean_return"] for row in found])

    springbok.run(*flags, "--logdir=plain")
    assert weights(springbok.folder / "plain", 16000) == weights(springbok.logdir, 16000)


def test_training_goes_on_while_an_evaluation_hangs_and_a_kill_loses_none(springbok):
    (gate := springbok.folder / "gate").touch()
    flags = [*GUESS, "--total_environment_frames=3000", "--eval_every_frames=1000"]
    job = springbok.train(*flags, f"--eval_env_options=gate='{gate}',pay=2", env=OWN_ENVS)
    wait_for(lambda: "waiting for 3 evaluations" in job.out, "the end of training")
    assert springbok.saved() == 3000 and not evaluations(springbok)
    job.process.kill()
    job.process.wait()
    gate.unlink()
    springbok.train(GUESS[0], env=OWN_ENVS).wait()
    found = evaluations(springbok)
    assert [row["frames"] for row in found] == [1000, 2000, 3000]
    assert found[-1]["mean_return"] > 3 and "is_success" in found[-1]["info"]

    harder = ["--total_environment_frames=3020", "--eval_env_options=pay=-1"]
    springbok.train(GUESS[0], *harder, env=OWN_ENVS).wait()
    assert evaluations(springbok)[-1]["mean_return"] < 0
    assert read_checkpoint(springbok.logdir / "best.safetensors")[1]["frames"] == 3020
    assert len(list(springbok.logdir.glob("best.*.safetensors"))) == 1


def test_a_test_set_is_evaluated_by_a_learner_without_actors_and_a_failure_is_retried(
    springbok, address
):
    (fuse := springbok.folder / "fuse").touch()
    levels = ["gym:info_envs:Guess-v0", "gym:info_envs:Rich-v0"]
    flags = [*GUESS, *LEARNER, address, "--total_environment_frames=600", "--eval_every_frames=1e6"]
    own = [f"--eval_level_name={','.join(levels)}", f"--eval_env_options=fuse='{fuse}'"]
    job = springbok.train(*flags, *own, env=OWN_ENVS)
    springbok.run(ACTOR, address, GUESS[0], env=OWN_ENVS)
    assert "the fuse has blown" in job.wait().err and "tried again" in job.err
    small, large = evaluations(springbok)
    assert [small["level"], large["level"]] == levels
    assert small["mean_return"] <= 3 < large["mean_return"]

    error = springbok.train(GUESS[0], env=OWN_ENVS).wait(2).err
    assert "--eval_level_name" in error and "loaded only if this command names it" in error


def test_a_waiting_checkpoint_is_evaluated_with_the_settings_that_mend_it(springbok):
    flags = [
        *GUESS,
        "--total_environment_frames=40",
        "--eval_every_frames=40",
        "--env_options=steps=0",
    ]
    assert (
        "--max_episode_steps"
        in springbok.train(*flags, "--eval_episodes=1", env=OWN_ENVS).wait(2).err
    )
    springbok.train(GUESS[0], "--max_episode_steps=5", env=OWN_ENVS).wait()
    assert [row["frames"] for row in evaluations(springbok)] == [40]


@pytest.mark.long
def test_a_workers_file_waits_for_the_first_learners_last_evaluation(springbok):
    (gate := springbok.folder / "gate").touch()
    write_rows(springbok, *2 * ["learner,127.0.0.1", "actor,127.0.0.1"])
    flags = [*GUESS[:-1], "--total_environment_frames=400", "--eval_every_frames=400"]
    own = [WORKERS, f"--eval_env_options=gate='{gate}'"]
    job = springbok.train(*flags, *own, env=OWN_ENVS)
    wait_for(lambda: springbok.saved() == 400, "the end of training")
    time.sleep(12)  # Longer than a learner is given to save.
    gate.unlink()
    job.wait()
    assert [row["frames"] for row in evaluations(springbok)] == [400]


def test_levels_that_cannot_be_evaluated_are_refused_before_training(springbok):
    for level, words in [("tmaze", "but the run has"), ("cach", "did you mean catch")]:
        job = springbok.train(CATCH, "--eval_every_frames=1e9", f"--eval_level_name={level}")
        assert words in job.wait(2).err and f"--eval_level_name={level}" in job.err
    assert not springbok.logdir.exists()


def test_a_test_plays_the_same_games_on_any_number_of_threads(springbok):
    springbok.train("--level_name=cartpole", "--total_environment_frames=160").wait()
    played = []
    for threads in [1, 2, 7]:
        flags = ["--mode=test", "--json", "--test_num_episodes=37", f"--test_threads={threads}"]
        played.append(
            json.loads(springbok.train(*flags).wait().out)["levels"]["cartpole"]["returns"]
        )
    assert played[0] == played[1] == played[2] and len(played[0]) == 37 and len(set(played[0])) > 9


def test_a_run_stops_early_on_its_schedule_and_takes_anothers_weights(springbok):
    flags = [CATCH, "--total_environment_frames=6400", "--learning_rate=0.002"]
    flags += ["--checkpoint_every_frames=1600"]
    springbok.train(*flags, "--stop_at_frames=1600", "--num_learners=2").wait()
    assert springbok.saved() == 1600
    assert np.isclose(springbok.metrics()[-1]["learning_rate"], 0.0015)
    springbok.run(*flags, "--logdir=other", "--seed=2", "--stop_at_frames=3200")
    own = (springbok.logdir / "checkpoints/1600.safetensors").read_bytes()

    springbok.train("--copy_from=other", "--learning_rate=0", "--stop_at_frames=1760").wait()
    ours, counters = read_checkpoint(springbok.logdir / "checkpoints/1760.safetensors")
    theirs, _ = read_checkpoint(springbok.folder / "other/checkpoints/3200.safetensors")
    assert all(np.array_equal(ours[n], theirs[n]) for n in ours if n.startswith("weights/"))
    assert weights(springbok.logdir, 1600) == weights(springbok.folder / "other", 3200)
    assert (springbok.logdir / "replaced.1600.safetensors").read_bytes() == own
    start = rows(springbok.logdir / "starts.jsonl")[-1]
    assert start["weights_from"] == "other/checkpoints/3200.safetensors"
    assert start["settings"]["seed"] == "1" and counters["frames"] == 1760

    springbok.run("--level_name=tmaze", "--logdir=maze", "--total_environment_frames=160")
    assert "conflicts with --copy_from=maze" in springbok.train("--copy_from=maze").wait(2).err
    assert "needs a run" in springbok.run(CATCH, "--copy_from=other", status=2).err
