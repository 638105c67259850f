"""Tell ink from paper, and measure the skew and size of a page's text."""

from dataclasses import dataclass

import cv2
import numpy as np

from bovw.arrays import Array, places_of
from bovw.geometry import ink_moments

LINE_SCALE = 10.5
"""Pages are resized to this scale of line, which is about one and a half times the spread of its ink."""
_SURVEY_SIZE = 900
_LEAST_CONTRAST = 22
_MOST_SKEW = 20
_MOST_SURVEY_PIXELS = 8_000_000
_MOST_PIXELS = 110_000_000
"""Of a resized page. Each takes about eight bytes while lines are found."""


@dataclass(frozen=True)
class Ink:
    """A page as ink from 0 to 255, `zoom` times its own size. Lines run `skew` radians below level."""

    pixels: Array
    zoom: float
    skew: float


def find_ink(page: Array) -> Ink | None:
    """Return the ink of a grey page, or None where it has none."""
    if min(page.shape) < 8:
        return None
    step = min(max(1, round(max(page.shape) / _SURVEY_SIZE)), min(page.shape) // 8)
    if is_negative(small := _reduce(page, step)):
        page, small = 255 - page, 255 - small
    while True:
        survey = darkness(small, 24)
        if not survey.any():
            return None
        skew = _skew(survey)
        scale = line_scale(survey, skew)
        if scale > 2.2 or step == 1 or survey.size > _MOST_SURVEY_PIXELS:
            break
        small = _reduce(page, step := step // 2)
    zoom = min(LINE_SCALE / (scale * step), 4.0, (_MOST_PIXELS / page.size) ** 0.5)
    ink = darkness(resize(page, zoom), round(4 * LINE_SCALE))
    _erase_upright_rules(ink)
    return Ink(ink, zoom, skew)


def sideways_odds(page: Array) -> float:
    """Return how much more the page is striped down than across. Lines of text make stripes."""
    small = _reduce(page, max(1, round(max(page.shape) / _SURVEY_SIZE)))
    ink = darkness(255 - small if is_negative(small) else small, 24)

    def stripes(image: Array) -> float:
        bands = cv2.resize(without_rules(image, 41), (len(image.T) // 40 + 1, len(image)), interpolation=cv2.INTER_AREA)
        return float(np.mean((bands.astype(np.float32) - cv2.blur(bands, (1, 25))) ** 2))

    return stripes(np.ascontiguousarray(ink.T)) / (stripes(ink) + 1e-6)


def resize(image: Array, zoom: float) -> Array:
    """Resize by exactly `zoom`, without aliasing. Halving first is several times as fast as area sampling."""
    while zoom < 0.62 and min(image.shape) > 3:
        image, zoom = _reduce(image, 2), zoom * 2
    zoom = max(zoom, 1 / min(image.shape))
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)


def is_negative(page: Array) -> bool:
    """Whether the writing is lighter than its ground: strokes are the rare side of the local mean."""
    detail = cv2.subtract(page, cv2.blur(page, (21, 21)), dtype=cv2.CV_32F)[::2, ::2]
    squares = detail * detail
    return bool((squares * detail).mean() > 0.4 * squares.mean() ** 1.5)


def darkness(page: Array, window: int) -> Array:
    """Return how dark each pixel is against the paper around it, with typical ink at 255.

    Stains and black margins wider than `window` count as paper, so they hold no ink.
    """
    step = max(1, window // 8)
    coarse = cv2.dilate(page, np.ones((step, step), np.uint8))[step // 2 :: step, step // 2 :: step]
    if not coarse.size:
        return np.zeros_like(page)
    paper = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    paper = cv2.erode(paper, np.ones((3, 3), np.uint8))
    white = float(np.percentile(paper, 90))
    paper[paper < 0.3 * white] = 0
    paper = cv2.resize(paper, page.shape[::-1], interpolation=cv2.INTER_LINEAR)
    dark = cv2.divide(cv2.subtract(paper, page), np.maximum(paper, np.uint8(0.6 * white)), scale=255)
    sample = np.ascontiguousarray(dark[::2, ::2])
    split = cv2.threshold(sample, 0, 255, cv2.THRESH_OTSU)[0]
    counts = np.cumsum(cv2.calcHist([sample], [0], None, [256], [0, 256]))
    on_paper = counts[int(split)]
    floor, grain, level = np.searchsorted(counts, [0.6 * on_paper, 0.85 * on_paper, 0.2 * on_paper + 0.8 * counts[-1]])
    if level - floor < max(_LEAST_CONTRAST, 3.5 * (grain - floor)):
        return np.zeros_like(page)
    return cv2.LUT(dark, np.interp(np.arange(256), [floor, level], [0, 255]).astype(np.uint8))


def level_map(shape: tuple[int, ...], skew: float, zoom: tuple[float, float]) -> tuple[Array, tuple[int, int]]:
    """Return the affine map that levels an image's lines and resizes it, and the size that holds it all."""
    turn = np.array([[np.cos(skew), np.sin(skew)], [-np.sin(skew), np.cos(skew)]]) * np.array(zoom)[:, None]
    corners = np.array([[0, 0], [shape[1], 0], [0, shape[0]], shape[::-1]]) @ turn.T
    width, height = np.ptp(corners, axis=0).astype(int) + 5
    return np.column_stack([turn, 2 - corners.min(axis=0)]), (int(width), int(height))


def line_scale(ink: Array, skew: float) -> float:
    """Return the scale of the lines, from the mean profile of ink across them."""
    level = cv2.warpAffine(without_rules(ink, 41), *level_map(ink.shape, skew, (1, 1)))
    bands = cv2.resize(level.astype(np.float32), (10, len(level)), interpolation=cv2.INTER_AREA)
    blur = _telling_blur(bands)
    reach = round(2.2 * blur)
    bands = np.pad(bands, ((reach, reach), (0, 0)))
    smooth = cv2.GaussianBlur(bands, (1, 0), sigmaX=0, sigmaY=0.7 * blur)
    crests = smooth >= cv2.dilate(smooth, np.ones((2 * reach + 1, 1), np.uint8))
    rows, columns = np.nonzero((crests & (smooth > 0.1 * smooth.max()))[reach:-reach])
    profile = bands[rows[:, None] + np.arange(2 * reach + 1), columns[:, None]].sum(axis=0)
    return 1.5 * max(ink_moments(profile[:, None])[1], 0.3 * blur)


def _telling_blur(bands: Array) -> float:
    """Return the blur under which lines stand out most. Unlike a pitch, one line is enough to measure it."""
    length = 2 * len(bands)
    power = (np.abs(np.fft.rfft(bands, length, axis=0)) ** 2).sum(axis=1)
    blurs = np.geomspace(1, max(2, min(60, len(bands) / 3)), 60)
    waves = (blurs[:, None] * 2 * np.pi * np.fft.rfftfreq(length)) ** 2
    response = (waves**2 * np.exp(-waves)) @ power / blurs**0.1
    peaks = np.flatnonzero((response[:-1] > response[1:]) & (np.diff(response, prepend=0)[:-1] > 0))
    return float(blurs[peaks[response[peaks].argmax()] if len(peaks) else -1])


def without_rules(ink: Array, length: int) -> Array:
    return cv2.subtract(ink, cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((1, length), np.uint8)))


def _erase_upright_rules(ink: Array) -> None:
    inked = cv2.dilate(cv2.threshold(ink[::3], 50, 255, cv2.THRESH_BINARY)[1], np.ones((1, 3), np.uint8))
    rule = np.ones((round(14 * LINE_SCALE / 3) | 1, 1), np.uint8)
    rules = cv2.morphologyEx(inked, cv2.MORPH_OPEN, rule, borderValue=(0,))
    if rules.any():
        ink[np.repeat(cv2.dilate(rules, np.ones((3, 3), np.uint8)), 3, axis=0)[: len(ink)] > 0] = 0


def _reduce(image: Array, step: int) -> Array:
    step = min(step, *image.shape)
    whole = image[: image.shape[0] // step * step, : image.shape[1] // step * step]
    return cv2.resize(whole, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def _skew(ink: Array) -> float:
    """Return the angle at which the rows of ink are sharpest, in each of four upright bands."""
    rows, columns = places_of(ink > 110)
    keep = np.random.default_rng(0).integers(len(rows), size=6000) if len(rows) > 6000 else slice(None)
    rows, columns = rows[keep], columns[keep]
    reach = 2 * sum(ink.shape)
    offsets = (columns * 4 // ink.shape[1] + 0.5) * reach + np.random.default_rng(0).random(len(rows))

    def sharpness(degrees: float) -> float:
        heights = rows * np.cos(np.radians(degrees)) - columns * np.sin(np.radians(degrees)) + offsets
        return float((np.bincount(heights.astype(np.intp) // 2) ** 2).sum()) * (1 - abs(degrees) / 400)

    coarse = max(np.arange(-_MOST_SKEW, _MOST_SKEW + 1, 1.0), key=sharpness)
    return float(np.radians(max(coarse + np.arange(-0.75, 1, 0.25), key=sharpness)))
