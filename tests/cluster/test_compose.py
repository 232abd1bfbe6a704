"""The Dockerfile built by buildah, and the Compose file brought up on rootless podman."""

import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from conftest import OWN_ENVS, ROOT, free_port, wait_for
from installing import PONG
from namespaces import namespace
from servers import ENGINES, Site

pytestmark = pytest.mark.cluster

NOBODY = 65534
CONTAINERS_CONF = """[containers]
default_sysctls = []
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
# Rootless podman has no bridge here, so the services share the test's network namespace.
ON_ONE_NETWORK = {
    "services": {
        name: {"network_mode": "host", "pull_policy": "never"}
        for name in ["key", "learner", "actor"]
    }
}


@pytest.fixture
def folder():
    """One that an unprivileged user can reach."""
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, NOBODY, NOBODY)
        yield Path(name)


def build_image(site):
    cache = Path(os.environ["SPRINGBOK_CACHE"])
    if not (base := cache / "debian-12.tar").exists():
        site.run("debootstrap --variant=minbase bookworm base")
        site.run("tar -cf base.tar -C base .")
        shutil.move(site.folder / "base.tar", base)
    buildah = f"buildah --root={site.folder}/images --runroot={site.folder}/running"
    container = site.run(f"{buildah} from scratch").strip()
    site.run(f"{buildah} add {container}", base, "/")
    site.run(f"{buildah} commit {container} localhost/base")
    site.run(
        f"{buildah} bud --isolation=chroot --pull-never --build-arg=BASE=localhost/base",
        "--tag=springbok",
        *[f"--build-arg=SPRINGBOK_CACHE={cache}", f"--volume={cache}:{cache}"],
        *[f"--file={ROOT}/docker/Dockerfile", ROOT],
    )
    site.run(f"{buildah} push springbok docker-archive:image.tar:localhost/springbok:latest")


def resolved(folder, **env):
    """The services, as Compose itself reads the file."""
    with Site(folder, [], **env) as site:
        text = site.run("docker-compose -f", ROOT / "docker/compose.yml", "config", "--format=json")
    return json.loads(text)["services"]


def test_one_service_builds_the_image_and_only_cuda_reserves_a_gpu(tmp_path):
    cpu, cuda = resolved(tmp_path), resolved(tmp_path, TARGET="cuda")
    for services, target, tag in [(cpu, "cpu", "latest"), (cuda, "cuda", "cuda")]:
        assert [one["build"]["target"] for one in services.values() if "build" in one] == [target]
        assert {one["image"] for one in services.values()} == {f"springbok:{tag}"}
    assert "gpu" not in json.dumps([cpu, cuda["actor"], cuda["key"]])
    [device] = cuda["learner"]["deploy"]["resources"]["reservations"]["devices"]
    assert device["capabilities"] == ["gpu"]


def test_the_services_commands_train_on_a_level_that_is_code(springbok):
    flags = "--level_name=gym:own_envs:Recall-v0 --total_environment_frames=500 --num_actors=1"
    services = resolved(springbok.folder, FLAGS=flags, LEARNER="127.0.0.1")
    springbok.run("keygen", "key")
    here = [f"--learner_address=127.0.0.1:{free_port()}", "--key_file=key"]
    learner = springbok.start(*services["learner"]["command"], *here, "--logdir=run")
    springbok.run(*services["actor"]["command"], *here, env=OWN_ENVS)
    learner.wait()
    assert springbok.saved() >= 500


def test_compose_learns_catch_with_scaled_actors(folder):
    with namespace("--mount") as (_, prefix), Site(folder, prefix) as site:
        build_image(site)
    shutil.copy(f"{ENGINES}/docker-compose", folder)
    shutil.copytree(ROOT / "docker", folder / "docker")
    (folder / "roms").mkdir()
    shutil.copy(ROOT / "build/share/roms/pong.bin", folder / "roms")
    (folder / "one.json").write_text(json.dumps(ON_ONE_NETWORK))
    (folder / "containers.conf").write_text(CONTAINERS_CONF)
    (folder / "storage.conf").write_text('[storage]\ndriver = "overlay"\n')
    (folder / "ids").write_text("nobody:200000:65536\n")
    env = {
        "HOME": str(folder),
        "XDG_RUNTIME_DIR": str(folder),
        "CONTAINERS_CONF": f"{folder}/containers.conf",
        "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
        "DOCKER_HOST": f"unix://{folder}/engine",
        "IMAGE": "localhost/springbok",
        "LEARNER": "127.0.0.1",
        "PATH": "/usr/bin:/usr/sbin",
    }
    with namespace("--mount", "--net") as (_, prefix), Site(folder, prefix, **env) as site:
        for command in [
            "ip link set lo up",
            "mount --bind ids /etc/subuid",
            "mount --bind ids /etc/subgid",
        ]:
            site.run(command)
        site.prefix = [
            *prefix,
            "setpriv",
            f"--reuid={NOBODY}",
            f"--regid={NOBODY}",
            "--clear-groups",
        ]
        try:
            site.run("podman load -i image.tar")
            site.serve(f"podman system service -t 0 {env['DOCKER_HOST']}")
            wait_for((folder / "engine").exists, "podman")
            compose = "./docker-compose -f docker/compose.yml -f one.json"
            site.run(f"{compose} up -d --no-build --scale actor=3")
            names = ["springbok-learner-1", *[f"springbok-actor-{i}" for i in (1, 2, 3)]]
            assert site.run("podman wait", *names).split() == ["0"] * 4
            shell = "podman run --rm --network=host -v springbok_runs:/runs"
            shell += " --entrypoint=sh springbok -c"
            assert site.run(shell, "id -u; find /opt -name '*.bin'") == "10001\n"
            last = json.loads(site.run(shell, "tail -n 1 /runs/run/metrics.jsonl"))
            assert last["episode_return"] >= 0.9 and last["actors"] == 3
            pong = f"podman run --rm --network=host -v {folder}/roms:/roms:ro springbok"
            assert "saved runs/" in site.run(pong, *PONG)
        finally:
            site.attempt("podman rm --all --force --time=0")
            for pause in folder.glob("libpod/tmp/pause.pid"):
                os.kill(int(pause.read_text()), signal.SIGKILL)
