"""Register the nightly ingest and the periodic reindex with Prefect, and run them when they are due."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import asdict, dataclass
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from prefect import serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from bovw.errors import BadCallError, WordspotError
from flows.scheduled import nightly_ingest, periodic_reindex
from flows.settings import Settings
from storage.books import digest

_START_SECONDS = 180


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
                concurrency_limit=ConcurrencyLimitConfig(
                    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
                ),
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for flow, cron in zip((nightly_ingest, periodic_reindex), crons, strict=True)
        ]
        tell(
            f"Ingest runs at '{timetable.ingest_cron}' and reindex at '{timetable.reindex_cron}', {timetable.timezone}."
        )
        tell(f"Runs and their reports are at {url.removesuffix('/api')} (Ctrl+C stops)")
        serve(*deployments, limit=1, print_starting_message=False)  # type: ignore[arg-type]


@contextmanager
def _api(port: int) -> Iterator[str]:
    """Yield the configured Prefect API, or else start a server on loopback."""
    if url := get_current_settings().api.url:
        yield url
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise WordspotError(
            f"port {port} is taken; set PREFECT_API_URL to use that server, or choose --prefect-port"
        ) from None
    url = os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    # Prefect's own default lets any web page in the operator's browser call the API.
    environment = {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url.removesuffix("/api")} | os.environ
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for(url, server)
            with temporary_settings({PREFECT_API_URL: url}):
                yield url
        finally:
            server.terminate()


def _wait_for(url: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(f"{url}/health", trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.5)
    raise WordspotError("the Prefect server did not start")
