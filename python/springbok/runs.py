"""A run's folder, and reports on several."""

import copy
import html
import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from springbok import program
from springbok.flags import arguments_of, with_code_saved
from springbok.logs import Row, Tail
from springbok.pickled import Level

if TYPE_CHECKING:
    from torch import nn

    from springbok.policy import Policy

PathName = str | os.PathLike[str]


class Run:
    """A run that has ended, or is still going.

    Code is loaded only where you name it. So to play a run whose level or torso is your own code,
    give that as `level` or `model`. Other `flags`, such as rom_path, go to every test and export.
    The runs that `train` and `sweep` return have all of these.
    """

    def __init__(
        self,
        logdir: PathName,
        level: Level | None = None,
        model: "nn.Module | PathName | None" = None,
        **flags: Any,
    ):
        self.logdir = Path(logdir).expanduser().absolute()
        if not self.logdir.is_dir():
            raise FileNotFoundError(f"there is no run in {self.logdir}")
        self._flags = {"level_name": level, "model": model, **flags}

    def __repr__(self) -> str:
        return f"Run({str(self.logdir)!r})"

    def __fspath__(self) -> str:
        return str(self.logdir)

    def metrics(self) -> list[Row]:
        return Tail(self.logdir / "metrics.jsonl").read()

    def episodes(self) -> list[Row]:
        return Tail(self.logdir / "episodes.jsonl").read()

    def evaluations(self) -> list[Row]:
        return Tail(self.logdir / "evaluations.jsonl").read()

    def evaluate(self, episodes: int = 10, level: Level | None = None, **flags: Any) -> Row:
        """Runs --mode=test with these flags, and returns the contents of eval.json."""
        other = {} if level is None else {"level_name": level}
        self._call("--mode=test", test_num_episodes=episodes, **other, **flags)
        return dict(json.loads(Path(flags.get("output") or self.logdir / "eval.json").read_text()))

    def policy(self, checkpoint: str | int = "newest") -> "Policy":
        """A torch module with the weights of that checkpoint."""
        from springbok.policy import load_policy
        from springbok.torso import load_torso

        model = self._flags["model"]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "policy.safetensors")
            self._call("export", checkpoint=checkpoint, output=path)
            is_file = isinstance(model, str | os.PathLike)
            return load_policy(path, load_torso(model) if is_file else copy.deepcopy(model))

    def _repr_html_(self) -> str:
        title = f"<p><code>{html.escape(repr(self))}</code></p>"
        if not (self.logdir / "config.flags").exists():
            return title
        with tempfile.TemporaryDirectory() as folder:
            report([self], Path(folder, "report.html"))
            patterns = ["evaluation_*.svg", "return.svg", "return_on_*.svg", "info_*.svg"]
            figures = Path(folder, "report_figures")
            paths = [path for pattern in patterns for path in sorted(figures.glob(pattern))]
            return title + "".join(path.read_text() for path in paths)

    def _call(self, command: str, **flags: Any) -> None:
        given = with_code_saved({**self._flags, **flags}, self.logdir)
        if command == "export":  # It plays no game.
            given = {name: given[name] for name in ["model", *flags]}
        program.call([command, *arguments_of({**given, "logdir": self.logdir})])


def report(runs: Iterable[PathName] | PathName, output: PathName = "report.html") -> Path:
    """Writes the page, and beside it a folder with each figure as SVG and CSV, which it returns."""
    folders = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    if not folders:
        raise ValueError("a report needs at least one run")
    program.call(["report", *map(os.path.abspath, folders), f"--output={os.fspath(output)}"])
    page = Path(output).resolve()
    return page.with_name(page.stem + "_figures")
