import os
import subprocess
from contextlib import suppress

import httpx
import psutil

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
        with suppress(httpx.HTTPError):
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


def test_a_schedule_that_is_killed_in_a_run_finishes_it_when_started_again(cluster, tmp_path):
    """Only the schedule's own process and its run are killed, so its Prefect server must end by itself."""
    write_book(tmp_path / "scans/first", "tiger")
    library = Library(tmp_path / "index")
    library.ingest(tmp_path / "scans", cluster=cluster)
    write_book(tmp_path / "scans/second", "elephant")
    os.mkfifo(tmp_path / "books.csv")  # the run waits here, to be killed
    port, env = free_port(), {"PREFECT_HOME": str(tmp_path / "prefect"), "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    command = [WORDSPOT, "schedule", "scans", "--index", "index", "--cluster", cluster, "--metadata", "books.csv"]
    command += [
        "--settle-minutes",
        0,
        "--prefect-port",
        port,
        "--ingest-cron",
        "0 0 1 1 *",
        "--reindex-cron",
        "0 0 1 1 *",
    ]

    def listed(kind):
        with suppress(httpx.HTTPError):
            return httpx.post(f"http://127.0.0.1:{port}/api/{kind}/filter").raise_for_status().json()
        return []

    with running(*command, cwd=tmp_path, env=env) as schedule:
        (nightly,) = eventually(
            lambda: [d for d in listed("deployments") if d["entrypoint"].endswith("ingest")], pause=0.5
        )
        start = f"http://127.0.0.1:{port}/api/deployments/{nightly['id']}/create_flow_run"
        eventually(lambda: httpx.post(start, json={}, timeout=30).is_success, 30)  # its SQLite file may be locked
        eventually(lambda: library.status()["running"], pause=0.5)
        family = [psutil.Process(schedule.pid), *psutil.Process(schedule.pid).children(recursive=True)]
        for process in [process for process in family if "flows.schedule.prefect_server" not in process.cmdline()]:
            process.kill()
        (tmp_path / "books.csv").unlink()
        (tmp_path / "books.csv").write_text("book,title\nsecond,Elephants")
        with running(*command, cwd=tmp_path, env=env):
            ended = {"CRASHED", "COMPLETED"}
            eventually(lambda: ended <= {run["state_type"] for run in listed("flow_runs")}, seconds=300, pause=1)
    assert found(Library(tmp_path / "index"), "elephant") == [("second", 1)]
    assert library.status()["last_runs"]["ingest"]["result"] == "done"
