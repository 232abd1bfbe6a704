"""The promises of docs/reliability.md. scripts/test --faults runs them at full length."""

import os
import random
import signal
import time

import numpy as np
import pytest
from conftest import (
    ACTOR,
    CATCH,
    ENDLESS,
    LEARNER,
    checkpoints,
    free_port,
    is_gone,
    read_checkpoint,
    wait_for,
)
from faults import BAD_UNROLLS, LONG, SEED, Faults, usage
from mock_actor import STEPS, MockActor, block
from namespaces import hosts, namespace, run_in


def wait_for_metric(springbok, name, least):
    wait_for(lambda: any(row[name] >= least for row in springbok.metrics()), f"{name} of {least}")


def assert_logs_run_forwards(springbok):
    for log in [springbok.metrics(), springbok.episodes()]:
        for key in ["frames", "seconds"]:
            assert [row[key] for row in log] == sorted(row[key] for row in log)


def test_soak(springbok, address):
    actors, seconds = (64, 1800) if LONG else (6, 20)
    flags = [f"--num_actors={actors}", "--envs_per_actor=2", "--checkpoint_secs=5"]
    flags += ["--learning_rate=0.001", "--entropy_cost=0.003"]
    job = springbok.train(CATCH, ENDLESS, address, *flags)
    wait_for(lambda: springbok.status(address)["actors"] == actors, "all actors")
    faults = Faults(springbok, job, address)
    for fault in faults.kinds:
        faults.inject(fault)
    samples = []
    for quarter in range(4):
        end = time.monotonic() + seconds / 4
        while time.monotonic() < end:
            faults.inject()
            time.sleep(faults.random.uniform(1, 4) if LONG else 0.5)
        # A frozen actor is replaced too.
        wait_for(lambda: faults.all_are_back(actors), "all to be back")
        own = [actor.memory_info().rss for actor in job.actors()]
        samples.append((*usage(job.process), np.median(own)))
        print(
            f"quarter {quarter}: learner's bytes, threads, descriptors; actor's bytes", samples[-1]
        )
    wait_for_metric(springbok, "updates", 20000 if LONG else 2000)
    job.process.terminate()
    job.wait(143)
    last = springbok.metrics()[-1]
    print(dict(faults.counts), last)
    assert np.mean([row["episode_return"] for row in springbok.metrics()[-3:]]) >= 0.8
    assert last["refused"] >= 2 * faults.counts["send_junk"] + faults.counts["send_bad_unroll"]
    assert np.all(np.array(samples[-1]) <= np.array(samples[0]) * [1.05, 1, 1, 1.05] + [0, 0, 3, 0])


def test_a_run_that_is_killed_while_saving_always_resumes(springbok, address):
    guest = springbok.start(ACTOR, address)
    chance = random.Random(SEED)
    flags = [CATCH, ENDLESS, address, "--checkpoint_secs=0", "--normalize_input", "--num_actors=1"]
    for start in range(1, 201 if LONG else 11):
        saved = springbok.saved()
        job = springbok.train(*flags)
        wait_for(lambda saved=saved: springbok.saved() > saved, "a save")
        children = job.children()
        time.sleep(chance.uniform(0, 0.05))
        job.process.kill()
        assert "damaged" not in job.wait(-signal.SIGKILL).err
        wait_for(lambda children=children: all(map(is_gone, children)), "the actors to go")
        _, counters = read_checkpoint(
            springbok.logdir / f"checkpoints/{springbok.saved()}.safetensors"
        )
        assert (counters["frames"], counters["starts"]) == (160 * counters["updates"], start)
    total = springbok.saved() + 1600
    springbok.train(*LEARNER, address, f"--total_environment_frames={total}").wait()
    guest.wait()
    assert springbok.metrics()[-1]["updates"] == total // 160
    assert len(list((springbok.logdir / "checkpoints").iterdir())) == 3
    assert_logs_run_forwards(springbok)


def test_a_resume_takes_up_weights_optimizer_statistics_and_schedule(springbok, address):
    flags = [
        CATCH,
        "--total_environment_frames=1e7",
        "--optimizer=adam",
        "--normalize_input",
        "--popart",
    ]
    job = springbok.train(*flags)
    wait_for_metric(springbok, "updates", 10)
    job.process.terminate()
    job.wait(143)
    path = springbok.logdir / f"checkpoints/{springbok.saved()}.safetensors"
    (before, counted), rate = read_checkpoint(path), springbok.metrics()[-1]["learning_rate"]
    job = springbok.train(*LEARNER, address)
    assert springbok.status(address)["learning_rate"] == rate
    job.process.terminate()
    job.wait(143)
    after, recounted = read_checkpoint(path)
    np.testing.assert_equal(after, before)
    assert recounted == {**counted, "starts": 2, "seconds": recounted["seconds"]}


