"""Cut the corpora's lines into strips, with the code that cuts a user's pages. Only the paths are the transcribers'."""

import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.geometry import FRAMES_A_LETTER, STRETCHES, ink_slant, inked_frames
from bovw.layout.ink import LINE_SCALE, SCALE_A_SPREAD, Ink, darkness, resize
from bovw.layout.lines import Blobs, Line, lines_along
from bovw.layout.strips import cut_strip
from training.corpora import TranscribedLine, TranscribedPage, load_corpora
from training.folders import WORK

STRIPS, STRIP_TABLE = WORK / "strips.npy", WORK / "strips.json"
_OUTLINE_HEIGHT = 4 * LINE_SCALE
"""In pixels of a resized page: a first guess, which the ink then corrects."""
_STEEPEST = 0.35


@dataclass(frozen=True)
class CutLine:
    text: str
    writer: str
    weight: float
    held_out: bool
    first: int
    end: int
    """Its columns among all the strips, which are stored end to end and transposed."""


def cut_corpora() -> None:
    pages = [page for corpus in load_corpora() for page in corpus.pages()]
    strips, table, used = [], [], 0
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(0,)) as pool:
        for page, cut in zip(pages, pool.map(cut_page, pages, chunksize=4), strict=True):
            for text, strip in cut:
                table.append(CutLine(text, page.writer, page.weight, page.held_out, used, used + strip.shape[1]))
                strips.append(strip.T)
                used += strip.shape[1]
    np.save(STRIPS, np.ascontiguousarray(np.vstack(strips)))
    STRIP_TABLE.write_text(json.dumps([asdict(line) for line in table]))
    print(f"cut {len(table):,} lines from {len(pages):,} pages")


def cut_page(page: TranscribedPage) -> list[tuple[str, Array]]:
    width, transcribed = page.read()
    transcribed = [line for line in transcribed if _is_level(line.baseline)]
    if not width or not any(line.text for line in transcribed):
        return []
    pixels = cv2.imread(str(page.image), cv2.IMREAD_GRAYSCALE)
    unit = pixels.shape[1] / width
    heights = [cv2.contourArea(line.outline.astype(np.float32)) / np.ptp(line.baseline[:, 0]) for line in transcribed]
    zoom, rise = _OUTLINE_HEIGHT / max(float(np.median(heights)), 10), LINE_SCALE / 2
    ink, lines, blobs = _lines_at(pixels, transcribed, zoom, unit, rise)
    if lines:
        correction = np.clip(LINE_SCALE / SCALE_A_SPREAD / np.median([line.spread for line in lines]), 0.6, 1.6)
        ink, lines, blobs = _lines_at(pixels, transcribed, zoom * correction, unit, rise)
    lines = [line for line in lines if transcribed[line.number].text]
    if not lines:
        return []
    longest = sorted(lines, key=lambda line: -len(transcribed[line.number].text))[:12]
    slant = ink_slant(np.hstack([cut_strip(ink, blobs, line, 0).ink for line in longest]))
    frames = [inked_frames(cut_strip(ink, blobs, line, slant).ink).sum() for line in longest]
    letters = [sum(map(str.isalnum, transcribed[line.number].text)) for line in longest]
    stretch = float(np.clip(FRAMES_A_LETTER * np.median(np.divide(letters, np.maximum(frames, 1))), *STRETCHES))
    return [(transcribed[line.number].text, cut_strip(ink, blobs, line, slant, stretch).ink) for line in lines]


def _is_level(baseline: Array) -> bool:
    run, fall = baseline[-1] - baseline[0]
    return bool(run > 10 and abs(fall) < _STEEPEST * run and (np.diff(baseline[:, 0]) >= 0).all())


def _lines_at(
    pixels: Array, transcribed: list[TranscribedLine], zoom: float, unit: float, rise: float
) -> tuple[Ink, list[Line], Blobs]:
    """`zoom` is from the transcription's pixels, each of which is `unit` of the image's."""
    page = resize(pixels, zoom / unit)
    paths = [line.baseline * zoom - np.array([0, rise]) for line in transcribed]
    left, top = np.maximum(np.vstack(paths).min(axis=0) - 5 * LINE_SCALE, 0).astype(int)
    right, bottom = (np.vstack(paths).max(axis=0) + 5 * LINE_SCALE).astype(int)
    written = np.ascontiguousarray(page[top:bottom, left:right])
    run, fall = np.sum([path[-1] - path[0] for path in paths], axis=0)
    ink = Ink(darkness(written, round(4 * LINE_SCALE)), zoom, float(np.arctan2(fall, run)))
    return ink, *lines_along(ink, [path - np.array([left, top]) for path in paths])
