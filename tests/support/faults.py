"""The fault-injection harness: seeded faults on the real processes of one run."""

import collections
import contextlib
import math
import os
import random
import time

import psutil
from conftest import ACTOR, wait_for
from mock_actor import STEPS, MockActor, block, one_column_of

# scripts/test --faults sets this.
LONG = "SPRINGBOK_LONG_FAULTS" in os.environ
SEED = int(os.environ.get("SPRINGBOK_FAULT_SEED", 1))

BAD_UNROLLS = [
    block(rewards=[math.nan] * (STEPS + 1)),
    block(log_probs=[math.inf] * STEPS),
    block(choices=[3] * (STEPS + 1)),
    block(outcomes=b"\7" * (STEPS + 1)),
    block(frames=one_column_of(b"not LZ4")),
    block(log_probs=[-1.0]),
    block(levels=[1]),
]


def usage(process):
    """Bytes, threads and descriptors. A save or a restart holds a few of those for a moment."""
    samples = []
    for _ in range(40):
        samples.append((process.memory_info().rss, process.num_threads(), process.num_fds()))
        time.sleep(0.005)
    return tuple(map(min, zip(*samples, strict=True)))


def pause(process, seconds):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()
        time.sleep(seconds)
        process.resume()


class Faults:
    """For a run of Catch whose learner is at `address` and has actors of its own."""

    def __init__(self, springbok, job, address):
        self.springbok, self.job, self.address = springbok, job, address
        self.random = random.Random(SEED)
        self.counts = collections.Counter()
        self.guest = None
        self.kinds = [
            self.kill_actor,
            self.freeze_actor,
            self.pause_actor,
            self.stall_learner,
            self.swap_guest,
            self.send_junk,
            self.send_bad_unroll,
        ]

    def inject(self, fault=None):
        fault = fault or self.random.choice(self.kinds)
        self.counts[fault.__name__] += 1
        with contextlib.suppress(psutil.NoSuchProcess):
            fault()
        assert self.job.process.poll() is None, self.job.err

    def all_are_back(self, actors):
        """Whether so many of the learner's own actors, and the guest, are at work."""
        with contextlib.suppress(psutil.NoSuchProcess):
            own = self.job.actors()
            if len(own) != actors or any(a.status() == psutil.STATUS_STOPPED for a in own):
                return False
            # A status is as old as the newest row.
            rows = len(self.springbok.metrics())
            wait_for(lambda: len(self.springbok.metrics()) > rows, "a new row")
            listed = self.springbok.status(self.address)["actor_list"]
            return len(listed) == actors + 1 and all(actor["unrolls"] > 0 for actor in listed)
        return False

    def any_actor(self):
        return self.random.choice(self.job.actors())

    def kill_actor(self):
        self.any_actor().kill()

    def freeze_actor(self):
        self.any_actor().suspend()

    def pause_actor(self):
        pause(self.any_actor(), self.random.uniform(0.1, 2))

    def stall_learner(self):
        pause(self.job.process, self.random.uniform(0.1, 2))

    def swap_guest(self):
        if self.guest:
            self.guest.process.kill()
            self.guest.process.wait()
        self.guest = self.springbok.start(ACTOR, self.address)

    def send_junk(self):
        with MockActor(self.address) as mock:
            mock.socket.send(b"\xff" + self.random.randbytes(self.random.randrange(1000)))
            mock.send(protocol_version=99, hello={})
            assert b"protocol 99" in mock.receive().refused

    def send_bad_unroll(self):
        with MockActor(self.address) as mock:
            mock.join().deliver(self.random.choice(BAD_UNROLLS))
            assert mock.await_credit()
