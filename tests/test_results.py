"""Reports, recordings, evaluations and exported policies."""

import json
import re
import shutil

import cv2
import gymnasium
import numpy as np
import onnxruntime
import pytest
import springbok as package
from conftest import BUILD, CATCH, ENDLESS, OWN_ENVS, read_checkpoint, wait_for
from pages import Page
from PIL import Image, ImageSequence
from safetensors import safe_open
from torch import nn

SHORT = ["--batch_size=4", "--unroll_length=5", "--num_actors=1", "--envs_per_actor=2"]


def test_a_report_groups_seeds_and_takes_a_live_run(springbok):
    odd = "<script>&c"
    for name, flag in [("a", "--seed=1"), ("b", "--seed=2")]:
        springbok.run(CATCH, flag, f"--logdir={name}", "--total_environment_frames=2e4")
    springbok.logdir = springbok.folder / odd
    springbok.train(CATCH, ENDLESS, "--entropy_cost=0.02")
    wait_for(springbok.metrics, "a row")
    with (springbok.folder / "b/metrics.jsonl").open("a") as log:
        log.write('{"frames": 9')
    springbok.run("report", "a", "b", odd)
    page = Page(springbok.folder / "a/report.html")
    assert not [
        tag for tag, attributes in page.tags if tag == "script" or {"src", "href"} & set(attributes)
    ]
    assert re.search(rf"{odd} +\(running\)", page.text) and re.search(r"Seeds 2 1\s", page.text)
    assert re.findall(r"--(\w+) (\S+) (\S+)", page.text) == [
        ("entropy_cost", "0.01", "0.02"),
        ("total_environment_frames", "20000", "1000000000000"),
    ]
    ends = [
        json.loads((springbok.folder / name / "metrics.jsonl").read_text().split("\n")[-2])[
            "episode_return"
        ]
        for name in "ab"
    ]
    assert f"{np.mean(ends):.4g} ± {np.std(ends, ddof=1):.4g}" in page.text
    drawn = [
        attributes["points"] for tag, attributes in page.tags if tag in ("polyline", "polygon")
    ]
    assert len(drawn) == 3 * 15 and "nan" not in "".join(drawn)
    assert "is not a run's folder" in springbok.run("report", "a", "nowhere", status=2).err


def test_eval_has_an_interval_and_any_checkpoint_can_be_chosen(springbok):
    springbok.train(CATCH, "--total_environment_frames=8000", "--checkpoint_secs=0").wait()
    best = read_checkpoint(springbok.logdir / "best.safetensors")[1]["frames"]
    for choice, frames in [
        ("best", best),
        ("7840", 7840),
        ("run/checkpoints/7680.safetensors", 7680),
    ]:
        springbok.train("--mode=test", f"--checkpoint={choice}", "--test_num_episodes=30").wait()
        result = json.loads((springbok.logdir / "eval.json").read_text())
        assert result["frames"] == frames
        springbok.run("export", "run", f"--checkpoint={choice}")
        with safe_open(springbok.logdir / "policy.safetensors", "numpy") as policy:
            assert int(policy.metadata()["frames"]) == frames
    returns = result["levels"]["catch"]["returns"]
    reach = 2.04523 * np.std(returns, ddof=1) / 30**0.5  # From a table of Student's t.
    assert result["confidence_interval"] == pytest.approx(
        np.mean(returns) + np.array([-reach, reach]), abs=1e-5
    )
    assert "no such checkpoint" in springbok.train("--mode=test", "--checkpoint=5").wait(2).err


def record(springbok, name, *flags):
    springbok.train(*flags, "--total_environment_frames=100").wait()
    springbok.train("--mode=test", "--test_num_episodes=1", f"--record={name}").wait()
    return json.loads((springbok.logdir / "eval.json").read_text())["mean_return"]


def frames_of(path):
    with Image.open(path) as film:
        return np.array([np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(film)])


def test_a_recording_of_catch_shows_the_ball_fall(springbok):
    record(springbok, "game.gif", CATCH)
    frames = frames_of(springbok.folder / "game.gif")
    assert frames.shape == (9, 10, 5, 3) and set(frames.flat) == {0, 255}
    assert [list(np.nonzero(frame[..., 0])[0]) for frame in frames] == [[t, 9] for t in range(9)]
    for name, words in [("x.avi", "must end in .gif"), ("no/x.gif", "cannot write --record")]:
        assert words in springbok.train("--mode=test", f"--record={name}").wait(2).err


def test_atari_is_recorded_in_colour(springbok):
    record(springbok, "game.gif", "--batch_size=2", "--max_episode_frames=200")
    frames = frames_of(springbok.folder / "game.gif")
    assert frames.shape[1:] == (210, 160, 3) and list(frames[-1, 100, 2]) == [144, 72, 17]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="there is no ffmpeg")
