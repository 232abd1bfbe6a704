"""--model=FILE and --init_from."""

import subprocess
import sys

import numpy as np
import pytest
import springbok as package
import torch
from conftest import CATCH, ENDLESS, LEARN_CATCH, LEARNER, ROOT, read_checkpoint
from mock_actor import STEPS, MockActor, block, lz4_of, one_column_of
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
MODEL = "--model=torso.pt"
SMALL = ["--height=10", "--width=5"]


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.frozen = nn.Conv2d(1, 4, 3), nn.Linear(96, 32).requires_grad_(False)
        self.first, self.second, self.norm = nn.Linear(32, 32), nn.Linear(32, 32), nn.LayerNorm(32)
        self.second.weight = self.first.weight
        self.gain, self.unused = nn.Parameter(torch.tensor(1.5)), nn.Parameter(torch.ones(2))
        self.recurrent = nn.GRU(8, 8, batch_first=True)

    def forward(self, x):
        x = self.frozen(self.conv(x).tanh().view(x.shape[0], -1))
        x = self.recurrent(x.view(-1, 4, 8))[0].flatten(1)
        return self.gain * self.norm(self.second(self.first(x).tanh()))


class Noisy(nn.Module):
    def forward(self, x):
        return (x + torch.rand_like(x)).flatten(1)


class Listed(nn.Module):
    def __init__(self):
        super().__init__()
        self.scales = [torch.ones(1, requires_grad=True)]

    def forward(self, x):
        return (x * self.scales[0]).flatten(1)


class Centred(nn.Module):
    def forward(self, x):
        return (x - x.mean(0)).flatten(1)


def newest(springbok):
    return read_checkpoint(springbok.logdir / f"checkpoints/{springbok.saved()}.safetensors")[0]


def test_its_gradients_are_those_of_autograd_in_float64(springbok, address):
    """One on-policy unroll, undiscounted. Without momentum, Adam's mean is the gradient."""
    torch.manual_seed(1)
    package.save_torso(torso := Tied(), springbok.folder / "torso.pt")
    flags = [
        "--optimizer=adam",
        "--momentum=0",
        "--learning_rate=0",
        "--max_grad_norm=0",
        "--discounting=0",
    ]
    flags += [
        "--batch_size=1",
        "--nouse_last_action_reward",
        f"--total_environment_frames={STEPS}",
        "--num_actors=1",
    ]
    job = springbok.train(*LEARNER, address, CATCH, MODEL, *flags)
    pixels = torch.randint(256, (STEPS + 1, 1, 10, 5), dtype=torch.uint8)
    choices, rewards = torch.randint(3, (STEPS + 1,)), torch.rand(STEPS + 1)
    with MockActor(address) as mock:
        frames = one_column_of(lz4_of(pixels.numpy().tobytes()))
        mock.join().deliver(
            block(
                frames=frames,
                choices=choices.tolist(),
                rewards=rewards.tolist(),
                log_probs=[-9] * STEPS,
            )
        )
        job.wait()
    saved = {
        name: torch.tensor(t, dtype=torch.float64, requires_grad=True)
        for name, t in newest(springbok).items()
    }
    features = torso.double()(pixels[:-1].double() / 255)
    logits, values = (
        nn.functional.linear(
            features, saved[f"weights/{head}.weight"], saved[f"weights/{head}.bias"]
        )
        for head in ["policy", "value"]
    )
    policy = torch.distributions.Categorical(logits=logits)
    errors = rewards[1:] - values[:, 0]
    (
        -policy.log_prob(choices[1:]) * errors.detach() + 0.25 * errors**2 - 0.01 * policy.entropy()
    ).sum().backward()
    trained = {name: p for name, p in torso.named_parameters() if p.requires_grad}
    assert sum(name.startswith("mean_gradient/torso") for name in saved) == len(trained) == 13
    for name, parameter in trained.items():
        wanted = torch.zeros(2).double() if name == "unused" else parameter.grad
        torch.testing.assert_close(
            saved[f"mean_gradient/torso.pixels.script.{name}"], wanted, rtol=1e-4, atol=1e-5
        )


