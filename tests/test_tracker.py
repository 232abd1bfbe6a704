"""--wandb_project, with Weights & Biases' own client in offline mode."""

import json
import sys

from conftest import CATCH, wait_for
from PIL import Image
from wandb.proto.wandb_internal_pb2 import Record

TRACKED = [CATCH, "--wandb_project=tests", f"--python={sys.executable}"]


def offline(folder):
    places = ["WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"]
    quiet = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    return {**quiet, **dict.fromkeys(places, str(folder / "wandb-home"))}


def records_in(path):
    """LevelDB's log format after a header of 7 bytes: parts of records, in blocks of 32 KiB."""
    data, at, parts = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        parts, at = parts + data[at + 7 : at + 7 + size], at + 7 + size
        if -at % 32768 < 7:
            at += -at % 32768
        if kind in (1, 4):
            yield Record.FromString(parts)
            parts = b""


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_settings_metrics_evaluations_and_a_film_are_sent_once_over_two_starts(springbok):
    for frames in (8000, 16000):
        flags = [f"--total_environment_frames={frames}", "--eval_every_frames=8000"]
        job = springbok.train(*TRACKED, *flags, env=offline(springbok.folder)).wait()
        assert "--wandb_project" not in job.err
    files = sorted(springbok.logdir.glob("wandb/offline-run-*/*.wandb"))
    records = [record for file in files for record in records_in(file)]
    assert len(files) == 2
    assert len({(r.run.run_id, r.run.project) for r in records if r.HasField("run")}) == 1
    config = {k: v for r in records for k, v in values(r.config.update).items()}
    assert (config["level_name"], config["total_environment_frames"]) == ("catch", 16000)
    history = [values(r.history.item) for r in records if r.HasField("history")]
    sent = [(row["frames"], row["updates"]) for row in history if "updates" in row]
    assert sent == [(row["frames"], row["updates"]) for row in springbok.metrics()]
    assert [row["frames"] for row in history if "evaluation/catch/return" in row] == [8000, 16000]
    [film] = files[-1].parent.glob("files/media/videos/*.gif")
    with Image.open(film) as gif:
        assert gif.n_frames == 9
    assert not (springbok.logdir / "eval.json").exists()


def test_a_tracker_that_cannot_start_or_is_killed_never_stops_a_run(springbok):
    env = offline(springbok.folder)
    job = springbok.train(*TRACKED, "--stop_at_frames=160", "--python=nowhere", env=env).wait()
    assert "--wandb_project gets no more" in job.err
    job = springbok.train(*TRACKED, "--stop_at_frames=320", env={**env, "WANDB_MODE": "odd"}).wait()
    assert "--wandb_project gets no more" in job.err and springbok.saved() == 320

    job = springbok.train(*TRACKED, "--total_environment_frames=1e12", env=env)
    wait_for(lambda: job.children("tests"), "the tracker")[0].kill()
    wait_for(lambda: "--wandb_project gets no more" in job.err, "a warning")
    before = len(springbok.metrics())
    wait_for(lambda: len(springbok.metrics()) > before, "another row")
    job.process.terminate()
    job.wait(143)
