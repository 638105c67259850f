"""For operators: health, readiness, metrics, and latency against the size of the library."""

import html
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bovw.errors import WordspotError
from storage.index.latency import Latency, latency_history
from storage.index.runs import CAUSES, DONE, KINDS, PARTIAL, Run, last_run, recent_runs
from wordspot.latency import HEADINGS, cells_of, plot_latency
from wordspot.server.context import Context
from wordspot.view import LibraryView

_LISTED_PROBES = 30
_STATUS_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<title>Status · wordspot</title><link rel="icon" href="static/icon.svg"><link rel="stylesheet" href="static/room.css">
<header class="top"><h1><a href="./">wordspot</a></h1></header>
<main id="report"><h2>Last runs</h2>{runs}
<h2>Latency against size</h2><p>Snapshot {snapshot}. {state}</p>
<img src="status/latency.svg" alt="Search latency against words in the library; the table has the figures">
<div tabindex="0" role="region" aria-label="Probes"><table><tr>{headings}</tr>{rows}</table></div></main></html>"""

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health(context: Context) -> dict[str, int]:
    """Say that the process answers. A restart would mend nothing else."""
    return {"snapshot": context.view.snapshot.number}


@router.get("/readyz")
async def readiness(context: Context) -> dict[str, int]:
    """Say whether a search would be taken now, and would cover the whole library."""
    if problem := _problem(context):
        raise HTTPException(503, problem)
    return {"snapshot": context.view.snapshot.number}


@router.get("/metrics", response_class=Response)
def metrics(context: Context) -> Response:
    view, gauges = context.view, context.service.metrics
    gauges.words.set(sum(book.record.words for book in view.books.values()))
    gauges.shards.set(len(view.snapshot.shards))
    gauges.missing.set(len(view.searcher.client.missing()))
    gauges.snapshot.set(view.snapshot.number)
    with suppress(WordspotError):  # the other figures matter most when the store is away
        store = view.catalogue.store
        for run in filter(None, (last_run(store, kind) for kind in KINDS)):
            gauges.show_run(run)
        ends = (
            datetime.fromisoformat(run.time) for run in recent_runs(store, "ingest") if run.result in (DONE, PARTIAL)
        )
        for end in islice(chain(ends, (probe.time for probe in latency_history(store, "ingest", last=1))), 1):
            gauges.ingested.set(end.timestamp())
    return Response(generate_latest(gauges.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/status", include_in_schema=False)
def status_page(context: Context) -> Response:
    probes, store = _shown_probes(context.view, _LISTED_PROBES)[::-1], context.view.catalogue.store
    runs = (_describe(context.view, run) for kind in KINDS if (run := last_run(store, kind)))
    return HTMLResponse(
        _STATUS_PAGE.format(
            snapshot=context.view.snapshot.number,
            state=f"{_problem(context) or 'all shards answer'}.".capitalize(),
            runs="".join(f"<p>{html.escape(run)}</p>" for run in runs) or "<p>None is recorded.</p>",
            headings="".join(f"<th>{heading}</th>" for heading in HEADINGS),
            rows="".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells_of(probe))}</tr>" for probe in probes),
        )
    )


@router.get("/status/latency.svg", include_in_schema=False)
def latency_plot(context: Context) -> Response:
    return Response(plot_latency(_shown_probes(context.view), "svg"), media_type="image/svg+xml")


def _shown_probes(view: LibraryView, last: int = 0) -> list[Latency]:
    """Take out as many words as are hidden now, and their share of the bytes."""
    shown = sum(book.record.words for book in view.books.values())
    hidden, probes = view.catalogue.words - shown, []
    for probe in latency_history(view.catalogue.store, last=last):
        words = max(0, min(probe.words - hidden, shown)) if hidden else probe.words
        probes.append(replace(probe, words=words, bytes=probe.bytes * words // max(probe.words, 1)))
    return probes


def _describe(view: LibraryView, run: Run) -> str:
    """The full message may name paths and hidden books, so it is left to `wordspot status`."""
    sources = sorted({book.record.source for book in view.books.values()}.intersection(run.sources))
    causes = (CAUSES[cause] + f" ({', '.join(sources)})" * bool(cause == "source" and sources) for cause in run.causes)
    return f"{run.kind.capitalize()} of {run.time}: {': '.join([run.result, *filter(None, ['; '.join(causes)])])}."


def _problem(context: Context) -> str:
    if missing := context.view.searcher.client.missing():
        return f"{len(missing)} of {len(context.view.snapshot.shards)} shards are offline"
    return "too many searches are waiting" if context.service.is_overloaded else ""
