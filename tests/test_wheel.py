"""Wheels as users build and install them, and the GPU trial's file."""

import json
import os
import re
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, rows
from installing import assert_trains_pong, run, toolchain_hidden

pytestmark = pytest.mark.wheel


def last_path(*command):
    return Path(run("sh", "-c", '"$@" 2>&1', "-", *command, cwd=ROOT).splitlines()[-1])


@pytest.fixture(scope="module")
def wheel():
    return last_path("scripts/wheel")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """With PyPI's torch, which takes minutes to install, so all the tests share it."""
    folder = tmp_path_factory.mktemp("wheel") / "an environment"
    run(sys.executable, "-m", "venv", folder)
    pip(folder, "install", "torch==2.11.0")
    return folder


def pip(venv, *arguments):
    return run(venv / "bin/python", "-m", "pip", *arguments)


def install(venv, what):
    pip(venv, "uninstall", "-y", "springbok")
    pip(venv, "install", what)
    return venv / "bin/springbok"


def bare(home):
    return {"HOME": str(home), "PATH": "/nowhere"}


def test_it_is_small_and_leaves_torchs_libraries_out(wheel):
    assert wheel.stat().st_size <= 40 << 20
    assert int(re.search(r"-py3-none-manylinux_2_(\d+)_x86_64.whl$", wheel.name)[1]) <= 28
    with zipfile.ZipFile(wheel) as packed:
        names = packed.namelist()
        metadata = packed.read(next(n for n in names if n.endswith("/METADATA"))).decode()
    assert not [n for n in names if re.search(r"lib(g?omp|torch|c10|nccl|cuda)|\.bin$", n)]
    assert "Requires-Dist: torch==2.11.0" in metadata


def test_it_trains_and_checks_itself_with_the_toolchain_hidden(wheel, venv, tmp_path):
    program, options = install(venv, wheel), {"cwd": tmp_path, "env": bare(tmp_path)}
    assert_trains_pong(program, tmp_path, bare(tmp_path))
    with toolchain_hidden() as hidden:
        report = json.loads(run(*hidden, program, "check", "--json", **options))
        assert report["passed"] and report["gpu"].endswith("; with NCCL")
        gym = ["--level_name=gym:CartPole-v1", "--total_environment_frames=2000", "--logdir=gym"]
        run(*hidden, program, *gym, "--num_learners=2", "--device=cpu", **options)
        run(*hidden, program, "export", "gym", "--output=policy.safetensors", **options)
        code = "import springbok; springbok.load_policy('policy.safetensors')"
        run(*hidden, venv / "bin/python", "-c", code, **options)
    assert rows(tmp_path / "gym/episodes.jsonl")


def test_it_runs_on_a_torch_without_cuda(wheel, venv, tmp_path):
    """PyPI has no such build for Linux, so this is its torch without the CUDA libraries."""
    [torch] = venv.glob("lib/python3.*/site-packages/torch")
    site = tmp_path / "site"
    pip(venv, "install", "--no-deps", "--target", site, wheel)
    (site / "torch/lib").mkdir(parents=True)
    (site / "nvidia").symlink_to(torch.parent / "nvidia")
    for name in ["version.py", "lib/libtorch_cpu.so", "lib/libc10.so", "lib/libgomp.so.1"]:
        os.link(torch / name, site / "torch" / name)
    env = {**bare(tmp_path), "PYTHONPATH": str(site)}
    report = json.loads(run(site / "bin/springbok", "check", "--json", cwd=tmp_path, env=env))
    assert report["passed"] and report["gpu"] == "none: this PyTorch was built without CUDA"


def test_a_wheel_to_pass_on_has_notices_and_no_atari(venv, tmp_path):
    wheel = last_path("scripts/wheel", "--no-atari")
    with zipfile.ZipFile(wheel) as packed:
        names = packed.namelist()
        listed = packed.read("springbok/native/share/doc/springbok/notices/README").decode()
    assert not [name for name in names if re.search("libale|libSDL|_atari.so", name)]
    packages = [line.split()[0] for line in listed.splitlines()]
    assert {"onednn", "zeromq", "libprotobuf", "libstdcxx", "nlohmann_json"} <= set(packages)
    assert [p for p in packages if not any(f"/notices/{p}/" in name for name in names)] == []
    program, options = install(venv, wheel), {"cwd": tmp_path, "env": bare(tmp_path)}
    assert "needs the Atari module" in run(program, "--level_name=pong", status=2, **options)
    run(program, "--level_name=catch", "--total_environment_frames=1600", **options)


def test_pip_builds_it_from_a_repository(venv, tmp_path):
    assert_trains_pong(install(venv, f"git+file://{ROOT}"), tmp_path, bare(tmp_path))


def test_the_gpu_trial_needs_only_its_file_and_torch(venv, tmp_path):
    trial = tmp_path / "trial.pyz"
    trial.write_bytes(last_path("scripts/gpu-trial", "pack").read_bytes())
    assert trial.stat().st_size <= 55 << 20
    pip(venv, "uninstall", "-y", "springbok", "ale-py", "gymnasium")
    with toolchain_hidden() as hidden:
        print(
            run(
                *hidden,
                venv / "bin/python",
                trial,
                "--device=cpu",
                cwd=tmp_path,
                env=bare(tmp_path),
            )
        )
    verdicts = re.findall(
        r"^\| .*? \| (\w+) \| \d+ \|", (tmp_path / "gpu-trial.md").read_text(), re.M
    )
    assert verdicts == ["passed"] * 6 + ["skipped"] * 2 + ["passed"] * 5
