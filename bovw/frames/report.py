"""What the line finder and the encoder make of a page, for people to look at."""

from typing import NamedTuple

from bovw.alphabet import RIGHT_TO_LEFT, SPACE, unspell
from bovw.arrays import Array, runs
from bovw.frames.encoder import Encoder
from bovw.frames.readings import INSIDE_WORD, best_path, gap_costs, spikes
from bovw.frames.recognition import main_script, recognise
from bovw.layout.strips import Strip
from bovw.layout.views import Sheet


class LineReport(NamedTuple):
    strip: Strip
    words: Array
    """Rows of first and end frame."""
    guess: str


def report_on(sheet: Sheet, encoder: Encoder) -> list[LineReport]:
    reports, read = [], recognise(sheet, encoder)
    for strip in read.layout.strips:
        frames = encoder.encode([strip.ink], read.by_hand)
        inside, path = gap_costs(frames.readings) > INSIDE_WORD, best_path(frames.readings)[0]
        script = main_script(frames, encoder)
        words = "".join(encoder.tokens[token] for token in path[spikes(path)]).split(SPACE)
        ordered = words[::-1] if script in RIGHT_TO_LEFT else words
        reports.append(LineReport(strip, runs(inside), SPACE.join(unspell(word, script) for word in ordered if word)))
    return [report for report in reports if len(report.words)]
