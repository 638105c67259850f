import pytest

from bovw.errors import BadCallError
from storage.annotations.boxes import GivenBoxes
from storage.books import Book, Page
from tests.support import printed, write_book

X, Y, W, H = printed("elephant", 1)[1]
LOOSE = (X - 3, Y - 7, W + 6, H + 14)


def table(file, *rows, header="page,x,y,w,h"):
    file.write_text("\n".join([header, *(f"{row},{','.join(map(str, LOOSE))}" for row in rows)]))
    return file


def hocr(file, *numbers):
    file.parent.mkdir(parents=True, exist_ok=True)
    page = "<div class='ocr_page' title='ppageno {0}; bbox 0 0 9 9'>"
    page += "<b class='ocrx_word' title='bbox {0} 0 9 9'>a</b></div>"
    file.write_text("".join(map(page.format, numbers)))
    return file


def test_boxes_stay_with_their_page_as_the_book_changes(ingest, tmp_path):
    book = write_book(tmp_path / "book", "elephant")
    ingest(book, boxes=table(tmp_path / "boxes.csv", "1.png"))
    for number in (2, 3):
        (book / f"{number - 1}.png").rename(book / f"{number}.png")
        printed("tiger", number)[0].save(book / f"{number - 1}.png")
        hit = ingest(book).search("elephant").hits[0]
        assert (hit.page, hit.box) == (number, LOOSE)
    printed("peacock", 5)[0].save(book / "3.png")
    assert ingest(book).report.notes == ["1 changed pages of book need their boxes given again"]


def test_boxes_go_to_no_namesake_in_another_source(ingest, tmp_path):
    write_book(tmp_path / "a/vol1", "elephant")
    write_book(tmp_path / "b/vol1", "elephant", "tiger")
    with pytest.raises(BadCallError, match="in the sources a and b; add a column `source`"):
        ingest(tmp_path / "a", tmp_path / "b", boxes=table(tmp_path / "boxes.csv", "vol1/1.png"))
    table(tmp_path / "boxes.csv", "b,vol1/1.png", header="source,page,x,y,w,h")
    library = ingest(tmp_path / "a", tmp_path / "b", boxes=tmp_path / "boxes.csv")
    assert {hit.source: hit.box == LOOSE for hit in library.search("elephant", top=None)} == {"a": False, "b": True}


def test_the_boxes_of_a_book_that_waits_wait_with_it(ingest, tmp_path):
    report = ingest(
        write_book(tmp_path / "book", "elephant"), boxes=table(tmp_path / "boxes.csv", "1.png"), settle_minutes=5
    ).report
    assert (report.waiting, report.notes) == (["book"], [])


@pytest.mark.parametrize(("numbers", "parts"), [((2,), (3,)), ((2, 0), (3, 1)), ((3, 1, 2), (3, 1, 2))])
def test_hocr_pages_go_by_their_own_numbers(tmp_path, numbers, parts):
    book = Book("b.pdf", "", tuple(Page("b.pdf", part) for part in (1, 2, 3)), source="scans")
    matched, strays = GivenBoxes(hocr(tmp_path / "b.hocr", *numbers)).match([book])
    assert ({key[1][1]: layout.boxes[0, 0] for key, layout in matched.items()}, strays) == (
        dict(zip(parts, numbers, strict=True)),
        [],
    )


def test_each_of_many_namesakes_gets_its_own_file(tmp_path):
    """With work that grew as the cube of the books, this would take hours."""
    books = [Book(f"v{n}", "", (Page(f"v{n}/1.png"), Page(f"v{n}/2.png")), source="scans") for n in range(2000)]
    for number in range(2000):
        hocr(tmp_path / f"v{number}/1.hocr", number)
    matched, _ = GivenBoxes(tmp_path).match(books)
    assert {key[1][0].partition("/")[0]: layout.number for key, layout in matched.items()} == {
        f"v{n}": n for n in range(2000)
    }
