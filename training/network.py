"""The encoder's two networks: a small one that reads every page, and a large one for handwriting."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bovw.geometry import STRIP_HEIGHT
from bovw.recognition.alphabet import FORMS, SCRIPTS, TOKENS

WIDTH, DEEP_WIDTH = 224, 256
EMBEDDING_SIZE = 48
TEXT_SIZES = (len(TOKENS), len(FORMS))
_ROWS = STRIP_HEIGHT // 8


class Outputs(NamedTuple):
    """Each has a row for each frame."""

    text: Tensor
    """Logits of tokens, then of forms."""
    features: Tensor
    """Of the small network, the embedding. Of the large, the logarithm of the letters to an inked frame."""
    scripts: Tensor


def _layer(inputs: int, outputs: int, size: tuple[int, int], **options: object) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, bias=False, **options)  # type: ignore[arg-type]
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _context(width: int, reaches: tuple[int, ...]) -> nn.ModuleList:
    return nn.ModuleList(_layer(width, width, (1, 3), padding=(0, reach), dilation=(1, reach)) for reach in reaches)


def _columns(shapes: Tensor) -> Tensor:
    """Stack a map's rows as channels."""
    return shapes.permute(0, 3, 2, 1).flatten(2).unsqueeze(1).permute(0, 3, 1, 2)


def _rows_of(frames: Tensor) -> Tensor:
    return frames.permute(0, 2, 3, 1).flatten(0, 2)


class Network(nn.Module):
    """Convolutions only. A frame sees about four letters to each side."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.sizes = (sum(TEXT_SIZES), features, len(SCRIPTS))
        self.shapes = nn.Sequential(
            _layer(4, 16, (3, 3), padding=1),
            _layer(16, 48, (3, 3), stride=2, padding=1),
            _layer(48, 80, (3, 3), stride=(2, 1), padding=1),
            _layer(80, 80, (3, 3), padding=1),
        )
        self.column = _layer(80 * _ROWS, WIDTH, (1, 1))
        self.context = _context(WIDTH, (1, 2, 4, 2, 1))
        self.head = nn.Conv2d(WIDTH, sum(self.sizes), 1)

    def forward(self, strip: Tensor) -> Outputs:
        """`strip` is (1, 1, height, width)."""
        return self._outputs(self._trunk(strip)[1])

    def _trunk(self, strip: Tensor) -> tuple[Tensor, Tensor]:
        cells = nn.functional.pixel_unshuffle(strip, 2).contiguous(memory_format=torch.channels_last)
        shapes = self.shapes(cells)
        frames = self.column(_columns(shapes))
        for layer in self.context:
            frames = frames + layer(frames)
        return shapes, frames

    def _outputs(self, frames: Tensor) -> Outputs:
        return Outputs(*_rows_of(self.head(frames)).split(self.sizes, dim=1))


class SmallNetwork(Network):
    """Embeddings come from this one alone, so they compare across books whichever network read them."""

    def __init__(self) -> None:
        super().__init__(EMBEDDING_SIZE)


class LargeNetwork(Network):
    """Further layers correct the reading, and widen a frame's view to about eleven letters on each side."""

    def __init__(self) -> None:
        super().__init__(1)
        self.deep_shapes = _layer(80, 64, (3, 3), padding=1)
        self.deep_column = _layer(64 * _ROWS + WIDTH, DEEP_WIDTH, (1, 1))
        self.deep_context = _context(DEEP_WIDTH, (1, 2, 4, 8, 3, 2, 1))
        self.deep_head = nn.Conv2d(DEEP_WIDTH, sum(TEXT_SIZES), 1)

    def forward(self, strip: Tensor) -> Outputs:
        shapes, frames = self._trunk(strip)
        deep = self.deep_column(torch.cat([_columns(self.deep_shapes(shapes)), frames], dim=1))
        for layer in self.deep_context:
            deep = deep + layer(deep)
        text, densities, scripts = self._outputs(frames)
        return Outputs(text + _rows_of(self.deep_head(deep)), densities, scripts)
