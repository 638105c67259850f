import io
import os
import zipfile

import pytest

from storage.sources.items import find_items
from storage.sources.opening import open_item
from tests.support import found, printed, write_book


def encoded(word="tiger", form="PNG"):
    printed(word)[0].save(content := io.BytesIO(), form)
    return content.getvalue()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def entries(location):
    books = [book for item in find_items(str(location)) for book in open_item(str(location), item)]
    return {book.path: [page.error or page.member or page.file for page in book.pages] for book in books}


def mets(*links):
    files = "".join(f'<file ID="f{n}" MIMETYPE="image/png"><FLocat x:href="{a}"/></file>' for n, a in enumerate(links))
    pages = "".join(f'<div ORDER="{len(links) - n}"><fptr FILEID="f{n}"/></div>' for n in range(len(links)))
    return f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink">
    <mods><titleInfo><title>Tigers</title></titleInfo><originInfo><dateIssued>1784</dateIssued></originInfo></mods>
    <fileSec><fileGrp USE="MAX">{files}</fileGrp></fileSec><structMap TYPE="PHYSICAL">{pages}</structMap></mets>"""


def test_pages_are_in_natural_order_without_clutter(tmp_path):
    names = ["p10.PNG", "P2.png", "p1.png", "._p1.png", "Thumbs.db", ".DS_Store", "__MACOSX/p1.png"]
    lay_out(tmp_path / "ಪುಸ್ತಕ 1", dict.fromkeys(names, b""))
    (tmp_path / "ಪುಸ್ತಕ 1" / "loop").symlink_to(tmp_path)
    assert entries(tmp_path) == {"ಪುಸ್ತಕ 1": ["ಪುಸ್ತಕ 1/p1.png", "ಪುಸ್ತಕ 1/P2.png", "ಪುಸ್ತಕ 1/p10.PNG"]}


def test_digital_library_of_india_pages_count_once(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["b/PTIFF/1.tif", "b/OTIFF/1.tif", "b/OTIFF/2.tif"], b""))
    assert entries(tmp_path) == {"b": ["b/PTIFF/1.tif", "b/OTIFF/2.tif"]}


def test_internet_archive_scandata_drops_the_colour_card(tmp_path):
    card = '<page leafNum="0"><addToAccessFormats>false</addToAccessFormats></page>'
    leaves = zipped({f"b_jp2/b_000{n}.jp2": b"" for n in range(3)})
    lay_out(tmp_path, {"b_jp2.zip": leaves, "b_scandata.xml": f"<book>{card}</book>", "b.pdf": b""})
    assert entries(tmp_path) == {"b_jp2.zip": ["b_jp2/b_0001.jp2", "b_jp2/b_0002.jp2"]}


def test_archives_tiffs_pdfs_and_mets_are_searched_by_page(ingest, tmp_path):
    first, second = printed("tiger")[0], printed("elephant")[0]
    hathi = {"39015/00000001.jp2": encoded(form="JPEG2000"), "39015/00000002.tif": encoded("elephant", "TIFF")}
    scans = lay_out(
        tmp_path / "scans",
        {
            "hathi.zip": zipped(hathi | {"39015/00000001.txt": "text"}),
            "comic.cbz": zipped({"../../10.png": encoded("elephant"), "9.png": encoded()}),
            "workspace/mets.xml": mets("img/a.png", "img/b.png"),
            "workspace/img/a.png": encoded("elephant"),
            "workspace/img/b.png": encoded(form="BMP"),
        },
    )
    for name in ("two.tif", "two.pdf"):
        first.save(scans / name, save_all=True, append_images=[second.copy()], resolution=200)
    library = ingest(scans)
    assert found(library, "elephant") == [(b, 2) for b in ("comic.cbz", "hathi.zip", "two.pdf", "two.tif", "workspace")]
    assert found(library, "tiger", where=["year=1784", "title=Tigers"]) == [("workspace", 1)]
    assert all(library.search("elephant", top=None).pictures())
    assert not list(tmp_path.rglob("10.png"))


def test_mets_reads_nothing_outside_its_source(tmp_path):
    links = ["1.png", "../secret.png", f"file://{tmp_path}/secret.png"]
    lay_out(tmp_path, {"secret.png": b"", "scans/1.png": b"", "scans/mets.xml": mets(*links)})
    assert entries(tmp_path / "scans") == {".": ["lies outside the source"] * 2 + ["1.png"]}


def test_archives_nest_only_so_deep(tmp_path):
    lay_out(tmp_path, {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"1.png": b""})})})})
    assert entries(tmp_path) == {"a.zip": ["archives are nested over the limit of 2 deep"]}


def test_two_sources_with_a_vol1_stay_two_books(ingest, tmp_path):
    write_book(tmp_path / "a/scans/vol1", "tiger")
    write_book(tmp_path / "b/scans/vol1", "elephant")
    library = ingest(tmp_path / "a/scans", tmp_path / "b/scans")
    assert [(book["source"], book["name"]) for book in library.books()] == [("scans", "vol1"), ("scans-2", "vol1")]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_read(ingest, tmp_path):
    write_book(tmp_path / "scans" / os.fsdecode(b"caf\xe9"), "elephant")
    assert all(ingest(tmp_path / "scans").search("elephant", top=1).pictures())


@pytest.mark.parametrize("forms", ["_jp2 _tif _jpg", "_tif _jpg", "_jpg"])
def test_the_internet_archives_derivatives_are_no_further_books(tmp_path, forms):
    best, *_ = worse = forms.split()
    files = {f"b{form}.zip": zipped({"1.png": b""}) for form in (*worse, "_flippy")}
    lay_out(tmp_path, files | dict.fromkeys(["b.thumbs/b_000001.jpg", "b.pdf", "b_bw.pdf", "b.gif"], b""))
    assert entries(tmp_path) == {f"b{best}.zip": ["1.png"]}


def test_every_file_among_the_pages_that_is_not_read_is_named(ingest, tmp_path):
    lay_out(
        write_book(tmp_path / "scans/book", "tiger"),
        {"2.jxl": b"", "3": b"", "4.xyz": b"", "1.txt": b"", "Thumbs.db": b""},
    )
    lay_out(tmp_path / "scans", {"other.zip": zipped({"1.png": encoded(), "2.pcx": b""})})
    named = {note.removeprefix("passed over ").partition(":")[0] for note in ingest(tmp_path / "scans").report.notes}
    assert named == {"book/2.jxl", "book/3", "book/4.xyz", "book/1.txt", "other.zip/2.pcx"}


def described(folder, records="", groups="", divisions="", files=("a.png", "b.png", "c.png", "d.png")):
    listed = "".join(f'<file ID="{name[0]}"><FLocat x:href="{name}"/></file>' for name in files)
    (
        folder / "b.mets.xml"
    ).write_text(f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink">{records}
    <fileSec><fileGrp>{listed}</fileGrp>{groups}</fileSec><structMap TYPE="physical">{divisions}</structMap></mets>""")
    (item,) = find_items(str(folder))
    return open_item(str(folder), item)[0]


