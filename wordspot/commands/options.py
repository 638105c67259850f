"""Options that commands share, and their defaults: flags go first, then the environment, then wordspot.toml."""

import argparse
import os
import tomllib
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from bovw.errors import BadCallError
from flows.settings import PATHS, Settings
from storage.locations import absolute, absolute_source

_SWITCHES = ("strict", "detect", "public")
_SETTABLE = {
    *(field.name for field in fields(Settings) if field.name != "retry_failed"),
    *("ingest_cron", "reindex_cron", "timezone", "prefect_port"),
    *("host", "port", "token", "public", "base_url", "allow_origin", "shard_cluster", "replicas"),
}


def add_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--index", metavar="DIR", help="the index: a folder or an s3:// prefix")
    parser.add_argument("--config", metavar="FILE", help="settings (default: wordspot.toml, if it is here)")


def add_cluster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", help="frames (default), sift, hamming, dolf, surf or rootsift")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to use in place of local workers")
    parser.add_argument("--workers", type=positive, metavar="N", help="local workers (default: one for each core)")
    parser.add_argument(
        "--pages-a-shard", type=positive, default=Settings.pages_a_shard, metavar="N", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--page-seconds",
        type=positive,
        default=Settings.page_seconds,
        metavar="N",
        help="time limit for a page (default: %(default)s)",
    )
    add_tls(parser)


def add_tls(parser: argparse.ArgumentParser) -> None:
    for part in ("ca", "cert", "key"):
        parser.add_argument(f"--tls-{part}", metavar="FILE", help="for a tls:// cluster")


def add_sources(parser: argparse.ArgumentParser, settle_minutes: int) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        default=[],
        metavar="SOURCE",
        help="a folder, file, s3:// prefix or manifest URL, or NAME=that",
    )
    parser.add_argument(
        "--boxes", metavar="PATH", help="your own word boxes: a table, or ALTO, PAGE XML or hOCR, or a folder of these"
    )
    parser.add_argument(
        "--metadata", metavar="FILE", help="a table of books: book, title, author, year, access and so on"
    )
    add_default_access(parser)
    parser.add_argument("--detect", action="store_true", help="these are photographs: detect their text first")
    parser.add_argument("--strict", action="store_true", help="commit nothing if any page fails")
    parser.add_argument(
        "--settle-minutes",
        type=amount,
        default=settle_minutes,
        metavar="N",
        help="leave books changed this recently for the next run (default: %(default)s)",
    )


def add_default_access(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--default-access",
        metavar="ACCESS",
        help="open, snippets or hidden, for books that no row names; the index keeps it (at first: open)",
    )


def flow_options(options: argparse.Namespace) -> dict[str, Any]:
    names = {field.name for field in fields(Settings)} - {"index", "sources"}
    return {name: value for name, value in vars(options).items() if name in names}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")
    return float(text)


def defaults(config: str | None, wanted: Iterable[str]) -> dict[str, Any]:
    """Values stay text, so that argparse checks them as it does flags."""
    config = config or os.environ.get("WORDSPOT_CONFIG")
    file = Path(config or "wordspot.toml")
    found = _from_file(file) if config or file.exists() else {}
    for name in _SETTABLE:
        if value := os.environ.get(f"WORDSPOT_{name.upper()}"):
            found[name] = value.split(",") if name == "sources" else value
    for name in found.keys() & _SWITCHES:
        if found[name].lower() not in ("true", "false", "1", "0"):
            raise BadCallError(f"the setting {name} is {found[name]!r}, and must be true or false")
        found[name] = found[name].lower() in ("true", "1")
    return {name: found[name] for name in wanted if name in found}


def _from_file(file: Path) -> dict[str, Any]:
    """Paths count from the file's own folder."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadCallError(f"can't read {file}: {getattr(error, 'strerror', error)}") from error
    found: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) not in _SETTABLE:
            raise BadCallError(f"{file}: there is no setting {key!r}; there are: {', '.join(sorted(_SETTABLE))}")
        if name == "sources":
            listed = value if isinstance(value, list) else [value]
            found[name] = [absolute_source(str(source), file.parent) for source in listed]
        else:
            found[name] = absolute(str(value), file.parent) if name in PATHS else str(value)
    return found
