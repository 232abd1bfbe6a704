"""The DeepMind Lab rows of bench/learning: one level, and three at once with the paper's agent."""

import json

from learning_runs import ROOT, SPRINGBOK, Row, Run, Task

TEST_GAMES = 30
THREE_LEVELS = [
    "rooms_collect_good_objects_train",
    "explore_goal_locations_small",
    "explore_object_locations_small",
]
RECIPE = f"--flagfile={ROOT / 'configs/dmlab.flags'}"
# With few seeds, training soon stops compiling maps. Tests never use those seeds.
FULL_AGENT = ["--model=deep", "--use_lstm", "--dmlab_episode_seeds=20"]
TASKS = {
    "dmlab": Task("seekavoid_arena_01", 4_000_000, 1, prefix=""),
    "dmlab_three": Task(",".join(THREE_LEVELS), 4_000_000, 1, prefix=""),
}
FLAGS = {"dmlab": [RECIPE], "dmlab_three": [RECIPE, *FULL_AGENT]}


def tested(run: Run, pinned: list[str], logdir: str) -> Row:
    """Each level's part of a test's results."""
    test = ["--mode=test", f"--logdir={logdir}", f"--test_num_episodes={TEST_GAMES}"]
    run.finish(run.start([*pinned, *SPRINGBOK, *test]))
    return dict(json.loads((run.folder / logdir / "eval.json").read_text())["levels"])


def before_and_after(run: Run, pinned: list[str]) -> Row:
    """An untrained policy plays at random, here on the very same build of the game."""
    run.finish(run.start([*pinned, *run.training_command()]))
    untrained = ["--logdir=untrained", "--learning_rate=0", "--total_environment_frames=1"]
    run.finish(run.start([*pinned, *run.training_command(), *untrained]))
    return {"trained": tested(run, pinned, "run"), "untrained": tested(run, pinned, "untrained")}


def with_interval(test: Row) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(test["mean_return"], *test["confidence_interval"])