def division(file, order="", inner=""):
    return f'<div ORDER="{order}">{f"<fptr FILEID={file!r}/>" * bool(file)}{inner}</div>'


def test_mets_order_counts_among_siblings_and_a_cover_image_is_no_page(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["a.png", "b.png", "c.png", "d.png"], b""))
    parts = division("", 2, division("d", 2) + division("c", " 1")) + division("", 1, division("a", 9) + division("b"))
    assert [page.file for page in described(tmp_path, divisions=division("d", "", parts)).pages] == [
        "a.png",
        "b.png",
        "c.png",
        "d.png",
    ]


def test_mods_describes_the_book_and_not_its_series_or_its_scan(tmp_path):
    record = """<dmdSec><mods><relatedItem type="series"><titleInfo><title>Series</title></titleInfo>
    <originInfo><dateIssued>1600</dateIssued></originInfo><language><languageTerm>lat</languageTerm></language></relatedItem>
    <originInfo eventType="digitization"><dateIssued>2015</dateIssued></originInfo>
    <originInfo><dateIssued>1784</dateIssued></originInfo><titleInfo><title>Tigers</title></titleInfo>
    <location><holdingSimple><shelfLocator>B 12</shelfLocator></holdingSimple></location>
    <accessCondition>In copyright</accessCondition></mods></dmdSec>"""
    book = described(lay_out(tmp_path, {"a.png": b""}), record, divisions=division("a"))
    assert book.metadata == {"title": "Tigers", "year": "1784", "shelf_mark": "B 12", "rights": "In copyright"}


def test_a_hathitrust_package_is_its_zip_in_the_order_and_with_the_record_of_its_mets(tmp_path):
    lay_out(tmp_path, {"b.zip": zipped(dict.fromkeys(["b/a.png", "b/b.png", "b/a.txt"], b""))})
    record = """<dmdSec><record><datafield tag="245"><subfield code="6">880-01</subfield>
    <subfield code="a">Tigers :</subfield>
    <subfield code="b">a history /</subfield></datafield>
    <datafield tag="260"><subfield code="c">[1784]</subfield></datafield>
    </record></dmdSec>"""
    archive = '<fileGrp USE="zip archive"><file MIMETYPE="application/zip"><FLocat x:href="b.zip"/></file></fileGrp>'
    book = described(tmp_path, record, archive, division("a", 2) + division("b", 1) + division("c", 3))
    assert (book.path, book.metadata) == ("b.zip", {"title": "Tigers : a history", "year": "1784"})
    assert [page.error or page.member for page in book.pages] == [
        "b/b.png",
        "b/a.png",
        "the METS names it, but it is missing",
    ]
