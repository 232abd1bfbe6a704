"""Who gets in, and what those who do not are told."""

import contextlib
import math
import socket

import pytest
import zmq
from conftest import ACTOR, CATCH, ENDLESS, LEARN_CATCH, LEARNER, PATIENCE, free_port, wait_for
from mock_actor import MockActor
from namespaces import hosts

# How ZeroMQ's greeting begins (RFC 23). Whether it wants a key comes later.
SIGNATURE = b"\xff" + bytes(7) + b"\x01\x7f"


def test_only_the_key_gets_in(springbok, address):
    for name in ["key", "other"]:
        springbok.run("keygen", name)
    key = springbok.folder / "key"
    text = key.read_bytes()
    assert key.stat().st_mode & 0o777 == 0o600
    assert "exists" in springbok.run("keygen", "key", status=2).err and key.read_bytes() == text
    _, learner_secret, actor_secret = text.split()
    learner = springbok.train(*LEARNER, address, CATCH, ENDLESS, "--key_file=key")
    for flags in [[], ["--key_file=other"]]:
        assert "--key_file" in springbok.run(ACTOR, address, *flags, status=2).err
    public = zmq.curve_public(learner_secret)
    with MockActor(address, public, zmq.curve_keypair()[1]) as stranger:
        stranger.send(hello={})
        with MockActor(address, public, actor_secret) as friend:
            friend.join()
        assert stranger.receive(seconds=1) is None
    assert "not an actor with this run's --key_file" in learner.err
    assert springbok.status(address, "--key_file=key")["frames"] == 0


def test_actors_and_learners_in_other_network_namespaces_learn_with_a_key(springbok):
    springbok.run("keygen", "key")
    flags = [LEARN_CATCH, "--num_learners=2", "--total_environment_frames=1e6", "--num_actors=2"]
    where = ["--learner_address=10.77.0.1:8000", "--rendezvous_address=10.77.0.1:29500"]
    with hosts(3) as (first, second, third):
        for open_flag in where:
            job = springbok.train(*flags, "--task=0", open_flag, prefix=first).wait(2)
            assert f"{open_flag} would let other machines in" in job.err
        flags += [*where, "--key_file=key"]
        jobs = [springbok.train(*flags, "--task=0", prefix=first)]
        jobs += [springbok.start(*flags, "--task=1", prefix=second)]
        jobs += [springbok.start(ACTOR, where[0], "--key_file=key", prefix=third) for _ in range(2)]
        for job in jobs:
            job.wait()
    assert "at 10.77.0.2" in jobs[1].out
    springbok.assert_learnt_catch()


def hang_up_on(actor_flags, springbok, words, times):
    """Starts an actor and says only `words` to it, until it leaves or has called so many times."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"--learner_address=127.0.0.1:{server.getsockname()[1]}"
        actor = springbok.start(ACTOR, address, *actor_flags, f"--peer_timeout_secs={PATIENCE}")
        server.settimeout(0.1)
        while times > 0 and actor.process.poll() is None:
            with contextlib.suppress(TimeoutError, ConnectionError), server.accept()[0] as call:
                times -= 1
                call.sendall(words)
    return actor, address


@pytest.mark.parametrize("flags", [[], ["--key_file=key"]])
def test_a_learner_that_hangs_up_before_it_says_why_is_understood(springbok, flags):
    springbok.run("keygen", "key")
    actor, _ = hang_up_on(flags, springbok, SIGNATURE, times=math.inf)
    assert "--key_file" in actor.wait(2).err


@pytest.mark.parametrize("flags", [[], ["--key_file=key"]])
def test_a_tunnel_with_no_learner_behind_it_yet_is_waited_for(springbok, flags):
    springbok.run("keygen", "key")
    actor, address = hang_up_on(flags, springbok, b"", times=30)
    assert actor.process.poll() is None, actor.err
    learner = springbok.train(*LEARNER, address, CATCH, "--total_environment_frames=1e4", *flags)
    assert actor.wait().err == learner.wait().err == ""


def test_the_learners_own_ports_take_nobody_without_the_key(springbok):
    for name in ["key", "other"]:
        springbok.run("keygen", name)
    port = free_port()
    flags = [CATCH, ENDLESS, "--num_learners=2", f"--rendezvous_address=127.0.0.1:{port}"]
    first = springbok.train(*flags, "--key_file=key", env={"JOB_COMPLETION_INDEX": "0"})
    wait_for(lambda: "is meeting the others" in first.out, "the first learner")
    second = {"env": {"JOB_COMPLETION_INDEX": "1"}}
    for key in [[], ["--key_file=other"]]:
        assert "give all the same --key_file" in springbok.run(*flags, *key, status=2, **second).err
    other = springbok.start(*flags, "--key_file=key", **second)
    springbok.wait_for_actors(2)
    for learner in [first, other]:
        links = learner.process.net_connections()
        ports = [link.laddr.port for link in links if link.status == "LISTEN"]
        assert len(ports) == 2, "one for its actors, and one for the other learner"
        for port in ports:
            with (
                socket.create_connection(("127.0.0.1", port)) as call,
                call.makefile("rb") as words,
            ):
                call.sendall(SIGNATURE + b"\3")
                assert words.read(32)[12:] == b"CURVE".ljust(20, b"\0")