def test_a_traced_torso_learns_and_is_loaded_only_by_name(springbok):
    def save():
        torso = nn.Sequential(
            nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(400, 64), nn.ReLU()
        )
        package.save_torso(torso, springbok.folder / "torso.pt", torch.zeros(2, 1, 10, 5))

    torch.manual_seed(1)
    save()
    springbok.train(
        LEARN_CATCH, MODEL, *SMALL, "--optimizer=adam", "--total_environment_frames=1.5e5"
    ).wait()
    springbok.assert_learnt_catch()
    for mode in ["--mode=test", ENDLESS]:
        assert f"add {MODEL}" in springbok.train(mode).wait(2).err
    assert "mean return" in springbok.train("--mode=test", "--model=./torso.pt").wait().out
    save()
    assert "not the file that this run began with" in springbok.train(MODEL, ENDLESS).wait(2).err


def test_the_example_acts_as_it_learns(springbok):
    subprocess.run(
        [sys.executable, ROOT / "examples/torso.py"],
        cwd=springbok.folder,
        check=True,
        env={"PYTHONPATH": ROOT / "python"},
    )
    flags = ["--learning_rate=0", "--use_lstm", "--batch_size=4", "--total_environment_frames=1000"]
    springbok.train(MODEL, *flags, "--max_episode_frames=70").wait()
    assert springbok.metrics()[-1]["max_abs_log_rho"] <= 1e-5


@pytest.mark.parametrize(
    ("layers", "words"),
    [
        (
            [nn.Flatten(), nn.Linear(7, 4)],
            "cannot take this level's float32 [batch, 1, 10, 5], channels first: mat1",
        ),
        (
            [nn.Conv2d(1, 2, 3)],
            "into float32 [batch, features], but for a batch of 3 it gave Float [3, 2, 8, 3]",
        ),
        ([nn.BatchNorm2d(1), nn.Flatten()], "has batch norm"),
        ([nn.Flatten(), nn.Dropout(0.1)], "has dropout"),
        ([Noisy()], "is random"),
        ([Listed()], "would never train 0.scales"),
        ([Centred()], "mixes the rows"),
    ],
)
def test_a_torso_that_does_not_fit_is_explained(springbok, layers, words):
    module = nn.Sequential(*layers).eval()
    torch.jit.script(module).save(springbok.folder / "torso.pt")
    assert words in springbok.run(CATCH, MODEL, *SMALL, status=2).err
    if words.startswith("has "):
        torch.jit.trace(module, torch.zeros(2, 1, 10, 5)).save(springbok.folder / "torso.pt")
        assert words in springbok.run(CATCH, MODEL, *SMALL, status=2).err
        with pytest.raises(ValueError, match="not be the same in acting"):
            package.save_torso(module, springbok.folder / "torso.pt")


def test_a_file_that_is_no_torso(springbok):
    torch.save(nn.Linear(2, 2).state_dict(), springbok.folder / "torso.pt")
    assert "is not a torso from springbok.save_torso" in springbok.run(CATCH, MODEL, status=2).err
    assert "cannot read none.pt" in springbok.run(CATCH, "--model=none.pt", status=2).err


def test_init_from_takes_the_weights_and_nothing_else(springbok):
    springbok.train(
        CATCH, "--normalize_input", "--use_lstm", "--total_environment_frames=3200"
    ).wait()
    old = newest(springbok)
    for number, start in enumerate(["run", "run/checkpoints/3200.safetensors"]):
        springbok.logdir = springbok.folder / f"new{number}"
        flags = ["--optimizer=adam", "--learning_rate=0", "--total_environment_frames=160"]
        springbok.train(f"--init_from={start}", *flags, *[CATCH] * number).wait()
        assert springbok.metrics()[-1]["updates"] == 1
        new = newest(springbok)
        assert all(
            np.array_equal(new[name], old[name]) for name in old if name.startswith("weights/")
        )
    error = springbok.run("--init_from=run", CATCH, "--width=6", status=2).err
    assert "is 128x50 but this model's is 128x60" in error
