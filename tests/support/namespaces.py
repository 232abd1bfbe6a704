"""Hosts that exist only inside namespaces of the test's own."""

import contextlib
import os
import shutil
import subprocess

import psutil
import pytest
from conftest import wait_for


@contextlib.contextmanager
def namespace(*kinds):
    """Yields the process that holds them, and the prefix of a command that runs in them."""
    usable = os.geteuid() == 0 and shutil.which("ip") and shutil.which("unshare")
    if not usable or subprocess.call(["unshare", *kinds, "true"]) != 0:
        pytest.skip("namespaces need root and iproute2")
    holder = psutil.Popen(["unshare", *kinds, "sleep", "infinity"])
    try:
        wait_for(lambda: holder.name() == "sleep", "a namespace")
        yield holder, ["nsenter", f"--target={holder.pid}", *kinds, "--wd=."]
    finally:
        holder.kill()
        holder.wait()


def run_in(prefix, command):
    return subprocess.check_output([*prefix, *command.split()], text=True)


@contextlib.contextmanager
def hosts(count):
    """Prefixes for hosts 10.77.0.1, 10.77.0.2 and so on, whose eth0 are on one bridge."""
    with contextlib.ExitStack() as stack:
        _, switch = stack.enter_context(namespace("--net"))
        run_in(switch, "ip link add name hub up type bridge")
        prefixes = []
        for number in range(1, count + 1):
            holder, host = stack.enter_context(namespace("--net"))
            run_in(
                switch, f"ip link add name p{number} type veth peer name eth0 netns {holder.pid}"
            )
            run_in(switch, f"ip link set p{number} master hub up")
            run_in(host, f"ip addr add 10.77.0.{number}/24 dev eth0")
            run_in(host, "ip link set eth0 up")
            run_in(host, "ip link set lo up")
            prefixes.append(host)
        yield prefixes
