# Prometheus rules, for a scrape job named wordspot.
groups:
  - name: wordspot
    rules:
      - alert: WordspotDown
        expr: up{job="wordspot"} == 0
        for: 2m
        annotations: { summary: The query server does not answer. }
      - alert: WordspotIngestOverdue
        expr: time() - wordspot_last_ingest_timestamp_seconds > 36 * 3600
        for: 10m
        annotations: { summary: No ingest has run to its end for 36 hours. See the runs in Prefect. }
      - alert: WordspotRunFailed
        expr: wordspot_last_run_result{result="failed"} == 1
        for: 15m
        annotations: { summary: "The last {{ $labels.kind }} failed. wordspot status says why." }
      - alert: WordspotRunPartial
        expr: wordspot_last_run_cause{cause=~"source|held_back"} == 1
        for: 15m
        annotations: { summary: "The last ingest left books out ({{ $labels.cause }}). wordspot status says which." }
      - alert: WordspotShardsMissing
        expr: wordspot_shards_missing > 0
        for: 2m
        annotations: { summary: "Some shards have no worker, so answers are partial." }
      - alert: WordspotSnapshotStale
        expr: wordspot_snapshot_stale == 1
        for: 5m
        annotations: { summary: The server can't open the latest snapshot. Run wordspot verify. }
      - alert: WordspotOverloaded
        expr: rate(wordspot_refused_total[5m]) > 0
        for: 10m
        annotations: { summary: The server is refusing searches. Add a server. }
      - alert: WordspotSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(wordspot_search_seconds_bucket{kind="text"}[10m]))) > 0.5
        for: 15m
        annotations: { summary: One typed search in twenty takes over half a second. }
