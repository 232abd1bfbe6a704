"""Saving a torso for --model=FILE."""

import os
import warnings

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


def _is_per_row(norm: nn.Module) -> bool:
    return isinstance(norm, nn.modules.instancenorm._InstanceNorm) and not norm.track_running_stats
