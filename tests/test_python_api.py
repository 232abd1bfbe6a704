"""springbok.train and springbok.Run."""

import functools
import json
import os
import signal
import subprocess
import sys

import gymnasium
import nbclient
import nbformat
import numpy as np
import psutil
import pytest
import springbok
import torch
from conftest import PATIENCE, ROOT, checkpoints, is_gone, rows, wait_for
from springbok.flags import arguments_of
from springbok.pickled import PickledLevels
from springbok.torso import source_of
from torch import nn

pytestmark = pytest.mark.usefixtures("in_python")
SMALL = {"batch_size": 4, "unroll_length": 5, "num_actors": 1, "progress": False}


def local_environment():
    """A class that no other process can import, as one in a notebook is."""

    class Sign(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-1, 1, (2,))
        action_space = gymnasium.spaces.Discrete(2)

        def __init__(self, pay=1.0, breaks=False):
            self.pay, self.breaks = pay, breaks

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.seen = self.np_random.choice([-1, 1], 2).astype(np.float32)
            return self.seen, {}

        def step(self, action):
            if self.breaks:
                raise KeyError("no such lever")
            return self.seen, self.pay * float(action == (self.seen[0] > 0)), True, False, {}

    return Sign


def test_a_function_and_a_module_are_trained_played_and_resumed():
    sign = local_environment()

    def make(scale):
        return gymnasium.wrappers.TransformReward(sign(), lambda reward: scale * reward)

    def torso():
        return nn.Sequential(nn.Linear(2, 8), nn.Tanh())

    seen, flags = [], {"env_options": {"scale": np.float64(5)}, "learning_rate": 0.01, **SMALL}
    run = springbok.train(
        make, model=torso(), total_environment_frames=1500, callback=seen.append, **flags
    )
    assert run.logdir.parent.name == "runs" and run.logdir.name.endswith("make")
    assert (
        seen == run.metrics() == rows(run.logdir / "metrics.jsonl") and seen[-1]["frames"] == 1500
    )
    assert {game["return"] for game in run.episodes()} == {0, 5}
    result = run.evaluate(30, greedy=True)
    assert result == json.loads((run.logdir / "eval.json").read_text())
    assert result["mean_return"] == 5
    inputs = torch.tensor([[1.0, 1], [-1, 1]])
    policy = run.policy()
    assert policy(inputs).argmax(1).tolist() == [1, 0]
    assert policy.value(inputs).tolist() == pytest.approx([5, 5], abs=1)

    later = []
    springbok.train(
        make,
        run.logdir,
        model=torso(),
        total_environment_frames=1600,
        callback=later.append,
        **flags,
    )
    assert seen + later == run.metrics() and later[-1]["frames"] == 1600
    with pytest.raises(springbok.InputError, match="loaded only if this command names it"):
        springbok.Run(run.logdir, model=torso()).evaluate()
    assert springbok.Run(run.logdir, make, torso()).evaluate(greedy=True)["mean_return"] == 5


def test_an_id_that_was_registered_here_reaches_the_actors_and_its_evaluations():
    sign = local_environment()
    gymnasium.register("LocalSign-v0", sign)
    run = springbok.train(
        "gym:LocalSign-v0",
        total_environment_frames=200,
        eval_every_frames=1e6,
        eval_level_name=functools.partial(sign, pay=-8),
        **SMALL,
    )
    [row] = run.evaluations()
    assert row["level"].startswith("python:Sign-") and row["mean_return"] < 0
    assert "Evaluation return" in run._repr_html_()


def test_a_callback_stops_a_run_and_its_exception_saves_one():
    endless = {"total_environment_frames": 1e12, **SMALL}
    run = springbok.train(
        "catch", "a", callback=lambda row: np.int64(row["frames"]) < 500, **endless
    )
    assert checkpoints(run.logdir)[-1] == run.metrics()[-1]["frames"] >= 500
    with pytest.raises(ZeroDivisionError):
        springbok.train("catch", "b", callback=lambda row: row["frames"] and 1 / 0, **endless)
    assert checkpoints(run.logdir.with_name("b"))[-1] > 0


def test_a_failure_is_an_exception_with_the_environments_traceback(tmp_path):
    with pytest.raises(springbok.Error) as failure:
        springbok.train(local_environment(), "broken", env_options={"breaks": True}, **SMALL)
    assert 'raise KeyError("no such lever")' in str(failure.value)
    assert f'{__file__}", line' in str(failure.value)
    with pytest.raises(springbok.InputError, match="did you mean --learning_rate"):
        springbok.train(local_environment(), "typo", learning_rat=1)
    with pytest.raises(springbok.InputError, match="must return a gymnasium.Env"):
        springbok.train(lambda: None, "typo")
    with pytest.raises(TypeError, match="function or class"):
        springbok.train(local_environment()(), "typo")
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_saves_and_returns_and_a_killed_python_leaves_a_saved_run(tmp_path, number):
    # A shell's background job, which the tests may be, inherits an ignored SIGINT.
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import springbok; print(springbok.train('catch', 'run', total_environment_frames=1e12))"
    )
    python = psutil.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        wait_for(lambda: any(r["frames"] for r in rows(tmp_path / "run/metrics.jsonl")), "a row")
        [program] = python.children()
        python.send_signal(number)
        out, err = python.communicate(timeout=PATIENCE)
    finally:
        if python.poll() is None:
            python.kill()
    wait_for(lambda: is_gone(program), "the program's end")
    assert checkpoints(tmp_path / "run")[-1] == rows(tmp_path / "run/metrics.jsonl")[-1]["frames"]
    if number == signal.SIGINT:
        assert python.returncode == 0 and "Run(" in out and "frames/s" in err


def test_values_become_flags():
    flags = {"hidden_sizes": np.array([4, 5]), "use_lstm": np.True_, "flagfile": ROOT, "seed": None}
    assert arguments_of({**flags, "env_options": {"text": "a,b='c'", "size": (1, np.int8(2))}}) == [
        f"--flagfile={ROOT}",
        "--hidden_sizes=4,5",
        "--use_lstm=true",
        "--env_options=text=\"a,b='c'\",size=(1, 2)",
    ]


def test_different_lambdas_are_different_levels_and_the_same_one_keeps_its_name():
    def sized(size):
        return lambda: os.urandom(size)

    names = [PickledLevels().name(make) for make in (sized([1]), sized([1]), sized([2]), lambda: 1)]
    assert names[0] == names[1] and len(set(names)) == 3


def test_a_torso_with_another_attribute_is_another_torso():
    class Scaled(nn.Linear):
        def __init__(self, scale):
            super().__init__(2, 2)
            self.scale = scale

    assert source_of(Scaled(1)) == source_of(Scaled(1)) != source_of(Scaled(2))


def test_the_example_notebook_runs_and_shows_curves():
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    client = nbclient.NotebookClient(notebook, timeout=PATIENCE)
    outputs = [out for cell in client.execute().cells for out in cell.get("outputs", [])]
    shown = [out["data"] for out in outputs if "data" in out]
    assert any("<polyline" in data.get("text/html", "") for data in shown)
    assert shown[-1]["text/plain"] == "True"


@pytest.mark.long
def test_the_example_of_25_lines_tunes_trains_and_draws(tmp_path):
    script = ROOT / "examples/paper.py"
    assert len(script.read_text().splitlines()) <= 25
    out = subprocess.run(
        [sys.executable, script], check=True, capture_output=True, text=True
    ).stdout
    assert min(json.loads(out.splitlines()[-2])) > 0.9
    assert "<polygon" in (tmp_path / out.splitlines()[-1]).read_text()
