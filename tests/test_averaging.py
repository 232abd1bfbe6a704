"""A run that ends with the mean of its weights."""

import numpy as np
import pytest
from conftest import CATCH, read_checkpoint

BATCH = 160
RUN = [CATCH, "--deterministic", "--num_actors=2", f"--checkpoint_every_frames={BATCH}"]
RUN += ["--total_environment_frames=1280", "--learning_rate=0.01"]


def tensors_at(logdir, frames):
    return read_checkpoint(logdir / f"checkpoints/{frames}.safetensors")[0]


def assert_is_mean(result, versions):
    assert result.keys() == versions[0].keys()
    assert (
        np.abs(result["weights/policy.weight"] - versions[-1]["weights/policy.weight"]).max() > 1e-4
    )
    for name, tensor in result.items():
        if name.startswith("weights/"):
            wanted = np.mean([version[name] for version in versions], axis=0, dtype=np.float64)
            np.testing.assert_allclose(tensor, wanted, rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("learners", [1, 2])
def test_the_last_weights_are_the_mean_of_those_that_a_plain_run_passes(springbok, learners):
    flags = [*RUN, "--normalize_input", "--popart", f"--num_learners={learners}"]
    springbok.run(*flags, "--logdir=plain")
    springbok.train(*flags, "--average_weights=0.5").wait()
    later_half = range(640 + BATCH * learners, 1281, BATCH * learners)
    versions = [tensors_at(springbok.folder / "plain", frames) for frames in later_half]
    assert_is_mean(tensors_at(springbok.logdir, 1280), versions)


def test_the_mean_survives_a_resume_and_stays_out_of_an_export(springbok):
    springbok.train(*RUN, "--average_weights=0.5", "--stop_at_frames=1120").wait()
    stopped = [tensors_at(springbok.logdir, frames) for frames in [800, 960, 1120]]
    springbok.run("export", springbok.logdir)
    assert b"mean_weights/" not in (springbok.logdir / "policy.safetensors").read_bytes()
    assert "mean_weights/policy.weight" in stopped[-1]

    springbok.train("--learning_rate=0").wait()  # So the last version is the one before it.
    versions = [
        {name: tensor for name, tensor in version.items() if not name.startswith("mean_weights/")}
        for version in [*stopped, stopped[-1]]
    ]
    assert_is_mean(tensors_at(springbok.logdir, 1280), versions)
