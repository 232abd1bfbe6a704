"""Games of several players: PettingZoo's, OpenSpiel's and our own, self-play and matches."""

import json
import re
import shutil
import subprocess
import sys
from statistics import fmean

import pytest
from conftest import BUILD, OWN_ENVS, ROOT
from PIL import Image
from scipy.stats import binomtest

sys.path[:0] = [str(ROOT / folder) for folder in ["python", "bench", "examples", "tests/support"]]
RELAY = "--level_name=pettingzoo:seated_games"
SPLIT = RELAY + ":split"
AT_RANDOM = ["match", "random", "random"]
NIM = {"PYTHONPATH": str(ROOT / "examples")}
QUICK = ["--batch_size=16", "--unroll_length=16", "--learning_rate=0.003"]


def frames(count):
    return f"--total_environment_frames={count}"


def greedy_test(springbok, *flags, env=OWN_ENVS):
    job = springbok.train("--mode=test", "--greedy", "--json", *flags, env=env).wait()
    return json.loads(job.out)


def match(springbok, *words, env=OWN_ENVS):
    return json.loads(springbok.run("match", *words, "--json", env=env).out)


def exported(springbok):
    from springbok import load_policy

    springbok.run("export", springbok.logdir)
    return load_policy(springbok.logdir / "policy.safetensors")


def test_a_reward_on_anothers_turn_reaches_the_action_that_earned_it(springbok):
    springbok.train(RELAY, *QUICK, frames(15000), "--log_info=right", env=OWN_ENVS).wait()
    # Had the rewards gone to other actions, it would be 1 / 3, as for random play.
    assert 1 < greedy_test(springbok, RELAY, "--test_num_episodes=100")["mean_return"] < 1.34
    late = springbok.episodes()[-100:]
    assert {row["length"] for row in late} == {5} and springbok.metrics()[-1]["refused"] == 0
    assert 3 < fmean(row["info"]["right"] for row in late) <= 5


@pytest.mark.parametrize("inference", ["actor", "learner"])
def test_the_learner_finds_the_probabilities_that_seats_with_memory_had(springbok, inference):
    flags = [RELAY, "--use_lstm", "--use_last_action_reward", f"--inference={inference}"]
    flags += ["--nonormalize_input", "--precision=float32", "--opponents=league", "--ppo_epochs=2"]
    springbok.train(*flags, *QUICK, frames(5120), env=OWN_ENVS).wait()
    springbok.train(RELAY, frames(7680), "--learning_rate=0", env=OWN_ENVS).wait()
    errors = [(row["frames"] > 5120, row["max_abs_log_rho"] or 0) for row in springbok.metrics()]
    assert max(error for frozen, error in errors if not frozen) > 0.01
    assert max(error for frozen, error in errors if frozen) < 1e-4


def test_a_team_splits_up_only_if_it_sees_its_seats(springbok):
    from seated_games import Split
    from springbok import Agent

    springbok.train(SPLIT, *QUICK, frames(15000), env=OWN_ENVS).wait()
    assert greedy_test(springbok, SPLIT)["mean_return"] == pytest.approx(17 / 3)
    env, policy = Split(), exported(springbok)
    observations, infos = env.views([0, 1, 2])
    agents = {seat: Agent(policy, env, greedy=True, agent=seat) for seat in observations}
    assert {agents[s].act(observations[s], 0, infos[s]) for s in agents} == {0, 1, 2}

    springbok.logdir = springbok.folder / "blind"
    springbok.train(SPLIT, *QUICK, frames(2000), "--noobserve_seat", env=OWN_ENVS).wait()
    assert greedy_test(springbok, SPLIT)["mean_return"] == pytest.approx(7 / 3)


def test_a_step_limit_ends_a_game_that_has_no_end(springbok):
    endless = [SPLIT, "--env_options=steps=0", "--max_episode_steps=7", *QUICK, frames(2000)]
    springbok.train(*endless, env=OWN_ENVS).wait()
    assert {row["length"] for row in springbok.episodes()} == {7}


