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
_SURVEY_WINDOW, _SURVEY_RULE = 24, 41
"""In the survey's pixels: the widest stroke, and the shortest rule."""
_LEAST_SURVEY_SCALE = 2.2
"""Smaller lines are surveyed again, at twice the size."""
_MOST_ZOOM = 4.0
_STROKE_WINDOW = round(4 * LINE_SCALE)
"""The widest stroke on a resized page."""
_FAINTEST_STROKE, _USUAL_STROKE = 30, 60
"""Of the windows with ink darker than the first, the usual stroke is the darkest in that of this percentile."""
_OVER_RULE = 70
"""Ink that is so much darker than a rule is a stroke across it."""
_STRIPE_BAND, _STRIPE_BLUR = 40, 25
"""In the survey's pixels: stripes are sought in bands so wide, against a blur so high."""
_LEAST_LINEAR_ZOOM = 0.62
"""Below it, linear sampling aliases."""
_DETAIL_BLUR, _NEGATIVE_SKEWNESS = (21, 21), 0.4
"""A page is a negative if its detail, against this blur, is skewed so far towards light."""
_WHITE_PERCENTILE = 90
_BLACK_MARGIN, _DARKEST_PAPER = 0.3, 0.6
"""As shares of the page's white. Darker paper holds no ink, or is not brightened further."""
_FLOOR, _GRAIN = 0.6, 0.85
"""Quantiles of the darkness of the paper's pixels."""
_PAPER_SHARE, _INK_LEVEL = 0.2, 0.8
"""Full ink lies at this quantile of the pixels that are darker than paper. The two add up to 1."""
_LEAST_GRAINS = 3.5
"""Ink stands out from the paper by so many times the paper's grain."""
_PROFILE_BANDS = 10
_PROFILE_REACH, _PROFILE_BLUR, _LEAST_SPREAD = 2.2, 0.7, 0.3
"""In units of the blur under which lines stand out most."""
_LEAST_CREST = 0.1
"""Of the darkest line."""
SCALE_A_SPREAD = 1.5
"""A line's scale, against the deviation of its ink from its middle."""
_MOST_BLUR, _BLURS, _FINE_BIAS = 60, 60, 0.1
"""So many blurs are tried, and this power of the blur favours lines over paragraphs."""
_RULE_INK, _RULE_SCALES = 50, 14
"""An upright rule is at least so dark, and so many line scales long."""
_SKEW_INK, _SKEW_PIXELS = 110, 6000
"""Skew is measured on a sample of so many pixels that are darker than this."""
_SKEW_DOUBT = 400
"""Each degree from level loses one part in so many of its sharpness."""
_FINE_DEGREES = np.arange(-0.75, 1, 0.25)


@dataclass(frozen=True)
class Ink:
    """A page as ink from 0 to 255, `zoom` times its own size. Lines run `skew` radians below level."""

    pixels: Array
    zoom: float
    skew: float


