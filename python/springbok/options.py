"""From the text of one of --env_options to the value that it spells."""

import ast
import contextlib
import json
import math
import re
import warnings
from typing import Any

from springbok.wire import BadInput

WORDS = {
    "true": True,
    "false": False,
    "null": None,
    "inf": math.inf,
    "infinity": math.inf,
}
# Text that its writer may well have meant as a switch, as None, or as a number.
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
AMBIGUOUS = re.compile(
    rf"yes|no|on|off|none|{NUMBER}(\s*(\*\*?|/)\s*{NUMBER})*|[\[({{'\"“”‘’].*",
    re.IGNORECASE | re.DOTALL,
)


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(WORDS[node.id.lower()]) if node.id.lower() in WORDS else node


def value_of(name: str, text: str) -> Any:
    """JSON, a Python literal, a mixture of the two, or else plain text."""
    with contextlib.suppress(ValueError):
        return json.loads(text)
    # To Python, what follows a # would be a comment.
    if "#" not in text or text[-1] in "'\")]}":
        with contextlib.suppress(ValueError, TypeError, SyntaxError), warnings.catch_warnings():
            warnings.simplefilter("error")
            return ast.literal_eval(_Words().visit(ast.parse(text, mode="eval")))
    if AMBIGUOUS.fullmatch(text):
        raise BadInput(
            f"--env_options: {name}={text} is ambiguous; write a Python value such as True, None, "
            f"0.5 or ['a', 'b'], or for text {name}={text!r} with its quotes"
        )
    return text
