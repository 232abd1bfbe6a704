"""StarCraft II with two agents, and SMAC's maps, on the stand-in."""

import functools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, ENDLESS, PATIENCE, ROOT, is_gone, wait_for
from test_sc2 import STAND_IN, start_game  # noqa: F401

DUEL = ["--level_name=sc2:Simple64", "--num_actors=1", "--envs_per_actor=1", "--batch_size=2"]
LAUNCHED = f"--sc2_path={STAND_IN}"
GAME = {**os.environ, "SC2PATH": str(STAND_IN), "STAND_IN_PROMPT": "1"}
ACTS = 1


def trace(name, episodes):
    command = [BUILD / "bin/smac_trace", name, str(episodes)]
    printed = subprocess.check_output(command, env=GAME, timeout=PATIENCE)
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize(("seat", "results"), [(0, "Victory Defeat"), (1, "Defeat Victory")])
def test_a_public_client_plays_two_bots_on_the_stand_in(seat, results):
    command = [sys.executable, ROOT / "tests/sc2/scripted_duel.py", "Simple64", str(seat)]
    done = subprocess.run(command, env=GAME, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stderr.splitlines()[-1:] == [results], done.stdout + done.stderr


def test_two_agents_join_step_and_leave_together(springbok):
    log = springbok.folder / "game.log"
    flags = [*DUEL, LAUNCHED, "--opponents=league", "--sc2_max_episode_loops=1200"]
    flags += ["--total_environment_frames=16000", "--league_self_share=0", "--sc2_replay_dir=films"]
    assert springbok.train(*flags, env={"STAND_IN_LOG": str(log)}).wait().err == ""
    lines = log.read_text().splitlines()
    games = lines.count("join as player 1")
    assert lines.count("join as player 2") == games > 5 and lines.count("leave") >= 2 * games - 2
    assert not any("refused" in line for line in lines) and list(springbok.folder.glob("films/*"))
    assert {-1, 1} <= {row["return"] for row in springbok.episodes()}

    job = springbok.run("match", "run", "random", LAUNCHED, "--test_num_episodes=4", "--json")
    assert [sum(seat.values()) - seat["seat"] for seat in json.loads(job.out)["seats"]] == [2, 2]
    against_bot = ["--mode=test", "--opponents=auto", LAUNCHED, "--test_num_episodes=1"]
    springbok.train(*against_bot, env={"STAND_IN_LOG": str(log)}).wait()
    assert "create Simple64 Random VeryEasy" in log.read_text()


@pytest.mark.parametrize("faults", ["hang@250", "die@250", "early@40", "stub@40"])
def test_both_agents_recover_from_a_fault_of_one(springbok, start_game, faults):  # noqa: F811
    lost = faults.endswith("250")  # The others are odd ends of a game, which both sides see.
    host = start_game(STAND_IN, STAND_IN_FAULTS="" if lost else faults)
    ports = host, start_game(STAND_IN, STAND_IN_FAULTS=faults)
    flags = [*DUEL, "--opponents=self", "--sc2_timeout_secs=2", "--sc2_max_episode_loops=400"]
    job = springbok.train(*flags, LAUNCHED, ENDLESS, "--sc2_port={},{}".format(*ports))
    if faults.startswith("die"):
        wait_for(lambda: is_gone(start_game.last), "the game to die")
        start_game(STAND_IN, ports[1])
    wait_for(lambda: len(springbok.episodes()) > 6, "games after the fault")
    assert ("starting a new game" in job.err) == lost
    assert "starting it again" not in job.err and springbok.metrics()[-1]["refused"] == 0


def test_a_launched_process_that_dies_takes_its_partner_along(springbok):
    job = springbok.train(
        *DUEL, LAUNCHED, "--opponents=self", ENDLESS, "--sc2_max_episode_loops=400"
    )
    wait_for(springbok.episodes, "a game")
    first, second = job.children("-listen")
    second.kill()
    wait_for(lambda: is_gone(first) and len(job.children("-listen")) == 2, "a new pair")
    before = len(springbok.episodes())
    wait_for(lambda: len(springbok.episodes()) > before + 2, "games after that")


def test_two_agents_need_two_ports(springbok):
    flags = ["--level_name=sc2:Simple64", "--opponents=self", "--sc2_port=1"]
    assert "needs 2, one for each agent" in springbok.run(*flags, status=2).err


@pytest.mark.parametrize(
    ("name", "seats", "features", "choices"),
    [("3m", 3, 30, 9), ("2s3z", 5, 80, 11), ("1c3s5z", 9, 162, 15), ("MMM", 10, 160, 16)],
)
def test_smacs_maps_have_their_published_sizes(name, seats, features, choices):
    steps = trace(name, 3)
    assert {np.shape(step["features"]) for step in steps} == {(seats, features)}
    assert max(max(allowed) for step in steps for allowed in step["allowed"]) == choices - 1
    for step in steps:
        for seen, allowed in zip(step["features"], step["allowed"], strict=True):
            assert (allowed == [0]) == (not any(seen)) and (allowed == [0] or allowed[0] == 1)


@pytest.mark.parametrize("name", ["3m", "2s3z", "1c3s5z", "MMM"])
def test_every_step_is_that_of_smacs_own_client(monkeypatch, name):
    smac = pytest.importorskip("smac.env", reason="oxwhirl/smac is not installed")
    # pysc2 sends its bytes as text, which the game takes and the stand-in's library does not.
    socket = pytest.importorskip("websocket").WebSocket
    monkeypatch.setattr(socket, "send", functools.partialmethod(socket.send, opcode=2))
    for variable, value in GAME.items():
        monkeypatch.setenv(variable, value)
    env, before = smac.StarCraft2Env(map_name=name), None
    try:
        for step in trace(name, 12):
            if before is None or before["state"] != ACTS:
                env.reset()
            else:
                reward, over, _ = env.step(before["choices"])
                assert step["reward"] == pytest.approx(reward, abs=1e-5)
                assert (step["state"] != ACTS) == over
            np.testing.assert_allclose(step["features"], env.get_obs(), atol=1e-6)
            assert step["allowed"] == [np.flatnonzero(m).tolist() for m in env.get_avail_actions()]
            before = step
    finally:
        env.close()


def test_a_team_learns_to_win_3m_through_a_game_that_dies(springbok):
    flags = ["--level_name=smac:3m", LAUNCHED, "--total_environment_frames=1e6"]
    job = springbok.train(*flags, env={"STAND_IN_FAULTS": "die@5000"}).wait()
    games = springbok.episodes()
    assert "starting a new game" in job.err and max(row["length"] for row in games) <= 60
    for row in games:
        assert (row["return"] == pytest.approx(20)) == (row["info"]["is_success"] == 1)
    won = [row["info"]["is_success"] for row in games]
    assert np.mean(won[:100]) < 0.1 and np.mean(won[-100:]) > 0.5
