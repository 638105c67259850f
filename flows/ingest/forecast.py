"""A dry run: plan an ingest, and time a sample of its pages, writing nothing."""

import time
from functools import partial

from bovw.errors import UnreadableError
from flows.cluster.guard import guarded_map
from flows.cluster.jobs import PageJob, Target, sample_of
from flows.cluster.pages import extract
from flows.ingest.flow import planned
from flows.runs.reports import Forecast
from flows.settings import Settings
from storage.books import name_of

_SAMPLE_PAGES = 24
_BUILDING_TIME, _POSTINGS_BYTES = 1.2, 1.2
"""What building shards adds to the time and the size of the pages as read."""


def forecast(settings: Settings) -> Forecast:
    with planned(settings, writing=False) as (lister, _, _, plan):
        client, target = lister.workers(), lister.target
        sample, workers = sample_of(plan.pages, lambda job: job.page, _SAMPLE_PAGES), sum(client.nthreads().values())
        results = guarded_map(client, partial(_measure, target), sample, settings.page_seconds)
        costs = [result for _, result in results if not isinstance(result, UnreadableError)] or [(0.0, 0)]
    # A worker's first page also pays for loading the encoder.
    times = sorted(seconds for seconds, _ in costs)[: max(1, len(costs) - min(workers, len(costs) // 2))]
    hours = _BUILDING_TIME * len(plan.pages) * sum(times) / len(times) / workers / 3600
    size = _POSTINGS_BYTES * len(plan.pages) * sum(size for _, size in costs) / len(costs)
    notes = plan.notes + [failure.cause for failure in plan.failed_sources]
    notes += [f"{name_of(*key)} may still be being copied, and would wait" for key in plan.waiting]
    return Forecast(
        [(job.book.name, len(job.pages)) for job in plan.jobs], plan.unchanged, notes, workers, hours, round(size)
    )


def _measure(target: Target, job: PageJob) -> tuple[float, int]:
    started = time.perf_counter()
    page = extract(target, job)
    return time.perf_counter() - started, sum(array.nbytes for array in page.arrays.values())
