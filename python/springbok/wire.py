"""The numbers that the program and this package share."""

import sys

IMAGE, VECTOR, TOKENS, ENTITIES, MASK, FLOAT_IMAGE = range(1, 7)
IMAGES = (IMAGE, FLOAT_IMAGE)
CATEGORICAL, GAUSSIAN = 1, 2
# RESTARTED: the step ignored its action, and only began an episode.
RUNNING, TERMINATED, TRUNCATED, RESTARTED = range(4)
# What a step makes of a seat.
WAITS, ACTS, LEAVES, IS_CUT_OFF = range(4)

# Added to errors that may come from running under the wrong Python.
WHICH_PYTHON = f"the Python was {sys.executable}; --python names another"


class BadInput(Exception):
    """Something that the user can mend. The message is one sentence."""
