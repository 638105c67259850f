"""The command line. Results go to standard output, and progress and errors to standard error."""

import argparse
import gc
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import NoReturn

from bovw.errors import BadCallError, WordspotError
from wordspot.commands import (
    demo,
    detect,
    evaluate,
    ingest,
    inspect,
    latency,
    reindex,
    schedule,
    search,
    serve,
    status,
    upkeep,
)
from wordspot.commands.options import defaults
from wordspot.commands.terminal import say


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadCallError(f"{message} (see {self.prog} --help)")


def make_parser() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """Also return the parser of each command."""
    parser = _Parser(prog="wordspot", description="Search scanned books that OCR can't read.")
    parser.add_argument("--version", action="version", version=f"wordspot {version('wordspot')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for name, module in {
        "demo": demo, "ingest": ingest, "search": search, "serve": serve,
        "status": status, "inspect": inspect, "detect": detect, "eval": evaluate,
        "reindex": reindex, "schedule": schedule, "latency": latency,
    }.items():  # fmt: skip
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_options(command)
        command.set_defaults(run=module.run)
    upkeep.add_commands(commands)
    return parser, commands.choices


def run(arguments: Sequence[str]) -> int:
    parser, commands = make_parser()
    try:
        options = parser.parse_args(arguments)
        if "index" in options:
            commands[options.command].set_defaults(**defaults(options.config, vars(options)))
            options = parser.parse_args(arguments)
            if not options.index:
                raise BadCallError("name the index with --index, WORDSPOT_INDEX or wordspot.toml")
        return int(options.run(options))
    except WordspotError as error:
        say(f"wordspot: {error}")
        return error.exit_code
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        say(f"wordspot: {error.filename}: {error.strerror}" if error.filename else f"wordspot: {error}")
        return 1
    except KeyboardInterrupt:
        return 130


def main() -> None:
    # Matrices here are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()  # at exit, Python would look for cycles among all the libraries' objects
    sys.exit(code)
