"""Real viewers, served from another origin, open a manifest and search it."""

import sys

import pytest
from playwright.sync_api import expect

from tests.support import free_port, npm_package, running


@pytest.fixture
def viewer_page(page, tmp_path):
    def open_with(package, html):
        (tmp_path / "dist").symlink_to(npm_package(package) / "dist")
        (tmp_path / "index.html").write_text(f"<!doctype html><meta charset=utf-8>{html}")
        page.goto(f"http://127.0.0.1:{port}/")
        return page

    port, alerts = free_port(), []
    page.on("dialog", alerts.append)
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    with running(sys.executable, "-m", "http.server", port, "--bind", "127.0.0.1", port=port, cwd=tmp_path):
        yield open_with
    assert alerts == []


@pytest.fixture
def wanted(demo):
    return sorted(demo.search("harbour", books="english-voyage", top=None), key=lambda hit: hit.order)


def test_mirador(viewer_page, room, wanted):
    manifest = f"{room}/iiif/english-voyage/manifest.json"
    window = f"{{ id: 'w', manifestId: '{manifest}', sideBarOpen: true, sideBarPanel: 'search' }}"
    page = viewer_page(
        "mirador",
        f"""<div id=m></div><script src=dist/mirador.min.js></script>
        <script>Mirador.viewer({{ id: 'm', windows: [{window}] }})</script>""",
    )
    # Mirador paints its highlights on a canvas, in the page's own pixels.
    page.evaluate("""() => {
        window.painted = new Set();
        const { fillRect } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillRect = function (...box) {
            painted.add(box.join());
            fillRect.apply(this, box);
        };
    }""")
    page.get_by_label("search terms").press_sequentially("harbour\n")
    expect(page.get_by_text(f"1 of {len(wanted)}", exact=True)).to_be_visible(timeout=20_000)
    boxes = [",".join(map(str, hit.box)) for hit in wanted if hit.page == wanted[0].page]
    page.wait_for_function("(boxes) => boxes.every((box) => painted.has(box))", arg=boxes)


def test_universal_viewer(viewer_page, room, wanted):
    page = viewer_page(
        "universalviewer",
        f"""<link rel=stylesheet href=dist/uv.css><script src=dist/umd/UV.js></script>
        <div id=uv class=uv style="width:1200px;height:850px"></div>
        <script>uv = UV.init('uv', {{ manifest: '{room}/iiif/english-voyage/manifest.json' }})</script>""",
    )
    page.locator("input.searchText:visible").last.click(timeout=20_000)
    page.keyboard.type("harbour\n")
    on_page = [hit.box for hit in wanted if hit.page == wanted[0].page]
    expect(page.locator(".annotationRect")).to_have_count(len(on_page), timeout=20_000)
    drawn = page.evaluate("""() => uv.get().extension.centerPanel.viewer.currentOverlays
        .map(({ location, width, height }) => [location.x, location.y, width, height].map(Math.round))""")
    assert sorted(map(tuple, drawn)) == sorted(on_page)
