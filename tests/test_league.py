"""A league in whole runs: its files, a kill, several learners, and its report."""

import csv
import json
import math
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from conftest import ACTOR, LEARNER, checkpoints, read_checkpoint, rows, wait_for
from safetensors import safe_open
from scipy.optimize import minimize
from scipy.special import log_expit

GAME = ["--level_name=connect_four", "--batch_size=16", "--unroll_length=16", "--ppo_epochs=1"]
LEAGUE = [*GAME, "--opponents=league", "--league_size=4", "--league_snapshot_frames=4096"]


def frames(count):
    return f"--total_environment_frames={count}"


def table_of(logdir):
    with safe_open(logdir / f"checkpoints/{checkpoints(logdir)[-1]}.safetensors", "numpy") as file:
        return json.loads(file.metadata()["league"])


def pool_of(logdir):
    return [member["name"] for member in table_of(logdir)["members"] if member["in_pool"]]


def games_in(records):
    return sum(sum(record.values()) for _, record in records)


def played_in(row):
    return [rival for rival in row["opponents"] if rival["wins"] + rival["draws"] + rival["losses"]]


def counted_games(logdir):
    table = table_of(logdir)
    return games_in(table["records"]) + sum(games_in(m["records"]) for m in table["members"])


def likeliest_ratings(members):
    pairs = [
        (own, other, r["wins"] + r["draws"] / 2 + 0.5, r["losses"] + r["draws"] / 2 + 0.5)
        for own, member in enumerate(members)
        for other, r in member["records"]
        if any(r.values())
    ]
    own, other, won, lost = map(np.array, zip(*pairs, strict=True))

    def surprise(free):
        lead = np.r_[0, free][own] - np.r_[0, free][other]
        return -(won * log_expit(lead) + lost * log_expit(-lead)).sum()

    return np.r_[0, minimize(surprise, np.zeros(len(members) - 1)).x] * 400 / math.log(10)


def test_ratings_are_the_likeliest_and_the_report_draws_them(springbok):
    odd = springbok.folder / '<b>odd & "old"</b>'.replace("/", "")
    springbok.run(*GAME, frames(1), f"--logdir={odd}", "--hidden_sizes=9", "--use_lstm")
    fixed = f"--fixed_opponents=random, {odd.name}/"
    springbok.train(*LEAGUE, fixed, frames(65536), "--learning_rate=0.003").wait()
    members, log = table_of(springbok.logdir)["members"], rows(springbok.logdir / "ratings.jsonl")
    assert [m["rating"] for m in members] == pytest.approx(likeliest_ratings(members), abs=0.5)
    assert [row["frames"] for row in log] == list(range(4096, 65537, 4096))
    assert log[-1]["rating"] == round(members[-1]["rating"], 1) > 50
    pool = pool_of(springbok.logdir)
    assert pool[:2] == ["random", odd.name] and pool[-1] == "65536" and len(pool) == 6
    assert read_checkpoint(springbok.logdir / "best.safetensors")[1]["frames"] == 65536
    springbok.run("match", "run/league/4096.safetensors", "run/league/fixed1.safetensors")
    springbok.run("export", "run", "--checkpoint=4096")

    springbok.run("report", springbok.logdir)
    figures = springbok.logdir / "report_figures"
    assert "<b>odd" not in (springbok.logdir / "report.html").read_text()
    assert ET.parse(figures / "payoffs.svg").findall("{*}rect")
    payoffs = list(csv.DictReader((figures / "payoffs.csv").read_text().splitlines()))
    last = [int(row["wins"]) for row in payoffs if row["player"] == "65.54k"]
    assert last == [rival["wins"] for rival in played_in(log[-1])]
    curve = list(csv.reader((figures / "elo_rating.csv").read_text().splitlines()))
    assert float(curve[-1][2]) == pytest.approx(log[-1]["rating"])


def test_the_pool_the_payoffs_and_the_ratings_survive_a_kill(springbok):
    springbok.run(*GAME, frames(1), "--logdir=other")
    job = springbok.train(*LEAGUE, frames(5e7), "--fixed_opponents=other", "--checkpoint_secs=0.2")
    wait_for(lambda: springbok.saved() > 30000, "a checkpoint")
    job.process.kill()
    job.process.wait()
    shutil.rmtree(springbok.folder / "other")
    before, saved = table_of(springbok.logdir), springbok.saved()

    job = springbok.train(f"--stop_at_frames={saved + 1}", "--league_snapshot_frames=1e9").wait()
    assert "--fixed_opponents" not in job.out
    assert table_of(springbok.logdir)["members"] == before["members"]
    assert games_in(table_of(springbok.logdir)["records"]) >= games_in(before["records"])
    springbok.train(f"--stop_at_frames={saved + 1000}", "--opponents=self").wait()
    assert table_of(springbok.logdir)["members"] == before["members"]

    lost = next(name for name in pool_of(springbok.logdir) if name != "other")
    (springbok.logdir / f"league/{lost}.safetensors").write_bytes(b"cut short")
    job = springbok.train(*LEAGUE, f"--stop_at_frames={saved + 20000}").wait()
    assert "leaves the league" in job.err and lost not in pool_of(springbok.logdir)
    members, log = table_of(springbok.logdir)["members"], rows(springbok.logdir / "ratings.jsonl")
    assert [row["frames"] for row in log] == [m["frames"] for m in members if m["records"]]
    assert "other" in {rival["name"] for row in log[-3:] for rival in played_in(row)}

    (springbok.logdir / "league/fixed0.safetensors").unlink()
    error = springbok.train().wait(2).err
    assert "No such file" in error and "give --fixed_opponents again" in error


