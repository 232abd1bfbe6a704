"""springbok sweep."""

import csv
import json
import os
import sys

import pytest
import springbok as package
from conftest import ROOT, checkpoints, is_gone, read_checkpoint, rows, wait_for
from springbok.sweeps.command import line_of, tomllib
from springbok.sweeps.grid import plan_grid
from springbok.sweeps.ledger import Ledger
from springbok.sweeps.plan import BadPlan, plan_of
from springbok.sweeps.scores import Scores, compared
from springbok.sweeps.search import Searcher
from springbok.sweeps.summary import _flagfile_of

CATCH = '[flags]\nlevel_name = "catch"\n'
QUICKLY = 'deterministic = true\noptimizer = "adam"'
SEARCH = CATCH + "[search]\ntrials = 2\n[ranges]\n"


def start(springbok, text, encoding="utf-8", **options):
    (springbok.folder / "s.toml").write_text(text, encoding)
    return springbok.start(
        "sweep", "s.toml", "--logdir=run", f"--python={sys.executable}", **options
    )


def table(springbok):
    with (springbok.logdir / "trials.csv").open() as file:
        return list(csv.DictReader(file))


def write_logs(logdir, games):
    """Of a run of 100 frames, from the frames, the level and the return of each game."""
    settings = {"total_environment_frames": "100", "eval_every_frames": "0"}
    (logdir / "starts.jsonl").write_text(json.dumps({"settings": settings}) + "\n")
    lines = (json.dumps({"frames": f, "level": name, "return": r}) + "\n" for f, name, r in games)
    (logdir / "episodes.jsonl").write_text("".join(lines))


def test_a_grid_survives_a_kill_and_a_failed_trial_and_names_the_best(springbok):
    text = f"""seeds = [3, 4]
{CATCH}total_environment_frames = 40_000
{QUICKLY}
[grid]
learning_rate = [0, 0.01]
"""
    job = start(springbok, text.replace("\n", "\r\n"), "utf-8-sig")
    wait_for(lambda: rows(springbok.logdir / "trial002-seed3/episodes.jsonl"), "the third run")
    left = job.process.children()
    job.process.kill()
    job.process.wait()
    (broken := springbok.logdir / "trial003-seed3").mkdir()
    (broken / "episodes.jsonl").write_text("{}\n")
    job = start(springbok, text.replace("0.01]", "0.01, 0.001]"), "utf-16").wait()
    assert all(map(is_gone, left))
    best, idle, failed = table(springbok)
    assert (best["learning_rate"], idle["learning_rate"]) == ("0.01", "0")
    assert float(best["score"]) > 0.5 > 0 > float(idle["score"])
    assert failed["state"] == "failed" and "no checkpoint to resume from" in failed["error"]
    assert "trial003-seed3: failed" in job.out and "learning_rate" in job.out
    assert len(rows(springbok.logdir / "trial001-seed3/starts.jsonl")) == 1
    lasts = [rows(springbok.logdir / f"trial002-seed{seed}/episodes.jsonl") for seed in (3, 4)]
    late = [[game["return"] for game in games if game["frames"] > 36000] for games in lasts]
    assert float(best["score"]) == pytest.approx(sum(sum(x) / len(x) for x in late) / 2)
    assert "learning_rate=0.01" in (springbok.logdir / "report.html").read_text()
    springbok.run("--flagfile=run/best.flags", "--logdir=again", "--stop_at_frames=1")
    assert "--learning_rate=0.01\n" in (springbok.folder / "again/config.flags").read_text()

    error = start(springbok, text.replace("40_000", "50_000")).wait(2).err
    assert "s.toml, line 4: flags.total_environment_frames: is not as the sweep" in error


def test_the_best_flagfile_of_a_grid_of_levels_names_one(springbok):
    start(
        springbok,
        '[flags]\ntotal_environment_frames = 800\n[grid]\nlevel_name = ["tmaze", "catch"]',
    ).wait()
    assert "--level_name=tmaze\n" in (springbok.logdir / "best.flags").read_text()


def test_trials_get_cores_and_gpus_of_their_own(springbok):
    text = f'seeds = 2\n{CATCH}total_environment_frames = 1e12\ndevice = "cpu"'
    job = start(springbok, f"parallel = 2\n{text}", env={"CUDA_VISIBLE_DEVICES": "5,7"})
    logs = [springbok.logdir / f"trial001-seed{seed}/episodes.jsonl" for seed in (1, 2)]
    wait_for(lambda: all(map(rows, logs)), "both runs")
    first, second = job.process.children()
    assert {run.environ()["CUDA_VISIBLE_DEVICES"] for run in (first, second)} == {"5", "7"}
    if len(os.sched_getaffinity(0)) > 1:
        assert set(first.cpu_affinity()).isdisjoint(second.cpu_affinity())
    assert "in use by another sweep" in start(springbok, text).wait(2).err
    job.process.send_signal(2)
    assert "goes on with this sweep" in job.wait(130).err
    assert all(checkpoints(log.parent)[-1] > 0 for log in logs)


