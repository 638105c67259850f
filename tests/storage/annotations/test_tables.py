import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.errors import BadCallError
from storage.annotations.boxes import read_words
from storage.annotations.metadata import condition, read_metadata_table
from storage.annotations.tables import Row, read_table

CELLS = st.text('abcಕ ,;"\n', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from("\t,;"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Our books"], []]]),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, rows, separator, encoding, end, quoting, above):
    text, file = io.StringIO(), tmp_path_factory.mktemp("table") / "books.csv"
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(
        [*above, ["Book", "Title"], *rows, ["", ""]]
    )
    file.write_bytes(text.getvalue().encode(encoding))
    assert [(row.cells["book"], row.cells["title"]) for row in read_table(file, ("book",))] == rows


def test_stray_quotes_in_a_tab_separated_file_are_text(tmp_path):
    (file := tmp_path / "t.tsv").write_text('page\tx\ty\tw\th\ttext\na\t1\t2\t3\t4\t"Well\na\t5\t6\t7\t8\tthen"\n')
    assert [word.text for word in read_words(file, labelled=True)] == ['"Well', 'then"']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"page,x,y\n", "needs a header row"),
        (b"page,x,y,w,h\na,1,2,wide,4\n", "line 2: w is 'wide'"),
        (b"page,x,y,w,h\na,1,2,-3,4\n", "line 2: .* is not a box"),
        (b"page,x,y,w,h\na,1,2,3,4,5\n", "line 2 has more cells"),
        (b"page,x,y,w,h\n\xe9,1,2,3,4\n", "save it as UTF-8"),
    ],
)
def test_a_bad_table_of_boxes_is_refused_by_line(tmp_path, content, message):
    (tmp_path / "boxes.csv").write_bytes(content)
    with pytest.raises(BadCallError, match=message):
        read_words(tmp_path / "boxes.csv")


def test_years_and_headings_survive_a_spreadsheet(tmp_path):
    (tmp_path / "m.csv").write_text('Book;Shelf Mark;Year;Access\na;B 12;"1,784.00";Hidden\n')
    (row,) = read_metadata_table(tmp_path / "m.csv")
    assert (row.book, row.access, row.fields) == ("a", "hidden", {"shelf_mark": "B 12", "year": "1784"})


def test_names_keep_their_spaces_and_fields_lose_the_spare_ones(tmp_path):
    (tmp_path / "m.csv").write_text("book,source,title\na  b,c\xa0d,e  f\n")
    (row,) = read_metadata_table(tmp_path / "m.csv")
    assert (row.book, row.source, row.fields) == ("a  b", "c\xa0d", {"title": "e f"})


@pytest.mark.parametrize(
    "table",
    [
        "book,Access level\na,Hidden",
        "book;ACCESS (public)\na; hidden ",
        "book,visibility\na,hidden\nb,open",
        "book,access,access\na,hidden,open",
        "book,access,Access status\na,,hidden",
        'book,title,access\na,"An open quote,hidden\nb,Other,open',
        'book,access,note\na,hidden,"two\nlines"',
        "book,access,Access URL,Accession\na,hidden,https://example.org,12",
    ],
)
def test_a_restriction_is_read_however_it_is_headed(tmp_path, table):
    (tmp_path / "m.csv").write_text(table)
    row = read_metadata_table(tmp_path / "m.csv")[0]
    assert (row.book, row.access) == ("a", "hidden")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("book,title,access\nb,B,open\na,hidden", "line 3 has 2 cells"),
        ("book,title,access\na,hidden,", "line 2 has a restriction outside"),
        ('book,title,access\nb,"B,open\na,A,hidden\nc,C",open', "line 2 has a quote"),
        ('book,access,title\nb,open,"B\na,hidden,A"', "line 2 has a quote"),
        ("book,access\na,secret", "line 2: access is 'secret'"),
        ("book,access,book\na,hidden,b", "line 2 has two columns"),
    ],
)
def test_a_table_that_may_be_misread_is_refused_by_line(tmp_path, table, message):
    (tmp_path / "m.csv").write_text(table)
    with pytest.raises(BadCallError, match=message):
        read_metadata_table(tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("text", "value", "holds"),
    [("year=1700..1799", "c. 1755", True), ("year=..1700", "1755", False), ("title~VOY", "A voyage", True),
     ("language=kan", "Kannada", False)],
)  # fmt: skip
def test_filters(text, value, holds):
    assert condition(text)[1](value) == holds


@pytest.mark.parametrize(("text", "number"), [("1311", 1311), ("1\xa0311", 1311), ("12,6", 13), ("1311.000", 1311)])
def test_numbers_as_spreadsheets_write_them(text, number):
    assert Row("here", ["x"], [text]).whole_number("x") == number


@pytest.mark.parametrize("text", ["1.311", "1,311"])
def test_a_point_that_may_part_thousands_is_refused(text):
    with pytest.raises(BadCallError, match="two ways"):
        Row("here", ["x"], [text]).whole_number("x")
