"""Several learners: how they start, agree and fail."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from conftest import (
    ACTOR,
    CATCH,
    ENDLESS,
    LEARN_CATCH,
    LEARNER,
    PATIENCE,
    PROGRAM,
    checkpoints,
    device_for,
    free_port,
    is_gone,
    wait_for,
)
from mock_actor import STEPS, MockActor, block
from namespaces import hosts, namespace, run_in
from prometheus_client.parser import text_string_to_metric_families

TWO = "--num_learners=2"


@pytest.mark.parametrize(
    "flags", [[], ["--sync_every=2", "--batch_size=8"], ["--sync_every=4", "--sync_mode=local"]]
)
def test_two_learners_learn_catch(springbok, flags):
    job = springbok.train(LEARN_CATCH, TWO, "--total_environment_frames=1e6", *flags).wait()
    springbok.assert_learnt_catch()
    assert job.err == ""
    assert 0 < springbok.metrics()[-1]["learner_sync_share"] < 1
    assert {row["actor"] % 2 for row in springbok.episodes()} == {0, 1}


def test_frames_are_summed_and_a_run_resumes_with_other_numbers_of_learners(springbok):
    sizes = ["--unroll_length=20", "--batch_size=8", "--num_action_repeats=4", "--num_actors=2"]
    springbok.train(CATCH, TWO, *sizes, "--total_environment_frames=12800").wait()
    last = springbok.metrics()[-1]
    assert (last["frames"], last["steps"], last["updates"]) == (12800, 3200, 10)
    springbok.train("--total_environment_frames=19200").wait()
    springbok.train("--num_learners=3", "--total_environment_frames=38400").wait()
    assert springbok.metrics()[-1]["updates"] == 30
    assert checkpoints(springbok.logdir) == [12800, 19200, 38400]


def test_no_two_environments_share_a_seed_and_all_is_on_loopback(springbok):
    seeds = []
    for start in range(2):
        job = springbok.train(CATCH, ENDLESS, TWO, "--num_actors=8", "--envs_per_actor=2")
        wanted = 16 * (start + 1)
        wait_for(lambda n=wanted: len({row["seed"] for row in springbok.episodes()}) >= n, "games")
        links = [link for p in [job.process, *job.children()] for link in p.net_connections()]
        assert {link.laddr.ip.removeprefix("::ffff:") for link in links} == {"127.0.0.1"}
        job.process.terminate()
        job.wait(143)
        seeds = {(row["seed"], row["actor"]) for row in springbok.episodes()}
    assert len(seeds) == len({seed for seed, _ in seeds}) == 32


@pytest.mark.parametrize(
    ("victim", "stop", "status", "words"),
    [
        (0, signal.SIGTERM, 143, ""),
        (1, signal.SIGTERM, 143, ""),
        (1, signal.SIGKILL, 1, "learner 1 was ended by signal 9"),
        (1, signal.SIGSTOP, 1, "did not answer within 5 seconds (--sync_timeout_secs)"),
        (0, signal.SIGKILL, -signal.SIGKILL, ""),
    ],
)
def test_learners_end_together(springbok, victim, stop, status, words):
    job = springbok.train(CATCH, ENDLESS, TWO, "--num_actors=2", "--sync_timeout_secs=5")
    springbok.wait_for_actors(2)
    everyone = job.children()
    [job.process, *job.other_learners()][victim].send_signal(stop)
    assert words in job.wait(status).err
    wait_for(lambda: all(map(is_gone, everyone)), "all to go")
    if status > 0:
        assert springbok.saved() == springbok.metrics()[-1]["frames"]


def test_a_learner_without_actors_is_waited_for_and_its_actors_find_it(springbok, address):
    flags = [CATCH, TWO, "--total_environment_frames=3200", "--sync_timeout_secs=3"]
    flags += ["--num_actors=2", f"--rendezvous_address=127.0.0.1:{free_port()}"]
    first = springbok.train(*LEARNER, address, *flags)
    second = springbok.start("--task=1", f"--learner_address=127.0.0.1:{free_port()}", *flags)
    actors = [springbok.start(ACTOR, address)]
    wait_for(lambda: "learners: 2" in first.out, "the learners to meet")
    with pytest.raises(Exception, match="timeout"):
        first.process.wait(5)
    actors.append(springbok.start(ACTOR, address))
    for job in [first, second, *actors]:
        job.wait()
    assert springbok.metrics()[-1]["updates"] == 10


def test_an_actor_that_is_replaced_leaves_its_learner_to_the_next(springbok, address):
    flags = [CATCH, TWO, ENDLESS, f"--rendezvous_address=127.0.0.1:{free_port()}"]
    springbok.train(*LEARNER, address, *flags)
    springbok.start("--task=1", f"--learner_address=127.0.0.1:{free_port()}", *flags)

    def tasks():
        return sorted(actor["task"] for actor in springbok.status(address)["actor_list"])

    _, second = (springbok.start(ACTOR, address) for _ in range(2))
    wait_for(lambda: tasks() == [0, 1], "both actors")
    second.process.kill()
    wait_for(lambda: len(tasks()) == 1, "the loss to be seen")
    time.sleep(4)
    springbok.start(ACTOR, address)
    assert wait_for(lambda: len(found := tasks()) == 2 and found, "another") == [0, 1]


def test_resumed_learners_publish_the_same_weights(springbok, address):
    """Which they would not if one had another learning rate or optimizer state."""
    flags = [CATCH, "--optimizer=adam", "--batch_size=1", "--total_environment_frames=2000"]
    springbok.train(*flags).wait()
    flags = [
        TWO,
        "--total_environment_frames=4000",
        f"--rendezvous_address=127.0.0.1:{free_port()}",
    ]
    springbok.train(*LEARNER, address, *flags)
    springbok.start("--task=1", f"--learner_address=127.0.0.1:{free_port()}", *flags)
    with MockActor(address) as first, MockActor(address) as second:
        published = [{}, {}]
        second.join(task=1)
        first.join(task=0)
        while max(published[0].keys() & published[1].keys(), default=0) < 210:
            for reward, mock in enumerate([first, second]):
                mock.deliver(block(rewards=[reward - 0.5] * (STEPS + 1)))
            for seen, mock in zip(published, [first, second], strict=True):
                assert mock.await_credit()
                seen[mock.version] = mock.weights
    both = sorted(published[0].keys() & published[1].keys())
    assert published[0][both[0]] != published[0][both[-1]] == published[1][both[-1]]


def test_a_busy_rendezvous_port_is_named(springbok):
    with socket.create_server(("127.0.0.1", 0)) as held:
        flag = f"--rendezvous_address=127.0.0.1:{held.getsockname()[1]}"
        assert f"cannot listen on {flag}" in springbok.run(CATCH, TWO, flag, status=2).err


def test_remote_actors_reach_learners_that_share_a_machine_and_an_interface(springbok):
    flags = [CATCH, TWO, "--insecure", "--learner_address=0.0.0.0:8000", "--num_actors=2"]
    for total, interface in [(3200, []), (6400, ["--sync_interface=eth0"])]:
        with hosts(2) as (here, there):
            own = [*flags, *interface, f"--total_environment_frames={total}"]
            jobs = [springbok.train(*own, "--task=0", prefix=here)]
            jobs += [
                springbok.start(*own, "--task=1", "--learner_address=0.0.0.0:8001", prefix=here)
            ]
            where = "--learner_address=10.77.0.1:8000"
            jobs += [springbok.start(ACTOR, where, prefix=there) for _ in range(2)]
            for job in jobs:
                job.wait()
        assert springbok.saved() == total


def test_a_killed_run_leaves_nothing_in_shared_memory(springbok):
    with namespace("--mount") as (_, private):
        run_in(private, "mount -t tmpfs shm /dev/shm")
        job = springbok.train(CATCH, ENDLESS, TWO, "--num_actors=2", prefix=private)
        springbok.wait_for_actors(2)
        job.process.kill()
        assert run_in(private, "ls /dev/shm") == ""


def test_learners_with_different_flags_are_refused(springbok):
    flags = [CATCH, TWO, f"--rendezvous_address=127.0.0.1:{free_port()}"]
    first = springbok.train(*flags, env={"JOB_COMPLETION_INDEX": "0"})
    second = springbok.run(*flags, "--seed=2", status=2, env={"JOB_COMPLETION_INDEX": "1"})
    assert "--seed=2 conflicts with the first learner" in second.err
    assert "another learner has died" in first.wait(1).err


def test_a_learner_with_too_little_memory_ends_them_all(springbok):
    flags = [CATCH, TWO, f"--rendezvous_address=127.0.0.1:{free_port()}", "--num_actors=2"]
    flags += ["--replay_fraction=0.5", "--replay_bytes=2.4e9"]
    first = springbok.train(*flags, env={"JOB_COMPLETION_INDEX": "0"})
    small = ["prlimit", "--as=2000000000"]
    second = springbok.run(*flags, status=2, env={"JOB_COMPLETION_INDEX": "1"}, prefix=small)
    assert "--replay_bytes" in second.err
    assert "--replay_bytes" in first.wait(2).err


def test_ranks_come_from_torchrun(springbok):
    with hosts(1) as [host]:  # Its store listens on every address.
        command = [*host, sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2"]
        command += ["--master_addr=127.0.0.1", "--no_python", PROGRAM, CATCH, TWO, *device_for(2)]
        flags = [f"--logdir={springbok.logdir}", "--total_environment_frames=3200"]
        subprocess.run([*command, *flags], check=True, timeout=PATIENCE)
    assert springbok.metrics()[-1]["updates"] == 10


def test_a_dry_run_gives_each_learner_one_of_the_visible_gpus(springbok):
    env = {"CUDA_VISIBLE_DEVICES": "3,5"}
    out = springbok.run("--dry_run", TWO, "--num_actors=3", env=env).out
    assert "learner 0: on cuda:0, which is GPU 3" in out
    assert "learner 1: on cuda:1, which is GPU 5" in out
    assert re.search("actor 2: for learner 0, .* CUDA_VISIBLE_DEVICES=''", out)
    assert "only 2 GPUs" in springbok.run("--dry_run", "--num_learners=3", status=2, env=env).err
    assert not (springbok.folder / "runs").exists()


def test_health_metrics_and_status(springbok, address):
    port = free_port()
    job = springbok.train(
        CATCH, ENDLESS, address, "--num_actors=2", f"--http_address=127.0.0.1:{port}"
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        return opener.open(f"http://127.0.0.1:{port}/{path}").read().decode()

    wait_for(lambda: len(springbok.status(address)["actor_list"]) == 2, "both actors")
    assert get("healthz") == get("readyz") == "ok\n"
    families = {family.name: family for family in text_string_to_metric_families(get("metrics"))}
    assert families["springbok_actors"].samples[0].value == 2
    assert families["springbok_frames"].type == "counter"
    assert json.loads(get("status"))["learners"] == 1
    shown = springbok.run("status", "run").out
    assert re.search(r"running: .*\n.* frames/s, policy lag .*\n1 learner, 2 actors", shown)
    job.process.terminate()
    job.wait(143)
    assert "not running" in springbok.run("status", "run").out