def test_a_search_goes_on_after_a_kill_with_new_draws(springbok):
    text = f"""parallel = 2
{CATCH}total_environment_frames = 2e4
[search]
trials = 6
[ranges]
use_lstm = [false]
entropy_cost = {{ low = 0.001, high = 0.01, log = true }}
"""
    job = start(springbok, text)
    wait_for(lambda: (springbok.logdir / "trial003-seed1").exists(), "a third trial")
    job.process.kill()
    job.process.wait()
    start(springbok, text).wait()
    trials = table(springbok)
    assert len(trials) == 6 and len({row["entropy_cost"] for row in trials}) >= 5
    assert all(0.001 <= float(row["entropy_cost"]) <= 0.01 for row in trials)
    scores = [float(row["score"]) for row in trials if row["state"] == "done"]
    assert len(scores) >= 4 and scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("goal, lagging", [("maximize", 5), ("minimize", 6)])
def test_a_trial_behind_the_median_is_pruned_with_all_its_seeds(tmp_path, goal, lagging):
    entries = tomllib.loads(SEARCH.replace("2", "6") + "epsilon = { low = 0.1, high = 0.9 }")
    plan = plan_of({**entries, "seeds": 2, "goal": goal})
    ledger = Ledger(tmp_path, plan)
    searcher = Searcher(plan, plan.search, ledger)
    assert searcher.advance(free=12) == [] and len(ledger.jobs) == 12

    def play(trial, frames, score, state):
        (logdir := tmp_path / trial.jobs[0].name).mkdir(exist_ok=True)
        games = [(n, "catch", score) for n in range(1, frames + 1)]
        write_logs(logdir, games)
        for job in trial.jobs:
            job.state, job.scores = state, {"catch": score}

    for trial in ledger.trials[:4]:
        play(trial, 100, trial.number, "done")
    assert searcher.advance(0) == []
    searcher = Searcher(plan, plan.search, ledger)  # As after a kill.
    for frames, pruned in [(25, []), (35, ledger.trials[lagging - 1].jobs)]:
        play(ledger.trials[4], frames, 2.4, "running")
        play(ledger.trials[5], frames, 2.6, "running")
        assert searcher.advance(0) == pruned


def test_members_copy_better_ones_and_the_report_follows_their_lineage(springbok):
    text = f"""{CATCH}total_environment_frames = 24_000
checkpoint_every_frames = 8_000
[population]
members = 3
every_frames = 8_000
factor = 2
[ranges]
learning_rate = {{ low = 1e-4, high = 1e-2, log = true }}
"""
    start(springbok, text).wait()
    starts = {path.parent.name: rows(path) for path in springbok.logdir.glob("*/starts.jsonl")}
    assert [[start["frames"] for start in own] for own in starts.values()] == 3 * [[0, 8000, 16000]]

    def rate(member, generation):
        return float(starts[member][generation]["settings"]["learning_rate"])

    def parent(member, generation):
        return (starts[member][generation]["weights_from"] or f"{member}//").split("/")[-3]

    def score(member, frames):
        games = rows(springbok.logdir / member / "episodes.jsonl")
        late = [game["return"] for game in games if frames - 4000 < game["frames"] <= frames]
        return sum(late) / len(late)

    [child] = [member for member in starts if parent(member, 1) != member]
    assert rate(child, 1) / rate(parent(child, 1), 0) in (
        pytest.approx(2, 1e-3),
        pytest.approx(0.5, 1e-3),
    )
    assert score(parent(child, 1), 8000) > score(child, 8000)
    ours, theirs = (
        read_checkpoint(springbok.logdir / member / "checkpoints/8000.safetensors")[0]
        for member in (child, parent(child, 1))
    )
    assert all((ours[name] == theirs[name]).all() for name in theirs)

    with (springbok.logdir / "report_figures/lineage_of_learning_rate.csv").open() as file:
        drawn = list(csv.DictReader(file))
    for member in starts:
        second = parent(member, 2)
        rates = [rate(parent(second, 1), 0), rate(second, 1), rate(member, 2)]
        assert [float(row["value"]) for row in drawn if row["label"] == member][::2] == rates


