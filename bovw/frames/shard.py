"""One shard's part in a search: vote, align, and hand out frames. What it says never depends on other shards."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bovw.alphabet import SPACE, unspell
from bovw.arrays import Array, Box, kernel
from bovw.frames import looks, readings
from bovw.frames.model import Model
from bovw.frames.readings import CUT, NEVER, Chain
from bovw.frames.spans import Span, Track, boxes_around, frames_under, snap
from bovw.layout.strips import BLOCK
from bovw.method import ShardArrays
from bovw.postings import Ballot, Postings, vote

_CELL = 4
_END_COST, _SURE_END = 1.0, 6.0
"""An alignment pays up to the first for an end within a word, reached where a gap costs the second."""
_OTHER_SCRIPT_COST = 8.0


@dataclass(frozen=True)
class Probe:
    """What to align. The typed text, or else the look, places each match, and the other is measured there."""

    looks: Array | None = None
    chain: Chain | None = None
    typed: bool = False
    script: int | None = None
    open_start: bool = False
    open_end: bool = False


class Poll(NamedTuple):
    """A ballot, and how far a match may reach before and after the place voted for."""

    ballot: Ballot
    by_letters: bool
    before: int
    after: int


class Candidates(NamedTuple):
    firsts: Array
    ends: Array
    votes: Array
    ranks: Array


class Aligned(NamedTuple):
    firsts: Array
    ends: Array
    look_costs: Array
    reading_costs: Array
    ranks: Array


class Frames(NamedTuple):
    looks: Array
    readings: Array


class TapeShard:
    def __init__(self, shard: ShardArrays, model: Model) -> None:
        self._arrays, self._ranks, self._model = shard.arrays, shard.ranks, model
        self._codes, self._readings = shard.arrays["codes"], shard.arrays["readings"]
        self._books, self._pages = shard.arrays["book_starts"], shard.arrays["page_starts"]
        self._strips = shard.arrays["strips/first"]

    def vote(self, poll: Poll, count: int, allowed: Array) -> Candidates:
        table = "pair_postings" if poll.by_letters else "postings"
        postings = Postings(self._arrays[f"{table}_starts"], self._arrays[f"{table}/position"])
        letters = self._arrays["letters_before"]
        bounds = letters[self._books // BLOCK] if poll.by_letters else self._books
        barred = np.column_stack([bounds[:-1], bounds[1:]])[~allowed]
        places, votes = vote(postings, poll.ballot, 1 if poll.by_letters else _CELL, int(bounds[-1]), barred, count)
        books = np.searchsorted(bounds, places, side="right") - 1
        firsts, ends = places - poll.before, places + poll.after
        if poll.by_letters:
            firsts = (np.searchsorted(letters, firsts.astype(np.int32), side="right") - 1) * BLOCK
            ends = np.searchsorted(letters, ends.astype(np.int32), side="right") * BLOCK
        return Candidates(
            np.maximum(firsts, self._books[books]), np.minimum(ends, self._books[books + 1]), votes, self._ranks[books]
        )

    def everywhere(self, allowed: Array) -> Candidates:
        """Every book as one candidate: what the index saves us from."""
        return Candidates(
            self._books[:-1][allowed], self._books[1:][allowed], allowed[allowed] * 0, self._ranks[allowed]
        )

    def align(self, probe: Probe, firsts: Array, ends: Array) -> Aligned:
        """Return the matches within these spans of the tape, in its order, no two overlapping."""
        frames, codes, bits = _gather(self._codes, self._readings, np.sort(firsts), np.sort(ends))
        by_look = by_text = (np.zeros(len(frames), np.float32), np.zeros(len(frames), np.int32))
        if probe.looks is not None:
            edges = np.minimum(readings.gap_costs(bits) / _SURE_END, 1) * np.float32(_END_COST * 2)
            opening, closing = (
                np.minimum(np.roll(edges, side), edges + np.float32(0.2)) * (not is_open)
                for side, is_open in ((1, probe.open_start), (-1, probe.open_end))
            )
            by_look = looks.warp(probe.looks, codes, self._model.codebook, opening, closing, readings.is_wall(bits))
        if probe.chain is not None:
            by_text = readings.match(bits, probe.chain._replace(open_start=probe.open_start, open_end=probe.open_end))
        (costs, starts), other = (by_text, by_look[0]) if probe.typed else (by_look, by_text[0])
        lasts = _best_apart(costs, starts)
        nearby = other[np.clip(lasts[:, None] + np.arange(-3, 4), 0, len(frames) - 1)].min(axis=1)
        look_costs, reading_costs = (nearby, costs[lasts]) if probe.typed else (costs[lasts], nearby)
        firsts, ends = frames[starts[lasts]], frames[lasts] + 1
        strips = self._strip_of(firsts)
        look_costs = np.where(
            strips == self._strip_of(ends - 1), look_costs, np.nan if probe.typed else look_costs + 0.2
        )
        if probe.script is not None:
            reading_costs = reading_costs + _OTHER_SCRIPT_COST * (
                self._arrays["strips/scripts"][strips] >> probe.script & 1 == 0
            )
        return Aligned(
            firsts, ends, look_costs, reading_costs, self._ranks[np.searchsorted(self._books, firsts, side="right") - 1]
        )

    def frames(self, first: int, end: int) -> Frames:
        return Frames(
            looks.decode(np.array(self._codes[first:end]), self._model.codebook), np.array(self._readings[first:end])
        )

    def span_under(self, page: int, box: Box) -> Span | None:
        frames = np.arange(self._pages[page], self._pages[page + 1])
        frames = frames[self._readings[frames] != 0]
        marked = frames_under(box, self._track(frames))
        return marked and snap(int(frames[marked[0]]), int(frames[marked[1] - 1]) + 1, self._readings)

    def pages_of(self, firsts: Array) -> Array:
        return np.searchsorted(self._pages, firsts, side="right") - 1

    def describe(self, firsts: Array, ends: Array) -> list[tuple[tuple[Box, ...], str]]:
        """Return each match's boxes, one for each line, and its likeliest reading."""
        first_strips, last_strips = self._strip_of(firsts), self._strip_of(ends - 1)
        boxes = self._boxes(firsts, ends).tolist()
        described = []
        for number, text in enumerate(self._read(firsts, ends, first_strips)):
            parts = [boxes[number]]
            if first_strips[number] != last_strips[number]:
                cuts = self._strips[first_strips[number] + 1 : last_strips[number] + 1]
                parts = self._boxes(
                    *self._trim(np.array([firsts[number], *cuts]), np.array([*cuts, ends[number]]))
                ).tolist()
            described.append((tuple(map(tuple, parts)), text))
        return described

    def _trim(self, firsts: Array, ends: Array) -> tuple[Array, Array]:
        """Cut the margins off parts of lines."""
        starts, stops = self._arrays["spans/first"], self._arrays["spans/end"]
        after = np.minimum(np.searchsorted(stops, firsts.astype(np.int32), side="right"), len(stops) - 1)
        before = np.searchsorted(starts, ends.astype(np.int32)) - 1
        inner = np.maximum(firsts, starts[after]), np.minimum(ends, stops[before])
        kept = inner[0] < inner[1]
        return (inner[0][kept], inner[1][kept]) if kept.any() else (firsts[:1], ends[:1])

    def _boxes(self, firsts: Array, ends: Array) -> Array:
        """A match that is most of one of the user's boxes gets that box."""
        boxes = boxes_around(self._track(firsts), self._track(ends - 1))
        starts, stops = self._arrays["boxes/first"], self._arrays["boxes/end"]
        if len(starts):
            rows = np.maximum(np.searchsorted(starts, ((firsts + ends) // 2).astype(np.int32), side="right") - 1, 0)
            shared = np.minimum(ends, stops[rows]) - np.maximum(firsts, starts[rows])
            same = shared > 0.7 * np.maximum(ends - firsts, stops[rows] - starts[rows])
            boxes[same] = np.column_stack([self._arrays[f"boxes/{side}"][rows[same]] for side in "xywh"])
        return boxes

    def _read(self, firsts: Array, ends: Array, strips: Array) -> list[str]:
        bounds = np.concatenate([[0], np.cumsum(ends - firsts)])
        frames = np.arange(bounds[-1]) + np.repeat(firsts - bounds[:-1], ends - firsts)
        tokens = readings.best_path(self._readings[frames])[0]
        spikes = np.union1d(readings.spikes(tokens), bounds[:-1][tokens[bounds[:-1]] != readings.BLANK])
        encoder = self._model.encoder
        text = "".join([encoder.tokens[token] for token in tokens[spikes].tolist()])
        cuts, scripts = (
            np.searchsorted(spikes, bounds).tolist(),
            self._arrays["strips/brahmic_script"][strips].tolist(),
        )
        return [
            unspell(text[a:b].strip(SPACE), encoder.scripts[s])
            for a, b, s in zip(cuts, cuts[1:], scripts, strict=False)
        ]

    def _strip_of(self, frames: Array) -> Array:
        return np.searchsorted(self._strips, frames.astype(np.int32), side="right") - 1

    def _track(self, frames: Array) -> Track:
        strips = self._strip_of(frames)
        steps = np.column_stack([self._arrays[f"strips/step_{axis}"][strips] for axis in "xy"])
        points = self._arrays["points"][frames // BLOCK] + steps * (frames % BLOCK)[:, None]
        return Track(points, steps, self._arrays["strips/height"][strips], strips)


@kernel
def _gather(codes: Array, bits: Array, firsts: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Copy the union of the spans, with a wall between parts."""
    room = (ends - firsts).sum() + 2 * len(firsts) + 2
    frames, count, done = np.full(min(room, len(bits) + 2 * len(firsts) + 2), -1), 1, 0
    for number in range(len(firsts)):
        if firsts[number] > done:
            count += 1
        for frame in range(max(firsts[number], done), ends[number]):
            frames[count] = frame
            count += 1
        done = max(done, ends[number])
    frames = frames[: count + 1]
    some_codes, some_bits = np.zeros((len(frames), codes.shape[1]), np.uint8), np.full(len(frames), CUT)
    for place in range(len(frames)):
        if frames[place] >= 0:
            some_bits[place] = bits[frames[place]]
            for byte in range(codes.shape[1]):
                some_codes[place, byte] = codes[frames[place], byte]
    return frames, some_codes, some_bits


@kernel
def _best_apart(costs: Array, starts: Array) -> Array:
    """Return the last frames of the matches that no better one overlaps by more than a third."""
    dips = np.flatnonzero((costs[1:-1] <= costs[:-2]) & (costs[1:-1] < costs[2:]) & (costs[1:-1] < NEVER / 1e3)) + 1
    taken, kept = np.zeros(len(costs), np.bool_), np.zeros(len(costs), np.bool_)
    for last in dips[np.argsort(costs[dips], kind="mergesort")]:
        covered = taken[starts[last] : last + 1]
        if 3 * covered.sum() <= len(covered):
            covered[:] = kept[last] = True
    return np.flatnonzero(kept)