@pytest.mark.parametrize("learners", [1, 2])
@pytest.mark.parametrize("delivery", ["to all, actors first", "again and again"])
def test_preemption_saves_every_frame(springbok, learners, delivery):
    job = springbok.train(CATCH, ENDLESS, f"--num_learners={learners}", "--num_actors=2")
    springbok.wait_for_actors(2)
    everyone = job.children()
    for process in [*job.actors(), *job.other_learners()] if delivery.startswith("to all") else []:
        process.terminate()
    for _ in range(20):
        os.killpg(job.process.pid, signal.SIGTERM)
        time.sleep(0.002)
    job.wait(143)
    assert (
        springbok.saved() == springbok.metrics()[-1]["frames"] >= springbok.episodes()[-1]["frames"]
    )
    wait_for(lambda: all(map(is_gone, everyone)), "all to go")


@pytest.mark.parametrize("damage", ["cut", "flip"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(springbok, damage):
    springbok.train(CATCH, "--total_environment_frames=3200", "--checkpoint_secs=0").wait()
    assert checkpoints(springbok.logdir) == [2880, 3040, 3200]
    path = springbok.logdir / "checkpoints/3200.safetensors"
    data = bytearray(path.read_bytes())
    data[-100] ^= 4
    path.write_bytes(data[:-200] if damage == "cut" else data)
    job = springbok.train("--total_environment_frames=3520").wait()
    assert "3200.safetensors is damaged" in job.err and "from 3040 frames" in job.out
    assert checkpoints(springbok.logdir) == [3200, 3360, 3520]
    assert_logs_run_forwards(springbok)


def test_a_full_or_read_only_disk_keeps_the_last_good_checkpoint(springbok):
    springbok.logdir.mkdir()
    with namespace("--mount") as (_, private):
        run_in(private, f"mount -t tmpfs -o size=3m disk {springbok.logdir}")
        job = springbok.train(CATCH, ENDLESS, "--checkpoint_secs=0", prefix=private).wait(1)
        assert "cannot write" in job.err and "No space left on device" in job.err
        run_in(private, f"mount -o remount,ro,size=50m {springbok.logdir}")
        assert "Read-only file system" in springbok.train(prefix=private).wait(2).err
        assert "mean return" in springbok.train("--mode=test", prefix=private).wait(1).out
        run_in(private, f"mount -o remount,rw {springbok.logdir}")
        job = springbok.train(
            "--total_environment_frames=2e5", "--checkpoint_secs=60", prefix=private
        )
        assert "resuming" in job.wait().out and job.err == ""


@pytest.mark.parametrize("learners", [1, 2])
def test_preemption_whose_save_fails_does_not_pass_for_a_clean_stop(springbok, learners):
    flags = [f"--num_learners={learners}", "--num_actors=2", "--checkpoint_secs=1e6"]
    job = springbok.train(CATCH, ENDLESS, *flags)
    springbok.wait_for_actors(2)
    folder = springbok.logdir / "checkpoints"
    folder.rename(springbok.folder / "moved")
    folder.touch()
    job.process.terminate()
    assert "cannot write" in job.wait(1).err


def test_a_cut_lossy_or_slow_network_mends_by_itself(springbok):
    where = "--learner_address=10.77.0.1:8000"

    def wait_for_progress():
        for _ in range(2):  # The first save may hold only what was learnt before.
            least = springbok.saved() + 500
            wait_for(lambda least=least: springbok.saved() > least, "progress")

    with hosts(2) as (here, there):
        flags = [CATCH, ENDLESS, "--insecure", "--checkpoint_secs=0.2"]
        learner = springbok.train(*LEARNER, where, *flags, prefix=here)
        actor = springbok.start(ACTOR, where, prefix=there)
        wait_for(lambda: springbok.saved() > 50000, "a warm-up")
        before = [usage(job.process)[0] for job in (learner, actor)]
        # So short a queue drops packets too.
        run_in(here, "tc qdisc add dev eth0 root tbf rate 5mbit burst 5k limit 8k")
        wait_for(lambda: "dropped 0," not in run_in(here, "tc -s qdisc show dev eth0"), "a loss")
        wait_for_progress()
        run_in(here, "tc qdisc del dev eth0 root")
        run_in(there, "ip link set eth0 down")
        time.sleep(60 if LONG else 3)
        run_in(there, "ip link set eth0 up")
        wait_for_progress()
        assert np.all(
            np.array([usage(job.process)[0] for job in (learner, actor)]) < np.array(before) + 1e7
        )
    assert max(row["max_policy_lag"] or 0 for row in springbok.metrics()) <= 4


@pytest.mark.parametrize("interface", ["eth0", ""])
def test_a_replaced_first_learner_outlasts_its_old_address(springbok, interface):
    names = springbok.folder / "hosts"
    names.write_text("10.77.0.9 first\n")
    with_names = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind hosts /etc/hosts && exec "$@"',
        "-",
    ]
    flags = [CATCH, "--num_learners=2", "--num_actors=2", "--total_environment_frames=320"]
    flags += ["--rendezvous_address=first:29500", f"--sync_interface={interface}", "--insecure"]
    with hosts(2) as machines:
        jobs = [
            springbok.train(
                *flags, env={"JOB_COMPLETION_INDEX": str(rank)}, prefix=host + with_names
            )
            for rank, host in enumerate(machines)
        ]
        wait_for(
            lambda: all("first" in job.out + job.err or "meeting" in job.out for job in jobs),
            "both",
        )
        time.sleep(0.3)
        names.write_text("10.77.0.1 first\n")
        for job in jobs:
            job.wait()
    assert springbok.saved() == 320


def test_a_stalled_learner_costs_its_actors_no_memory(springbok, address):
    learner = springbok.train(
        *LEARNER, address, CATCH, ENDLESS, "--model=shallow", "--envs_per_actor=2"
    )
    actors = [springbok.start(ACTOR, address) for _ in range(8 if LONG else 2)]
    springbok.wait_for_actors(len(actors))
    wait_for_metric(springbok, "updates", 100)
    learner.process.suspend()
    time.sleep(1)
    before = [usage(actor.process)[0] for actor in actors]
    time.sleep(60 if LONG else 2)
    assert np.all(np.array([usage(actor.process)[0] for actor in actors]) < np.array(before) + 1e6)
    actors[0].process.terminate()
    actors[0].wait(143)
    updates = springbok.metrics()[-1]["updates"]
    learner.process.resume()
    wait_for_metric(springbok, "updates", updates + 100)


def test_unrolls_past_the_lag_limit_are_dropped_and_counted(springbok, address):
    springbok.train(CATCH, ENDLESS, address, "--max_policy_lag=50")
    with MockActor(address) as mock:
        mock.join(environments=3)
        wait_for_metric(springbok, "updates", mock.version + 60)
        mock.deliver(block(columns=3))
        assert mock.await_credit()
    wait_for_metric(springbok, "stale_unrolls", 3)
    assert max(row["max_policy_lag"] or 0 for row in springbok.metrics()) <= 55


def test_bad_messages_are_refused_and_counted_and_none_is_learnt_from(springbok, address):
    job = springbok.train(*LEARNER, address, CATCH, ENDLESS, "--batch_size=1")
    with MockActor(address) as mock:
        mock.socket.send(b"\xff\xff")
        mock.send(protocol_version=2, hello={})
        assert b"protocol 2, not 4" in mock.receive().refused
        mock.send(run_id=5, rollout={"block": block()})
        assert mock.receive().HasField("rejoin")
        mock.join().deliver(block(frames=[{"data": bytes(5_000_000)}]))
        assert b"too large" in mock.receive().refused
        mock.join()
        for each in [*BAD_UNROLLS, block()]:
            mock.deliver(each)
            assert mock.await_credit()
        wait_for_metric(springbok, "updates", 1)
    job.process.terminate()
    job.wait(143)
    last = springbok.metrics()[-1]
    assert (last["refused"], last["updates"], last["skipped_updates"]) == (
        4 + len(BAD_UNROLLS),
        1,
        0,
    )


def test_a_gradient_that_overflows_on_one_learner_is_skipped_by_all(springbok, address):
    flags = [
        CATCH,
        ENDLESS,
        "--num_learners=2",
        "--reward_clipping=none",
        "--batch_size=1",
        "--popart",
    ]
    flags += [f"--rendezvous_address=127.0.0.1:{free_port()}"]
    first = springbok.train(*LEARNER, address, *flags)
    second = springbok.start("--task=1", f"--learner_address=127.0.0.1:{free_port()}", *flags)
    springbok.start(ACTOR, "--task=0", address)
    with MockActor(address) as mock:
        mock.join(task=1).deliver(block(rewards=[3e38] * (STEPS + 1)))
        for reward in [0] + [3e38] * 10:
            assert mock.await_credit()
            mock.deliver(block(rewards=[reward] * (STEPS + 1)))
        for job in [first, second]:
            assert "10 gradients in a row were not finite" in job.wait(1).err
    assert springbok.metrics()[-1]["skipped_updates"] == 11
    tensors, _ = read_checkpoint(springbok.logdir / f"checkpoints/{springbok.saved()}.safetensors")
    assert all(np.isfinite(tensor).all() for tensor in tensors.values())
