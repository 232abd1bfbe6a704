"""The parts of Springbok's network, in PyTorch. docs/algorithm.md describes them."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from springbok.wire import IMAGE, IMAGES

Weights = dict[str, Tensor]
ENTITY_UNITS = 64
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "elu": F.elu,
}


def under(weights: Weights, prefix: str) -> Weights:
    return {
        name.removeprefix(prefix + "."): w
        for name, w in weights.items()
        if name.startswith(prefix + ".")
    }


def dense(weights: Weights, name: str) -> nn.Linear:
    outputs, inputs = weights[name + ".weight"].shape
    layer = nn.Linear(inputs, outputs)
    layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer


def _layer(layer: dict[str, Any], weights: Weights) -> nn.Module:
    window = layer["kernel"], layer["stride"], layer["padding"]
    if layer["kind"] == "conv":
        weight = weights[layer["name"] + ".weight"].permute(0, 3, 1, 2)
        conv = nn.Conv2d(weight.shape[1], weight.shape[0], *window)
        conv.load_state_dict({"weight": weight, "bias": weights[layer["name"] + ".bias"]})
        return conv
    if layer["kind"] == "dense":
        linear = dense(weights, layer["name"])
        if not layer.get("layer_norm"):
            return linear
        norm = nn.LayerNorm(linear.out_features)
        norm.load_state_dict(under(weights, layer["name"] + ".norm"))
        return nn.Sequential(linear, norm)
    return nn.MaxPool2d(*window) if layer["kind"] == "max_pool" else nn.ReLU()


class Torso(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(
        self,
        spec: dict[str, Any],
        plan: list[dict[str, Any]],
        weights: Weights,
        script: nn.Module | None,
    ):
        super().__init__()
        self.spec, self.plan = spec, plan
        own = under(weights, "torso." + spec["name"])
        image = spec["kind"] == IMAGE
        self.normalized = "mean" in own
        self.register_buffer("mean", own.get("mean", torch.tensor(0.0)))
        variance = (
            own["variance"] + (25 if image else 1e-4)
            if self.normalized
            else torch.tensor(255.0**2 if image else 1.0)
        )
        self.register_buffer("scale", variance.rsqrt())
        if plan[0]["kind"] != "script":
            self.layers = nn.ModuleList(_layer(layer, weights) for layer in plan)
            return
        if script is None:
            raise ValueError(
                "this policy was trained with --model=FILE; pass that module as torso="
            )
        trained = {name: p for name, p in script.named_parameters() if p.requires_grad}
        if trained.keys() != under(own, "script").keys():
            raise ValueError(f"torso= must have the parameters {sorted(under(own, 'script'))}")
        script.load_state_dict(under(own, "script"), strict=False)
        self.layers = nn.ModuleList([script])

    def forward(self, frames: Tensor) -> Tensor:
        x = (
            frames.reshape(-1, self.spec["stack"], *self.spec["shape"]).float() - self.mean
        ) * self.scale
        x = x.clamp(-5, 5) if self.normalized else x
        tensors = [
            x.permute(0, 1, 4, 2, 3).flatten(1, 2).contiguous()
            if self.spec["kind"] in IMAGES
            else x.flatten(1)
        ]
        for plan, layer in zip(self.plan, self.layers, strict=True):
            x = tensors[-1]
            x = layer(
                x.permute(0, 2, 3, 1).flatten(1) if plan["kind"] == "dense" and x.dim() == 4 else x
            )
            x = x + tensors[plan["skip"]] if plan["skip"] >= 0 else x
            for name, activate in ACTIVATIONS.items():
                x = activate(x) if plan.get(name) else x
            tensors.append(x)
        return tensors[-1]


class Value(nn.Module):
    """Reads the core's output, or its own torsos and then the parts of that which it shares."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, plan: dict[str, Any], observations: dict[str, Any], weights: Weights):
        super().__init__()
        self.names = [torso["observation"] for torso in plan["value_torsos"]]
        self.torsos = nn.ModuleList(
            Torso(observations[torso["observation"]], torso["layers"], weights, None)
            for torso in plan["value_torsos"]
        )
        self.shared = plan["shared_features"]
        self.head = dense(weights, "value")
        variance = weights.get("value.variance", torch.ones(1))
        self.register_buffer("mean", weights.get("value.mean", torch.zeros(1)))
        self.register_buffer("deviation", variance.sqrt().clamp(1e-4, 1e6))

    def forward(self, seen: Weights, core: Tensor) -> Tensor:
        if self.names:
            own = [torso(seen[name]) for name, torso in zip(self.names, self.torsos, strict=True)]
            core = torch.cat([*own, *(core[:, at : at + count] for at, count in self.shared)], 1)
        values: Tensor = self.head(core) * self.deviation + self.mean
        return values.squeeze(1)