def test_gymnasium_is_recorded_as_mp4(springbok):
    steps = record(springbok, "game.mp4", "--level_name=gym:CartPole-v1")
    film = cv2.VideoCapture(str(springbok.folder / "game.mp4"))
    assert (film.get(cv2.CAP_PROP_FRAME_COUNT), film.get(cv2.CAP_PROP_FRAME_WIDTH)) == (steps, 1200)


def test_an_environment_that_cannot_render_is_recorded_from_its_image(springbok):
    level = "--level_name=gym:own_envs:Everything-v0"
    springbok.train(level, "--total_environment_frames=100", env=OWN_ENVS).wait()
    springbok.train(level, "--mode=test", "--record=game.gif", env=OWN_ENVS).wait()
    assert frames_of(springbok.folder / "game.gif").shape[1:] == (20, 24, 3)


def test_a_level_without_pictures_is_refused(springbok):
    springbok.train("--level_name=tmaze", "--total_environment_frames=100").wait()
    assert "has none" in springbok.train("--mode=test", "--record=x.gif").wait(2).err


def vector_torso():
    return nn.Sequential(nn.Linear(2, 8), nn.LayerNorm(8), nn.Tanh())


@pytest.mark.parametrize(
    "flags",
    [
        ["--level_name=pong", "--model=deep", "--use_lstm", "--normalize_input"],
        ["--level_name=pong"],
        [
            "--level_name=gym:own_envs:Everything-v0",
            "--use_lstm",
            "--use_last_action_reward",
            "--nonormalize_input",
            "--ppo_epochs=1",
        ],
        ["--level_name=gym:own_envs:Aim-v0", "--use_last_action_reward", "--model=torso.pt"],
        [
            "--level_name=gym:Pendulum-v1",
            "--hidden_sizes=24,9,16",
            "--activation=elu",
            "--layer_norm",
        ],
        ["--level_name=sc2:DefeatRoaches", f"--sc2_path={BUILD}/sc2_stand_in"],
    ],
)
def test_onnx_runtime_and_pytorch_give_our_outputs(springbok, flags):
    package.save_torso(vector_torso(), springbok.folder / "torso.pt")
    rate = 0.00015 if "--use_lstm" in flags else 0.003
    sharp = ["--optimizer=adam", f"--learning_rate={rate}", "--total_environment_frames=800"]
    sharp += ["--deterministic"]
    springbok.train(*flags, *SHORT, *sharp, env=OWN_ENVS).wait()
    springbok.run("export", "run", *[flag for flag in flags if flag.endswith(".pt")])
    policy = package.load_policy(springbok.logdir, vector_torso())
    assert isinstance(policy, nn.Module)
    with_value = "--level_name=pong" not in flags or "--use_lstm" in flags
    policy.save_onnx(springbok.folder / "policy.onnx", value=with_value)
    names = policy.output_names + ["value"] * with_value
    session = onnxruntime.InferenceSession(springbok.folder / "policy.onnx")
    for batch in [2, 1]:
        memory = {name: value.numpy() for name, value in policy.start(batch).items()}
        for inputs, ours in policy.example(with_value):
            memory |= {name: value[:batch].numpy() for name, value in inputs.items()}
            theirs = dict(zip(names, session.run(None, memory), strict=True))
            for name, value in ours.items():
                size = value.abs().mean() if name == "value" else value[value > -1e29].std()
                assert size > 3e-3, "outputs near 0 would hide a fault"
                np.testing.assert_allclose(theirs[name], value[:batch], rtol=1e-4, atol=2e-5)
            if "next_state" in theirs:
                memory["state"] = theirs["next_state"]
                hidden = np.abs(memory["state"][:, :256])
                open_cells = (hidden > 0.01) & (hidden < 0.7)
                assert open_cells.mean() > 0.05, "saturated gates would hide a fault"
    assert policy.choose(ours["logits"]).shape == (2, len(policy.heads) + policy.action_values)


def test_an_exported_policy_plays_and_remembers_in_python(springbok):
    flags = ["--level_name=gym:own_envs:Recall-v0", "--use_lstm", "--total_environment_frames=1e4"]
    springbok.train(*flags, "--deterministic", env=OWN_ENVS).wait()
    springbok.run("export", "run")
    policy, env = package.load_policy(springbok.logdir), gymnasium.make("own_envs:Recall-v0")
    for seed in range(20):  # Without its memory, it would name one digit in three.
        agent, (observation, _) = package.Agent(policy, env, greedy=True), env.reset(seed=seed)
        for _ in range(3):
            observation, reward, *_ = env.step(agent.act(observation))
        assert reward == 1
