"""For operators: health, readiness, metrics, and latency against the size of the library."""

from contextlib import suppress

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bovw.errors import WordspotError
from storage.latency import latency_history
from wordspot.latency import HEADINGS, cells_of, plot_latency
from wordspot.server.context import Context

_LISTED_PROBES = 30
_STATUS_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<title>Status · wordspot</title><link rel="icon" href="static/icon.svg"><link rel="stylesheet" href="static/room.css">
<header class="top"><h1><a href="./">wordspot</a></h1></header>
<main id="report"><h2>Latency against size</h2><p>Snapshot {snapshot}. {state}</p>
<img src="status/latency.svg" alt="Search latency against words in the library; the table has the figures">
<div tabindex="0" role="region" aria-label="Probes"><table><tr>{headings}</tr>{rows}</table></div></main></html>"""

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health(context: Context) -> dict[str, int]:
    """Say that the process answers. A restart would mend nothing else."""
    return {"snapshot": context.shelf.snapshot.number}


@router.get("/readyz")
async def readiness(context: Context) -> dict[str, int]:
    """Say whether a search would be taken now, and would cover the whole library."""
    if problem := _problem(context):
        raise HTTPException(503, problem)
    return {"snapshot": context.shelf.snapshot.number}


@router.get("/metrics", response_class=Response)
def metrics(context: Context) -> Response:
    shelf, gauges = context.shelf, context.service.metrics
    gauges.words.set(sum(volume.book.words for volume in shelf.volumes.values()))
    gauges.shards.set(len(shelf.snapshot.shards))
    gauges.missing.set(len(shelf.fleet.missing()))
    gauges.snapshot.set(shelf.snapshot.number)
    with suppress(WordspotError):  # the other figures matter most when the store is away
        for probe in latency_history(shelf.catalogue.store, "ingest", last=1):
            gauges.ingested.set(probe.time.timestamp())
    return Response(generate_latest(gauges.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/status", include_in_schema=False)
def status_page(context: Context) -> Response:
    probes = latency_history(context.shelf.catalogue.store, last=_LISTED_PROBES)[::-1]
    return HTMLResponse(
        _STATUS_PAGE.format(
            snapshot=context.shelf.snapshot.number,
            state=f"{_problem(context) or 'all shards answer'}.".capitalize(),
            headings="".join(f"<th>{heading}</th>" for heading in HEADINGS),
            rows="".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells_of(probe))}</tr>" for probe in probes),
        )
    )


@router.get("/status/latency.svg", include_in_schema=False)
def latency_plot(context: Context) -> Response:
    return Response(plot_latency(latency_history(context.shelf.catalogue.store), "svg"), media_type="image/svg+xml")


def _problem(context: Context) -> str:
    if missing := context.shelf.fleet.missing():
        return f"{len(missing)} of {len(context.shelf.snapshot.shards)} shards are offline"
    return "too many searches are waiting" if context.service.is_overloaded else ""
