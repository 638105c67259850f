import os
import shutil
from typing import NamedTuple

import hypothesis
import pytest

from tests.support import dask_cluster, minio_server, minio_variables
from wordspot import Library
from wordspot.cli import run
from wordspot.demo.books import print_books

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AWS_", "PREFECT_API", "WORDSPOT_"))]:
    del os.environ[name]
os.environ |= minio_variables() | {"OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture(scope="session", autouse=True)
def own_homes(tmp_path_factory):
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, own_homes):
    """One scheduler and two workers serve most tests, which saves starting a cluster for each."""
    with dask_cluster(tmp_path_factory.mktemp("cluster")) as address:
        yield address


@pytest.fixture
def ingest(cluster, tmp_path):
    def ingest(*sources, index=tmp_path / "index", **options):
        library = Library(index)
        library.report = library.ingest(*sources, cluster=cluster, **options)
        return library

    return ingest


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Ran(run(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory, cluster):
    folder = tmp_path_factory.mktemp("demo")
    print_books(folder / "books")
    Library(folder / "index").ingest(folder / "books", metadata=folder / "metadata.csv", cluster=cluster)
    return folder


@pytest.fixture(scope="session")
def demo(demo_folder):
    return Library(demo_folder / "index")


@pytest.fixture
def demo_copy(demo_folder, tmp_path):
    return Library(shutil.copytree(demo_folder / "index", tmp_path / "index"))


@pytest.fixture
def minio(tmp_path):
    """The URL of an empty bucket."""
    with minio_server(tmp_path / "minio") as (bucket, *_):
        yield bucket
