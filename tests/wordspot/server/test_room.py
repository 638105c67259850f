import base64
import csv
import io
import re

import pytest
from playwright.sync_api import expect

from tests.support import TITLE, npm_package, printed


@pytest.fixture(autouse=True)
def nothing_goes_wrong(page, room):
    problems = []
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("request", lambda r: r.url.startswith((room, "data:", "blob:")) or problems.append(r.url))
    yield
    assert problems == []


def first_guess(page):
    return expect(page.locator("#hits small bdi").first)


def test_type_a_word_open_it_and_walk_the_hits(page, room):
    page.goto(room)
    page.get_by_label("Word to find").press_sequentially("library\n")
    first_guess(page).to_have_text("library")
    page.wait_for_function("() => document.querySelector('#hits img').naturalWidth === 480")
    page.locator("#hits .open").first.press("Enter")
    expect(page.locator(".highlight.current")).to_be_visible()
    page.get_by_label("Next hit").click()
    page.reload()
    expect(page.locator("#hit-number")).to_contain_text("Hit 2 of")
    page.keyboard.press("Escape")
    expect(page.locator("#shelfer")).to_be_hidden()


@pytest.mark.parametrize("way", ["choose", "drop", "paste"])
def test_show_a_picture(page, room, way):
    image, (x, y, w, h) = printed("library")
    image.crop((x - 4, y - 4, x + w + 4, y + h + 4)).save(content := io.BytesIO(), "PNG")
    page.goto(room)
    expect(page.locator("#shelf li").first).to_be_visible()
    if way == "choose":
        page.set_input_files("#upload", {"name": "word.png", "mimeType": "image/png", "buffer": content.getvalue()})
    else:
        script = """([way, text]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "word.png"));
            const options = { dataTransfer: data, clipboardData: data, bubbles: true };
            document.body.dispatchEvent(new (way === "drop" ? DragEvent : ClipboardEvent)(way, options));
        }"""
        page.evaluate(script, [way, base64.b64encode(content.getvalue()).decode()])
    first_guess(page).to_have_text("library")
    page.reload()
    first_guess(page).to_have_text("library")


def test_drag_a_box_on_a_page(page, room):
    page.goto(f"{room}/?q=harbour")
    page.locator("#hits .open").first.click()
    expect(page.locator(".highlight.current")).to_be_visible()
    page.get_by_role("button", name="Find a word on this page").click()
    page.wait_for_timeout(500)
    box = page.locator(".highlight.current").bounding_box()
    page.mouse.move(box["x"], box["y"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"], steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile("box="))
    expect(page.locator("#example")).to_be_visible()
    first_guess(page).to_have_text("harbour")


def test_filter_mark_and_export(page, room):
    page.goto(f"{room}/?q=library")
    page.locator("#by-book button", has_text=TITLE).click()
    expect(page.locator("#by-book li")).to_have_count(1)
    count = page.locator("#hits li").count()
    page.locator("#hits .wrong").first.click()
    page.locator("#hits .right").nth(1).click()
    page.get_by_role("button", name="Search again with marks").click()
    expect(page.locator("#hits li")).to_have_count(count - 1)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert [row["title"] for row in rows] == [f"'{TITLE}"] * (count - 1)


def test_empty_and_failed_searches_say_what_to_do(page, room):
    page.goto(f"{room}/?q=telescope")
    expect(page.locator("#status")).to_contain_text("No confident match")
    page.goto(f"{room}/?q=*")
    expect(page.locator("#status.failed")).to_contain_text("no letters")
    page.route("**/api/cutouts/**", lambda route: route.fulfill(status=404))
    page.goto(f"{room}/?q=library")
    expect(page.locator("#hits li").first).to_contain_text("The scan is missing")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_nothing_and_nothing_overflows(page, room, scheme, width):
    def check():
        page.evaluate((npm_package("axe-core") / "axe.min.js").read_text())
        assert [(v["id"], v["nodes"][0]["html"]) for v in page.evaluate("axe.run()")["violations"]] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(room)
    page.get_by_text("Filters and script").click()
    expect(page.locator("#shelf li")).to_have_count(4)
    check()
    page.goto(f"{room}/?q=المدينة")
    expect(page.locator("#hits li").first).to_be_visible()
    check()
    page.locator("#hits .open").first.click()
    expect(page.locator(".highlight.current")).to_be_visible()
    check()


def test_the_api_pages_work_offline(page, room):
    page.goto(f"{room}/docs")
    expect(page.get_by_text("/api/cutouts/{hit}")).to_be_visible()