@pytest.mark.parametrize(
    "text, line, words",
    [
        ("seed = 3\n" + CATCH, 1, "did you mean seeds?"),
        ('# A note.\nlevel_name = "catch"', 2, "go under [flags]"),
        (CATCH + "seeds = 3", 3, "belongs at the top"),
        (CATCH + "[grid]\nseed = [1, 2]", 4, "use seeds"),
        (CATCH + "[grid]\nbatch_size = 4", 4, "must be a list"),
        (CATCH + "[grid]\na = [\n1]\nb = [\n1,\n1]", 6, "a value twice"),
        (CATCH + '[grid]\nlevel_name = ["catch"]', 4, "also under [flags]"),
        (CATCH + "[ranges]\nepsilon = [1]", 3, "needs a [search]"),
        (CATCH + "[search]\ntrials = 0", 4, "at least 1"),
        (CATCH + "[search]\n[ranges]\nepsilon = [1]", 3, "needs trials"),
        (SEARCH + "epsilon = { low = 2, high = 1 }", 6, "must be below"),
        (SEARCH + "epsilon = { low = 0, high = 1, log = true }", 6, "above 0"),
        (SEARCH + "[ranges.epsilon]\nlow = 0\nhihg = 1", 8, "did you mean high?"),
        (SEARCH + "epsilon = [1]\n[grid]", 3, "cannot be in one sweep"),
        ('metric = "reward"\n' + CATCH, 1, "must be return"),
        ("seeds = 2", None, "needs a level_name"),
    ],
)
def test_a_bad_plan_is_refused_with_its_line(text, line, words):
    with pytest.raises(BadPlan) as refusal:
        plan_of(tomllib.loads(text))
    assert words in str(refusal.value) and line_of(text, refusal.value.place) == line


def test_flags_that_the_program_refuses_are_refused_before_any_trial(springbok):
    population = CATCH + "[population]\nmembers = 2\nevery_frames = 9\n[ranges]\n"
    for text, words in [
        (CATCH + "learning_rate = 1e-3x", "(at line 3, column"),
        (CATCH + "learning_rat = 1", "line 3: flags.learning_rat: "),
        (CATCH + "[grid]\nepsilon = [1]\ndiscounting = [0.9, 9]", "line 5: grid.discounting: "),
        ('[flags]\n\nlevel_name = "gym:CartPool-v1"', "line 3: flags.level_name: "),
        ('metric = "evaluation"\n' + CATCH, "line 1: metric: needs eval_every_frames"),
        (population + "initial_deviation = { low = 0.5, high = 1.0 }", "line 7: "),
    ]:
        assert words in start(springbok, text).wait(2).err
        assert not springbok.logdir.exists()


@pytest.mark.usefixtures("in_python")
def test_a_sweep_from_python_keeps_tuples_and_types_and_retries_what_failed(tmp_path):
    flags = {"total_environment_frames": 400, "progress": False}
    whole = {"unroll_length": {"low": 2.0, "high": 9.0}, "entropy_cost": {"low": 0, "high": 1}}
    (blocked := tmp_path / "search/trial001-seed1").mkdir(parents=True)
    (blocked / "episodes.jsonl").write_text("{}\n")
    with pytest.raises(package.Error, match="no trial has a score"):
        package.sweep("catch", "search", ranges=whole, search={"trials": 1}, **flags)
    (blocked / "episodes.jsonl").unlink()
    best = package.sweep("catch", "search", ranges=whole, search={"trials": 1}, **flags).best
    assert isinstance(best["unroll_length"], int) and 0 < best["entropy_cost"] < 1

    ledger = Ledger(
        tmp_path,
        plan := plan_of({"grid": {"env_options": [{"size": (4, 4)}], "level_name": ["a"]}}),
    )
    plan_grid(plan, ledger)
    ledger.save()
    plan_grid(plan, ledger := Ledger(tmp_path, plan))
    assert len(ledger.jobs) == 1
    plan.grid["level_name"] = ["b"]
    with pytest.raises(BadPlan, match="grid.level_name: lacks a"):
        plan_grid(plan, ledger)


def test_levels_count_alike_whatever_their_scale_and_their_number_of_games(tmp_path):
    short = [(96, "short", n % 2) for n in range(50)]
    write_logs(tmp_path, [(10, "short", 9), (95, "long", 300), *short])
    first = Scores(tmp_path, None).at(100, 10)
    assert first == {"short": 0.5, "long": 300}
    others = {2: {"short": 0.9, "long": 280}, 3: {"short": 0.1, "long": 100}, 4: {}}
    assert compared({1: first, **others}) == pytest.approx({1: 0.75, 2: 0.95, 3: 0})


def test_the_examples_are_plans():
    plans = [
        plan_of(tomllib.loads(path.read_text())) for path in (ROOT / "examples/sweeps").iterdir()
    ]
    assert len({(bool(plan.grid), bool(plan.search), bool(plan.population)) for plan in plans}) == 3


def test_text_in_the_best_flagfile_stays_text(springbok):
    odd = "a 'b' \"c\" # \\n $d é\n--seed=9"
    (springbok.folder / "f").write_bytes(_flagfile_of({"level_name": "catch", "rom_path": odd}))
    springbok.train("--flagfile=f", "--stop_at_frames=1").wait()
    [start] = map(json.loads, (springbok.logdir / "starts.jsonl").read_text().splitlines())
    assert (start["settings"]["rom_path"], start["settings"]["seed"]) == (odd, "1")
