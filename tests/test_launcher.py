"""The wheel's command, with a stand-in for the program and for torch."""

import shutil
import sys

import pytest
from conftest import ROOT
from installing import run


@pytest.fixture
def site(tmp_path):
    package = shutil.copytree(ROOT / "python/springbok", tmp_path / "site/springbok")
    for folder in ["bin", "share"]:
        (package / "native" / folder).mkdir(parents=True)
    (package / "native/share/torch-version").write_text("2.11.0\n")
    (package / "native/bin/springbok").write_text('#!/bin/sh\nprintf "<%s>" "$@"; /usr/bin/env\n')
    (package / "native/bin/springbok").chmod(0o755)
    return package.parent


def add_package(site, name, version=""):
    (site / name / "lib").mkdir(parents=True)
    (site / name / "__init__.py").write_text("raise SystemExit('importing it takes seconds')")
    (site / name / "version.py").write_text(f"__version__ = '{version}'")


def launch(*sites, status=0):
    env = {"PYTHONPATH": ":".join(map(str, sites))}
    return run(sys.executable, "-S", "-m", "springbok", "a b", "", status=status, env=env)


@pytest.mark.parametrize("version", ["2.11.0", "2.11.0+cpu", "2.11.0+cu130"])
def test_it_passes_on_the_arguments_the_python_and_the_roms(site, version):
    add_package(site, "torch", version)
    add_package(site, "ale_py")
    shown = launch(site)
    assert shown.startswith("<a b><>")
    assert f"SPRINGBOK_PYTHON={sys.executable}\n" in shown
    assert f"ALE_ROMS_DIR={site}/ale_py/roms\n" in shown
    assert "LD_LIBRARY_PATH" not in shown


def test_a_torch_in_another_folder_is_found(site, tmp_path):
    add_package(tmp_path / "system", "torch", "2.11.0")
    assert f"LD_LIBRARY_PATH={tmp_path}/system/torch/lib\n" in launch(site, tmp_path / "system")


@pytest.mark.parametrize("version", ["2.12.0+cpu", "2.11.1", None])
def test_a_torch_that_does_not_match_gets_one_sentence(site, version):
    if version:
        add_package(site, "torch", version)
    [line] = launch(site, status=2).splitlines()
    assert line.startswith("springbok: this build needs torch 2.11.0, but ")
    assert f"has {(version or 'none').removesuffix('+cpu')};" in line


def test_condas_torch_gets_one_sentence(site, tmp_path):
    add_package(site, "torch", "2.11.0")
    (tmp_path / "conda-meta").mkdir()
    (site / "torch/lib/libtorch_cpu.so").symlink_to(tmp_path / "lib/libtorch_cpu.so")
    assert "has conda's" in launch(site, status=2)
