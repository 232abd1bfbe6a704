"""A policy from `springbok export`, as a torch.nn.Module."""

import json
import os
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from springbok.layers import (
    Encoder,
    Lstm,
    Reader,
    Torso,
    Value,
    Weights,
    dense,
    point,
    pointer_width,
    under,
)
from springbok.wire import CATEGORICAL, ENTITIES, GAUSSIAN, IMAGE, IMAGES, MASK, TOKENS, VECTOR

DTYPES = {IMAGE: torch.uint8, TOKENS: torch.int32, MASK: torch.uint8}
MASKED_LOGIT = -1e30
OWN_NAMES = {"last_action", "last_reward", "state", "logits", "next_state"}


def input_name(observation: str) -> str:
    return f"observation_{observation}" if observation in OWN_NAMES else observation


class Policy(nn.Module):
    """One step for a batch. `input_names` says what forward takes, by position or by name.

    First come the observations, each [batch, *shape], or [batch, stack, *shape] with the oldest
    frame first. Then come those of last_action, last_reward and state that the network uses;
    `start` gives them for an episode's first step. An observation with one of those names is called
    observation_NAME. It returns the logits, and with an LSTM the next state too.
    """

    def __init__(self, plan: dict[str, Any], tensors: Weights, torso: nn.Module | None = None):
        super().__init__()
        weights, self._example = (
            {name.removeprefix(part): t for name, t in tensors.items() if name.startswith(part)}
            for part in ["weights/", "example/"]
        )
        self.observations: dict[str, Any] = {
            spec["name"]: spec for spec in plan["spec"]["observations"]
        }
        self.settings: dict[str, str] = {}  # The run's flags, from load_policy.
        self.heads: list[dict[str, Any]] = plan["spec"]["heads"]
        self.action_values: int = sum(
            head["size"] for head in self.heads if head["kind"] == GAUSSIAN
        )
        self._order = [
            name
            for kinds in [(*IMAGES, VECTOR), (TOKENS,), (ENTITIES,)]
            for name, spec in self.observations.items()
            if spec["kind"] in kinds
        ]
        self.parts = nn.ModuleList()
        for name in self._order:
            spec = self.observations[name]
            if spec["kind"] == TOKENS:
                self.parts.append(
                    Reader(under(weights, "reader." + name), plan.get("pool_tokens", False))
                )
            elif spec["kind"] == ENTITIES:
                self.parts.append(Encoder(under(weights, "encoder." + name)))
            else:
                self.parts.append(Torso(spec, plan["torsos"][name], weights, torso))
        self.lstm = Lstm(under(weights, "lstm")) if plan["use_lstm"] else None
        self.policy = dense(weights, "policy")
        self._value = Value(plan, self.observations, weights) if "value.bias" in weights else None
        self._sees_last_step = plan["use_last_action_reward"]
        self._deviation_limits = plan["log_deviation_limits"]
        self.input_names = [*map(input_name, self.observations), *self.start(1)]
        self.output_names = ["logits", "next_state"] if self.lstm else ["logits"]

    def start(self, batch: int) -> dict[str, Tensor]:
        zeros = self.policy.weight.new_zeros
        inputs = {}
        if self._sees_last_step:
            inputs["last_action"] = torch.cat(
                [zeros(batch, len(self.heads)) - 1, zeros(batch, self.action_values)], 1
            )
            inputs["last_reward"] = zeros(batch)
        if self.lstm:
            inputs["state"] = zeros(batch, 2 * self.lstm.units)
        return inputs

    def forward(self, *ordered: Tensor, **named: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        seen, keys, core, state = self._through_core(ordered, named)
        logits = self._logits(self.policy(core), seen, keys)
        return logits if state is None else (logits, state)

    def value(self, *ordered: Tensor, **named: Tensor) -> Tensor:
        """For the same inputs, [batch]: the discounted sum of rewards, as the run clipped them.

        With PopArt and several levels it is [batch, levels].
        """
        if self._value is None:
            raise ValueError("this policy was exported without its value; export it again")
        seen, _, core, _ = self._through_core(ordered, named)
        values: Tensor = self._value(seen, core)
        return values

    def _through_core(
        self, ordered: tuple[Tensor, ...], named: Weights
    ) -> tuple[Weights, Weights, Tensor, Tensor | None]:
        """The observations, the entities' keys, the core's output and its next state."""
        inputs = {**dict(zip(self.input_names, ordered, strict=False)), **named}
        seen = {name: inputs[input_name(name)] for name in self.observations}
        features, keys = [], {}
        for name, part in zip(self._order, self.parts, strict=True):
            result = part(seen[name])
            if isinstance(part, Encoder):
                result, keys[name] = result
            features.append(result)
        if self._sees_last_step:
            features += self._last_step(inputs["last_action"], inputs["last_reward"])
        core = torch.cat(features, 1)
        if not self.lstm:
            return seen, keys, core, None
        state = self.lstm(core, inputs["state"])
        return seen, keys, state[:, : self.lstm.units], state

    def _last_step(self, action: Tensor, reward: Tensor) -> list[Tensor]:
        features = [reward[:, None].clamp(-1, 1)]
        for i, head in enumerate(self.heads):
            if head["kind"] == CATEGORICAL:
                features.append(
                    (
                        action[:, i : i + 1] == torch.arange(head["size"], device=action.device)
                    ).float()
                )
        return (
            [*features, action[:, len(self.heads) :].clamp(-1, 1)]
            if self.action_values
            else features
        )

    def _logits(self, outputs: Tensor, inputs: Weights, keys: Weights) -> Tensor:
        parts, used = [], 0
        for head in self.heads:
            if head["kind"] == GAUSSIAN:
                continue
            table = head["table"]
            width = pointer_width(head, inputs[table].shape[1]) if table else head["size"]
            own, used = outputs[:, used : used + width], used + width
            own = point(head, own, inputs[table], keys[table]) if table else own
            parts.append(
                own.masked_fill(inputs[head["mask"]].int() == 0, MASKED_LOGIT)
                if head["mask"]
                else own
            )
        return torch.cat([*parts, outputs[:, used:]] if self.action_values else parts, 1)

    def choose(self, logits: Tensor, greedy: bool = False) -> Tensor:
        """An action like last_action: each head's choice or -1, then the Gaussian values."""
        choices: list[Tensor] = []
        for head in self.heads:
            choice = torch.full_like(logits[:, :1], -1)
            if head["kind"] == CATEGORICAL:
                own, logits = logits[:, : head["size"]], logits[:, head["size"] :]
                choice = (
                    own.argmax(1, keepdim=True) if greedy else own.softmax(1).multinomial(1)
                ).float()
            if head["used_with"]:
                choice = choice.where(
                    torch.isin(choices[0], choice.new_tensor(head["used_with"])), -1
                )
            choices.append(choice)
        mean, spread = logits[:, : self.action_values], logits[:, self.action_values :]
        below, above = self._deviation_limits
        limit = torch.where(spread < 0, below, above)
        noise = 0 if greedy else torch.randn_like(mean) * (limit * (spread / limit).tanh()).exp()
        return torch.cat([*choices, mean + noise], 1)

    def example(self, value: bool = False) -> list[tuple[dict[str, Tensor], dict[str, Tensor]]]:
        """For a few steps of one episode: inputs but for the state, and Springbok's own outputs."""
        steps = []
        for t, logits in enumerate(self._example["logits"]):
            inputs = {}
            for name, spec in self.observations.items():
                shape = [spec["stack"], *spec["shape"]] if spec["stack"] > 1 else spec["shape"]
                inputs[input_name(name)] = (
                    self._example["observation/" + name][t]
                    .view(-1, *shape)
                    .to(DTYPES.get(spec["kind"], torch.float32))
                )
            if self._sees_last_step:
                inputs["last_action"] = self._example["last_action"][t]
                inputs["last_reward"] = self._example["last_reward"][t, :, 0]
            steps.append(
                (
                    inputs,
                    {
                        "logits": logits,
                        **({"next_state": self._example["state"][t]} if self.lstm else {}),
                        **({"value": self._example["value"][t, :, 0]} if value else {}),
                    },
                )
            )
        return steps

    def save_onnx(self, path: str | os.PathLike[str], value: bool = False) -> None:
        """One file, for any batch size, with `input_names`, `output_names` and perhaps "value"."""
        inputs = {**self.start(2), **self.example()[0][0]}
        ordered = tuple(inputs[name] for name in self.input_names)
        if any(isinstance(module, torch.jit.ScriptModule) for module in self.modules()):
            raise ValueError("ONNX needs torso= to be the module itself, not its TorchScript")
        batch = torch.export.Dim("batch")
        torch.onnx.export(
            _WithValue(self).eval() if value else self,
            ordered,
            path,
            input_names=self.input_names,
            output_names=[*self.output_names, "value"] if value else self.output_names,
            dynamic_shapes=(tuple({0: batch} for _ in ordered),),
            external_data=False,
            verbose=False,
        )


class _WithValue(nn.Module):
    def __init__(self, policy: Policy):
        super().__init__()
        self.policy = policy

    def forward(self, *ordered: Tensor) -> tuple[Tensor, ...]:
        outputs = self.policy(*ordered)
        return (*(outputs if self.policy.lstm else [outputs]), self.policy.value(*ordered))


def load_policy(path: str | os.PathLike[str], torso: nn.Module | None = None) -> Policy:
    """Reads a policy.safetensors, or the one in a run's folder.

    For a run with --model=FILE, `torso` is a module like the one that was saved. It is given the
    trained weights. The result is checked against outputs that Springbok stored in the file.
    """
    path = Path(path, "policy.safetensors") if Path(path).is_dir() else Path(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no {path}; `springbok export RUN` writes it")
    with safe_open(path, "pt") as file:
        metadata, names = file.metadata() or {}, file.keys()
        if (metadata.get("format"), metadata.get("format_version")) != ("springbok-policy", "1"):
            raise ValueError(f"{path} is not from `springbok export`, or is from a newer release")
        policy = Policy(
            json.loads(metadata["plan"]), {name: file.get_tensor(name) for name in names}, torso
        ).eval()
    policy.settings = json.loads(metadata["settings"])
    inputs, expected = policy.example()[0]
    with torch.no_grad():
        outputs = policy(**{**policy.start(2), **inputs})
    if not torch.allclose(
        outputs[0] if policy.lstm else outputs, expected["logits"], rtol=1e-3, atol=1e-3
    ):
        raise ValueError(
            f"this module does not give the outputs that are stored in {path}"
            + ("; is torso= the one that was trained?" if torso else "")
        )
    return policy
