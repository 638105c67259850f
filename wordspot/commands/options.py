"""Options that commands share, and their defaults: flags go first, then the environment, then wordspot.toml."""

import argparse
import os
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from flows.settings import Settings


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
    config = config or os.environ.get("WORDSPOT_CONFIG")
    file = Path(config) if config else Path("wordspot.toml") if Path("wordspot.toml").exists() else None
    if not (file or any(name.startswith("WORDSPOT_") for name in os.environ)):
        return {}
    from wordspot.commands.configuration import read_configuration  # pydantic takes a tenth of a second to import

    return read_configuration(file).model_dump(include=set(wanted), exclude_none=True)
