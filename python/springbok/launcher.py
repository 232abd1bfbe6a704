"""The `springbok` command of a wheel. It starts the program on this environment's torch."""

import os
import runpy
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

NATIVE = Path(__file__).parent / "native"


class CannotRun(Exception):
    """The program cannot start here. The message is one sentence for the user."""


def package_folder(name: str) -> Path | None:
    """Finds a package's folder without importing the package."""
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def torch_version(folder: Path) -> str:
    """The version of the torch in `folder`, without a suffix such as +cpu or +cu130."""
    return str(runpy.run_path(str(folder / "version.py"))["__version__"]).partition("+")[0]


def is_from_conda(folder: Path) -> bool:
    """Whether this torch is conda's, which keeps LibTorch elsewhere and has a clashing protobuf."""
    library = folder / "lib/libtorch_cpu.so"
    return library.is_symlink() and library.resolve().parent.parent.joinpath("conda-meta").exists()


def environment() -> dict[str, str]:
    """The variables with which the program runs here."""
    if not NATIVE.is_dir():
        raise CannotRun("this is only the Python package; the program comes with the wheel")
    wanted = (NATIVE / "share/torch-version").read_text().strip()
    # Prefer the torch beside this package, which the program finds without LD_LIBRARY_PATH.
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
    # Restore the signals that Python ignores, or the program would ignore them too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(NATIVE / "bin/springbok")
    os.execve(program, [program, *sys.argv[1:]], variables)
