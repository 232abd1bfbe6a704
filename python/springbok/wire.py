"""The numbers that the program and this package share."""

IMAGE, VECTOR, TOKENS, ENTITIES, MASK = range(1, 6)
CATEGORICAL, GAUSSIAN = 1, 2
RUNNING, TERMINATED, TRUNCATED = range(3)


class BadInput(Exception):
    """Something that the user can mend. The message is one sentence."""
