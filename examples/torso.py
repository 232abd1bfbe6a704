"""A torso of your own: python examples/torso.py && springbok --level_name=pong --model=torso.pt"""

import springbok
import torch
from torch import nn


class Torso(nn.Module):
    """For Atari's four stacked frames of 84 x 84."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv2d(4, 16, 8, 4), nn.GELU(), nn.Conv2d(16, 32, 4, 2), nn.GELU()
        )
        self.dense = nn.Linear(32 * 9 * 9, 256)
        self.norm = nn.LayerNorm(256)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.norm(self.dense(self.convolutions(frames).flatten(1))))


if __name__ == "__main__":
    springbok.save_torso(Torso(), "torso.pt")
