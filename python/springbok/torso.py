"""Saving a torso for --model=FILE."""

import inspect
import os
import warnings
from typing import Any

import torch
from torch import nn


def save_torso(
    module: nn.Module, path: str | os.PathLike[str], example: torch.Tensor | None = None
) -> None:
    """Saves `module`, with its weights, as TorchScript.

    It must turn float32 [batch, channels, height, width], or [batch, size] for a vector, into
    [batch, features]. It is compiled from its source, or traced if there is an `example` input.
    """
    for name, layer in module.named_modules():
        drops = isinstance(layer, nn.modules.dropout._DropoutNd) and layer.p > 0
        if (
            drops
            or isinstance(layer, nn.RReLU)
            or hasattr(layer, "track_running_stats")
            and not _is_per_row(layer)
        ):
            raise ValueError(
                f"{name or 'the module'} is a {type(layer).__name__}, which would not be the same "
                "in acting and in learning; LayerNorm and GroupNorm are fine"
            )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*deprecated")
        compiled = torch.jit.script(module) if example is None else torch.jit.trace(module, example)
        torch.jit.save(compiled, path)


def load_torso(name: str | os.PathLike[str]) -> nn.Module | None:
    """For a value of --model. None if that is a built-in torso."""
    if not os.path.isfile(name):
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*deprecated")
        module: nn.Module = torch.jit.load(name)
    return module


def source_of(module: nn.Module) -> str:
    """Describes what the module computes, whatever its weights."""
    parts = [repr(module), *(f"{name} {tuple(p.shape)}" for name, p in module.named_parameters())]
    for layer in module.modules():
        own = {name: value for name, value in vars(layer).items() if name != "training"}
        parts += [f"{n}={v}" for n, v in own.items() if isinstance(v, int | float | str | tuple)]
        for kind in type(layer).__mro__:
            if not kind.__module__.startswith("torch."):
                parts += map(_source, filter(inspect.isfunction, vars(kind).values()))
    return "\n".join(parts)


def _source(function: Any) -> str:
    try:
        return inspect.getsource(function)
    except OSError:
        raise ValueError(
            f"TorchScript needs the source of {function.__qualname__}; define it in a file or a "
            "notebook, or trace it with save_torso(module, path, example) and pass that path"
        ) from None


def _is_per_row(norm: nn.Module) -> bool:
    return isinstance(norm, nn.modules.instancenorm._InstanceNorm) and not norm.track_running_stats
