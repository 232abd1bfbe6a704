"""How the GPU trial judges its steps. test_wheel.py rehearses the whole."""

import sys
import time
import types

import gpu_trial
import pytest


@pytest.fixture
def trial(tmp_path, monkeypatch):
    launcher = types.SimpleNamespace(environment=lambda: {"PATH": "/usr/bin:/bin"})
    monkeypatch.setitem(sys.modules, "springbok.launcher", launcher)
    trial = gpu_trial.Trial(tmp_path, "cuda")
    trial.bin.mkdir(parents=True)
    return trial


def test_it_goes_on_past_a_failure_a_hang_and_skipped_gpu_tests(trial, tmp_path):
    (trial.bin / "skips").write_text(
        "#!/bin/sh\necho '[  PASSED  ] 2 tests.'; echo '[  SKIPPED ] 1 test.'"
    )
    (trial.bin / "skips").chmod(0o755)
    trial.steps = lambda: [
        gpu_trial.Step("fails", 60, lambda: trial.call("sh", "-c", "echo the cause; exit 3")),
        gpu_trial.Step("hangs", 0.3, lambda: trial.call("sleep", "infinity")),
        gpu_trial.Step("is missing", 60, lambda: trial.call(trial.bin / "none")),
        gpu_trial.Step("skips", 60, lambda: trial.tests("skips", "*")),
        gpu_trial.Step("works", 60, lambda: trial.call("echo", "fine").strip()),
    ]
    assert not gpu_trial.run_steps(trial, "Title", tmp_path / "report", time.monotonic() + 400)
    table = [line.split(" | ") for line in (tmp_path / "report").read_text().splitlines()[4:9]]
    assert [row[1] for row in table] == ["FAILED"] * 4 + ["passed"]
    assert table[0][3] == "exit status 3: the cause |"
    assert table[1][3] == "it ran out of time |"


def test_racecheck_fails_if_it_had_no_kernel_to_watch(trial, monkeypatch):
    def tool_prints(count):
        tool = trial.bin / "compute-sanitizer"
        tool.write_text(f"#!/bin/sh\necho '[  PASSED  ] {count} tests.'; echo '=== 0 hazards'")
        tool.chmod(0o755)

    monkeypatch.setenv("PATH", str(trial.bin))
    trial.deadline = time.monotonic() + 60
    tool_prints(3)
    assert trial.racecheck().startswith("3 passed, 0 skipped, 0 hazards")
    tool_prints(0)
    with pytest.raises(gpu_trial.Failed, match="all should run"):
        trial.racecheck()


def test_pong_is_won_when_twenty_games_in_a_row_average_eighteen():
    games = [{"return": score} for score in [-21, 21] + [18] * 18 + [15, 21]]
    assert gpu_trial.winning_game(games) is games[20]
    assert gpu_trial.winning_game(games[:20]) is None
