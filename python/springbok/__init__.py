"""Springbok's Python side. PyTorch is imported only when one of these names is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from springbok.agent import Agent
    from springbok.policy import Policy, load_policy
    from springbok.torso import save_torso

__all__ = ["Agent", "Policy", "load_policy", "save_torso"]
_MODULES = {"Agent": "agent", "Policy": "policy", "load_policy": "policy", "save_torso": "torso"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'springbok' has no attribute {name!r}")
    return getattr(import_module(f"springbok.{_MODULES[name]}"), name)
