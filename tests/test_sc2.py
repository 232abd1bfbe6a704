"""StarCraft II: the real game under $SC2PATH, or else the stand-in, which faults always need."""

import contextlib
import http.server
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from conftest import BUILD, ENDLESS, ROOT, free_port, is_gone, wait_for

STAND_IN = BUILD / "sc2_stand_in"
INSTALL = Path(os.environ.get("SC2PATH", STAND_IN))
RECORDINGS = ROOT.parent / "shared" / "sc2" / "recordings"
BEACON = "--level_name=sc2:MoveToBeacon"
# An attached game must find its maps itself.
NO_INSTALL = {"SC2PATH": "/nowhere"}
PATIENCE = 900 if INSTALL == STAND_IN else 20 * 3600


@pytest.fixture
def start_game():
    """Starts a game as its user would, and returns its port."""
    games = []

    def start(install=INSTALL, port=None, **env):
        port = port or free_port()
        program = max(install.glob("Versions/Base*/SC2_x64"))
        command = [program, "-listen", "127.0.0.1", "-port", str(port)]
        games.append(psutil.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **env}))
        wait_for(lambda: games[-1].net_connections(), "the game to listen")
        start.last = games[-1]
        return port

    yield start
    for game in games:
        with contextlib.suppress(psutil.NoSuchProcess):
            game.kill()
        game.wait()


def probe(springbok, *flags, status=0):
    job = springbok.run("sc2-probe", "--json", *flags, status=status, env=NO_INSTALL)
    return job.err if status else json.loads(job.out)