def test_the_example_game_follows_pettingzoos_interface():
    import nim
    import seated_games
    from pettingzoo.test import api_test

    api_test(nim.env())
    api_test(seated_games.Relay())


@pytest.mark.parametrize("language", ["python", "c"])
def test_nim_is_solved(springbok, language):
    level = "--level_name=pettingzoo:nim"
    if language == "c":
        if not shutil.which("cc"):
            pytest.skip("there is no C compiler")
        source = [ROOT / "examples/plugin/nim.c", f"-I{ROOT}/envs", "-o", "nim.so"]
        subprocess.run(["cc", "-shared", "-fPIC", *source], cwd=springbok.folder, check=True)
        level = "--level_name=plugin:nim.so"
    springbok.train(
        level, "--opponents=league", "--entropy_cost=0.2", frames(150000), env=NIM
    ).wait()
    result = match(springbok, "run", "random", level, "--greedy", env=NIM)
    assert result["seats"][0]["wins"] > 475  # Of 500.
    assert "is code" in springbok.run("match", "run", "random", status=2, env=NIM).err


def test_kuhn_poker_comes_near_its_equilibrium(springbok):
    from selfplay_judges import nash_conv

    recipe = [f"--flagfile={ROOT}/configs/poker.flags", "--level_name=openspiel:kuhn_poker"]
    springbok.train(*recipe, frames(1e6), "--learning_rate=0.0002", "--entropy_cost=0.2").wait()
    assert nash_conv(exported(springbok), "kuhn_poker") < 0.25  # Uniform play has 0.917.


@pytest.mark.parametrize(
    "level",
    ["connect_four", "openspiel:connect_four", "pettingzoo:pettingzoo.classic.connect_four_v3"],
)
def test_random_connect_four_has_the_known_odds_and_can_be_filmed(springbok, level):
    games = 100_000 if level == "connect_four" else 4000 if "spiel" in level else 500
    flags = [f"--level_name={level}", f"--test_num_episodes={games}", "--record=game.gif"]
    result = match(springbok, "random", "random", *flags)
    first, second = result["seats"]
    assert result["wins"] + result["draws"] + result["losses"] == result["games"] == games
    assert first["wins"] + first["draws"] + first["losses"] == games / 2
    # Of 550,000 random games in OpenSpiel, the first player won 55.5%, and 0.25% were drawn.
    assert binomtest(first["wins"] + second["losses"], games, 0.555).pvalue > 1e-4
    assert binomtest(result["draws"], games, 0.0025).pvalue > 1e-4
    with Image.open(springbok.folder / "game.gif") as film:
        assert 8 <= film.n_frames <= 43 and film.info["duration"] == 500


def test_a_match_has_wilsons_interval_and_each_sides_own_model(springbok):
    springbok.train(
        "--level_name=connect_four", frames(1e5), "--use_last_action_reward", *QUICK
    ).wait()
    springbok.run("--level_name=connect_four", frames(1), "--logdir=raw", "--use_lstm")
    ahead, behind = match(springbok, "run", "raw/"), match(springbok, "raw", "run")
    assert ahead["interval"][0] > 0.55 and behind["interval"][1] < 0.45
    assert ahead["mean_return"] == pytest.approx((ahead["wins"] - ahead["losses"]) / 1000)
    assert match(springbok, "run", "raw/") == ahead

    nim = match(
        springbok, "random", "random", "--level_name=openspiel:nim", "--test_num_episodes=41"
    )
    expected = binomtest(nim["wins"], 41).proportion_ci(method="wilson")
    assert nim["interval"] == pytest.approx([expected.low, expected.high], abs=1e-6)


