"""Hatchling's hooks, which put the program and its libraries into the wheel.

$SPRINGBOK_TORCH is the version of torch to build for, and $SPRINGBOK_ATARI=OFF leaves Atari out.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

USUAL_TORCH = "2.11.0"
OLDEST_TORCH = (2, 10)
# Compiled into our own files, so that no library names them.
COMPILED_IN = ["cppzmq", "cuda-cudart-static_linux-64", "libboost-headers", "nlohmann_json"]
ASK_FOR_TORCH = """from importlib.metadata import distribution as find
print(find("torch").version, find("torch").read_text("INSTALLER"))"""


def own_environment() -> dict[str, str]:
    """Without what pip sets to hide the environment that it installs into."""
    hiding = ["PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER"]
    return {name: value for name, value in os.environ.items() if name not in hiding}


def installed_torch() -> str | None:
    command = [sys.executable, "-c", ASK_FOR_TORCH]
    asked = subprocess.run(command, env=own_environment(), capture_output=True, text=True)
    if asked.returncode != 0:
        return None
    version, *installer = asked.stdout.split()
    if installer == ["conda"]:
        sys.exit(
            "Springbok needs pip's torch, not conda's; install it into a new virtual environment"
        )
    return version.partition("+")[0]


def wanted_torch() -> str:
    version = os.environ.get("SPRINGBOK_TORCH") or installed_torch() or USUAL_TORCH
    release = re.fullmatch(r"(\d+)\.(\d+)\.\d+", version)
    if not release or (int(release[1]), int(release[2])) < OLDEST_TORCH:
        oldest = ".".join(map(str, OLDEST_TORCH))
        sys.exit(f"Springbok needs a release of torch from {oldest}.0 on, not {version}")
    return version


def has_atari() -> bool:
    choice = os.environ.get("SPRINGBOK_ATARI", "ON")
    if choice not in ("ON", "OFF"):
        sys.exit(f"SPRINGBOK_ATARI={choice} is not valid; it must be ON or OFF")
    return choice == "ON"


def write_notices(tree: Path, toolchain: Path) -> None:
    """The licence of each package that the tree holds a part of, and where its source is."""
    libraries = {f"lib/{path.name}" for path in (tree / "lib").iterdir()}
    notices = tree / "share/doc/springbok/notices"
    lines = []
    for record in sorted(toolchain.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and libraries.isdisjoint(package["files"]):
            continue
        info = Path(package["extracted_package_dir"]) / "info"
        if not info.is_dir():
            sys.exit(f"the licence of {package['name']} has left conda's cache; delete {toolchain}")
        folder = notices / package["name"]
        folder.mkdir(parents=True)
        if (info / "licenses").is_dir():
            shutil.copytree(info / "licenses", folder, dirs_exist_ok=True)
        for file in package["files"]:
            if file.startswith("share/licenses/"):
                shutil.copy(toolchain / file, folder)
        home = json.loads((info / "about.json").read_text())["home"]
        lines.append(
            f"{package['name']} {package['version']}: {package['license']}; source: {home}\n"
        )
    (notices / "README").write_text("".join(lines))


def platform_tag(tree: Path) -> str:
    """By the newest version of the C library that any of its files asks for."""
    files = [*tree.glob("bin/*"), *tree.glob("lib/*.so*"), *tree.glob("lib/springbok_*")]
    asked = (re.findall(rb"\0GLIBC_2\.(\d+)(?=\0)", file.read_bytes()) for file in files)
    return f"manylinux_2_{max(int(minor) for minors in asked for minor in minors)}_x86_64"


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        needs = ["cloudpickle", "gymnasium>=1.0", "numpy", "optuna>=4", "safetensors", "submitit"]
        needs += ["tomli; python_version < '3.11'", f"torch=={wanted_torch()}", "tqdm"]
        metadata["dependencies"] = needs + (["ale-py>=0.9"] if has_atari() else [])


class Program(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("Springbok has no editable install; in a checkout, use scripts/run")
        tree = Path(self.root) / "build-wheel/tree"
        call = ["stage_wheel", str(tree), wanted_torch(), "ON" if has_atari() else "OFF"]
        command = ["bash", "-c", 'source scripts/wheel_tree.sh; "$@"', "-", *call]
        toolchain = subprocess.check_output(
            command, cwd=self.root, env=own_environment(), text=True
        )
        write_notices(tree, Path(toolchain.strip()))
        build_data["force_include"][str(tree)] = "springbok/native"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(tree)}"
