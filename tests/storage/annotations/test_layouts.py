import numpy as np
import pytest

from bovw.errors import BadCallError
from storage.annotations.layouts import read_layouts
from tests.support import printed, shared, write_book


def alto(box, unit="pixel", scale=1, version=4):
    x, y, w, h = (side * scale for side in box)
    return f"""<alto xmlns="http://www.loc.gov/standards/alto/ns-v{version}#">
    <Description><MeasurementUnit>{unit}</MeasurementUnit></Description>
    <Layout><Page WIDTH="{760 * scale}" HEIGHT="{520 * scale}">
    <String CONTENT="elephant" HPOS="{x}" VPOS="{y}" WIDTH="{w}" HEIGHT="{h}"/></Page></Layout></alto>"""


def page_xml(box):
    x, y, w, h = box
    return f"""<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
    <Page imageFilename="1.png" imageWidth="760" imageHeight="520">
    <Word><Coords points="{x},{y} {x + w},{y} {x + w},{y + h} {x},{y + h}"/></Word></Page></PcGts>"""


def hocr(box):
    x, y, w, h = box
    return f"""<div class='ocr_page' title='ppageno 0; bbox 0 0 760 520'>
    <span class='ocrx_word' title='bbox {x} {y} {x + w} {y + h}; x_wconf 9'>elephant</span>"""


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("1.xml", alto),
        ("1.alto.xml", lambda box: alto(box, "mm10", 254 / 300, 3)),
        ("1.xml", lambda box: alto(box, "inch1200", 4, 2)),
        ("other.xml", page_xml),
        ("1.hocr", hocr),
        ("boxes.tsv", lambda box: "page\tx\ty\tw\th\nbook\\1.png\t" + "\t".join(map(str, box))),
    ],
)
def test_a_hit_gets_the_box_that_was_given(ingest, tmp_path, name, write):
    write_book(tmp_path / "scans" / "book", "elephant", "tiger")
    x, y, w, h = printed("elephant", 1)[1]
    (tmp_path / name).write_text(write(loose := (x - 3, y - 7, w + 6, h + 14)))
    assert ingest(tmp_path / "scans", boxes=tmp_path / name).search("elephant").hits[0].box == loose


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    named = "<Description><fileName>&e;</fileName></Description><Page/>"
    (tmp_path / "a.xml").write_text(f'<!DOCTYPE alto [<!ENTITY e SYSTEM "{tmp_path}/secret">]><alto>{named}</alto>')
    assert read_layouts(tmp_path / "a.xml")[0].image == ""


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text("<alto>" + "<a>" * 5000 + "</a>" * 5000 + "</alto>")
    with pytest.raises(BadCallError, match="nested over the limit"):
        read_layouts(tmp_path / "a.xml")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("kant/OCR-D-GT-ALTO/PAGE_0020_ALTO.xml", "made/kant-mm10.xml"),
        ("kant/OCR-D-GT-ALTO/PAGE_0020_ALTO.xml", "kant/OCR-D-GT-PAGE/PAGE_0020_PAGE.xml"),
        ("alto-scaled/ocr_alto.xml", "alto-scaled/ocr_alto_scaled_4pts_per_px.xml"),
    ],
)
def test_real_layouts_of_one_page_agree(one, other):
    (first,), (second,) = (read_layouts(shared("data/formats", name)) for name in (one, other))
    assert np.abs(first.boxes - second.boxes * np.tile(np.divide(first.size, second.size), 2)).max() <= 2