def find_ink(page: Array, by_hand: bool = False, gain: float = 1.0) -> Ink | None:
    """Return the ink of a grey page, darkened by `gain`, or None where it has none. A hand runs across rules."""
    if min(page.shape) < 8:
        return None
    step = min(max(1, round(max(page.shape) / _SURVEY_SIZE)), min(page.shape) // 8)
    if is_negative(small := _reduce(page, step)):
        page, small = 255 - page, 255 - small
    while True:
        survey = darkness(small, _SURVEY_WINDOW, gain)
        if not survey.any():
            return None
        skew = _skew(survey)
        scale = line_scale(survey, skew)
        if scale > _LEAST_SURVEY_SCALE or step == 1 or survey.size > _MOST_SURVEY_PIXELS:
            break
        small = _reduce(page, step := step // 2)
    zoom = min(LINE_SCALE / (scale * step), _MOST_ZOOM, (_MOST_PIXELS / page.size) ** 0.5)
    ink = darkness(resize(page, zoom), _STROKE_WINDOW, gain)
    _erase_upright_rules(ink, by_hand)
    return Ink(ink, zoom, skew)


def gain_for_faint_ink(ink: Ink) -> float:
    """Return what would make the usual stroke full ink. A heading or a page's edge can make all writing seem faint."""
    cell = np.ones((_STROKE_WINDOW, _STROKE_WINDOW), np.uint8)
    darkest = cv2.dilate(ink.pixels, cell)[::_STROKE_WINDOW, ::_STROKE_WINDOW]
    strokes = darkest[darkest > _FAINTEST_STROKE]
    return float(255 / np.percentile(strokes, _USUAL_STROKE)) if len(strokes) else 1.0


def sideways_odds(page: Array) -> float:
    """Return how much more the page is striped down than across. Lines of text make stripes."""
    small = _reduce(page, max(1, round(max(page.shape) / _SURVEY_SIZE)))
    ink = darkness(255 - small if is_negative(small) else small, _SURVEY_WINDOW)

    def stripes(image: Array) -> float:
        bands = cv2.resize(
            without_rules(image, _SURVEY_RULE),
            (len(image.T) // _STRIPE_BAND + 1, len(image)),
            interpolation=cv2.INTER_AREA,
        )
        return float(np.mean((bands.astype(np.float32) - cv2.blur(bands, (1, _STRIPE_BLUR))) ** 2))

    return stripes(np.ascontiguousarray(ink.T)) / (stripes(ink) + 1e-6)


def resize(image: Array, zoom: float) -> Array:
    """Resize by exactly `zoom`, without aliasing. Halving first is several times as fast as area sampling."""
    while zoom < _LEAST_LINEAR_ZOOM and min(image.shape) > 3:
        image, zoom = _reduce(image, 2), zoom * 2
    zoom = max(zoom, 1 / min(image.shape))
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)


def is_negative(page: Array) -> bool:
    """Whether the writing is lighter than its background: strokes are the rare side of the local mean."""
    detail = cv2.subtract(page, cv2.blur(page, _DETAIL_BLUR), dtype=cv2.CV_32F)[::2, ::2]
    squares = detail * detail
    return bool((squares * detail).mean() > _NEGATIVE_SKEWNESS * squares.mean() ** 1.5)


def darkness(page: Array, window: int, gain: float = 1.0) -> Array:
    """Return how dark each pixel is against the paper around it, with typical ink at 255.

    Stains and black margins wider than `window` count as paper, so they hold no ink.
    """
    step = max(1, window // 8)
    coarse = cv2.dilate(page, np.ones((step, step), np.uint8))[step // 2 :: step, step // 2 :: step]
    if not coarse.size:
        return np.zeros_like(page)
    paper = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    paper = cv2.erode(paper, np.ones((3, 3), np.uint8))
    white = float(np.percentile(paper, _WHITE_PERCENTILE))
    paper[paper < _BLACK_MARGIN * white] = 0
    paper = cv2.resize(paper, page.shape[::-1], interpolation=cv2.INTER_LINEAR)
    dark = cv2.divide(cv2.subtract(paper, page), np.maximum(paper, np.uint8(_DARKEST_PAPER * white)), scale=255)
    sample = np.ascontiguousarray(dark[::2, ::2])
    split = cv2.threshold(sample, 0, 255, cv2.THRESH_OTSU)[0]
    counts = np.cumsum(cv2.calcHist([sample], [0], None, [256], [0, 256]))
    on_paper = counts[int(split)]
    up_to_level = _PAPER_SHARE * on_paper + _INK_LEVEL * counts[-1]
    floor, grain, level = np.searchsorted(counts, [_FLOOR * on_paper, _GRAIN * on_paper, up_to_level])
    if level - floor < max(_LEAST_CONTRAST, _LEAST_GRAINS * (grain - floor)):
        return np.zeros_like(page)
    return cv2.LUT(dark, np.interp(np.arange(256), [floor, floor + (level - floor) / gain], [0, 255]).astype(np.uint8))


def level_map(shape: tuple[int, ...], skew: float, zoom: tuple[float, float]) -> tuple[Array, tuple[int, int]]:
    """Return the affine map that levels an image's lines and resizes it, and the size that holds it all."""
    turn = np.array([[np.cos(skew), np.sin(skew)], [-np.sin(skew), np.cos(skew)]]) * np.array(zoom)[:, None]
    corners = np.array([[0, 0], [shape[1], 0], [0, shape[0]], shape[::-1]]) @ turn.T
    width, height = np.ptp(corners, axis=0).astype(int) + 5
    return np.column_stack([turn, 2 - corners.min(axis=0)]), (int(width), int(height))


def line_scale(ink: Array, skew: float) -> float:
    """Return the scale of the lines, from the mean profile of ink across them."""
    level = cv2.warpAffine(without_rules(ink, _SURVEY_RULE), *level_map(ink.shape, skew, (1, 1)))
    bands = cv2.resize(level.astype(np.float32), (_PROFILE_BANDS, len(level)), interpolation=cv2.INTER_AREA)
    blur = _telling_blur(bands)
    reach = round(_PROFILE_REACH * blur)
    bands = np.pad(bands, ((reach, reach), (0, 0)))
    smooth = cv2.GaussianBlur(bands, (1, 0), sigmaX=0, sigmaY=_PROFILE_BLUR * blur)
    crests = smooth >= cv2.dilate(smooth, np.ones((2 * reach + 1, 1), np.uint8))
    rows, columns = np.nonzero((crests & (smooth > _LEAST_CREST * smooth.max()))[reach:-reach])
    profile = bands[rows[:, None] + np.arange(2 * reach + 1), columns[:, None]].sum(axis=0)
    return SCALE_A_SPREAD * max(ink_moments(profile[:, None])[1], _LEAST_SPREAD * blur)


def _telling_blur(bands: Array) -> float:
    """Return the blur under which lines stand out most. Unlike a pitch, one line is enough to measure it."""
    length = 2 * len(bands)
    power = (np.abs(np.fft.rfft(bands, length, axis=0)) ** 2).sum(axis=1)
    blurs = np.geomspace(1, max(2, min(_MOST_BLUR, len(bands) / 3)), _BLURS)
    waves = (blurs[:, None] * 2 * np.pi * np.fft.rfftfreq(length)) ** 2
    response = (waves**2 * np.exp(-waves)) @ power / blurs**_FINE_BIAS
    peaks = np.flatnonzero((response[:-1] > response[1:]) & (np.diff(response, prepend=0)[:-1] > 0))
    return float(blurs[peaks[response[peaks].argmax()] if len(peaks) else -1])


def without_rules(ink: Array, length: int) -> Array:
    return cv2.subtract(ink, cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((1, length), np.uint8)))


def _erase_upright_rules(ink: Array, keep_strokes: bool) -> None:
    widened = cv2.dilate(np.ascontiguousarray(ink[::3]), np.ones((1, 3), np.uint8))
    rule = np.ones((round(_RULE_SCALES * LINE_SCALE / 3) | 1, 1), np.uint8)
    rules = cv2.morphologyEx(widened, cv2.MORPH_OPEN, rule, borderValue=(0,))
    if rules.max() > _RULE_INK:
        rules = np.repeat(cv2.dilate(rules, np.ones((3, 3), np.uint8)), 3, axis=0)[: len(ink)]
        on_rule = rules > _RULE_INK
        ink[on_rule & (cv2.subtract(ink, rules) < _OVER_RULE) if keep_strokes else on_rule] = 0


def _reduce(image: Array, step: int) -> Array:
    step = min(step, *image.shape)
    whole = image[: image.shape[0] // step * step, : image.shape[1] // step * step]
    return cv2.resize(whole, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def _skew(ink: Array) -> float:
    """Return the angle at which the rows of ink are sharpest, in each of four upright bands."""
    rows, columns = places_of(ink > _SKEW_INK)
    keep = np.random.default_rng(0).integers(len(rows), size=_SKEW_PIXELS) if len(rows) > _SKEW_PIXELS else slice(None)
    rows, columns = rows[keep], columns[keep]
    reach = 2 * sum(ink.shape)
    offsets = (columns * 4 // ink.shape[1] + 0.5) * reach + np.random.default_rng(0).random(len(rows))

    def sharpness(degrees: float) -> float:
        heights = rows * np.cos(np.radians(degrees)) - columns * np.sin(np.radians(degrees)) + offsets
        return float((np.bincount(heights.astype(np.intp) // 2) ** 2).sum()) * (1 - abs(degrees) / _SKEW_DOUBT)

    coarse = max(np.arange(-_MOST_SKEW, _MOST_SKEW + 1, 1.0), key=sharpness)
    return float(np.radians(max(coarse + _FINE_DEGREES, key=sharpness)))
