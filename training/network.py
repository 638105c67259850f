"""The encoder: a strip in, and for each frame its reading, its look and its script."""

import torch
from torch import Tensor, nn

from bovw.alphabet import SCRIPTS, TOKENS
from bovw.geometry import STRIP_HEIGHT

WIDTH = 224
LOOK_SIZE = 48
OUTPUT_SIZES = (len(TOKENS), LOOK_SIZE, len(SCRIPTS))


def _layer(inputs: int, outputs: int, size: tuple[int, int], **options: object) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, bias=False, **options)  # type: ignore[arg-type]
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Encoder(nn.Module):
    """Convolutions only, so that a frame depends on about three letters to each side and on nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            _layer(4, 16, (3, 3), padding=1),
            _layer(16, 48, (3, 3), stride=2, padding=1),
            _layer(48, 80, (3, 3), stride=(2, 1), padding=1),
            _layer(80, 80, (3, 3), padding=1),
        )
        self.column = _layer(80 * STRIP_HEIGHT // 8, WIDTH, (1, 1))
        self.context = nn.ModuleList(
            _layer(WIDTH, WIDTH, (1, 3), padding=(0, reach), dilation=(1, reach)) for reach in (1, 2, 4, 2, 1)
        )
        self.head = nn.Conv2d(WIDTH, sum(OUTPUT_SIZES), 1)

    def forward(self, strips: Tensor) -> Tensor:
        """From (strips, 1, height, width) to (strips, frames, outputs)."""
        cells = nn.functional.pixel_unshuffle(strips, 2).contiguous(memory_format=torch.channels_last)
        shapes = self.shapes(cells).permute(0, 3, 2, 1)
        frames = self.column(shapes.flatten(2).unsqueeze(1).permute(0, 3, 1, 2))
        for layer in self.context:
            frames = frames + layer(frames)
        return self.head(frames).permute(0, 2, 3, 1).squeeze(1)
