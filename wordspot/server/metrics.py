"""What the server counts, for Prometheus."""

from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from storage.index.runs import CAUSES, DONE, FAILED, PARTIAL, Run
from wordspot.answers import Answer

_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"wordspot_{name}", meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(f"wordspot_{name}_seconds", meaning, labels, registry=registry, buckets=_BUCKETS)

        self._searches = histogram("search", "Time to answer a search", "kind")
        self._stages = histogram("stage", "Time in each stage of a search", "kind", "stage")
        self.refused = Counter("wordspot_refused", "Searches refused for overload", registry=registry)
        self._partial = Counter("wordspot_partial", "Answers that lacked some shards", registry=registry)
        self.words, self.shards = gauge("words", "Words that readers can search"), gauge("shards", "Live shards")
        self.missing = gauge("shards_missing", "Shards that no worker holds")
        self.snapshot = gauge("snapshot", "The number of the snapshot being served")
        self.stale = gauge("snapshot_stale", "1 while the latest snapshot can't be taken up")
        self.ingested = gauge("last_ingest_timestamp_seconds", "When an ingest last ran to its end")
        self._run_time = gauge("last_run_timestamp_seconds", "When the last run of a kind ended", "kind")
        self._run_result = gauge("last_run_result", "1 for how the last run of a kind ended", "kind", "result")
        self._run_cause = gauge("last_run_cause", "1 for each reason why it was not wholly done", "kind", "cause")

    def show_run(self, run: Run) -> None:
        self._run_time.labels(run.kind).set(datetime.fromisoformat(run.time).timestamp())
        for result in (DONE, PARTIAL, FAILED):
            self._run_result.labels(run.kind, result).set(result == run.result)
        for cause in CAUSES:
            self._run_cause.labels(run.kind, cause).set(cause in run.causes)

    def observe(self, kind: str, answer: Answer) -> None:
        self._searches.labels(kind).observe(answer.ms / 1000)
        for stage, ms in answer.stages.items():
            self._stages.labels(kind, stage).observe(ms / 1000)
        self._partial.inc(answer.partial)
