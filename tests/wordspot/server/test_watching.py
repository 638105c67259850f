import json

from prometheus_client.parser import text_string_to_metric_families

from tests.support import write_book


def test_metrics_count_searches_by_kind_and_stage(client):
    client.get("/api/search", params={"q": "library"})
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["wordspot_search_seconds_count", "text"] == 1
    assert values["wordspot_stage_seconds_sum", "text", "align"] > 0
    assert values["wordspot_last_ingest_timestamp_seconds",] > 1e9


def test_overload_is_refused_at_once_and_passes(client):
    service = client.app.state.service
    service.searching += 1000
    refused = client.get("/api/search", params={"q": "library"})
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    service.searching -= 1000
    assert [client.get(path).status_code for path in ("/api/search?q=library", "/readyz")] == [200, 200]


def test_the_status_page_plots_the_probes(client):
    assert "<td>ingest</td>" in client.get("/status").text
    assert "<svg" in client.get("/status/latency.svg").text


def test_each_ingest_and_reindex_adds_a_probe(cli, cluster, ingest, tmp_path):
    library = ingest(write_book(tmp_path / "book", "tiger", "elephant"))
    library.reindex(cluster=cluster)
    probes = json.loads(cli("latency", "--index", "index", "--json", "--plot", "plot.png").out)
    assert [(probe["after"], probe["words"]) for probe in probes] == [
        (after, library.status()["words"]) for after in ("ingest", "reindex")
    ]
    assert all(0 < probe["p50_ms"] <= probe["p99_ms"] for probe in probes)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