class Lstm(nn.Module):
    """A state is the hidden units, then the cell."""

    def __init__(self, weights: Weights):
        super().__init__()
        self.input = dense(weights, "input")
        self.recurrent = nn.Parameter(weights["recurrent.weight"])
        self.units = self.recurrent.shape[1]

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        gates = self.input(x) + F.linear(state[:, : self.units], self.recurrent)
        admit, keep, new, show = gates.split(self.units, 1)
        cell = keep.sigmoid() * state[:, self.units :] + admit.sigmoid() * new.tanh()
        return torch.cat([show.sigmoid() * cell.tanh(), cell], 1)


class Reader(nn.Module):
    """Returns the last output, plus with `pools` each unit's largest."""

    def __init__(self, weights: Weights, pools: bool):
        super().__init__()
        self.embedding = nn.Parameter(weights["embedding.weight"])
        self.lstm = Lstm(under(weights, "lstm"))
        self.pools = pools

    def forward(self, tokens: Tensor) -> Tensor:
        state = self.embedding.new_zeros(tokens.shape[0], 2 * self.lstm.units)
        reading, outputs = tokens[:, :1] != 0, []
        # A traced or compiled graph must have every step, however short its example text is.
        recorded = torch.compiler.is_compiling() or torch._C._get_tracing_state() is not None
        for i in range(tokens.shape[1]):
            reading = reading & (tokens[:, i : i + 1] != 0)
            state = torch.where(
                reading, self.lstm(F.embedding(tokens[:, i].long(), self.embedding), state), state
            )
            outputs.append(state[:, : self.lstm.units])
            if not (recorded or reading.any()):
                break
        return outputs[-1] + torch.stack(outputs).amax(0) if self.pools else outputs[-1]


class Encoder(nn.Module):
    """Returns the table's features, and each entity's key."""

    def __init__(self, weights: Weights):
        super().__init__()
        self.embedding = nn.Parameter(weights["embedding.weight"])
        self.each = nn.Sequential(
            dense(weights, "dense0"), nn.ReLU(), dense(weights, "dense1"), nn.ReLU()
        )
        self.summary = dense(weights, "summary")

    def forward(self, table: Tensor) -> tuple[Tensor, Tensor]:
        present = (table[..., :1] != 0).float()
        keys = (
            self.each(
                torch.cat([F.embedding(table[..., 0].long(), self.embedding), table[..., 1:]], 2)
            )
            * present
        )
        pooled = torch.cat([keys.sum(1) / present.sum(1).clamp(min=1), keys.amax(1)], 1)
        return self.summary(pooled).relu(), keys


def pointer_width(head: dict[str, Any], rows: int) -> int:
    return int(
        2 * ENTITY_UNITS + 2 * head["grid"] if head["grid"] else ENTITY_UNITS + head["size"] - rows
    )


def point(head: dict[str, Any], outputs: Tensor, table: Tensor, keys: Tensor) -> Tensor:
    """The logits of a head that points at a table's rows, or at the grid under them."""

    def scores(query: int) -> Tensor:
        return (keys @ outputs[:, query * ENTITY_UNITS : (query + 1) * ENTITY_UNITS, None]) / 8

    if not (side := head["grid"]):
        return torch.cat([scores(0)[..., 0], outputs[:, ENTITY_UNITS:]], 1)
    logits = outputs[:, None, -2 * side : -side] + outputs[:, -side:, None]
    cells = (table[..., 1:3, None] + 1) * side / 2 - (torch.arange(side, device=table.device) + 0.5)
    for query, width in enumerate([1, 4]):
        bumps = (-0.5 * (cells / width) ** 2).clamp(min=-20).exp()
        logits = logits + (bumps[:, :, 1] * scores(query)).transpose(1, 2) @ bumps[:, :, 0]
    return logits.flatten(1)
