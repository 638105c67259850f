"""The flows that Prefect runs on a schedule. Each leaves a report of its run as an artifact."""

import regex
from prefect import flow
from prefect.artifacts import create_markdown_artifact

from flows import reindex
from flows.ingest.flow import ingest
from flows.runs.recording import recording
from flows.runs.reports import Report
from flows.runs.tracking import within_flow
from flows.settings import Settings
from storage.index import snapshots, upkeep
from storage.index.catalogue import Catalogue
from storage.index.health import reasons_to_reindex
from storage.index.store import Store

_MOST_ROWS = 200
_RETRY_SECONDS = 300


@flow(name="wordspot-ingest", persist_result=False, retries=2, retry_delay_seconds=_RETRY_SECONDS)
def nightly_ingest(settings: Settings) -> None:
    with within_flow():
        _publish("ingest", settings, ingest(settings))


@flow(name="wordspot-reindex", persist_result=False, retries=2, retry_delay_seconds=_RETRY_SECONDS)
def periodic_reindex(settings: Settings) -> None:
    """Reindex only if it is due, then clean up."""
    store, report = Store(settings.index), Report(notes=["no reindex was due"])
    with recording(store, "reindex") as recorder:
        if snapshot := snapshots.latest(store):
            if reasons := reasons_to_reindex(Catalogue(store, snapshot)):
                with within_flow():
                    report = reindex.reindex_unrecorded(settings)
                report.notes = reasons
            files, size = upkeep.collect(store)
            report.notes.append(f"clean-up deleted {files:,} files, {size / 1e6:,.1f} MB")
        recorder.finish(report)
    _publish("reindex", settings, report)


def _publish(kind: str, settings: Settings, report: Report) -> None:
    snapshot, latency = snapshots.latest(Store(settings.index)), report.latency
    figures = {
        "Snapshot": snapshot.number if snapshot else "none yet",
        "Books": report.books,
        "Pages": report.pages,
        "Words": report.words,
        "Books unchanged": report.unchanged,
        "Pages failed": len(report.failed),
        "Sources failed": len(report.failed_sources),
        "Seconds": round(report.seconds, 1),
        "Median search, ms": latency.p50_ms if latency else "not measured",
        "99th percentile, ms": latency.p99_ms if latency else "not measured",
    }
    lines = ["| | |", "|---|---|", *(f"| {name} | {value} |" for name, value in figures.items()), ""]
    lines += [f"- {_as_text(message)}" for message in report.messages()[:_MOST_ROWS]]
    create_markdown_artifact("\n".join(lines), key=f"wordspot-{kind}", description=f"Report of a scheduled {kind}")


def _as_text(message: str) -> str:
    return regex.sub(r"[^\w ,]|_", lambda found: f"&#{ord(found[0])};", message)
