"""A page turned or stretched for reading, with the way back to its own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from bovw.arrays import Array, Box


@dataclass(frozen=True)
class View:
    pixels: Array
    to_page: Array
    """3 by 3, for rows of (x, y, 1)."""

    @classmethod
    def of(cls, pixels: Array, size: tuple[int, int] | None = None) -> View:
        """`size` is the page's, where it was decoded smaller."""
        width, height = size or pixels.shape[::-1]
        return cls(pixels, np.diag([width / pixels.shape[1], height / pixels.shape[0], 1]))

    def turned(self, quarters: int) -> View:
        """Turn clockwise."""
        view = self
        for _ in range(quarters):
            back = np.array([[0, -1, 0], [1, 0, 0], [0, len(view.pixels), 1]])
            view = View(cv2.rotate(view.pixels, cv2.ROTATE_90_CLOCKWISE), back @ view.to_page)
        return view

    def squared(self, pixel_aspect: float) -> View:
        across, down = max(1, 1 / pixel_aspect), max(1, pixel_aspect)
        return View(
            cv2.resize(self.pixels, None, fx=across, fy=down), np.diag([1 / across, 1 / down, 1]) @ self.to_page
        )

    def on_page(self, points: Array) -> Array:
        return np.asarray(points @ self.to_page[:2, :2] + self.to_page[2, :2])

    def from_page(self, box: Box) -> Array:
        """Return the least and the greatest corner of a box of the page."""
        x, y, width, height = box
        corners: Array = np.array([[x, y, 1], [x + width, y + height, 1]]) @ np.linalg.inv(self.to_page)
        return np.sort(corners[:, :2], axis=0)


class PageImage(NamedTuple):
    """A page, and all that is known of it before it is read."""

    view: View
    boxes: Sequence[Box] = ()
    """The user's word boxes."""
    pixel_aspect: float = 1.0
    regions: Sequence[Box] | None = None
    """In a photograph, the lines of text that were detected, in the pixels of `view`."""


BLANK_PAGE = PageImage(View.of(np.zeros((1, 1), np.uint8)))
