# For sites that run Prefect work pools, in place of `wordspot schedule`. The pool's workers need wordspot installed.
#     prefect deploy --all --prefect-file deploy/prefect.yaml
# Start the worker with `--limit 1`. A deployment's own limit would stay taken after a run was killed.
name: wordspot
pull: []

definitions:
  common: &common
    work_pool: { name: wordspot, job_variables: { env: { PYTHONSAFEPATH: "1" } } }
    parameters:
      settings:
        index: /var/lib/wordspot/index
        sources: [/srv/scans]
        settle_minutes: 15

deployments:
  - <<: *common
    name: nightly
    entrypoint: flows.scheduled.nightly_ingest
    schedules: [{ cron: "0 2 * * *", timezone: UTC }]
  - <<: *common
    name: weekly
    entrypoint: flows.scheduled.periodic_reindex
    schedules: [{ cron: "0 14 * * 0", timezone: UTC }]