def test_a_longer_resume_spreads_its_snapshots_out(springbok):
    for total in [512, 64 * 1024]:
        springbok.train(*GAME, "--opponents=league", frames(total)).wait()
    assert len(table_of(springbok.logdir)["members"]) == 3 + 64


def test_two_learners_count_all_their_actors_games_in_one_league(springbok):
    flags = [*LEAGUE, "--num_learners=2", "--league_self_share=0", "--num_actors=2"]
    for total in [20480, 40960]:
        springbok.train(*flags, frames(total)).wait()
    assert {row["actor"] for row in springbok.episodes()} == {0, 1}
    assert 0.85 * len(springbok.episodes()) < counted_games(springbok.logdir)
    assert counted_games(springbok.logdir) <= len(springbok.episodes())
    assert len(pool_of(springbok.logdir)) == 4


def test_games_in_which_a_snapshot_explores_are_not_rated(springbok):
    flags = ["--league_self_share=0", "--league_exploring_share=0.75"]
    springbok.train(*LEAGUE, *flags, frames(40960)).wait()
    rated = counted_games(springbok.logdir) / len(springbok.episodes())
    assert rated == pytest.approx(0.25, abs=0.04)


def test_an_actor_that_is_started_apart_and_late_gets_the_whole_pool(springbok, address):
    learner = springbok.train(*LEAGUE, *LEARNER, address, frames(5e7), "--num_actors=2")
    first = springbok.start(ACTOR, address)
    wait_for(lambda: len(rows(springbok.logdir / "ratings.jsonl")) > 6, "a full pool")
    first.process.kill()
    springbok.start(ACTOR, address, "--task=1")
    wait_for(lambda: springbok.episodes()[-1]["actor"] == 1, "the new actor's games")
    seen = len(rows(springbok.logdir / "ratings.jsonl"))
    later = wait_for(lambda: rows(springbok.logdir / "ratings.jsonl")[seen + 5 :], "its ratings")
    assert len(played_in(later[0])) >= 2 and learner.process.poll() is None


@pytest.mark.parametrize("learners", [1, 2])
def test_a_deterministic_league_repeats(springbok, learners):
    results = []
    for name in ["a", "b"]:
        flags = ["--deterministic", f"--num_learners={learners}", f"--logdir={name}"]
        springbok.run(*LEAGUE, frames(30720), "--league_exploring_share=0.3", *flags)
        weights, _ = read_checkpoint(springbok.folder / name / "checkpoints/30720.safetensors")
        results.append(
            [table_of(springbok.folder / name), {n: w.tobytes() for n, w in weights.items()}]
        )
    assert results[0] == results[1]


def test_an_exploiter_plays_only_its_target_and_is_evaluated_against_random_play(springbok):
    springbok.run(*GAME, frames(1), "--logdir=target")
    flags = ["--fixed_opponents=target", "--league_size=0", "--eval_every_frames=1e9"]
    flags += ["--league_exploring_share=0.5"]  # Only snapshots explore.
    springbok.train(
        *GAME, *flags, frames(1e5), "--eval_episodes=400", "--learning_rate=0.003"
    ).wait()
    log = rows(springbok.logdir / "ratings.jsonl")
    assert {rival["name"] for row in log for rival in row["opponents"]} == {"target"}
    assert counted_games(springbok.logdir) > 0.95 * len(springbok.episodes())
    assert rows(springbok.logdir / "evaluations.jsonl")[-1]["mean_return"] > 0.2


def test_opponents_that_cannot_play_are_refused_before_the_run_begins(springbok):
    springbok.run(*GAME, frames(1), "--logdir=blind", "--noobserve_seat")
    for flags, words in [
        (["--fixed_opponents=blind"], "cannot have blind: it was trained for [board: vector 84"),
        (["--fixed_opponents=nobody"], "there is no 'nobody'"),
        (["--fixed_opponents=blind,./blind/"], "twice"),
        (["--fixed_opponents=random", "--opponents=self"], "needs --opponents=league"),
        (["--opponents=league", "--league_snapshot_frames=10"], "raise --league_snapshot_frames"),
        (["--opponents=league", "--league_size=0"], "nobody to play against"),
    ]:
        assert words in springbok.train(*GAME, *flags).wait(2).err
        assert not springbok.logdir.exists()
