import json
import subprocess
import sys

import pytest
from PIL import Image

from tests.support import WORDSPOT, printed, write_book


def test_the_demo_runs_beside_unrelated_modules_of_the_same_names(tmp_path):
    (tmp_path / "flows").mkdir()
    for name in ("flows/__init__.py", "storage.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    done = subprocess.run([WORDSPOT, "demo", "--no-serve"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "guess: library" in done.stdout
    assert Image.open(tmp_path / "wordspot-demo/hits.png").width > 1000
    clash = subprocess.run([sys.executable, "-c", "import wordspot"], cwd=tmp_path, capture_output=True, text=True)
    assert "hides wordspot's own package" in clash.stderr


def test_a_search_loads_neither_dask_nor_prefect(demo_folder):
    script = "import sys; from wordspot.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "search", "library", "--index", demo_folder / "index"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"dask", "prefect", "sklearn", "zarr", "pandas"} & set(loaded)


def test_a_batch_answers_each_line_and_survives_bad_ones(cli, cluster, tmp_path):
    write_book(tmp_path / "scans/book", "elephant", "elephant")
    assert cli("ingest", "scans", "--index", "index", "--cluster", cluster).code == 0
    page, (x, y, w, h) = printed("elephant", 1)
    page.crop((x, y, x + w, y + h)).save("word.png")
    queries = [{"text": "elephant"}, {"image": "word.png"}, {"file": "book/1.png", "box": [x, y, w, h]}]
    queries += [{"book": "book", "page": 1, "box": [x, y, w, h]}, {"text": ""}]
    lines = [json.dumps({"id": number} | query) for number, query in enumerate(queries)]
    (tmp_path / "batch").write_text("\r\n".join([*lines, "", "{"]), encoding="utf-8-sig")
    ran = cli("search", "--index", "index", "--batch", "batch", "--top", 2)
    answers = [json.loads(line) for line in ran.out.splitlines()]
    assert ran.code == 3
    assert [sorted(hit["file"] for hit in answer["hits"]) for answer in answers[:4]] == [
        ["book/1.png", "book/2.png"]
    ] * 4
    assert [(answer["id"], "error" in answer) for answer in answers[4:]] == [(4, True), (None, True)]


def test_status_sheet_inspect_and_eval(cli, demo_folder, tmp_path):
    index = ("--index", demo_folder / "index")
    status = json.loads(cli("status", *index, "--json").out)
    assert (status["books"], status["pages"], status["shards"], status["failed"]) == (5, 15, 1, [])
    assert "sanskrit-tales (good)" in cli("status", *index, "--books").out
    assert "No confident match" in cli("search", *index, "telescope", "--sheet", "sheet.png").err
    assert "library" in cli("inspect", demo_folder / "books/english-voyage/1.jpg").out
    assert all(Image.open(tmp_path / name).height > 500 for name in ("sheet.png", "inspect.png"))
    assert (
        json.loads(cli("eval", demo_folder / "labels.tsv", *index, "--queries", 5, "--json").out)["typed"]["P@5"] > 0.8
    )


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("ingest nowhere --index new", 2, "there is no folder or file"),
        ("ingest empty --index new --workers 1", 2, "no page images or books"),
        ("ingest empty --index full", 1, "is not a wordspot index, and is not empty"),
        ("ingest empty --index new --method magic", 2, "there is no method 'magic'"),
        ("search word --index new", 1, "does not exist"),
        ("search word --index full", 1, "is not a wordspot index"),
        ("search word --index new --top 0", 2, "not a whole number above 0"),
        ("search word", 2, "name the index"),
        ("serve --index new --host 0.0.0.0", 2, "give --token, or --public"),
        ("schedule empty --index new --ingest-cron nightly", 2, "bad schedule"),
        ("schedule empty --index new --timezone Mars", 2, "bad schedule"),
    ],
)
def test_bad_calls_get_one_line_and_their_exit_code(cli, tmp_path, arguments, code, message):
    (tmp_path / "empty").mkdir()
    write_book(tmp_path / "full", "tiger")
    ran = cli(*arguments.split())
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (code, "", 1)
    assert message in ran.err
    assert not (tmp_path / "new").exists()


def test_flags_go_before_the_environment_and_that_before_the_file(cli, tmp_path, monkeypatch):
    (tmp_path / "wordspot.toml").write_text('index = "from-file"')
    assert "from-file" in cli("status").err
    monkeypatch.setenv("WORDSPOT_INDEX", "from-environment")
    assert "from-environment" in cli("status").err
    assert "from-flag" in cli("status", "--index", "from-flag").err
    (tmp_path / "wordspot.toml").write_text('indx = "typo"')
    assert "there is no setting 'indx'" in cli("status").err