def scripted_score(name, games):
    command = [sys.executable, ROOT / "tests/sc2/scripted_player.py", name, str(games)]
    # That client gives up if it happens to call while the game still answers 404.
    env = {**os.environ, "SC2PATH": str(INSTALL), "STAND_IN_PROMPT": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return float(done.stderr.splitlines()[-1])


def test_the_probe_creates_a_game_and_then_only_looks(springbok, start_game):
    port = f"--sc2_port={start_game()}"
    first = probe(springbok, port, "--sc2_map=CollectMineralShards")
    assert first["created"] and first["map_size"] == [64, 64]
    assert first["units"] == {"self": 2, "ally": 0, "enemy": 0, "neutral": 20}
    assert probe(springbok, port) == {**first, "created": False}
    assert "self: 2 units" in springbok.run("sc2-probe", port).out


def test_the_probe_launches_a_game_without_a_port(springbok):
    assert probe(springbok, f"--sc2_path={INSTALL}")["units"]["self"] == 1


@pytest.mark.skipif(not RECORDINGS.exists(), reason="there is no ../shared/sc2/recordings")
def test_the_probe_reads_a_real_ladder_game(springbok, start_game):
    port = start_game(STAND_IN, STAND_IN_RECORDING=str(RECORDINGS / "Equilibrium513AIE"))
    seen = probe(springbok, f"--sc2_port={port}")
    assert seen["map_size"] == [224, 160]
    assert seen["units"] == {"self": 68, "ally": 0, "enemy": 72, "neutral": 166}


def test_missing_games_and_maps_are_named(springbok, start_game):
    port = f"--sc2_port={start_game()}"
    error = probe(springbok, port, "--sc2_map=Atlantis", status=2)
    assert "cannot load the map Atlantis.SC2Map" in error and "maps folder, in lower case" in error
    closed = free_port()
    for flags, words in [
        ([BEACON], "StarCraft II is not in /nowhere"),
        (["--level_name=sc2:Atlantis", f"--sc2_path={INSTALL}"], "Atlantis.SC2Map is not in"),
        (["--level_name=sc2:Atlantis", port], "cannot load the map Atlantis.SC2Map"),
        ([BEACON, port, "--num_actors=2"], "--sc2_port names 1 game"),
        (
            [BEACON, f"--sc2_port={closed}", "--sc2_timeout_secs=1"],
            f"cannot connect to StarCraft II at 127.0.0.1:{closed}",
        ),
    ]:
        assert words in springbok.run(*flags, status=2, env=NO_INSTALL).err


def test_a_game_that_is_still_starting_is_waited_for(springbok, start_game):
    port = free_port()
    job = springbok.start("sc2-probe", f"--sc2_port={port}", env=NO_INSTALL)
    wait_for(lambda: "waiting up to 120 seconds" in job.out, "the probe to wait")
    time.sleep(2.5)
    start_game(STAND_IN, port)
    assert "self: 1 unit" in job.wait().out


def test_a_slow_reset_is_not_taken_for_a_silent_actor(springbok):
    flags = [BEACON, f"--sc2_path={STAND_IN}", "--actor_timeout_secs=4", "--num_actors=1"]
    flags += ["--envs_per_actor=1", "--total_environment_frames=3000"]
    assert springbok.train(*flags, env={"STAND_IN_FAULTS": "slow_restart@1"}).wait().err == ""


def test_a_busy_port_and_another_server_are_named(springbok, start_game):
    port = start_game(STAND_IN)
    with socket.create_connection(("127.0.0.1", port)):
        assert "busy" in probe(springbok, f"--sc2_port={port}", "--sc2_timeout_secs=1", status=2)
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as web:
        threading.Thread(target=web.handle_request).start()
        assert "HTTP 501" in probe(springbok, f"--sc2_port={web.server_port}", status=2)


@pytest.mark.parametrize(
    ("name", "flagfile", "share"),
    [
        ("MoveToBeacon", "move_to_beacon", 0.9),
        pytest.param("CollectMineralShards", "collect_mineral_shards", 0.7, marks=pytest.mark.long),
    ],
)
def test_learns_a_share_of_a_public_clients_score(springbok, start_game, name, flagfile, share):
    scripted = scripted_score(name, 5)
    assert scripted > 20
    ports = ",".join(str(start_game()) for _ in range(8))
    flags = [f"--flagfile={ROOT}/configs/sc2/{flagfile}.flags", f"--sc2_port={ports}"]
    springbok.train(*flags).wait(patience=7 * PATIENCE)
    assert springbok.metrics()[-1]["episode_return"] >= share * scripted


def test_every_flagfile_trains(springbok):
    flagfiles = sorted((ROOT / "configs/sc2").glob("*.flags"))
    assert len(flagfiles) == 8
    for flagfile in flagfiles:
        flags = ["--total_environment_frames=4000", "--num_actors=1", "--envs_per_actor=1"]
        job = springbok.run(f"--flagfile={flagfile}", f"--sc2_path={INSTALL}", *flags)
        assert job.err == "" and "100%" in job.out


def test_commands_are_counted_in_the_metrics(springbok):
    flags = [BEACON, f"--sc2_path={STAND_IN}", "--num_actors=1", "--envs_per_actor=1"]
    env = {"STAND_IN_FAULTS": "reject@3"}
    springbok.train(*flags, "--total_environment_frames=2000", env=env).wait()
    last = springbok.metrics()[-1]
    assert last["rejected_commands"] == last["commands"] // 3 > 10 and last["action_errors"] == 0


def test_the_bots_flags_reach_the_game_and_replays_are_saved(springbok):
    log, replays = springbok.folder / "game.log", springbok.folder / "my replays"
    flags = ["--sc2_race=protoss", "--sc2_bot_race=zerg", "--sc2_difficulty=hard"]
    flags += [f"--sc2_path={STAND_IN}", "--sc2_max_episode_loops=80"]
    env = {"STAND_IN_LOG": str(log)}
    level = ["--level_name=sc2:Simple64", "--total_environment_frames=2000"]
    springbok.train(*level, *flags, env=env).wait()
    saving = [f"--sc2_replay_dir={replays}", f"--sc2_path={STAND_IN}", "--sc2_replay_every=1000"]
    springbok.train("--mode=test", "--test_threads=1", *saving, env=env).wait()
    lines = set(log.read_text().splitlines()) - {"disconnected"}
    assert lines == {"create Simple64 Zerg Hard", "join Protoss"}
    assert [path.read_bytes()[:3] for path in replays.glob("Simple64-*.SC2Replay")] == [b"MPQ"]


def test_a_long_run_recreates_its_game_before_the_loop_limit(springbok, start_game):
    log = springbok.folder / "game.log"
    port = start_game(STAND_IN, STAND_IN_LOG=str(log))
    flags = [BEACON, f"--sc2_port={port}", "--num_action_repeats=960"]
    assert springbok.train(*flags, "--total_environment_frames=6e5").wait().err == ""
    assert log.read_text().count("create") >= 3
    assert "refused" not in log.read_text() and "quit" not in log.read_text()


@pytest.mark.parametrize("faults", ["hang@700,early@130", "die@700,stub@130", "hang_restart@3"])
def test_training_survives_launched_games_that_fail(springbok, faults):
    flags = [BEACON, f"--sc2_path={STAND_IN}", "--sc2_timeout_secs=2", "--num_actors=1"]
    flags += ["--envs_per_actor=1", "--total_environment_frames=16000"]
    job = springbok.train(*flags, env={"STAND_IN_FAULTS": faults}).wait()
    assert "starting a new game" in job.err and "starting it again" not in job.err
    assert springbok.metrics()[-1]["refused"] == 0
    assert min(row["return"] for row in springbok.episodes()) >= 0


def test_training_survives_an_attached_game_that_hangs_and_is_restarted(springbok, start_game):
    port = start_game(STAND_IN, STAND_IN_FAULTS="hang@600")
    job = springbok.train(BEACON, ENDLESS, f"--sc2_port={port}", "--sc2_timeout_secs=2")
    wait_for(lambda: "did not answer" in job.err and len(springbok.episodes()) > 2, "a recovery")
    start_game.last.kill()
    start_game.last.wait()
    start_game(STAND_IN, port)
    before = len(springbok.episodes())
    wait_for(lambda: len(springbok.episodes()) > before + 5, "games after the restart")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_game_outlives_the_run(springbok, stop):
    flags = [BEACON, ENDLESS, f"--sc2_path={INSTALL}", "--num_actors=2", "--envs_per_actor=2"]
    job = springbok.train(*flags, env={"STAND_IN_STUBBORN": "1"})
    springbok.wait_for_actors(2)
    games = [game for actor in job.actors() for game in actor.children()]
    assert len({game.cmdline()[4] for game in games}) == 4
    job.process.send_signal(stop)
    wait_for(lambda: all(map(is_gone, games)), "the games to go")
