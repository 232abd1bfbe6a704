"""--log_info."""

import json

import pytest
from conftest import OWN_ENVS
from pages import Page
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SHORT = ["--total_environment_frames=400", "--batch_size=4", "--unroll_length=5", "--num_actors=1"]


def train(springbok, name, *flags):
    return springbok.train(f"--level_name=gym:info_envs:{name}-v0", *SHORT, *flags, env=OWN_ENVS)


@pytest.mark.parametrize("name", ["Guess", "NextStep", "SameStep", "Disabled"])
def test_each_game_has_the_numbers_of_its_own_last_step(springbok, name):
    train(springbok, name, "--log_info=hits, deep.n").wait()
    games = springbok.episodes()
    assert {game["return"] for game in games} == {0, 1, 2, 3}
    for game in games:
        assert game["info"] == {
            "hits": game["return"],
            "deep.n": 3,
            "is_success": game["return"] == 3,
        }


def test_the_numbers_reach_metrics_tensorboard_tests_and_the_report(springbok):
    job = train(springbok, "Guess", "--log_info=hits,frames,hit", "--max_episode_steps=2").wait()
    assert "no number for hit; its info has hits, frames, name, deep" in job.err
    games = springbok.episodes()
    assert all(game["info"] == {"hits": game["return"], "frames": 7} for game in games)
    assert {row.get("info/frames") for row in springbok.metrics()} - {None} == {7}
    board = EventAccumulator(str(springbok.logdir)).Reload()
    assert {event.value for event in board.Scalars("info/frames")} == {7}

    train(springbok, "Guess", "--total_environment_frames=440").wait()
    assert springbok.episodes()[: len(games)] == games, "a key called frames is no row's start"
    result = json.loads(train(springbok, "Guess", "--mode=test", "--json").wait().out)
    [level] = result["levels"].values()
    assert level["info"] == {"hits": level["mean_return"], "frames": 7}
    assert not springbok.run("report", "run").err
    assert "info/hits" in Page(springbok.logdir / "report.html").text


def test_success_needs_no_flag_and_text_is_refused(springbok):
    train(springbok, "Guess").wait()
    assert {tuple(game["info"]) for game in springbok.episodes()} == {("is_success",)}
    job = train(springbok, "Guess", "--log_info=name", "--total_environment_frames=1e6")
    assert "--log_info=name must be one number, but is the str 'x'" in job.wait(2).err
