"""The report's scores across seeds and levels, its legends, and its figures as files."""

import csv
import json
import shutil
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

LEVELS = {"pong": (-20.7, 14.6), "qbert": (163.9, 13455), "phoenix": (761.4, 7242.6)}
ODD = '=1+1 <b>&"é' + "w" * 60


def write_run(folder, flags, given, level, scores):
    """A run's logs, with a game and an evaluation for each of `scores`."""
    folder.mkdir(parents=True)
    flags = {"level_name": level, **flags}
    (folder / "config.flags").write_text("".join(f"--{k}={v}\n" for k, v in flags.items()))
    start = {"start": 1, "frames": 0, "changed": {}, "weights_from": "", "settings": {}}
    moments = [
        {"frames": 1000 * n, "seconds": n, "level": level} for n in range(1, len(scores) + 1)
    ]
    logs = {
        "starts": [{**start, "given": given}],
        "metrics": [{**moment, "episode_return": 0} for moment in moments],
        "episodes": [{**m, "return": s / 2} for m, s in zip(moments, scores, strict=True)],
        "evaluations": [
            {**m, "mean_return": s, "episodes": 1} for m, s in zip(moments, scores, strict=True)
        ],
    }
    for name, log in logs.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in log))


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def study(springbok):
    """Human-normalised scores by label, as [seed, level, time]. The default varies by level."""
    chance, scores = np.random.default_rng(1), {}
    for label, rate, mean in [("default", None, 0), ("0.1", 0.1, 0.4)]:
        own = scores[f"learning_rate={label}"] = chance.lognormal(mean, 0.7, (7, 3, 4))
        for seed, i in np.ndindex(7, 3):
            level, (random, human) = list(LEVELS.items())[i]
            flags = {"seed": seed, "learning_rate": rate or (i + 1) / 1000, "epsilon": rate or 1}
            folder = springbok.folder / f"runs/{label}-{level}-{seed}"
            returns = random + (human - random) * own[seed, i]
            write_run(folder, flags, ["learning_rate"] if rate else [], level, returns.tolist())
    springbok.run("report", "runs", "--output=page.html")
    return scores


def test_the_interquartile_mean_and_its_interval_are_rliables(springbok, study):
    from rliable import library, metrics

    def iqm(scores):
        return np.array([metrics.aggregate_iqm(scores)])

    figures = springbok.folder / "page_figures"
    summary = {row["label"]: row for row in read_csv(figures / "summary.csv")}
    curves = read_csv(figures / "interquartile_mean.csv")
    assert summary.keys() == study.keys()
    np.random.seed(1)
    for label, scores in study.items():
        means, intervals = library.get_interval_estimates({label: scores[..., -1]}, iqm, reps=3000)
        low, high = intervals[label][:, 0]
        row = summary[label]
        assert float(row["interquartile_mean"]) == pytest.approx(means[label][0], rel=1e-6)
        assert (float(row["low"]), float(row["high"])) == pytest.approx(
            (low, high), abs=0.06 * (high - low)
        )
        points = [(float(p["frames"]), float(p["value"])) for p in curves if p["label"] == label]
        assert np.allclose(points, [(1000 * (t + 1), iqm(scores[..., t])[0]) for t in range(4)])
    assert len(read_csv(figures / "scores.csv")) == 42
    tree = ElementTree.parse(figures / "evaluation_return_on_pong.svg")
    legend = [text.text for text in tree.iterfind(".//*[@class='legend']")]
    assert sorted(legend) == sorted(study)


def test_each_levels_seeds_are_drawn_apart_and_training_games_stand_in(springbok):
    for level, score in [("catch", 2), ("cartpole", 500)]:
        for seed in range(3):
            write_run(
                springbok.folder / f"runs/{level}{seed}",
                {"seed": seed},
                [],
                level,
                [0, score] if level == "catch" else [score, 0],
            )
    (springbok.folder / "runs/catch0/evaluations.jsonl").unlink()
    springbok.run("report", "runs")
    figures = springbok.folder / "runs/report_figures"
    [row] = read_csv(figures / "summary.csv")
    assert [float(row[name]) for name in ("interquartile_mean", "low", "high")] == [0.5, 0.5, 0.5]
    assert {row["return"] for row in read_csv(figures / "scores.csv")} == {"1", "0"}


def add_odd_runs(springbok):
    for name in ("plain", ODD):
        flags = {"env_options": f"text={name}"}
        write_run(
            springbok.folder / f"odd/{len(name)}", flags, ["env_options"], "gym:Odd-v0", [1, 2]
        )
    springbok.run("report", "odd", "--output=odd.html")


def test_a_users_text_stays_text_in_figures_and_data(springbok):
    add_odd_runs(springbok)
    figures = springbok.folder / "odd_figures"
    assert f"env_options=text={ODD}" in {row["label"] for row in read_csv(figures / "return.csv")}
    assert ODD in "".join(ElementTree.parse(figures / "return.svg").getroot().itertext())
    (springbok.folder / "odd/5").rename(springbok.folder / "=cmd")
    springbok.run("report", "=cmd", "--output=odd.html")
    assert read_csv(figures / "scores.csv")[0]["run"] == "'=cmd"


# The texts that leave their figure or touch another, and the lines without a length.
MISPLACED = """() => [...document.querySelectorAll('svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll('text')].map(t => [t, t.getBoundingClientRect()]);
  const out = b => b.left < frame.left || b.right > frame.right || b.bottom > frame.bottom;
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const bad = texts.filter(([t, b]) => out(b) || texts.some(([u, c]) => u != t && meet(b, c)));
  const empty = [...svg.querySelectorAll('polyline')].filter(line => !line.getTotalLength());
  return [...bad.map(([t]) => t.textContent), ...empty.map(() => 'a line')];
})"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium")
def test_a_browser_draws_the_page_and_the_files_with_nothing_cut_off(springbok, study):
    from playwright.sync_api import sync_playwright

    add_odd_runs(springbok)
    files = ["page.html", "odd.html", "page_figures/interquartile_mean.svg"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in (1400, 400):
            page, asked = (
                browser.new_page(viewport={"width": width, "height": 900}, offline=True),
                [],
            )
            page.on("request", lambda request, asked=asked: asked.append(request.url))
            for name in files:
                page.goto((springbok.folder / name).as_uri())
                assert page.locator("polyline").count() >= 2 and page.evaluate(MISPLACED) == []
                assert page.locator("b").count() == 0
                if name.endswith(".html"):
                    assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert asked == [(springbok.folder / name).as_uri() for name in files]
