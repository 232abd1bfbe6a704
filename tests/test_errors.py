"""Bad input gets exit status 2 and one sentence, and leaves nothing behind."""

import re
import shutil
import socket

import pytest
from conftest import BUILD, CATCH, ENDLESS, checkpoints


def refused(springbok, *flags):
    job = springbok.run(*flags, status=2)
    assert job.err.count("\n") == 1, job.err
    assert not (springbok.folder / "runs").exists()
    return job.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--bach_size=2"], "did you mean --batch_size?"),
        (["--num_actors=0"], "--num_actors=0 is not valid"),
        (["--optimizer=sgd"], "rmsprop, rmsprop_centered, rmsprop_torch, adam"),
        (["--level_name=PongNoFramskip-v4"], "did you mean PongNoFrameskip-v4?"),
        (["--level_name=pnog", "--task=0"], "did you mean pong?"),
        (["--rom_path=nowhere"], "cannot read the ROM nowhere/pong.bin; point --rom_path"),
        (["--batch_size=1e7"], "--batch_size=10000000 with --unroll_length=20 needs about"),
        (["--width=500"], "--width and --height must fit"),
        (["--level_name=cartpole", "--model=deep"], "use --model=mlp"),
        (["--mode=test"], "--mode=test found no checkpoint under runs/"),
        (["--mode=test", "--logdir=."], "no checkpoint in --logdir=."),
        (["--task=2", "--num_learners=2"], "must be below --num_learners=2"),
        ([CATCH, "--num_learners=3", "--num_actors=2"], "too few for --num_learners=3"),
        (["--deterministic", "--inference=learner"], "needs --inference=actor"),
        ([CATCH, "--key_file=/dev/null"], "is not a file from springbok keygen"),
        (["--http_address=9090"], "--http_address=9090 is not valid"),
        (["--learner_address=8000"], "--learner_address=8000 is not valid"),
        ([CATCH, "--logdir=/dev/null/run"], "cannot write to --logdir=/dev/null/run"),
        (["--flagfile=none.flags"], "cannot read none.flags"),
        (["train"], "'train' is not a known command"),
        (["--checkpoint=a.safetensors"], "--init_from starts a new run from any"),
        (["--output=x"], "--output=x is for --mode=test or report or export, not --mode=train"),
        (["--sc2_map=x"], "--sc2_map=x is for sc2-probe"),
        (["--mode=test", "--dry_run"], "is for --mode=train, not --mode=test"),
        (["report", "--json"], "not report"),
        (["keygen", "--output=key"], "not keygen"),
        (["export", "a", "--logdir=b"], "'a' conflicts with --logdir=b"),
        (["--level_name=gym:CartPole-v1", "--frame_stack=4"], "--frame_stack would have no effect"),
        (["--level_name=gym:Caf\udce9-v0"], "is not UTF-8 text"),
        (["--level_name=gym:CartPole-v1", "--env_options=a=\udce9"], "is not UTF-8 text"),
    ],
)
def test_bad_flags(springbok, flags, message):
    assert message in refused(springbok, *flags)


@pytest.mark.parametrize(
    ("level", "ignored"),
    [
        ("catch", {"frame_stack", "env_options", "sc2_race", "dmlab_action_set"}),
        ("pong", {"env_options", "sc2_race", "dmlab_action_set"}),
        ("gym:CartPole-v1", {"frame_stack", "width", "sc2_race", "dmlab_action_set"}),
    ],
)
def test_flags_of_other_levels_are_refused(springbok, level, ignored):
    flags = ["--frame_stack=2", "--width=64", "--env_options=sutton_barto_reward=true"]
    flags += ["--sc2_race=zerg", "--dmlab_action_set=15"]
    flags += ["--noop_max=3e1", "--sc2_path=elsewhere"]  # A default, and a path.
    error = refused(springbok, f"--level_name={level}", *flags)
    assert set(re.findall(r"--(\w+)", error.split(" would have no effect")[0])) == ignored


def test_cuda_without_a_gpu(springbok):
    job = springbok.run("--device=cuda", status=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "--device=cuda" in job.err


def test_a_processor_without_bfloat16_gets_float32(springbok):
    old = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    flags = [CATCH, "--device=cpu", "--model=deep", "--total_environment_frames=320"]
    assert "cpu, float32, SIMD kernels (AVX2)" in springbok.run(*flags, env=old).out
    assert "use float32" in springbok.run(*flags, "--precision=bfloat16", status=2, env=old).err


def test_another_games_rom(springbok):
    shutil.copy(BUILD / "share/roms/breakout.bin", springbok.folder / "pong.bin")
    assert "the ROM of breakout, not the ROM of pong" in refused(springbok, "--rom_path=.")


@pytest.mark.parametrize("task", ["-1", "0"])
def test_a_busy_port(springbok, task):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        flag = f"--learner_address=127.0.0.1:{holder.getsockname()[1]}"
        assert f"{flag}: the port is already in use" in refused(
            springbok, CATCH, flag, f"--task={task}"
        )


def test_a_resume_may_not_change_the_model(springbok):
    springbok.train(CATCH, "--total_environment_frames=160").wait()
    config = (springbok.logdir / "config.flags").read_text()
    for mode in ["--mode=train", "--mode=test"]:
        error = refused(springbok, f"--logdir={springbok.logdir}", "--use_lstm", mode, ENDLESS)
        assert "--use_lstm=true conflicts with" in error
    assert (springbok.logdir / "config.flags").read_text() == config
    assert checkpoints(springbok.logdir) == [160]


def test_logs_without_a_checkpoint_are_not_overwritten(springbok):
    springbok.train(CATCH, "--total_environment_frames=160").wait()
    shutil.rmtree(springbok.logdir / "checkpoints")
    assert "no checkpoint to resume" in refused(springbok, CATCH, f"--logdir={springbok.logdir}")
    assert springbok.metrics()


def test_a_logdir_inside_a_run(springbok):
    springbok.train(CATCH, "--total_environment_frames=160").wait()
    for inside in ["run/checkpoints/", "run/checkpoints/160.safetensors"]:
        assert refused(springbok, f"--logdir={inside}").endswith("use --logdir=run\n")


def test_a_logdir_holds_one_run_at_a_time(springbok):
    springbok.train(CATCH, ENDLESS)
    springbok.wait_for_actors(1)
    assert "in use by another run" in refused(springbok, CATCH, f"--logdir={springbok.logdir}")


def test_help_and_version(springbok):
    text = springbok.run("--help").out
    assert "\nOptimizer:\n  --optimizer=rmsprop|" in text
    assert springbok.run("--version").out.startswith("springbok 0.")
