"""A plot of milliseconds against words on logarithmic axes, as SVG or PNG."""

import html
import io
import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

_WIDTH, _HEIGHT = 750, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 720, 55, 345
_COLOURS = ("#1f5fd6", "#c25400", "#0a7d32", "#b0173c", "#7a44b8", "#555555")
_FONT_SIZE, _DOT_RADIUS = 13, 3.5
_Point = tuple[float, float]


class _Line(NamedTuple):
    points: list[_Point]
    colour: str = "#dddddd"
    is_series: bool = False


class _Label(NamedTuple):
    middle: _Point
    text: str
    colour: str = "black"


class _Axis:
    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        ticks = [step * 10.0**power for power in range(-3, 14) for step in (1, 2, 5)]
        low = max((tick for tick in ticks if tick < min(values, default=2)), default=ticks[0])
        high = min(tick for tick in ticks if tick > max(values, default=2))
        ticks = [tick for tick in ticks if low <= tick <= high]
        self.ticks = ticks[:: len(ticks) // 13 + 1]
        self._low, self._start, self._scale = low, start, (end - start) / math.log(high / low)

    def place(self, value: float) -> float:
        return round(self._start + self._scale * math.log(value / self._low), 1)


def plot_against_words(series: dict[str, list[tuple[int, float]]], form: str) -> bytes:
    series = {name: [point for point in points if min(point) > 0] for name, points in series.items()}
    across = _Axis([words for points in series.values() for words, _ in points], _LEFT, _RIGHT)
    up = _Axis([ms for points in series.values() for _, ms in points], _BOTTOM, _TOP)
    lines = [_Line([(x, _TOP), (x, _BOTTOM)]) for x in map(across.place, across.ticks)]
    lines += [_Line([(_LEFT, y), (_RIGHT, y)]) for y in map(up.place, up.ticks)]
    labels = [_Label((_WIDTH / 2, 385), "Words in the library"), _Label((_LEFT + 40, 40), "Milliseconds for a search")]
    labels += [_Label((across.place(words), _BOTTOM + 15), _short(words)) for words in across.ticks]
    labels += [_Label((_LEFT - 25, up.place(ms)), f"{ms:g}") for ms in up.ticks]
    for number, (name, points) in enumerate(series.items()):
        colour = _COLOURS[number % len(_COLOURS)]
        lines.append(_Line([(across.place(words), up.place(ms)) for words, ms in points], colour, is_series=True))
        labels.append(_Label((_WIDTH * (number + 0.5) / len(series), 15), name, colour))
    return _svg(lines, labels) if form == "svg" else _png(lines, labels)


def _short(count: float) -> str:
    size, prefix = next(
        unit for unit in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if count >= unit[0] or unit[0] == 1
    )
    return f"{count / size:g}{prefix}"


def _svg(lines: list[_Line], labels: list[_Label]) -> bytes:
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for points, colour, is_series in lines:
        parts.append(f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}" fill="none" stroke="{colour}"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="{_DOT_RADIUS}" fill="{colour}"/>' for x, y in points if is_series]
    parts += [
        f'<text x="{x}" y="{y + 4}" fill="{colour}">{html.escape(text)}</text>' for (x, y), text, colour in labels
    ]
    size = f'width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    style = f'font-family="sans-serif" font-size="{_FONT_SIZE}" text-anchor="middle"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(parts)}</svg>\n'.encode()


def _png(lines: list[_Line], labels: list[_Label]) -> bytes:
    picture = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(_FONT_SIZE)
    for points, colour, is_series in lines:
        pen.line(points, colour)
        for point in points if is_series else ():
            pen.circle(point, _DOT_RADIUS, colour)
    for middle, text, colour in labels:
        pen.text(middle, text, colour, font, anchor="mm")
    picture.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
