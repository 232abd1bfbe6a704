"""Springbok's Python side. A name's module, and so PyTorch, is imported at its first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from springbok.agent import Agent
    from springbok.policy import Policy, load_policy
    from springbok.program import Error, InputError
    from springbok.runs import Run, report
    from springbok.seats.spiel_policy import OpenSpielPolicy as OpenSpielPolicy
    from springbok.sweeps.driver import sweep
    from springbok.sweeps.summary import Sweep
    from springbok.torso import save_torso
    from springbok.training import train

__all__ = [
    "Agent",
    "Error",
    "InputError",
    "Policy",
    "Run",
    "Sweep",
    "load_policy",
    "report",
    "save_torso",
    "sweep",
    "train",
]
_MODULES = {
    "Agent": "agent",
    "Error": "program",
    "InputError": "program",
    "OpenSpielPolicy": "seats.spiel_policy",  # Not in __all__, as it needs OpenSpiel.
    "Policy": "policy",
    "Run": "runs",
    "Sweep": "sweeps.summary",
    "load_policy": "policy",
    "report": "runs",
    "save_torso": "torso",
    "sweep": "sweeps.driver",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'springbok' has no attribute {name!r}")
    return getattr(import_module(f"springbok.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(_MODULES)
