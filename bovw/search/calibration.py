"""From a match's two costs to the odds that it is right."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array

_USUAL_WARP_COST, _MOST_WARP_COST = 0.12, 0.6
"""Of a right match against a typed word's best hits, and of any that is plainly another shape."""
_MOST_TEXT_COST = 30
"""In nats: three wrong letters. An example's reading is too doubtful to count for more."""


class Calibration(NamedTuple):
    """Fitted to an encoder, and stored in its file."""

    even_cost: float
    """The cost at which a match is as likely right as wrong."""
    growth: float
    """How that grows with each letter or frame of the query."""
    most_even_cost: float
    scale: float
    """The cost that changes the odds by a factor e."""

    def odds(self, costs: Array, length: int) -> Array:
        """Return the logarithm of the odds."""
        return np.asarray((min(self.even_cost + self.growth * length, self.most_even_cost) - costs) / self.scale)


def typed_costs(text_costs: Array, warp_costs: Array, warp_weight: float) -> Array:
    """A word broken over two lines has NaN for its warp cost, as it has no shape to compare."""
    if not warp_weight:
        return text_costs
    unlike = np.where(np.isnan(warp_costs), _USUAL_WARP_COST, np.minimum(warp_costs, _MOST_WARP_COST))
    return np.asarray(text_costs + warp_weight * (unlike - _USUAL_WARP_COST))


def example_costs(warp_costs: Array, text_costs: Array, text_weight: float) -> Array:
    return np.asarray(warp_costs + text_weight * np.minimum(text_costs, _MOST_TEXT_COST))
