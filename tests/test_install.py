"""The installed tree, a plug-in built against it, the packages and shell completion."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pytest
from conftest import BUILD, PROGRAM, ROOT, read_checkpoint, rows
from installing import PONG, assert_trains_pong, from_scripts, run, toolchain_hidden


@pytest.fixture(scope="module")
def tools():
    return {**os.environ, "PATH": from_scripts("ensure_toolchain") + "/bin:" + os.environ["PATH"]}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, tools):
    """Installed in one place, and moved to another."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first", env=tools)
    return (folder / "first").rename(folder / "moved é")


def build_plug_ins(prefix, tools, tmp_path):
    source = shutil.copytree(prefix / "share/springbok/examples/plugin", tmp_path / "source")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"]
    run("cmake", "-GNinja", "-S", source, "-B", tmp_path, *options, env=tools)
    run("cmake", "--build", tmp_path, env=tools)


@pytest.mark.parametrize(
    "names", ["lib{}.so", "lib{0}.so,plugin:copy{0}.so"], ids=["one level", "two levels"]
)
def test_the_batched_example_plays_as_the_single_one_does(prefix, tools, tmp_path, names):
    build_plug_ins(prefix, tools, tmp_path)
    flags = ["--deterministic", "--total_environment_frames=4096", "--max_episode_steps=20"]
    results = []
    for name in ["corridor", "corridors"]:
        shutil.copy(tmp_path / f"lib{name}.so", tmp_path / f"copy{name}.so")
        command = [prefix / "bin/springbok", f"--level_name=plugin:{names.format(name)}", *flags]
        assert "length must be" in run(*command, "--env_options=length=1", status=2, cwd=tmp_path)
        run(*command, f"--logdir={name}", "--env_options=length=7", cwd=tmp_path)
        results.append(read_checkpoint(tmp_path / name / "checkpoints/4096.safetensors")[0])
        assert max(row["length"] for row in rows(tmp_path / name / "episodes.jsonl")) == 14
    np.testing.assert_equal(*results)


def test_the_example_plug_in_builds_outside_the_tree_and_is_learnt(prefix, tools, tmp_path):
    build_plug_ins(prefix, tools, tmp_path)
    command = [prefix / "bin/springbok", "--logdir=run"]
    level = "--level_name=plugin:libcorridor.so"
    assert "length must be" in run(
        *command, level, "--env_options=length=1", status=2, cwd=tmp_path
    )
    run(*command, level, "--env_options=length=12", "--total_environment_frames=5e4", cwd=tmp_path)
    assert rows(tmp_path / "run/metrics.jsonl")[-1]["episode_return"] >= 0.95
    assert max(row["length"] for row in rows(tmp_path / "run/episodes.jsonl")) == 24
    assert f"add {level}" in run(*command, "--mode=test", status=2, cwd=tmp_path)
    run(*command, "--mode=test", f"--level_name=plugin:{tmp_path}/libcorridor.so", cwd=tmp_path)
    assert "cannot load" in run(command[0], "--level_name=plugin:none.so", status=2, cwd=tmp_path)


def test_the_installed_tree_finds_its_configs_python_and_an_ale_py(prefix, tmp_path):
    program, bare = prefix / "bin/springbok", {"HOME": str(tmp_path), "PATH": "/nowhere"}
    assert "pip install" in run(program, *PONG, status=2, cwd=tmp_path, env=bare)
    with_python = {**bare, "PATH": os.path.dirname(sys.executable)}
    run(program, *PONG, cwd=tmp_path, env=with_python)
    run(
        program,
        "--level_name=gym:CartPole-v1",
        "--total_environment_frames=500",
        cwd=tmp_path,
        env=with_python,
    )
    assert not list(prefix.rglob("*.bin"))


def test_the_tree_with_its_libraries_needs_no_toolchain_and_no_python(tmp_path):
    run(ROOT / "scripts/install", tmp_path / "first")
    program = (tmp_path / "first").rename(tmp_path / "moved") / "bin/springbok"
    shutil.copy(BUILD / "share/roms/pong.bin", tmp_path)
    env = {"HOME": str(tmp_path), "PATH": "/nowhere", "ALE_ROMS_DIR": str(tmp_path)}
    assert_trains_pong(program, tmp_path, env)
    with toolchain_hidden() as hidden:
        report = json.loads(run(*hidden, program, "check", "--json", cwd=tmp_path, env=env))
    assert report["passed"] and all(check["passed"] for check in report["checks"])
    kinds = {check["name"].split()[0] for check in report["checks"]}
    assert kinds == {"kernel", "model", "learns", "saves", "plays"}
    shutil.rmtree(tmp_path / "moved")  # It is a gigabyte.


def test_check_fails_for_a_gpu_that_is_not_there(springbok):
    job = springbok.run(
        "check", "--device=cuda", "--json", status=1, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    report = json.loads(job.out)
    assert (report["passed"], [check["passed"] for check in report["checks"]]) == (False, [False])


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("re", "report"),
        ("--batch_s", "--batch_size="),
        ("--optimizer = ad", "adam"),
        ("--mode =", "train test"),
        ("--mode=te", "--mode=test"),
    ],
)
def test_completion(prefix, words, offered):
    script = f'source "$1"; COMP_WORDS=(springbok {words}); COMP_CWORD={len(words.split())}'
    script += '; _springbok; echo "${COMPREPLY[*]}"'
    assert (
        run("bash", "-c", script, "-", prefix / "share/bash-completion/completions/springbok")
        == offered + "\n"
    )


def test_the_python_package_installs_with_pip(tmp_path):
    source = shutil.copytree(ROOT / "python", tmp_path / "source")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    code = (
        "import springbok.host, sys; assert 'torch' not in sys.modules; from springbok import Agent"
    )
    run(sys.executable, "-c", code, cwd=tmp_path / "site")
    version = run(PROGRAM, "--version").split()[-1]
    assert (tmp_path / "site/springbok/py.typed").exists()
    assert (tmp_path / f"site/springbok-{version}.dist-info").exists()


@pytest.mark.long
def test_the_conda_package_trains_pong_in_an_empty_environment(tmp_path):
    builder = from_scripts("ensure_conda_environment packaging conda/environment.yml")
    run(
        f"{builder}/bin/rattler-build",
        "build",
        "--recipe",
        ROOT / "conda/recipe.yaml",
        "--output-dir",
        tmp_path / "channel",
        "--package-format=conda:1",
    )
    run(
        from_scripts("package_manager"),
        "create",
        "-y",
        "-p",
        tmp_path / "env",
        "-c",
        tmp_path / "channel",
        "-c",
        "conda-forge",
        "springbok",
    )
    env = {**os.environ, "HOME": str(tmp_path), "PATH": f"{tmp_path}/env/bin:/bin"}
    error = run("springbok", *PONG, status=2, cwd=tmp_path, env=env)
    run("sh", "-c", re.search("get them with: (.*)", error)[1], env=env)
    assert_trains_pong("springbok", tmp_path, env)


@pytest.mark.long
def test_a_clone_trains_pong(tmp_path):
    run("git", "clone", f"file://{ROOT}", tmp_path / "clone")
    run("scripts/run", *PONG, "--logdir=run", cwd=tmp_path / "clone")
    assert rows(tmp_path / "clone/run/metrics.jsonl")[-1]["updates"] > 10