@pytest.mark.parametrize(
    ("level", "options", "seats"),
    [
        ("kuhn_poker(players=3)", "", 3),
        ("goofspiel(num_cards=4, players=4)", "points_order=descending", 4),
        ("laser_tag", "horizon=20", 2),
        ("catch", "", 1),
    ],
)
def test_openspiels_games_take_parameters_chance_and_moves_at_once(
    springbok, level, options, seats
):
    flags = [f"--level_name=openspiel:{level}", f"--env_options={options}", *QUICK, frames(2000)]
    assert f"seats: {seats}" in springbok.train(*flags).wait().out
    assert springbok.episodes() and springbok.metrics()[-1]["refused"] == 0


def test_a_game_that_draws_its_own_deals_follows_the_seed(springbok):
    flags = ["--level_name=openspiel:negotiation", *QUICK, frames(1), "--num_actors=1"]
    job = springbok.train(*flags).wait()
    other = springbok.run("--mode=test", "--logdir=run", "--test_num_episodes=1")
    assert len({re.search(r"rng_seed=(\d+)", one.out)[1] for one in [job, other]}) == 2


def test_a_function_may_make_the_game(in_python):
    import springbok

    def make():
        import pettingzoo

        return pettingzoo.make("parallel", "classic/rps-v2")

    run = springbok.train(make, total_environment_frames=5000, opponents="league", progress=False)
    assert (run.logdir / "ratings.jsonl").stat().st_size > 0


def test_bench_measures_a_game_with_seats(springbok):
    job = springbok.run("bench", "--level_name=connect_four", "--bench_secs=0.5", "--json")
    assert json.loads(job.out)["frames_per_second"] > 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (
            [SPLIT, "--env_options=odd_one=true"],
            "action space of 0 is Discrete(4) and that of 2 is",
        ),
        (["--level_name=pettingzoo:mpe2.simple_tag_v4"], "observation space of adversary_0 is"),
        (["--level_name=pettingzoo:tictactoe_v3"], "PettingZoo's own are named in full"),
        ([*AT_RANDOM, SPLIT, "--env_options=fault=misspelt"], "not in possible_agents"),
        ([*AT_RANDOM, SPLIT, "--env_options=fault=old_step"], "must return 5 dicts"),
        ([*AT_RANDOM, SPLIT, "--env_options=fault=no_move"], "turn of 0, but its action_mask"),
        (["--level_name=pettingzoo:counting_env"], "has no function parallel_env or env"),
        (["--level_name=pettingzoo:examples/nim.py"], "as `import` does, not a file"),
        ([RELAY, "--num_action_repeats=2"], "takes no --num_action_repeats"),
        (["--level_name=openspiel:kuhn"], "OpenSpiel has no game kuhn"),
        (["--level_name=openspiel:kuhn_poker(seats=3)"], "Unknown parameter 'seats'"),
        (["--level_name=openspiel:kuhn_poker(players=3)", "--env_options=players=2"], "both give"),
        (["--level_name=openspiel:mfg_crowd_modelling"], "mean-field"),
        (["--level_name=connect_four,catch"], "must be a run's only level"),
        (["--level_name=catch", "--opponents=league"], "has one player"),
        (["--level_name=smac:4m"], "not one of SMAC's maps, which are 3m, 8m"),
        (
            [
                "--level_name=sc2:MoveToBeacon",
                "--opponents=self",
                f"--sc2_path={BUILD}/sc2_stand_in",
            ],
            "mini-game for one player",
        ),
        (["match", "random"], "takes two players"),
        (["match", "random", "random"], "needs a --level_name"),
        (["match", "random", "random", "third"], "one word too many"),
        (["match", "nobody", "random"], "there is no 'nobody'"),
        (["match", "random", "random", "--level_name=catch"], "has one player"),
        (
            ["match", "random", "random", RELAY, "--env_options=keeps_the_dead=true"],
            "_was_dead_step",
        ),
    ],
)
def test_bad_input_is_named(springbok, flags, words):
    assert words in springbok.run(*flags, status=2, env=OWN_ENVS).err
    assert not (springbok.folder / "runs").exists()
