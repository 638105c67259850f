"""What each network learns from, and how fast. Both start from their shipped weights."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from training.folders import HERE, WORK
from training.network import LargeNetwork, Network, SmallNetwork


@dataclass(frozen=True)
class Recipe:
    name: str
    network: Callable[[], Network]
    print_end: int
    drawn_end: int
    frames: int
    """A batch holds drawn print, then drawn hands, then real hands, up to these frames."""
    rate: float
    """Muon's. Adam, which has the heads and the norms, takes `adam_rate`."""
    adam_rate: float
    steps: int

    @property
    def reads_hands(self) -> bool:
        return self.drawn_end < self.frames

    @property
    def weights(self) -> Path:
        return HERE / "weights" / f"{self.name}.safetensors"

    @property
    def checkpoint(self) -> Path:
        return WORK / f"{self.name}.pt"


SMALL = Recipe("small", SmallNetwork, 3456, 4096, 4096, rate=0.0012, adam_rate=0.001, steps=3500)
"""It sees no real hands: with them, it lost 0.013 of mAP on worn print."""
LARGE = Recipe("large", LargeNetwork, 640, 1792, 5120, rate=0.008, adam_rate=0.002, steps=4500)
RECIPES = {recipe.name: recipe for recipe in (SMALL, LARGE)}
