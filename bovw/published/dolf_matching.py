"""The loops of the segmentation-free search. A place packs a page, and a cell's row and column, in 16 bits each."""

import numpy as np

from bovw.arrays import Array
from bovw.index.postings import count_below
from bovw.kernels import kernel

_CELL = 16
_REACH = 11.0
_PULL, _UNMATCHED = 0.24, 0.64
"""What a match costs at `_REACH` from where it is expected, and what a keypoint costs that has none."""
_DRIFT_SPAN = 80
_OTHER_WAY = 0.3
"""How much it counts that the page's keypoints find matches in the query."""
_LAST_CELL = 4094
"""A cell and its neighbour must fit 12 bits."""
_LEAST_VOTES = 0.9
_ACROSS, _DOWN = 0.6, 0.35
"""The reach from a match's middle, as shares of the query's width and height."""
_PASSES = ((2.0, 1.0), (1.5, 0.05), (1.0, 0.05))
"""For each pass, its reach in `_REACH`es, and how much all keypoints move together."""
_MOST_REACHES = 1.3


@kernel
def near_hashes(tables: Array, count: int) -> tuple[Array, Array]:
    """Return each descriptor's nearest hashes, among those made of its four nearest words in each codebook."""
    hashes, distances = np.zeros((len(tables), count), np.int64), np.zeros((len(tables), count), np.float32)
    for point in range(len(tables)):
        each, sums = np.zeros(256, np.int64), np.zeros(256, np.float32)
        for part in range(4):
            nearest = np.argsort(tables[point, part])
            for choice in range(256):
                word = nearest[choice >> 2 * part & 3]
                each[choice] = each[choice] * len(nearest) + word
                sums[choice] += tables[point, part, word]
        best = np.argsort(sums)[:count]
        hashes[point], distances[point] = each[best], sums[best]
    return hashes, distances


@kernel
def vote_for_cells(
    firsts: Array, ends: Array, weights: Array, rows: Array, points: Array, pages: Array, xs: Array, ys: Array
) -> tuple[Array, Array]:
    """Each keypoint votes once for each cell in which the query's middle might lie. Return the peaks."""
    probes, keys, count = len(firsts) // len(points), np.empty(4 * (ends - firsts).sum(), np.int64), 0
    for entry in range(len(firsts)):
        for row in rows[firsts[entry] : ends[entry]]:
            page = count_below(pages, row + 1) - 1
            x = min(max(0, int((xs[row] - points[entry // probes, 0]) / _CELL)), _LAST_CELL)
            y = min(max(0, int((ys[row] - points[entry // probes, 1]) / _CELL)), _LAST_CELL)
            for corner in range(4):
                keys[count] = ((page << 12 | y + (corner >> 1)) << 12 | x + (corner & 1)) << 16 | entry
                count += 1
    keys.sort()
    places, votes, count, last = np.empty(len(keys), np.int64), np.zeros(len(keys)), -1, -1
    for key in keys:
        if last >> 16 != key >> 16:
            count += 1
            places[count] = key >> 40 << 32 | (key >> 28 & 4095) << 16 | key >> 16 & 4095
        elif (last & 65535) // probes == (key & 65535) // probes:
            continue
        votes[count], last = votes[count] + weights[key & 65535], key
    places, votes = places[: count + 1], votes[: count + 1]
    peaks = votes > _LEAST_VOTES
    for number in np.flatnonzero(peaks):
        for step in (-65536, -1, 1, 65536):
            other = count_below(places, places[number] + step)
            if other < len(places) and places[other] == places[number] + step:
                peaks[number] &= votes[other] < votes[number] or (votes[other] == votes[number] and step > 0)
    return places[peaks], votes[peaks]


@kernel
def nearest_neighbours(
    places: Array, tables: Array, points: Array, size: Array, codes: Array, pages: Array, xs: Array, ys: Array
) -> Array:
    """Return rows of score, x and y. What is expected follows the matches, as handwriting stretches unevenly."""
    found = np.zeros((len(places), 3))
    nearness = np.maximum(0, 1 - np.abs(points[:, :1] - points[:, 0].copy()) / _DRIFT_SPAN).astype(np.float32)
    for number, place in enumerate(places):
        first, end = pages[place >> 32], pages[(place >> 32) + 1]
        x, y = float((place & 65535) * _CELL), float((place >> 16 & 65535) * _CELL)
        top = first + count_below(ys[first:end], int(y - size[1] / 2 - _CELL))
        bottom = first + count_below(ys[first:end], int(y + size[1] / 2 + _CELL))
        near = top + np.flatnonzero(np.abs(xs[top:bottom] - x) < size[0] * _ACROSS + 2 * _CELL)
        near = near[np.argsort(xs[near], kind="mergesort")]
        page_x, page_y, own, expected = xs[near] - x, ys[near] - y, codes[near], points.copy()
        for reach, together in _PASSES:
            moves = _match(tables, expected, own, page_x, page_y, reach * _REACH)[2]
            local = nearness @ moves + np.float32(together) * moves.sum(axis=0)
            expected += local[:, :2] / (local[:, 2:] + np.float32(1e-6))
        costs, back, _ = _match(tables, expected, own, page_x, page_y, _REACH)
        shift_x, shift_y = (expected[:, 0] - points[:, 0]).mean(), (expected[:, 1] - points[:, 1]).mean()
        inside = (page_x >= expected[:, 0].min()) & (page_x <= expected[:, 0].max())
        inside &= np.abs(page_y - shift_y) < size[1] * _DOWN
        cost = (1 - _OTHER_WAY) * costs.mean() + _OTHER_WAY * (back[inside].mean() if inside.any() else _UNMATCHED)
        found[number, 0], found[number, 1], found[number, 2] = 1 - cost / _UNMATCHED, x + shift_x, y + shift_y
    return found


@kernel
def _match(
    tables: Array, expected: Array, codes: Array, xs: Array, ys: Array, reach: float
) -> tuple[Array, Array, Array]:
    """Return the cost of each of the query's keypoints and of the page's, and each one's weighted move to its match."""
    costs, back = np.full(len(expected), _UNMATCHED), np.full(len(xs), _UNMATCHED)
    moves = np.zeros((len(expected), 3), np.float32)
    for point in range(len(expected)):
        for other in range(count_below(xs, expected[point, 0] - _MOST_REACHES * reach), len(xs)):
            across, down = xs[other] - expected[point, 0], ys[other] - expected[point, 1]
            if across > _MOST_REACHES * reach:
                break
            cost = _PULL * (across * across + down * down) / reach**2
            for part in range(4):
                cost += tables[point, part, codes[other, part]]
            back[other] = min(back[other], cost)
            if cost < costs[point]:
                costs[point], trust = cost, (_UNMATCHED - cost) ** 2
                moves[point, 0], moves[point, 1], moves[point, 2] = across * trust, down * trust, trust
    return costs, back, moves


@kernel
def apart(found: Array, pages: Array, size: Array) -> Array:
    """Return the rows that no better one on their page overlaps by half. `pages` is in order."""
    kept = np.zeros(len(found), np.bool_)
    for row in np.argsort(-found[:, 0], kind="mergesort"):
        kept[row] = True
        for other in range(count_below(pages, pages[row]), count_below(pages, pages[row] + 1)):
            across, down = abs(found[other, 1] - found[row, 1]), abs(found[other, 2] - found[row, 2])
            kept[row] &= other == row or not (kept[other] and across < size[0] * _ACROSS and down < size[1] / 2)
    return np.flatnonzero(kept)
