import shutil

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from tests.support import TITLE, program, serving
from wordspot import Library
from wordspot.server.app import make_app
from wordspot.server.authentication import Authentication


@pytest.fixture(scope="session")
def room_index(demo_folder, tmp_path_factory):
    """The demo, with an awkward title, a book of snippets and a hidden one."""
    folder = tmp_path_factory.mktemp("room")
    rows = [
        "book\ttitle\taccess",
        f"english-voyage\t{TITLE}\t",
        "telugu-stories\t\tsnippets",
        "sanskrit-tales\t\thidden",
    ]
    (folder / "books.tsv").write_text("\n".join(rows))
    Library(shutil.copytree(demo_folder / "index", folder / "index")).describe(folder / "books.tsv")
    return folder / "index"


@pytest.fixture(scope="session")
def room(room_index):
    with serving(room_index) as url:
        yield url


@pytest.fixture(scope="session")
def client_of(room_index):
    library = Library(room_index, restricted=True)
    return lambda **authentication: TestClient(make_app(library, Authentication(**authentication)), "http://localhost")


@pytest.fixture
def client(client_of):
    return client_of()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()
