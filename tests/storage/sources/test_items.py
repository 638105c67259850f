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


def shelved(location):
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
    assert shelved(tmp_path) == {"ಪುಸ್ತಕ 1": ["ಪುಸ್ತಕ 1/p1.png", "ಪುಸ್ತಕ 1/P2.png", "ಪುಸ್ತಕ 1/p10.PNG"]}


def test_digital_library_of_india_pages_count_once(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["b/PTIFF/1.tif", "b/OTIFF/1.tif", "b/OTIFF/2.tif"], b""))
    assert shelved(tmp_path) == {"b": ["b/PTIFF/1.tif", "b/OTIFF/2.tif"]}


def test_internet_archive_scandata_drops_the_colour_card(tmp_path):
    card = '<page leafNum="0"><addToAccessFormats>false</addToAccessFormats></page>'
    leaves = zipped({f"b_jp2/b_000{n}.jp2": b"" for n in range(3)})
    lay_out(tmp_path, {"b_jp2.zip": leaves, "b_scandata.xml": f"<book>{card}</book>", "b.pdf": b""})
    assert shelved(tmp_path) == {"b_jp2.zip": ["b_jp2/b_0001.jp2", "b_jp2/b_0002.jp2"]}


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
            "workspace/img/b.png": encoded(),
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
    assert shelved(tmp_path / "scans") == {".": ["lies outside the source"] * 2 + ["1.png"]}


def test_archives_nest_only_so_deep(tmp_path):
    lay_out(tmp_path, {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"1.png": b""})})})})
    assert shelved(tmp_path) == {"a.zip": ["archives are nested over the limit of 2 deep"]}


def test_two_sources_with_a_vol1_stay_two_books(ingest, tmp_path):
    write_book(tmp_path / "a/scans/vol1", "tiger")
    write_book(tmp_path / "b/scans/vol1", "elephant")
    library = ingest(tmp_path / "a/scans", tmp_path / "b/scans")
    assert [(book["source"], book["name"]) for book in library.books()] == [("scans", "vol1"), ("scans-2", "vol1")]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_read(ingest, tmp_path):
    write_book(tmp_path / "scans" / os.fsdecode(b"caf\xe9"), "elephant")
    assert all(ingest(tmp_path / "scans").search("elephant", top=1).pictures())
