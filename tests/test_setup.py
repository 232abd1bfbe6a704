"""How scripts/common.sh chooses a package manager and a toolchain."""

import hashlib
import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT

DOWNLOAD = b"#!/bin/sh\necho micromamba\n"
TOOLS = "bash cat dirname flock install mkdir realpath rm sha256sum touch"


@pytest.fixture
def find_manager(tmp_path):
    """Runs package_manager with a PATH on which curl is a stand-in."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for tool in TOOLS.split():
        (tools / tool).symlink_to(shutil.which(tool))
    (tmp_path / "served").write_bytes(DOWNLOAD)
    (tools / "curl").write_text(
        f'#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\ncat "{tmp_path}/served" >"$2"\n'
    )
    (tools / "curl").chmod(0o755)

    def run(checksum=None):
        script = (ROOT / "scripts/common.sh").read_text()
        if checksum:
            script = re.sub(
                "micromamba_sha256=[0-9a-f]{64}", f"micromamba_sha256={checksum}", script
            )
        (tmp_path / "common.sh").write_text(script + "package_manager\n")
        env = {"PATH": str(tools), "SPRINGBOK_CACHE": str(tmp_path / "a cache")}
        return subprocess.run(
            [tools / "bash", tmp_path / "common.sh"], env=env, capture_output=True, text=True
        )

    return run


def test_a_download_with_the_right_checksum_is_used(find_manager):
    path = find_manager(hashlib.sha256(DOWNLOAD).hexdigest()).stdout.strip()
    assert subprocess.check_output([path]) == b"micromamba\n"


def test_any_other_download_is_refused_each_time(find_manager):
    for _ in range(2):
        result = find_manager()
        assert (result.returncode, result.stdout) == (1, "")
        assert "wrong checksum" in result.stderr


def test_a_manager_on_the_path_comes_first(find_manager, tmp_path):
    (tmp_path / "bin/conda").symlink_to(shutil.which("true"))
    assert find_manager().stdout == f"{tmp_path}/bin/conda\n"


@pytest.mark.parametrize(
    ("listing", "choice", "device"),
    [
        ("GPU 0: NVIDIA H100", "", "cuda"),
        ("No devices found.", "", "cpu"),
        ("GPU 0: T4", "cpu", "cpu"),
    ],
)
def test_a_gpu_selects_the_cuda_toolchain(tmp_path, listing, choice, device):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {listing}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "SPRINGBOK_DEVICE": choice}
    command = ["bash", "-c", "source scripts/common.sh; wanted_device"]
    assert subprocess.check_output(command, cwd=ROOT, env=env, text=True) == f"{device}\n"
