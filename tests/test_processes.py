"""Roles started apart, signals, and processes that die."""

import contextlib
import os
import signal

import psutil
import pytest
from conftest import CATCH, ENDLESS, LEARNER, checkpoints, is_gone, wait_for
from faults import usage


def start_actor(springbok, address, task=0, *flags):
    return springbok.start("--job_name=actor", f"--task={task}", address, *flags)


def test_roles_start_in_any_order_and_all_exit_with_zero(springbok, address):
    early = start_actor(springbok, address, 0)
    wait_for(lambda: "waiting for a learner" in early.out, "the actor to wait")
    flags = ["--level_name=pong", "--num_actors=2", "--total_environment_frames=1e4"]
    learner = springbok.train(*LEARNER, address, *flags, "--rom_path=the learner has no game")
    wait_for(lambda: "learner: " in learner.out, "the learner")
    early.process.suspend()  # Or it could end the run alone.
    late = start_actor(springbok, address, 1)
    wait_for(lambda: "delivering" in late.out or is_gone(late.process), "the late actor")
    early.process.resume()
    for job in [learner, early, late]:
        job.wait()
    assert checkpoints(springbok.logdir) == [10240]


def test_an_actor_for_another_run_is_refused_and_the_learner_lives(springbok, address):
    learner = springbok.train(*LEARNER, address, CATCH, "--num_actors=1")
    wrong = start_actor(springbok, address, 0, "--level_name=cartpole").wait(2)
    assert "--level_name=cartpole conflicts with the learner's run" in wrong.err
    start_actor(springbok, address, 0, "--envs_per_actor=40").wait()
    learner.wait()
    assert len({row["seed"] for row in springbok.episodes()}) == 40


def test_two_local_runs_at_once(springbok):
    for job in [springbok.start(CATCH, "--total_environment_frames=1e5") for _ in range(2)]:
        job.wait()
    assert len(list(springbok.folder.glob("runs/*/checkpoints/100000.safetensors"))) == 2


def test_only_actors_lose_sight_of_the_gpus(springbok):
    job = springbok.train(CATCH, ENDLESS, "--num_actors=2", env={"CUDA_VISIBLE_DEVICES": "3,5"})
    springbok.wait_for_actors(2)
    assert job.process.environ()["CUDA_VISIBLE_DEVICES"] == "3,5"
    assert [actor.environ().get("CUDA_VISIBLE_DEVICES") for actor in job.actors()] == ["", ""]
    assert {link.laddr.ip for link in job.process.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_behind(springbok, stop):
    job = springbok.train(CATCH, ENDLESS, "--num_actors=3")
    springbok.wait_for_actors(3)
    actors = job.actors()
    actors[0].suspend()
    os.killpg(job.process.pid, stop)
    job.wait(-stop if stop == signal.SIGKILL else 128 + stop)
    wait_for(lambda: all(map(is_gone, actors)), "the actors to go")
    if stop != signal.SIGKILL:
        assert checkpoints(springbok.logdir) == [springbok.metrics()[-1]["frames"]]
        assert job.err == ""


def test_an_idle_learner_saves_on_sigterm_after_many_other_signals(springbok, address):
    learner = springbok.train(*LEARNER, address, CATCH, ENDLESS)
    actor = start_actor(springbok, address)
    springbok.wait_for_actors(1)
    actor.process.terminate()
    actor.wait(143)
    for _ in range(100):
        learner.process.send_signal(signal.SIGCHLD)
    learner.process.terminate()
    learner.wait(143)
    assert checkpoints(springbok.logdir) == [springbok.metrics()[-1]["frames"]]


def test_a_killed_actor_is_replaced_under_a_threaded_learner(springbok):
    flags = ["--model=nature", "--learner_threads=2", "--num_actors=1", "--envs_per_actor=4"]
    job = springbok.train(CATCH, ENDLESS, *flags)
    wait_for(lambda: any(row["frames"] > 1600 for row in springbok.episodes()), "ten updates")
    job.actors()[0].kill()
    wait_for(lambda: len({row["seed"] for row in springbok.episodes()}) == 8, "a new actor")
    assert "actor 0 was ended by signal 9" in job.err


def test_an_actor_that_always_dies_ends_the_run(springbok):
    job = springbok.train(CATCH, ENDLESS, "--num_actors=1")

    def kill_actors():
        for actor in job.actors():
            with contextlib.suppress(psutil.NoSuchProcess):
                actor.kill()
        return "times in a row" in job.err

    wait_for(kill_actors, "the run to give up")
    assert "actor 0 died 5 times in a row" in job.wait(1).err


def test_each_side_gives_up_on_the_other(springbok, address):
    assert (
        "no learner answered"
        in start_actor(springbok, address, 0, "--peer_timeout_secs=1").wait(1).err
    )
    actor = start_actor(springbok, address)
    wait_for(lambda: "waiting for a learner" in actor.out, "the actor to wait")
    learner = springbok.train(*LEARNER, address, CATCH, ENDLESS, "--peer_timeout_secs=4")
    springbok.wait_for_actors(1)
    actor.process.kill()
    assert "no actor delivered" in learner.wait(1).err
    assert checkpoints(springbok.logdir)


def test_a_run_killed_before_its_first_save_resumes_with_its_settings(springbok):
    job = springbok.train(CATCH, ENDLESS, "--checkpoint_secs=1e6")
    springbok.wait_for_actors(1)
    job.process.kill()
    job.wait(-signal.SIGKILL)
    assert "resuming catch" in springbok.train("--total_environment_frames=160").wait().out
    assert checkpoints(springbok.logdir) == [160]


def test_threads_and_descriptors_stay_flat_through_restarts_and_saves(springbok):
    job = springbok.train(
        CATCH, ENDLESS, "--num_actors=1", "--envs_per_actor=4", "--checkpoint_secs=0.1"
    )
    counts = []
    for restarts in range(5):
        wait_for(
            lambda n=restarts: len({row["seed"] for row in springbok.episodes()}) > 4 * n,
            "an actor",
        )
        counts.append(usage(job.process)[1:])
        if restarts < 4:
            job.actors()[0].kill()
    # A save holds a file open for a moment, but a leak would for ever.
    wait_for(lambda: usage(job.process)[1:] <= counts[1], f"the counts of {counts} to fall back")
