"""The small commands that look after an index."""

import argparse
from typing import TYPE_CHECKING, Any

from bovw.errors import BadCallError
from wordspot.commands.options import add_default_access, add_index, amount, positive
from wordspot.commands.terminal import PARTLY_DONE, counted, plain, say

if TYPE_CHECKING:
    from storage.index.snapshots import Snapshot
    from wordspot.library import Library


def add_commands(commands: Any) -> None:
    parsers = {}
    for run in (metadata, remove, restore, accept, history, rollback, verify, gc):
        parser = parsers[run] = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        parser.set_defaults(run=lambda options, run=run: run(_library(options), options))
        add_index(parser)
    for run in (remove, restore, accept):
        parsers[run].add_argument("book", metavar="BOOK")
        parsers[run].add_argument("--source", help="where two sources hold a book of this name")
    parsers[metadata].add_argument("table", nargs="?", metavar="FILE", help="with the column book, and any others")
    add_default_access(parsers[metadata])
    parsers[remove].add_argument("--purge", action="store_true", help="erase it from every snapshot, for good")
    parsers[rollback].add_argument("snapshot", type=positive, metavar="SNAPSHOT")
    parsers[verify].add_argument("--repair", action="store_true", help="drop damaged shards, for ingest to read again")
    parsers[gc].add_argument("--keep-days", type=amount, default=7, metavar="N", help="(default: %(default)s)")
    parsers[gc].add_argument("--dry-run", action="store_true")


def metadata(library: Library, options: argparse.Namespace) -> int:
    """Set books' titles, authors, years, access and so on from a table."""
    if not (options.table or options.default_access):
        raise BadCallError("name a table, or give --default-access")
    strays = library.describe(options.table, options.default_access)
    for stray in strays:
        say(f"wordspot: {stray}")
    _done("The metadata is set", library.view.snapshot)
    return PARTLY_DONE if strays else 0


def remove(library: Library, options: argparse.Namespace) -> int:
    """Take a book out, and keep ingest from bringing it back."""
    snapshot = library.remove(options.book, options.source, options.purge)
    return _done(f"{'Purged' if options.purge else 'Removed'} {options.book}", snapshot)


def restore(library: Library, options: argparse.Namespace) -> int:
    """Let a removed book back in."""
    before = len(library.books())
    snapshot = library.restore(options.book, options.source)
    is_back = len(library.books()) > before
    return _done(f"{options.book} is back" if is_back else f"The next ingest brings {options.book} back", snapshot)


def accept(library: Library, options: argparse.Namespace) -> int:
    """Take a held replacement of a book, though it has fewer pages."""
    return _done(f"Replaced {options.book}", library.accept(options.book, options.source))


def history(library: Library, options: argparse.Namespace) -> int:
    """List the snapshots, latest first."""
    snapshots = library.history()
    for snapshot in snapshots:
        gone = " (cleaned up)" * (snapshot.number < snapshots[0].collected)
        print(plain(f"{snapshot.number:5}  {snapshot.time}  {snapshot.note}{gone}"))
    return 0


def rollback(library: Library, options: argparse.Namespace) -> int:
    """Make an earlier snapshot's content live again. Hidden and removed books stay so."""
    snapshot = library.rollback(options.snapshot)
    return _done(f"Back to snapshot {snapshot.note.removeprefix('rollback to ')}", snapshot)


def verify(library: Library, options: argparse.Namespace) -> int:
    """Check every file of the live snapshot against its checksum."""
    found = library.verify()
    for damage in found:
        books = f", which holds {', '.join(damage.books)}" if damage.books else ""
        print(plain(f"damaged: {damage.file}{books}." + f" To repair: {damage.repair}." * (not options.repair)))
    if found and options.repair:
        _done("Repaired what could be; ingest again to read the dropped books", library.repair())
        found = library.verify()
    elif not found:
        print("The index is whole.")
    return int(bool(found))


def gc(library: Library, options: argparse.Namespace) -> int:
    """Delete the files that have been neither live nor written for a week."""
    files, size = library.gc(options.keep_days, options.dry_run)
    print(f"{'Would delete' if options.dry_run else 'Deleted'} {counted(files, 'file')}, {size / 1e6:,.1f} MB.")
    return 0


def _library(options: argparse.Namespace) -> Library:
    from wordspot.library import Library

    return Library(options.index)


def _done(message: str, snapshot: Snapshot) -> int:
    print(plain(f"{message}. Snapshot {snapshot.number} is live."))
    return 0
