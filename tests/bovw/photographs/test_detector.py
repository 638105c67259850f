import json

import cv2
import fontpkg
import numpy as np
import pytest
from PIL import Image

from bovw.typeset import Typeface
from storage.detectors import shipped_detector
from tests.support import found
from wordspot.evaluation import covers


def landscape():
    noise = np.random.default_rng(0).normal(size=(3, 400, 600))
    hills = sum(cv2.GaussianBlur(layer, (0, 0), size) * size for layer, size in zip(noise, (2, 8, 30), strict=True))
    return np.clip(120 + 40 * hills / hills.std(), 0, 255).astype(np.uint8)


def with_signs():
    photograph, boxes = landscape(), []
    for text, size, x, y, is_light in (("HARBOUR", 60, 60, 70, True), ("Museum", 50, 330, 270, False)):
        ink = Typeface(fontpkg.path("EB Garamond").read_bytes(), size).draw(text).ink
        sign = np.pad(ink, 20) * 0.7 + 40
        photograph[y - 20 : y - 20 + len(sign), x - 20 : x - 20 + sign.shape[1]] = sign if is_light else 255 - sign
        boxes.append((x, y, *ink.shape[::-1]))
    return photograph, boxes


def test_light_and_dark_signs_are_listed_drawn_and_searchable(cli, ingest, tmp_path):
    (tmp_path / "photos").mkdir()
    photograph, boxes = with_signs()
    Image.fromarray(photograph).save(tmp_path / "photos/1.jpg")
    regions = json.loads(cli("detect", "photos/1.jpg", "--json", "--out", "drawn.png").out)["regions"]
    assert [sum(covers(region, box) for region in regions) for box in boxes] == [1, 1]
    assert Image.open(tmp_path / "drawn.png").size == (600, 400)
    library = ingest(tmp_path / "photos", detect=True)
    assert [found(library, word) for word in ("harbour", "museum")] == [[("photos", 1)]] * 2


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:1, :1], np.s_[:13], np.s_[:, :2]])
def test_no_text_gives_no_region(part):
    assert shipped_detector().lines_in(landscape()[part]) == []
