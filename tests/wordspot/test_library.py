import csv
import io
import shutil
from dataclasses import replace

import fontpkg
import numpy as np
import pytest
from PIL import Image

from bovw.errors import BadCallError
from bovw.search.planning import Tuning
from storage.annotations.boxes import read_words
from tests.support import FILLER, found, places, printed, typesetter, write_book
from wordspot import Library
from wordspot.demo.books import BOOKS
from wordspot.evaluation import covers, evaluate


@pytest.fixture(scope="module")
def labels(demo_folder):
    return read_words(demo_folder / "labels.tsv", labelled=True)


def share_found(answer, words):
    return np.mean([any(h.file == w.page[0] and covers(h.box, w.box) for h in answer) for w in words])


def printed_book(ingest, folder, words, **options):
    folder.mkdir()
    for number, page in enumerate(typesetter(**options).print(words)):
        Image.fromarray(page.pixels).save(folder / f"{number}.png")
    return ingest(folder)


def test_the_demo_is_searched_well_in_all_its_scripts(demo, demo_folder):
    report = evaluate(demo, demo_folder / "labels.tsv", queries=40)
    assert report["typed"]["mAP"] > 0.95
    assert report["example"]["mAP"] > 0.93


def test_a_box_a_file_bytes_and_an_array_find_the_same_word(demo, labels, tmp_path):
    words = [word for word in labels if word.text == "library"]
    file, (x, y, w, h) = words[0].page[0], words[0].box
    crop = demo.page(file.partition("/")[0], int(file[-5])).crop((x - 4, y - 4, x + w + 4, y + h + 4))
    crop.resize((2 * crop.width, 2 * crop.height)).save(path := tmp_path / "word.png")
    queries = [{"file": file, "box": words[0].box}]
    queries += [{"image": image} for image in (path, path.read_bytes(), crop, np.asarray(crop) / 255)]
    for query in queries:
        assert share_found(demo.search(**query, top=len(words)), words) > 0.9


@pytest.mark.parametrize(
    ("text", "options", "same_as"),
    [
        (" “LIBRARY” ", {}, "library"),
        ("ſilence", {}, "silence"),
        ("الْمَدِينَة", {}, "المدينة"),
        ("क्\u200dषत्रियः", {}, "क्षत्रियः"),
        ("kṣatriyaḥ", {"script": "devanagari"}, "क्षत्रियः"),
        ("kShatriyaH", {"script": "Devanagari", "scheme": "itrans"}, "क्षत्रियः"),
        ("pustakaṃ", {"script": "telugu"}, "పుస్తకం"),
        ("dīpaṁ", {"script": "telugu"}, "దీపం"),
    ],
)
def test_ways_to_type_a_word_give_the_same_hits(demo, text, options, same_as):
    assert places(demo.search(text, **options)) == places(demo.search(same_as))
    assert demo.search(same_as).hits[0].confident


def test_in_a_large_library_an_example_draws_on_its_own_book_even_if_that_is_not_searched(
    ingest, tmp_path, monkeypatch
):
    write_book(tmp_path / "scans/a", "elephant", "elephant")
    write_book(tmp_path / "scans/b", "tiger", "elephant")
    library, example = ingest(tmp_path / "scans"), {"book": "a", "page": 1, "box": printed("elephant", 1)[1]}
    monkeypatch.setattr("bovw.search.planning._SMALL_LIBRARY", 1e-30)
    assert found(library, None, **example) == [("a", 1), ("a", 2), ("b", 2)]
    everywhere = [place for place in places(library.search(**example, top=None)) if place[0] == "b"]
    assert places(library.search(**example, books="b", top=None)) == everywhere


def test_a_wildcard_finds_all_endings(demo, labels):
    words = [word for word in labels if word.text.startswith("govern")]
    answer = demo.search("govern*", top=None)
    assert share_found(answer, words) > 0.9
    assert len(answer) <= len(words)
    assert answer.complete
    assert not demo.search("govern*", top=2).complete


def test_a_phrase_runs_over_line_ends(demo, labels):
    hits = demo.search("great library", top=None).hits
    assert len(hits) >= 0.9 * sum(word.text == "library" for word in labels)
    assert any(len(hit.parts) == 2 for hit in hits)
    assert not demo.search("library great", top=None).hits


def test_a_word_broken_by_a_hyphen_is_found_whole(ingest, tmp_path):
    words = [*FILLER[:9], "ele-", "mmmmmmmmmmmmmmmmmmm", "phant", *FILLER]
    page = next(typesetter(skew=0).print(words))
    pixels, boxes = page.pixels.copy(), dict(page.words)
    x, y, w, h = boxes["mmmmmmmmmmmmmmmmmmm"]
    pixels[y - 4 : y + h + 4, x - 4 : x + w + 4] = 225
    Image.fromarray(pixels).save(tmp_path / "page.png")
    hit = ingest(tmp_path / "page.png").search("elephant").hits[0]
    assert hit.confident
    assert [covers(part, boxes[half]) for part, half in zip(hit.parts, ("ele-", "phant"), strict=True)] == [True] * 2


