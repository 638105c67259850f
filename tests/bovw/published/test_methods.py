import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from bovw.errors import BadCallError
from tests.support import printed, write_book
from wordspot.evaluation import covers


def stone(seed):
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(480, 640)), (0, 0), 4)
    return Image.fromarray(np.clip(128 + 50 * grain / grain.std(), 0, 255).astype(np.uint8))


@pytest.mark.parametrize("method", ["sift", "hamming", "dolf"])
def test_word_methods_find_a_word_by_box_and_by_picture(method, ingest, cluster, tmp_path):
    write_book(tmp_path / "scans/a", "elephant", "tiger")
    write_book(tmp_path / "scans/b", "peacock", "elephant")
    library = ingest(tmp_path / "scans", method=method, pages_a_shard=2)
    page, (x, y, w, h) = printed("elephant", 1)
    by_box = {"book": "a", "page": 1, "box": (x, y, w, h)}
    for query in (by_box, {"image": page.crop((x - 4, y - 4, x + w + 4, y + h + 4))}):
        hits = sorted(library.search(**query, top=2), key=lambda hit: hit.book)
        assert [(hit.book, hit.page) for hit in hits] == [("a", 1), ("b", 2)]
        assert covers(hits[1].box, printed("elephant", 2)[1])
    with pytest.raises(BadCallError, match="--method frames"):
        library.search("elephant")

    before = {hit.box for hit in library.search(**by_box, top=2)}
    shutil.rmtree(tmp_path / "scans")
    library.reindex(cluster=cluster)
    assert library.status()["shards"] == 1
    assert {hit.box for hit in library.search(**by_box, top=2)} == before


@pytest.mark.parametrize("method", ["surf", "rootsift"])
def test_a_dark_turned_part_finds_its_photograph(method, ingest, tmp_path):
    (tmp_path / "stones").mkdir()
    for seed in range(3):
        stone(seed).save(tmp_path / f"stones/{seed}.png")
    part = stone(1).crop((300, 200, 600, 440)).point(lambda grey: grey // 4).resize((200, 160)).rotate(70, expand=True)
    hit = ingest(tmp_path / "stones", method=method).search(image=part).hits[0]
    x, y, w, h = hit.box
    assert (hit.file, hit.confident) == ("1.png", True)
    assert (x + w / 2, y + h / 2) == pytest.approx((450, 320), abs=15)


def test_reindex_changes_the_method(ingest, cluster, tmp_path):
    library = ingest(write_book(tmp_path / "book", "elephant"), method="hamming")
    assert library.view.catalogue.shards[0].bundle.arrays()["codes"].shape[1] == 64
    library.reindex(method="frames", cluster=cluster)
    assert library.search("elephant").hits[0].confident
