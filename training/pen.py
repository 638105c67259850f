"""An endless supply of connected hands: small letters as splines that each writer bends in their own way.

Fonts repeat a letter exactly and keep it well formed. Real hands do neither.
"""

from random import Random

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.typeset import Glyph

# Points are x,y with the baseline at 0 and the x-height at 1. A repeated point is a sharp turn.
# After `/` comes a stroke of its own, such as a dot. Forms of one letter are parted by `|`.
_BOWL = ".35,.85 .75,.92 .75,.92 .4,1 .05,.55 .15,.05 .5,.25"
_LOOP_UP = ".15,.6 .5,1.6 .42,2.2 .17,1.6"
_LOOP_DOWN = ".72,-.5 .5,-1.2 .25,-.9 .55,-.25 .95,.15"
_HUMP = ".05,.75 .25,1 .35,.7 .33,0 .33,0 .5,.7 .78,1"
_CUP = ".15,1 .15,1 .12,.3 .33,0 .62,.35 .78,1 .78,1"
_FORMS = {
    "a": f"{_BOWL} .78,.95 .78,.95 .75,.25 .95,.02 | .4,.95 .4,.95 .05,.5 .15,.03 .5,.3 .75,.95 .75,.95 .75,.2 .95,.03",
    "b": f"{_LOOP_UP} .13,.3 .38,0 .68,.35 .65,.95 .65,.95 .85,.75"
    "| .2,2.1 .2,2.1 .13,.3 .38,0 .7,.4 .6,.95 .5,.75 .9,.75"
    "| .15,2.1 .15,2.1 .1,.05 .1,.05 .3,.75 .6,.95 .75,.5 .45,.02 .15,.1",
    "c": ".3,.85 .6,.85 .6,.85 .38,1 .07,.55 .25,.03 .6,.1 | .35,1 .35,1 .1,.5 .25,.03 .55,.1",
    "d": f"{_BOWL} .8,1.1 .83,2 .83,2 .77,.3 .97,.02"
    f"| {_BOWL} .95,1.4 .95,2.1 .76,1.4 .77,.3 .97,.02"
    "| .5,.95 .5,.95 .08,.55 .25,0 .7,.35 .7,1.2 .3,1.95 -.2,2 -.1,1.7",
    "e": ".1,.35 .48,.7 .38,1 .1,.6 .25,.03 .55,.1 | .15,.45 .36,.8 .3,1 .15,.55 .28,.03 .5,.1"
    "| .1,.4 .45,.65 .4,1 .07,.6 .25,.03 .6,.1",
    "f": f"{_LOOP_UP} .15,0 .15,-1 .3,-1.15 .42,-.6 .18,.1 .18,.1 .6,.25"
    f"| {_LOOP_UP} .15,0 .12,-1.1 .12,-1.1 .1,.2 .6,.45"
    f"| {_LOOP_UP} .17,0 .05,-1.1 -.2,-.8 .15,.1 .6,.4",
    "g": f"{_BOWL} .78,.95 .78,.95 {_LOOP_DOWN} | {_BOWL} .78,.95 .78,.95 .75,-.5 .45,-1.15 0,-1",
    "h": f"{_LOOP_UP} .13,0 .13,0 .35,.7 .65,1 .78,.6 .78,.15 .98,.03"
    "| .2,2.1 .2,2.1 .13,0 .13,0 .4,.65 .7,.9 .75,.2 .95,.03",
    "i": ".18,1 .18,1 .15,.25 .35,.02 / .2,1.6 .26,1.68",
    "j": ".3,1 .3,1 .27,-.5 .05,-1.2 -.2,-.9 .1,-.25 .5,.15 / .3,1.6 .36,1.68",
    "k": f"{_LOOP_UP} .13,0 .13,0 .3,.7 .65,1 .7,.7 .3,.5 .3,.5 .6,.35 .72,.05 .95,.05"
    "| .2,2.1 .2,2.1 .13,0 .13,0 .25,.5 .75,1.05 .75,1.05 .33,.55 .33,.55 .65,.08 .9,.05",
    "l": f"{_LOOP_UP} .16,.3 .42,.02 | .22,2.1 .22,2.1 .17,.3 .4,.02",
    "m": f"{_HUMP} .9,.65 .88,0 .88,0 1.05,.7 1.33,1 1.45,.6 1.45,.15 1.65,.03"
    "| .2,1 .2,1 .2,.05 .2,.05 .75,.95 .75,.95 .75,.05 .75,.05 1.3,.95 1.3,.95 1.32,.2 1.5,.03",
    "n": f"{_HUMP} .9,.6 .9,.15 1.1,.03 | .2,1 .2,1 .2,.05 .2,.05 .55,.7 .78,.95 .8,.2 1,.03",
    "o": ".3,.9 .5,1 .5,1 .12,.7 .12,.15 .42,.02 .7,.45 .55,.97 .42,.8 .85,.75"
    "| .35,1 .35,1 .08,.55 .3,0 .65,.35 .55,.95 .55,.95 .85,.85",
    "p": ".18,1.3 .18,1.3 .13,-1.2 .13,-1.2 .17,.2 .42,.8 .68,1 .8,.6 .8,.15 1,.03"
    "| .18,1.1 .18,1.1 .13,-1.2 .13,-1.2 .17,.4 .5,1 .8,.6 .55,.05 .25,.1 .25,.1 .9,.1",
    "q": f"{_BOWL} .78,.95 .78,.95 .73,-1.2 .73,-1.2 .8,-.2 1,.2"
    f"| {_BOWL} .78,.95 .78,.95 .73,-.9 .9,-1.15 1,-.6 .8,0 1.1,.2",
    "r": ".2,1.15 .2,1.15 .3,.9 .6,.88 .6,.88 .55,.25 .78,.02"
    "| .05,.75 .22,1 .3,.65 .28,0 .28,0 .42,.7 .6,1 .6,1 .68,.8 .88,.8"
    "| .18,1 .18,1 .2,.05 .2,.05 .55,.98 .55,.98 .75,.8",
    "s": ".3,1.15 .3,1.15 .45,.7 .6,.25 .38,0 .1,.15 .1,.15 .4,0 .75,.15"
    "| .35,1.1 .35,1.1 .4,.7 .55,.25 .3,0 0,.15 | .3,1 .3,1 .4,.55 .45,.15 .25,0 .25,0 .7,.15"
    "| .3,.8 .6,.95 .6,.95 .3,1 .2,.7 .55,.3 .35,0 .05,.12",
    "ſ": f"{_LOOP_UP} .2,0 .1,-1.1 -.15,-.8 .15,0 .5,.4",
    "t": ".22,1.75 .22,1.75 .17,.3 .42,.02 / -.15,1.15 .7,1.22 | .22,1.7 .22,1.7 .17,.3 .42,.02 / .1,1.3 1.1,1.45"
    "| .22,1.8 .22,1.8 .18,0 .18,0 .05,.45 .05,.45 .65,.6 | .22,1.7 .22,1.7 .17,.3 .42,.02"
    "| .22,1.7 .22,1.7 .17,.3 .42,.02 / .3,1.3 .9,1.35",
    "u": f"{_CUP} .76,.25 .97,.02",
    "v": ".03,.75 .22,1 .3,.35 .48,0 .75,.4 .78,1 .78,1 .95,.8 | .12,1 .12,1 .35,0 .35,0 .72,1 .72,1 .92,.85",
    "w": f"{_CUP} .76,.3 .98,0 1.28,.4 1.3,1 1.3,1 1.5,.8",
    "x": ".05,.8 .22,1 .45,.5 .68,.03 .9,.1 / .8,1 .1,0"
    "| .05,.8 .3,1 .45,.5 .25,0 .05,.15 .05,.15 .45,.5 .75,1 .9,.85 .9,.85 .7,.95 .48,.5 .65,.02 .95,.1",
    "y": f"{_CUP} {_LOOP_DOWN} | .03,.75 .2,1 .25,.3 .42,0 .7,.45 .8,1 .8,1 {_LOOP_DOWN}"
    f"| {_CUP} .75,-.5 .45,-1.15 0,-1",
    "z": ".05,.75 .35,1 .6,.7 .25,.15 .25,.15 .6,0 .6,-.7 .3,-1.2 .15,-.8 .8,.1"
    "| .1,.95 .1,.95 .7,1 .7,1 .1,0 .1,0 .75,.05",
}  # fmt: skip
_LETTERS = {
    letter: [
        [np.array([point.split(",") for point in stroke.split()], float) for stroke in form.split("/")]
        for form in forms.split("|")
    ]
    for letter, forms in _FORMS.items()
}
_STEPS = np.linspace(0, 1, 4, endpoint=False)[:, None] ** np.arange(4)
_CATMULL_ROM = _STEPS @ np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
_SUBPIXEL_BITS = 3


