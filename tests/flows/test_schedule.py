import subprocess
from contextlib import suppress

import httpx

from tests.support import WORDSPOT, eventually, found, free_port, running, write_book
from wordspot import Library


def test_a_cron_schedule_ingests_and_reports_to_prefect(cluster, tmp_path):
    write_book(tmp_path / "scans/book", "elephant")
    (tmp_path / "scans/[click](x).pdf").write_bytes(b"")
    (tmp_path / "storage.py").write_text("raise SystemExit('the wrong module')")
    port = free_port()
    (tmp_path / "wordspot.toml").write_text(f"""
        index = "index"
        sources = ["scans"]
        cluster = "{cluster}"
        settle_minutes = 0
        ingest_cron = "* * * * * */20"
        timezone = "Asia/Kolkata"
        prefect_port = {port}
    """)
    api = f"http://127.0.0.1:{port}/api"

    def listed(kind, **filters):
        with suppress(httpx.TransportError):
            return httpx.post(f"{api}/{kind}/filter", json=filters).raise_for_status().json()
        return []

    def completed(flow="wordspot-ingest"):
        done = {"state": {"type": {"any_": ["COMPLETED"]}}}
        return listed("flow_runs", flows={"name": {"any_": [flow]}}, flow_runs=done)

    hurry = {"PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2", "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    with running(WORDSPOT, "schedule", cwd=tmp_path, env=hurry, stderr=None):
        eventually(completed, seconds=150, pause=1)
        report = min(listed("artifacts"), key=lambda artifact: artifact["created"])["data"]
        assert "| Pages | 1 |" in report
        assert "Median search, ms" in report
        assert "[click]" not in report
        assert found(Library(tmp_path / "index"), "elephant") == [("book", 1)]
        eventually(lambda: any(task["name"].startswith("read pages") for task in listed("task_runs")))

        subprocess.run(["env", f"PREFECT_API_URL={api}", WORDSPOT, "reindex"], cwd=tmp_path, check=True)
        assert completed("wordspot-reindex")