def test_plus_keeps_pages_that_hold_every_word(ingest, tmp_path):
    library = ingest(write_book(tmp_path / "book", "elephant", "tiger"))
    assert {hit.page for hit in library.search("elephant + morning", top=None)} == {1}
    assert not library.search("elephant + tiger").hits


@pytest.mark.parametrize("word", ["telescope", "गजेन्द्रः", "слово"])
def test_an_absent_word_has_no_confident_hit(demo, word):
    assert not any(hit.confident for hit in demo.search(word))


def test_letters_that_the_encoder_lacks_are_drawn(ingest, tmp_path):
    font, word = fontpkg.path("EB Garamond"), "ʃəŋʒəʃ"
    library = printed_book(ingest, tmp_path / "book", [*FILLER, word, *FILLER], height=700)
    box = dict(next(typesetter(height=700).print([*FILLER, word, *FILLER])).words)[word]
    assert covers(library.search(word, font=font).hits[0].box, box)
    with pytest.raises(BadCallError, match=r"Tibetan letters .* lacks them"):
        library.search("བོད", font=font)


def test_filters_apply_before_the_cut(demo):
    assert {hit.book for hit in demo.search("the", top=3, books="english-letters")} == {"english-letters"}
    assert {hit.book for hit in demo.search("the", where="title~voyage")} == {"english-voyage"}
    with pytest.raises(BadCallError, match="no book has the field 'colour'"):
        demo.search("the", where="colour=red")


def test_marks_steer_the_search(demo):
    hits = demo.search("governor", top=60).hits
    again = demo.search("governor", top=60, right=hits[1:2], wrong=hits[:1]).hits
    assert again[0].box == hits[1].box
    assert hits[0].box not in [hit.box for hit in again]


def test_the_index_finds_what_aligning_everything_finds(demo_copy):
    by_index = [places(demo_copy.search(book.query, top=5)) for book in BOOKS.values()]
    searcher = demo_copy.view.searcher
    searcher.engine = replace(searcher.engine, tuning=Tuning(exhaustive=True))
    assert [places(demo_copy.search(book.query, top=5)) for book in BOOKS.values()] == by_index


def test_a_box_needs_no_scans_and_a_hit_outlives_its_picture(ingest, tmp_path):
    library = ingest(write_book(tmp_path / "book", "elephant", "elephant"))
    shutil.rmtree(tmp_path / "book")
    answer = library.search(book="book", page=1, box=printed("elephant", 1)[1], top=2)
    assert [hit.page for hit in answer] == [1, 2]
    assert answer.pictures() == [None, None]


def test_answers_become_tables_and_pictures_in_which_text_stays_text(demo_copy, tmp_path):
    (tmp_path / "titles.csv").write_text("book,title\nenglish-voyage,=1+<b>1</b>\n")
    demo_copy.describe(tmp_path / "titles.csv")
    answer = demo_copy.search("library", books="english-voyage", top=3)
    assert answer.to_pandas()["page"].tolist() == answer.to_arrow()["page"].to_pylist() == [hit.page for hit in answer]
    assert {row["title"] for row in csv.DictReader(io.StringIO(answer.to_csv()))} == {"'=1+<b>1</b>"}
    assert answer._repr_html_().count("<img") == 3
    assert "<b>" not in answer._repr_html_()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"text": "  "}, "blank"),
        ({"text": "*"}, "no letters"),
        ({"text": "a" * 201}, "the limit is 200"),
        ({"image": np.full((40, 90), 200, np.uint8)}, "no writing"),
        ({"image": b"GIF"}, "can't read the image"),
        ({"book": "english-voyage", "page": 1, "box": (5000, 0, 9, 9)}, "off the page"),
        ({"book": "english-voyage", "page": 1, "box": (0, 0, 9, 9)}, "no text was found"),
        ({"book": "english-voyage", "page": 9, "box": (0, 0, 9, 9)}, "no page 9"),
        ({}, "give one query"),
    ],
)
def test_bad_queries_name_their_cause(demo, query, message):
    with pytest.raises(BadCallError, match=message):
        demo.search(**query)


def test_a_reader_keeps_its_snapshot_until_it_refreshes(demo_copy):
    before = found(demo_copy, "library")
    Library(demo_copy.store.location).remove("english-voyage")
    assert found(demo_copy, "library") == before
    demo_copy.refresh()
    assert {book for book, _ in found(demo_copy, "library")} == {"english-letters"}


def test_a_word_broken_without_a_hyphen_is_found(ingest, tmp_path):
    page = next(typesetter(width=560).print(["morning", "garden", "extra", "ordinary", "window", "market", "bridge"]))
    assert dict(page.words)["ordinary"][0] < dict(page.words)["extra"][0]
    Image.fromarray(page.pixels).save(tmp_path / "1.png")
    hit = ingest(tmp_path / "1.png").search("extraordinary").hits[0]
    assert (hit.confident, len(hit.parts)) == (True, 2)
