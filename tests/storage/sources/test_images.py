import io
import shutil
import struct
import subprocess

import glymur
import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageOps

from bovw.errors import BadCallError
from storage.sources.images import DecodeOptions
from storage.sources.reading import read_file
from storage.sources.tiff import page_frames
from tests.support import found, printed, program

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


def raw_tiff(file, order, content, tags):
    """One strip, with tags that Pillow would not write."""
    tags = {256: PAGE.width, 257: PAGE.height, 273: 8, 277: 1, 278: PAGE.height, 279: len(content)} | tags
    content += bytes(len(content) % 2)
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    head = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(content))
    file.write_bytes(head + content + struct.pack(f"{order}H", len(tags)) + entries + bytes(4))


def old_jpeg_tiff(file):
    PAGE.save(jpeg := io.BytesIO(), "JPEG", quality=90)
    raw_tiff(file, "<", jpeg.getvalue(), {258: 8, 259: 6, 262: 1, 512: 1, 513: 8, 514: len(jpeg.getvalue())})


def white_is_zero(file, order):
    raw_tiff(
        file,
        order,
        ((255 - np.asarray(PAGE).astype(int)) * 257).astype(f"{order}u2").tobytes(),
        {258: 16, 259: 1, 262: 0},
    )


FORMS = {
    **{f"plain.{kind}": PAGE.save for kind in ("jpg", "PNG", "tif", "jp2", "webp", "bmp", "pgm", "avif", "heic")},
    "old-jpeg.tif": old_jpeg_tiff,
    "white-is-zero.tif": lambda file: white_is_zero(file, "<"),
    "white-is-zero-big-endian.tif": lambda file: white_is_zero(file, ">"),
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
        read_file(tmp_path / "book.djvu", DecodeOptions())


def test_too_many_pixels_are_refused_from_the_header():
    with pytest.raises(BadCallError, match="30,000 by 30,000 pixels is over the limit of 400 megapixels"):
        read_file(b"P5 30000 30000 255 ", DecodeOptions())


def test_pictures_and_charts_give_few_words(ingest, tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "scans").mkdir()
    chart = np.kron(rng.integers(256, size=(4, 6), dtype=np.uint8), np.ones((200, 200), np.uint8))
    cloud = Image.fromarray(rng.integers(256, size=(30, 40), dtype=np.uint8)).resize((1200, 900))
    for number, image in enumerate([Image.fromarray(chart), cloud, Image.new("L", (200, 2000), 60)]):
        image.save(tmp_path / "scans" / f"{number}.png")
    assert ingest(tmp_path / "scans").status()["words"] < 15


@pytest.mark.parametrize("order", "<>")
def test_white_is_zero_is_shown_black_on_white(tmp_path, order):
    white_is_zero(tmp_path / "1.tif", order)
    assert np.abs(read_file(tmp_path / "1.tif", DecodeOptions()).grey - np.asarray(PAGE).astype(int)).mean() < 25


def test_a_half_sized_frame_is_a_page_unless_it_repeats_the_one_before():
    other, half = printed("tiger")[0], (PAGE.width // 2, PAGE.height // 2)
    frames = [PAGE.resize(half), PAGE.resize((half[0] // 2, half[1] // 2)), PAGE.copy(), other.resize(half)]
    PAGE.save(content := io.BytesIO(), "TIFF", save_all=True, append_images=frames)
    assert page_frames(content) == [1, 4, 5]


def test_a_born_digital_pdf_is_drawn_at_300_dpi_in_its_own_unit(tmp_path):
    for unit, width in ((1, 144), (10, 14.4)):
        page = f"<</Type/Page/Parent 2 0 R/UserUnit {unit}/MediaBox[0 0 {width} {width}]>>"
        objects = f"1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 3 0 obj{page}endobj"
        objects += " 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj"
        (tmp_path / "1.pdf").write_text(f"%PDF-1.6\n{objects}\ntrailer<</Root 1 0 R>>")
        assert read_file(tmp_path / "1.pdf", DecodeOptions()).size == (600, 600)


def test_an_indirect_djvu_is_one_book_on_disk_and_in_a_zip(ingest, tmp_path):
    for name, words in (("loose", ("tiger", "elephant")), ("packed", ("elephant", "peacock"))):
        (folder := tmp_path / "scans" / name).mkdir(parents=True)
        for word in words:
            printed(word)[0].save(tmp_path / "page.pgm")
            subprocess.run([program("c44"), "page.pgm", f"{word}.djvu"], cwd=tmp_path, check=True)
        subprocess.run(
            [program("djvm"), "-c", "all.djvu", *(f"{word}.djvu" for word in words)], cwd=tmp_path, check=True
        )
        # Shared annotations are a file that every page includes, as shared letter shapes are.
        subprocess.run([program("djvused"), "-s", "all.djvu", "-e", "create-shared-ant"], cwd=tmp_path, check=True)
        subprocess.run([program("djvmcvt"), "-i", "all.djvu", folder, "index.djvu"], cwd=tmp_path, check=True)
    shutil.make_archive(folder, "zip", folder)
    shutil.rmtree(folder)
    library = ingest(tmp_path / "scans")
    assert (library.report.failed, library.report.notes, library.report.pages) == ([], [], 4)
    assert found(library, "elephant") == [("loose/index.djvu", 2), ("packed.zip", 1)]


def colours(depth):
    return (
        np.dstack([np.asarray(PAGE), np.asarray(PAGE) // 2, 255 - np.asarray(PAGE)]).astype(f"u{depth}")
        * (1, 257)[depth - 1]
    )


JPEG_2000_FORMS = {
    "grey": PAGE.save,
    "deep colour": lambda file: glymur.Jp2k(file, colours(2)),
    "deep grey": lambda file: glymur.Jp2k(file, colours(2)[..., 0]),
    "sYCC": Image.fromarray(colours(1)).convert("YCbCr").save,
    "offset": lambda file: PAGE.save(file, offset=(64, 32), tile_size=(1024, 1024)),
}


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize("form", JPEG_2000_FORMS)
def test_a_region_of_jpeg_2000_is_that_part_of_the_whole(tmp_path, form, shrink):
    JPEG_2000_FORMS[form](file := tmp_path / "1.jp2")
    scan = read_file(file, DecodeOptions(colour=True, shrink=shrink, region=(100, 120, 200, 80)))
    x, y, width, height = scan.region or (0, 0, *scan.size)
    expected = (Image.fromarray(colours(1)) if form in ("deep colour", "sYCC") else PAGE).crop(
        (x, y, x + width, y + height)
    )
    assert scan.size == PAGE.size
    # Halving shifts by half a pixel, and deep grey is brightened to its lightest point. A wrong place is off by 30.
    assert np.abs(np.asarray(scan.image, int) - expected.resize(scan.image.size)).mean() < 14
