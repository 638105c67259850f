"""The manual's examples, run as they are written. All but the systemd steps are also those of release 0.1."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
import regex
from PIL import Image

from tests.support import ROOT, program, serving
from wordspot.cli import make_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return regex.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), regex.DOTALL)


def commands(page, name="wordspot"):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[0] == name]


@pytest.fixture
def home(demo_folder, tmp_path, cluster, monkeypatch):
    """A folder in which `wordspot demo` has run, and a picture of a word from it."""
    shutil.copytree(demo_folder, tmp_path / "wordspot-demo")
    Image.open(demo_folder / "books/english-voyage/1.jpg").crop((80, 85, 200, 130)).save(tmp_path / "word.png")
    monkeypatch.setenv("WORDSPOT_CLUSTER", cluster)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_is_understood(page):
    for words in commands(page):
        assert make_parser()[0].parse_args(words[: (*words, ">").index(">")]).command == words[0]


def test_searching(home, cli, monkeypatch):
    monkeypatch.setenv(*commands("searching.md", "export")[0][0].split("="))
    for words in commands("searching.md"):
        ran = cli(*words[: (*words, ">").index(">")])
        assert (ran.code, bool(ran.out)) == (0, True), words
    (home / "batch").write_text(blocks("searching.md", "json")[0])
    answers = [json.loads(line) for line in cli("search", "--batch", "batch").out.splitlines()]
    assert [bool(answer["hits"]) for answer in answers] == [True] * 4


def test_the_readme_and_operations(home, cli):
    shutil.copytree(home / "wordspot-demo/books/sanskrit-tales", home / "scans/tales")
    ingest, search, _ = commands(ROOT / "README.md")
    assert (cli(*ingest).code, cli(*search).code) == (0, 0)
    settings = blocks("operations.md", "toml")[0].replace("/var/lib/wordspot/", "other/").replace("/srv/", "")
    (home / "wordspot.toml").write_text(settings)
    dry_run, ingest, *_ = commands("operations.md")
    assert (cli(*dry_run).code, (home / "other").exists()) == (0, False)
    assert (cli(*ingest).code, json.loads(cli("status", "--json").out)["pages"]) == (0, 3)


def test_photographs(home, cli):
    (home / "photographs").mkdir()
    for name in ("sign.jpg", "photographs/sign.jpg"):
        Image.open(home / "wordspot-demo/books/english-voyage/1.jpg").crop((60, 60, 500, 200)).save(home / name)
    assert [cli(*words).code for words in commands("methods.md")] == [0, 0]
    assert json.loads(cli("status", "--index", "index", "--json").out)["words"] > 0


def test_requests(home):
    with serving(home / "wordspot-demo/index") as url:
        for words in commands("server.md", "curl"):
            request = [program("curl"), "-s", "--noproxy", "*", *(w.replace("localhost:8000", url) for w in words)]
            assert json.loads(subprocess.check_output(request, cwd=home))["hits"][0]["score"] > 0


def test_python(home):
    (home / "example.py").write_text(blocks("python.md", "python")[0] + blocks("index-format.md", "python")[0])
    printed = subprocess.check_output([sys.executable, "example.py"], cwd=home, text=True)
    assert "english-voyage" in printed
    assert Image.open(home / "best.png").width == 480
