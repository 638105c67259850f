import io
import subprocess

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageOps

from bovw.errors import BadCallError
from storage.sources.images import Wish
from storage.sources.reading import read_file
from tests.support import printed, program

PAGE, BOX = printed("elephant")


def with_exif(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


def turned_pdf(file):
    PAGE.rotate(90, expand=True).save(file, resolution=200)
    document = pypdfium2.PdfDocument(file.read_bytes())
    document[0].set_rotation(90)
    document.save(file)


FORMS = {
    **{f"plain.{kind}": PAGE.save for kind in ("jpg", "PNG", "tif", "jp2", "webp", "bmp", "pgm")},
    "g4.tif": lambda file: PAGE.point(lambda v: 255 * (v > 140)).convert("1").save(file, compression="group4"),
    "deep.tif": Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 257).save,
    "deep.png": Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 16).save,
    "cmyk.jpg": PAGE.convert("CMYK").save,
    "palette.png": PAGE.convert("RGB").quantize(16).save,
    "transparent.png": Image.merge("LA", [Image.new("L", PAGE.size), ImageOps.invert(PAGE)]).save,
    "negative.png": ImageOps.invert(PAGE).save,
    "exif.jpg": lambda file: PAGE.rotate(90, expand=True).save(file, exif=with_exif(6)),
    "bad-exif.jpg": lambda file: PAGE.save(file, exif=with_exif(77)),
    "false-dpi.png": lambda file: PAGE.save(file, dpi=(1200, 600)),
    "scan.pdf": lambda file: PAGE.save(file, resolution=300),
    "turned.pdf": turned_pdf,
}


def test_every_form_of_a_page_gives_the_same_hit(ingest, tmp_path):
    for name, save in FORMS.items():
        (tmp_path / "scans" / name).mkdir(parents=True)
        save(tmp_path / "scans" / name / name)
    library = ingest(tmp_path / "scans")
    boxes = {hit.file.partition("/")[0]: hit.box for hit in library.search("elephant", top=None)}
    assert boxes.keys() == FORMS.keys()
    assert np.ptp(list(boxes.values()), axis=0).max() <= 10
    assert abs(boxes["plain.PNG"][0] - BOX[0]) <= 8


def test_turned_and_stretched_pages_have_boxes_in_their_own_pixels(ingest, tmp_path):
    mark = Image.new("1", PAGE.size)
    mark.paste(1, (BOX[0], BOX[1], BOX[0] + BOX[2], BOX[1] + BOX[3]))
    changes = [lambda image, angle=angle: image.rotate(angle, expand=True) for angle in (90, 180, 270)]
    changes += [lambda image: image.resize((760, 260)), lambda image: image.resize((3040, 2080))]
    (tmp_path / "scans").mkdir()
    for number, change in enumerate(changes, 1):
        change(PAGE).save(tmp_path / "scans" / f"{number}.png", dpi=(200, 100 if number == 4 else 200))
    hits = sorted(ingest(tmp_path / "scans").search("elephant", top=None), key=lambda hit: hit.page)
    for change, hit in zip(changes, hits, strict=True):
        x, y, width, height = hit.box
        assert change(mark).getpixel((x + width // 2, y + height // 2))


def test_djvu(ingest, tmp_path):
    PAGE.save(tmp_path / "page.pgm")
    subprocess.run([program("c44"), tmp_path / "page.pgm", tmp_path / "book.djvu"], check=True)
    assert abs(ingest(tmp_path / "book.djvu").search("elephant").hits[0].box[0] - BOX[0]) <= 8


def test_without_djvulibre_the_package_is_named(tmp_path, monkeypatch):
    (tmp_path / "book.djvu").write_bytes(b"AT&TFORM")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BadCallError, match="djvulibre-bin"):
        read_file(tmp_path / "book.djvu", Wish())


def test_too_many_pixels_are_refused_from_the_header():
    with pytest.raises(BadCallError, match="30,000 by 30,000 pixels is over the limit of 400 megapixels"):
        read_file(b"P5 30000 30000 255 ", Wish())


def test_pictures_and_charts_give_few_words(ingest, tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "scans").mkdir()
    chart = np.kron(rng.integers(256, size=(4, 6), dtype=np.uint8), np.ones((200, 200), np.uint8))
    cloud = Image.fromarray(rng.integers(256, size=(30, 40), dtype=np.uint8)).resize((1200, 900))
    for number, image in enumerate([Image.fromarray(chart), cloud, Image.new("L", (200, 2000), 60)]):
        image.save(tmp_path / "scans" / f"{number}.png")
    assert ingest(tmp_path / "scans").status()["words"] < 15


def test_a_region_of_jpeg_2000_is_that_part_of_the_whole():
    PAGE.save(content := io.BytesIO(), "JPEG2000")
    scan = read_file(content.getvalue(), Wish(region=(100, 120, 200, 80)))
    x, y, width, height = scan.region or (0, 0, *scan.size)
    np.testing.assert_array_equal(scan.grey, np.asarray(PAGE)[y : y + height, x : x + width])
