"""No container is started: the Compose file's own commands run as processes on loopback."""

import configparser
import os
import re
import shlex
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import yaml

from tests.support import ROOT, eventually, free_port, is_listening, program, running, write_book
from wordspot.server.metrics import Metrics

DEPLOY = ROOT / "deploy"
COMPOSE = (DEPLOY / "compose.yaml").read_text()


def test_only_the_server_is_published_and_no_secret_has_a_default():
    assert [name for name, service in yaml.safe_load(COMPOSE)["services"].items() if "ports" in service] == ["server"]
    assert set(re.findall(r"(?:PASSWORD|SECRET_ACCESS_KEY|TOKEN): \$\{\w+(..)", COMPOSE)) == {":?"}
    assert re.findall(r"^USER (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]


def test_alerts_and_dashboard_use_metrics_that_exist():
    offered = {metric.name for metric in Metrics().registry.collect()}
    for file in (DEPLOY / "monitoring").iterdir():
        assert yaml.safe_load(file.read_text())
        used = set(re.findall(r"\b(wordspot_\w+?)(?:_bucket|_sum|_count|_total)?\b", file.read_text()))
        assert used and used <= offered


def test_the_systemd_units_call_commands_that_take_their_settings(cli, tmp_path):
    settings = (DEPLOY / "wordspot.toml").read_text().replace("/var/lib/wordspot/", "").replace('"UTC"', '"Mars"')
    (tmp_path / "settings.toml").write_text(settings)
    for name, last_check in (("serve", "index does not exist"), ("schedule", "bad schedule")):
        unit = configparser.ConfigParser(strict=False, interpolation=None)
        unit.read(DEPLOY / f"systemd/wordspot-{name}.service")
        assert last_check in cli(*shlex.split(unit["Service"]["ExecStart"])[1:-1], "settings.toml").err


def test_the_compose_services_work_together(tmp_path):
    write_book(tmp_path / "scans/book", "elephant")
    ports = {usual: free_port() for usual in ("9000", "4200", "8786", "8000")}
    text = re.sub(r"\$\{\w+:\?[^}]*\}", "a-long-secret", COMPOSE)
    text = re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", text)
    text = re.sub(r"0\.0\.0\.0|(?<=//)(store|prefect|scheduler)", "127.0.0.1", text)
    text = re.sub(r"\b(9000|4200|8786|8000)\b", lambda usual: str(ports[usual[0]]), text)
    services = yaml.safe_load(re.sub(r"/(scans|data)\b", rf"{tmp_path}/\1", text))["services"]
    path = os.pathsep.join(str(Path(program(name)).parent) for name in ("wordspot", "minio", "sh"))
    machine = {"PATH": path, "PREFECT_HOME": str(tmp_path / "prefect"), "DO_NOT_TRACK": "1"}
    machine |= {"WORDSPOT_SETTLE_MINUTES": "0", "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    api = f"http://127.0.0.1:{ports['4200']}/api"

    def listed(kind):
        with suppress(httpx.HTTPError):
            return httpx.post(f"{api}/{kind}/filter").raise_for_status().json()
        return []

    def create(path, **fields):
        """Prefect refuses a write while its SQLite file is locked, and its own client then tries again too."""
        eventually(lambda: httpx.post(f"{api}/{path}", json=fields, timeout=30).is_success, 30, pause=0.5)

    with ExitStack() as stack:

        def start(name, *options, port=None):
            command = [*services[name].get("entrypoint", ()), *services[name]["command"], *options]
            stack.enter_context(running(*command, port=port, cwd=tmp_path, env=machine | services[name]["environment"]))

        start("prefect")
        start("store", port=ports["9000"])
        start("scheduler", "--dashboard-address", "127.0.0.1:0")
        start("worker", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
        eventually(lambda: is_listening(ports["4200"]))
        start("schedule")
        eventually(lambda: len(listed("deployments")) == 2, pause=0.5)
        nightly = next(entry for entry in listed("deployments") if entry["entrypoint"].endswith("ingest"))
        create(f"deployments/{nightly['id']}/create_flow_run")
        eventually(lambda: listed("artifacts"), 150, pause=0.5)
        start("server", port=ports["8000"])
        search = f"http://127.0.0.1:{ports['8000']}/api/search?q=elephant"
        assert httpx.get(search, timeout=30).status_code == 401
        assert httpx.get(search, headers={"authorization": "Bearer a-long-secret"}).json()["hits"][0]["confident"]

        create("work_pools/", name="wordspot", type="process")
        deploy = [program("prefect"), "--no-prompt", "deploy", "--all", "--prefect-file", DEPLOY / "prefect.yaml"]
        subprocess.run(deploy, env=os.environ | machine | {"PREFECT_API_URL": api}, cwd=tmp_path, check=True)
        assert {"nightly", "weekly"} < {entry["name"] for entry in listed("deployments")}
