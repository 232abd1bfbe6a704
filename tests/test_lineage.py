"""Where a run's weights and settings came from, and what each score belongs to."""

import json
import shutil

import numpy as np
from conftest import CATCH, ROOT, read_checkpoint, rows
from pages import Page
from safetensors import safe_open

BRIEF = ["--total_environment_frames=160", "--num_actors=1"]
THREE_SAVES = [CATCH, "--total_environment_frames=480", "--checkpoint_secs=0", "--num_actors=1"]


def config(logdir):
    lines = (logdir / "config.flags").read_text().splitlines()
    return dict(line[2:].split("=", 1) for line in lines if line.startswith("--"))


def weights(path):
    return read_checkpoint(path)[0]["weights/policy.weight"]


def test_a_run_starts_from_the_chosen_checkpoint_and_keeps_that_origin(springbok):
    springbok.run(*THREE_SAVES, "--logdir=old")
    begin = ["--init_from=old", "--checkpoint=160", "--learning_rate=0"]
    springbok.train(*begin, *BRIEF).wait()
    new = weights(springbok.logdir / "checkpoints/160.safetensors")
    assert np.array_equal(new, weights(springbok.folder / "old/checkpoints/160.safetensors"))
    assert not np.array_equal(new, weights(springbok.folder / "old/checkpoints/480.safetensors"))

    refusals = [
        (["--logdir=run", "--init_from=old"], "began from old/checkpoints/160.safetensors"),
        (["--logdir=old", "--init_from=run"], "began from scratch"),
        (["--logdir=old", "--init_from=run", "--mode=test"], "began from scratch"),
        (["--init_from=old/checkpoints/320.safetensors", "--checkpoint=160"], "a run's folder"),
    ]
    for job, words in [(springbok.start(*flags), words) for flags, words in refusals]:
        assert words in job.wait(2).err

    # A scheduler gives the first command again, whatever has become of the old run.
    shutil.rmtree(springbok.folder / "old")
    assert "resuming" in springbok.train(*begin, "--total_environment_frames=320").wait().out
    springbok.train("--total_environment_frames=480").wait()
    assert config(springbok.logdir)["init_from"] == "old/checkpoints/160.safetensors"
    starts = rows(springbok.logdir / "starts.jsonl")
    assert [row["weights_from"] for row in starts] == ["old/checkpoints/160.safetensors", "", ""]


def test_naming_a_level_keeps_the_runs_settings(springbok):
    level = "--level_name=gym:FrozenLake-v1"
    springbok.train(level, "--env_options=map_name=8x8", "--entropy_cost=0.07", *BRIEF).wait()
    springbok.run("--init_from=run", level, "--logdir=same")
    old = config(springbok.logdir)
    new = config(springbok.folder / "same")
    assert {name for name in old if old[name] != new[name]} <= {"init_from", "normalize_frames"}


def test_best_starts_again_when_the_task_changes_and_only_then(springbok):
    def best(name="best"):
        with safe_open(springbok.logdir / f"{name}.safetensors", "numpy") as file:
            facts = file.metadata()
        returns = json.loads(facts["counters"])["recent_returns"]
        return json.loads(facts["settings"])["env_options"], set(np.sign(returns))

    # CartPole pays 1 for each step, or with this option -1 for each fall.
    harsh = "sutton_barto_reward=true"
    level = "--level_name=gym:CartPole-v1"
    # A policy that learnt could play fewer than the ten games that a best needs.
    small = ["--num_actors=1", "--batch_size=8", "--unroll_length=16", "--learning_rate=0"]
    springbok.train(level, *small, "--total_environment_frames=1024").wait()
    springbok.train("--entropy_cost=0.05", "--total_environment_frames=1152").wait()
    assert not list(springbok.logdir.glob("best.*.safetensors"))
    job = springbok.train(f"--env_options={harsh}", "--total_environment_frames=3072").wait()
    assert f"changed: --env_options={harsh}" in job.out and "best starts again" in job.out
    [old] = springbok.logdir.glob("best.*.safetensors")
    assert (best(old.stem), best()) == (("", {1}), (harsh, {-1}))

    starts = rows(springbok.logdir / "starts.jsonl")
    assert [(row["start"], row["frames"]) for row in starts] == [(1, 0), (2, 1024), (3, 1152)]
    assert [row["settings"]["env_options"] for row in starts] == ["", "", harsh]
    assert starts[1]["changed"] == {
        "entropy_cost": {"from": "0.01", "to": "0.05"},
        "total_environment_frames": {"from": "1024", "to": "1152"},
    }
    springbok.run("report", "run")
    assert "1024 --entropy_cost 0.01 0.05" in Page(springbok.logdir / "report.html").words


def test_each_test_is_kept_and_labelled(springbok):
    springbok.train(*THREE_SAVES).wait()
    test = ["--mode=test", "--test_num_episodes=7"]
    for job in [springbok.train(*test), springbok.train(*test, "--seed=5")]:
        job.wait()
    springbok.train(*test, "--checkpoint=160").wait()
    kept = [json.loads(path.read_text()) for path in sorted(springbok.logdir.glob("evals/*"))]
    assert sorted((one["frames"], one["options"]["seed"]) for one in kept) == [
        (160, "1"),
        (480, "1"),
        (480, "5"),
    ]
    assert json.loads((springbok.logdir / "eval.json").read_text()) == kept[-1]

    # So many returns are more than a log message holds.
    job = springbok.train("--mode=test", "--test_num_episodes=5000", "--json", "--output=out.json")
    result = json.loads(job.wait().out)
    assert result == json.loads((springbok.folder / "out.json").read_text())
    assert len(result["levels"]["catch"]["returns"]) == 5000

    springbok.run("report", "run")
    words = Page(springbok.logdir / "report.html").words
    early = f"checkpoints/160.safetensors 160 catch as in training 7 {kept[-1]['mean_return']:.4g}"
    assert early in words and "checkpoints/480.safetensors 480 catch --seed=5 7" in words
    assert words.count(".safetensors") == 3


def test_a_run_of_the_first_release_keeps_its_tests_and_gains_a_record(springbok):
    shutil.copytree(ROOT / "tests/data/format1", springbok.logdir)
    old = {"mean_return": 0.5, "frames": 800, "levels": {"catch": {"returns": [0, 1]}}}
    (springbok.logdir / "eval.json").write_text(json.dumps(old))
    for _ in range(2):
        springbok.run("report", "run")
        assert "800 catch not recorded 2 0.5" in Page(springbok.logdir / "report.html").words
        springbok.train("--mode=test").wait()
    springbok.train("--total_environment_frames=160160").wait()
    [start] = rows(springbok.logdir / "starts.jsonl")
    assert start["changed"]["total_environment_frames"] == {"from": "160000", "to": "160160"}


def test_a_mistyped_logdir_says_first_that_the_run_is_new(springbok):
    shutil.copytree(ROOT / "tests/data/format1", springbok.folder / "runs/breakout")
    job = springbok.run("--logdir=runs/brekout/", "--rom_path=nowhere", status=2)
    assert job.out.startswith("this is a new run")
    assert job.out.endswith("did you mean --logdir=runs/breakout?\n")
