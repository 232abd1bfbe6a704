"""The `springbok` command of a wheel. It starts the program on this environment's torch."""

import os
import runpy
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

NATIVE = Path(__file__).parent / "native"


class CannotRun(Exception):
    """Its text is one sentence for the user."""


def package_folder(name: str) -> Path | None:
    """Without importing it."""
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def torch_version(folder: Path) -> str:
    """Without the suffix that tells its builds for the CPU and for each CUDA apart."""
    return str(runpy.run_path(str(folder / "version.py"))["__version__"]).partition("+")[0]


def is_from_conda(folder: Path) -> bool:
    """That build keeps LibTorch elsewhere, and its protobuf would clash with ours."""
    library = folder / "lib/libtorch_cpu.so"
    return library.is_symlink() and library.resolve().parent.parent.joinpath("conda-meta").exists()


def environment() -> dict[str, str]:
    """The variables with which the program runs here."""
    if not NATIVE.is_dir():
        raise CannotRun("this is only the Python package; the program comes with the wheel")
    wanted = (NATIVE / "share/torch-version").read_text().strip()
    # The program looks there first by itself.
    beside = NATIVE.parent.parent / "torch"
    torch = beside if (beside / "version.py").exists() else package_folder("torch")
    if torch is None or torch_version(torch) != wanted:
        found = torch_version(torch) if torch else "none"
        raise CannotRun(
            f"this build needs torch {wanted}, but {sys.executable} has {found}; "
            f"run `pip install torch=={wanted}`"
            + (f", or build Springbok with `scripts/wheel --torch={found}`" if torch else "")
        )
    if is_from_conda(torch):
        raise CannotRun(
            f"this build needs pip's torch {wanted}, but {sys.executable} has conda's; "
            "install it into a new virtual environment"
        )

    variables = {**os.environ, "SPRINGBOK_PYTHON": sys.executable}
    # Torch's OpenMP reads this as it loads, before the program can set it.
    variables.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if torch != beside:
        paths = [str(torch / "lib"), os.environ.get("LD_LIBRARY_PATH")]
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
    if ale := package_folder("ale_py"):
        variables.setdefault("ALE_ROMS_DIR", str(ale / "roms"))
    return variables


def main() -> None:
    try:
        variables = environment()
    except CannotRun as error:
        print(f"springbok: {error}", file=sys.stderr)
        sys.exit(2)
    if os.access(sys.argv[0], os.X_OK):
        variables["SPRINGBOK_COMMAND"] = os.path.abspath(sys.argv[0])
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(NATIVE / "bin/springbok")
    os.execve(program, [program, *sys.argv[1:]], variables)