class Pen:
    """One writer. Ink is drawn about row 0, with the spread that faces have."""

    def __init__(self, rng: Random, spread: float) -> None:
        self._rng, self._noise = rng, np.random.default_rng(rng.getrandbits(32))
        self._ascent, self._descent = rng.triangular(0.5, 2.0, 0.8), rng.uniform(0.6, 1.7)
        self._height = spread / (0.3 + 0.14 * (self._ascent + self._descent))
        self._width = self._height * rng.uniform(0.9, 1.8)
        self._gap, self._lifts = rng.uniform(0.05, 0.55), rng.choice([0, 0.05, 0.15, 0.4])
        self._tremor, self._lean = rng.uniform(0.02, 0.075), rng.gauss(0.05, 0.15)
        self._thin = rng.choice([1, 1, 2])
        self._thick = self._thin + rng.choice([0, 1, 1, 1, 2])
        self._habits: dict[str, list[Array]] = {}

    def writes(self, word: str) -> bool:
        return all(letter in _LETTERS for letter in word)

    def shape(self, word: str) -> tuple[list[Glyph], float]:
        """Like `Typeface.shape`. All the ink is in the first glyph; the others mark where letters start."""
        rng, left, starts = self._rng, 0.0, []
        joined = [np.array([[-rng.uniform(0.2, 0.6), rng.uniform(0, 0.3)]])] if rng.random() < 0.5 else []
        strokes = []
        for letter in word:
            body, *extras = self._form(letter)
            if joined and rng.random() < self._lifts:
                strokes.append(np.vstack(joined))
                joined = []
            starts.append(left * self._width)
            joined.append(body + np.array([left, 0]))
            strokes += [extra + np.array([left + rng.gauss(0.1, 0.15), 0]) for extra in extras]
            left += body[:, 0].max() + self._gap * rng.uniform(0.5, 1.5)
        if rng.random() < 0.6:
            joined.append(np.array([[left + rng.uniform(0, 0.3), rng.uniform(0.2, 0.7)]]))
        ink, corner = self._draw([*strokes, np.vstack(joined)])
        marks = [Glyph(ink[:0], 0, 0, start, n) for n, start in enumerate(starts) if n]
        return [Glyph(ink, corner[0], corner[1], 0, 0), *marks], left * self._width

    def _form(self, letter: str) -> list[Array]:
        if letter not in self._habits or self._rng.random() < 0.2:
            self._habits[letter] = self._bend(self._rng.choice(_LETTERS[letter]), 0.05)
        size = np.array([self._rng.uniform(0.85, 1.15), self._rng.uniform(0.82, 1.15)])
        return [stroke * size for stroke in self._bend(self._habits[letter], self._tremor)]

    def _bend(self, strokes: list[Array], amount: float) -> list[Array]:
        """Shift points by a smooth function of their place, so that sharp turns stay sharp."""
        waves = self._noise.normal(0, 1, (3, 2)) * [[4], [2.5], [9]]
        return [stroke + 1.4 * amount * np.sin(stroke @ waves[:2] + waves[2]) for stroke in strokes]

    def _draw(self, strokes: list[Array]) -> tuple[Array, Array]:
        curves = []
        for stroke in strokes:
            x, y = stroke.T
            y = y + np.maximum(y - 1, 0) * (self._ascent - 1) + np.minimum(y, 0) * (self._descent - 1)
            points = np.column_stack([x * self._width + y * self._lean * self._height, (0.55 - y) * self._height])
            spans = np.clip(np.arange(len(points) - 1)[:, None] + np.arange(-1, 3), 0, len(points) - 1)
            curves.append(np.vstack([(_CATMULL_ROM @ points[spans]).reshape(-1, 2), points[-1:]]))
        everything = np.vstack(curves)
        corner = everything.min(axis=0) - 4
        ink = np.zeros((everything.max(axis=0) - corner + 4).astype(int)[::-1], np.uint8)
        curves = [((curve - corner) * 2**_SUBPIXEL_BITS).astype(np.int32) for curve in curves]
        segments = np.vstack([np.stack([curve[:-1], curve[1:]], axis=1) for curve in curves])
        downwards = segments[segments[:, 1, 1] - segments[:, 0, 1] > 4]
        cv2.polylines(ink, curves, False, self._rng.randint(130, 255), self._thin, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(ink, list(downwards), False, 255, self._thick, cv2.LINE_8, _SUBPIXEL_BITS)
        return ink, corner
