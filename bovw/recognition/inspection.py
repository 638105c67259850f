"""What the line finder and the encoder make of a page, for people to look at."""

from typing import NamedTuple

from bovw.arrays import Array, runs
from bovw.layout.strips import Strip
from bovw.layout.views import PageImage
from bovw.recognition.alphabet import RIGHT_TO_LEFT, SPACE, unspell
from bovw.recognition.encoder import Encoder
from bovw.recognition.pages import main_script, recognise
from bovw.recognition.posteriors import INSIDE_WORD, best_path, gap_costs, spikes


class LineReport(NamedTuple):
    strip: Strip
    words: Array
    """Rows of first and end frame."""
    guess: str


def report_on(image: PageImage, encoder: Encoder) -> list[LineReport]:
    reports, read = [], recognise(image, encoder)
    for strip in read.layout.strips:
        frames = encoder.encode([strip.ink], read.by_hand)
        inside, path = gap_costs(frames.posteriors) > INSIDE_WORD, best_path(frames.posteriors)[0]
        script = main_script(frames, encoder)
        words = "".join(encoder.tokens[token] for token in path[spikes(path)]).split(SPACE)
        ordered = words[::-1] if script in RIGHT_TO_LEFT else words
        reports.append(LineReport(strip, runs(inside), SPACE.join(unspell(word, script) for word in ordered if word)))
    return [report for report in reports if len(report.words)]
