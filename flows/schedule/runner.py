"""Register the nightly ingest and the periodic reindex with Prefect, and run them when they are due."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import asdict, dataclass
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from prefect import get_client, serve
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterId,
    FlowRunFilter,
    FlowRunFilterState,
    FlowRunFilterStateType,
)
from prefect.client.schemas.objects import StateType
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from bovw.errors import BadCallError, WordspotError
from flows.scheduled import nightly_ingest, periodic_reindex
from flows.settings import Settings
from storage.books import digest
from storage.index.runs import FAILED, KINDS, RUNNING, Run, last_run
from storage.index.store import Store

_START_SECONDS, _END_SECONDS = 180, 5
_OPEN = [StateType.PENDING, StateType.RUNNING]


@dataclass(frozen=True)
class Timetable:
    ingest_cron: str
    reindex_cron: str
    timezone: str
    prefect_port: int


def run_schedule(settings: Settings, timetable: Timetable, tell: Callable[[str], None]) -> None:
    """Run until stopped."""
    try:
        ZoneInfo(timetable.timezone)
        crons = [Cron(text, timezone=timetable.timezone) for text in (timetable.ingest_cron, timetable.reindex_cron)]
    except (ZoneInfoNotFoundError, ValueError) as error:
        raise BadCallError(f"bad schedule: {str(error).strip(chr(39))}") from error
    # Prefect imports from the working folder first, where a user's own `flows` or `storage` may lie.
    os.environ["PYTHONSAFEPATH"] = "1"
    with _api(timetable.prefect_port) as url, TemporaryDirectory() as empty, chdir(empty):
        deployments = [
            flow.to_deployment(
                name=f"index-{digest(settings.index)[:8]}",
                schedule=cron,
                parameters={"settings": asdict(settings)},
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for flow, cron in zip((nightly_ingest, periodic_reindex), crons, strict=True)
        ]
        tell(
            f"Ingest runs at '{timetable.ingest_cron}' and reindex at '{timetable.reindex_cron}', {timetable.timezone}."
        )
        tell(f"Runs and their reports are at {url.removesuffix('/api')} (Ctrl+C stops)")
        for deployment, kind in zip(deployments, KINDS, strict=True):
            if _resume(deployment, last_run(Store(settings.index), kind, ended=False)):
                tell(f"The last {kind} did not finish, so it runs again now.")
        # This limit keeps runs apart. One kept by Prefect's server would stay taken after a kill.
        serve(*deployments, limit=1, print_starting_message=False)  # type: ignore[arg-type]


def _resume(deployment: Any, last: Run | None) -> bool:
    """Close the runs that a killed schedule left open, and start one in their place. Say whether there was need."""
    with get_client(sync_client=True) as client:
        own = deployment.apply()
        left = client.read_flow_runs(
            deployment_filter=DeploymentFilter(id=DeploymentFilterId(any_=[own])),
            flow_run_filter=FlowRunFilter(state=FlowRunFilterState(type=FlowRunFilterStateType(any_=_OPEN))),
        )
        for run in left:
            client.set_flow_run_state(run.id, Crashed(message="The schedule was stopped during this run."), force=True)
        if is_due := bool(left) or (last is not None and last.result in (RUNNING, FAILED)):
            client.create_flow_run_from_deployment(own)
    return is_due


@contextmanager
def _api(port: int) -> Iterator[str]:
    """Yield the configured Prefect API, or else start a server on loopback."""
    if url := get_current_settings().api.url:
        yield url
        return
    _wait_until_free(port)
    url = os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    # Prefect's own default lets any web page in the operator's browser call the API.
    environment = {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url.removesuffix("/api")} | os.environ
    command = [sys.executable, "-m", "flows.schedule.prefect_server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for(url, server)
            with temporary_settings({PREFECT_API_URL: url}):
                yield url
        finally:
            server.terminate()


def _wait_until_free(port: int) -> None:
    """The server of a schedule that was just killed takes a moment to end."""
    deadline = time.monotonic() + _END_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port)).close()
        time.sleep(0.2)
    raise WordspotError(f"port {port} is taken; set PREFECT_API_URL to use that server, or choose --prefect-port")


def _wait_for(url: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(f"{url}/health", trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.5)
    raise WordspotError("the Prefect server did not start")
