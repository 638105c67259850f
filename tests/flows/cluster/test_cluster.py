import subprocess

import pytest

from bovw.errors import WordspotError
from storage.index.store import Store
from tests.support import dask_cluster, found, printed, program, write_book
from wordspot import Library


def test_index_and_scans_in_an_object_store(ingest, cluster, minio, tmp_path):
    scans = Store(f"{minio}/scans")
    scans.write("book/1.png", (write_book(tmp_path, "tiger") / "1.png").read_bytes())
    printed("elephant")[0].save(tmp_path / "book.pdf", resolution=200)
    scans.write("book.pdf", (tmp_path / "book.pdf").read_bytes())
    library = ingest(scans.location, index=f"{minio}/index")
    assert ingest(scans.location, index=library.store.location).report.unchanged == 2
    library.remove("book", purge=True)
    library.reindex(cluster=cluster)
    assert library.gc(keep_days=0)[0] > 0
    assert (library.verify(), found(library, "tiger"), found(library, "elephant")) == ([], [], [("book.pdf", 1)])
    assert all(library.search("elephant", top=1).pictures())


def test_a_source_that_workers_cannot_reach_is_named(ingest, tmp_path):
    with pytest.raises(WordspotError, match=r"the worker .* can't reach .*unmounted"):
        ingest(tmp_path / "unmounted")


def test_workers_of_another_version_are_refused(tmp_path):
    (other := tmp_path / "wordspot-9.9.dist-info").mkdir()
    (other / "METADATA").write_text("Name: wordspot\nVersion: 9.9\n")
    with (
        dask_cluster(tmp_path, workers=1, env={"PYTHONPATH": str(tmp_path)}) as address,
        pytest.raises(WordspotError, match=r"has wordspot 9\.9"),
    ):
        Library(tmp_path / "index").ingest(write_book(tmp_path / "book", "tiger"), cluster=address)


def test_a_cluster_under_tls(tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dask", "-keyout", key, "-out", cert]
    subprocess.run([program("openssl"), *request], check=True, capture_output=True)
    options, library = ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key], Library(tmp_path / "index")
    with dask_cluster(tmp_path, 1, options, options) as address:
        library.ingest(write_book(tmp_path / "book", "tiger"), cluster=address, tls_ca=cert, tls_cert=cert, tls_key=key)
    assert found(library, "tiger") == [("book", 1)]


def test_keys_may_hold_what_urls_may_not(ingest, minio, tmp_path):
    prefix, page = "scans #1?%20", (write_book(tmp_path, "elephant") / "1.png").read_bytes()
    Store(minio).write(f"{prefix}/a%20b #?/1%41#?.png", page)
    assert (tmp_path / "minio/data" / minio[5:] / prefix / "a%20b #?/1%41#?.png").exists()
    library = ingest(f"{minio}/{prefix}", index=f"{minio}/index#?%20")
    assert found(library, "elephant") == [("a%20b #?", 1)]
    assert library.page("a%20b #?", 1).size == (760, 520)


def test_the_latency_probe_downloads_no_earlier_shard(ingest, minio, tmp_path, monkeypatch):
    write_book(tmp_path / "scans/a", "tiger", "tiger")
    (first,) = ingest(tmp_path / "scans", index=f"{minio}/index").view.snapshot.shards
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_book(tmp_path / "scans/b", "tiger")
    library = ingest(tmp_path / "scans", index=f"{minio}/index")
    assert {shard.name for shard in (tmp_path / "cache").glob("*/*/shards/*")} == set(library.view.snapshot.shards) - {
        first
    }
    assert (library.report.latency.shards, library.report.latency.words) == (1, library.report.words)
