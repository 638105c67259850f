import random

import cv2
import numpy as np
import pytest

from bovw.layout.strips import Layout
from bovw.layout.views import View
from tests.support import FILLER, typesetter


def page(**options):
    return next(typesetter(**{"height": 900} | options).print(random.Random(0).choices(FILLER, k=300)))


def strips_of(pixels):
    return Layout(View.of(pixels)).strips


def full_lines(pixels):
    return [strip for strip in strips_of(pixels) if len(strip.path) > 60]


def share_on_a_line(boxes, strips):
    points = np.vstack([strip.path for strip in strips])
    middles = [((x + w / 2, y + h / 2), h) for x, y, w, h in boxes]
    return np.mean([np.hypot(*(points - middle).T).min() < max(h / 2, 12) for middle, h in middles])


@pytest.mark.parametrize("options", [{"skew": 0}, {"skew": 4}, {"pitch": 1.1}, {"size": 18}, {"size": 90}, {"wear": 1}])
def test_every_word_lies_on_a_line(options):
    printed = page(**options)
    assert share_on_a_line([box for _, box in printed.words], strips_of(printed.pixels)) > 0.97


@pytest.mark.parametrize(
    "change",
    [lambda p: 255 - p, lambda p: np.pad(p, 90), lambda p: p // 3, lambda p: cv2.resize(p, None, fx=3, fy=3)],
    ids=["negative", "black margins", "dark", "fine"],
)
def test_the_lines_are_the_same_however_the_page_was_scanned(change):
    pixels = page().pixels
    assert len(full_lines(change(pixels))) == len(full_lines(pixels))


def test_columns_are_read_one_after_the_other():
    column = page(skew=0, height=1500).pixels
    strips = full_lines(np.hstack([column[:, :-60], column[:, 60:]]))
    sides = [int(strip.path[:, 0].mean() > 700) for strip in strips]
    assert sides == sorted(sides)
    assert sum(sides) == len(full_lines(column)) == len(sides) / 2


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (800, 600)])
def test_blank_noisy_paper_has_no_lines(shape):
    assert Layout(View.of(np.random.default_rng(0).normal(220, 5, shape).astype(np.uint8))).strips == []
