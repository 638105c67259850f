"""An ingest's first commit: moves, copies and the table. So a restricted book is never open for a moment."""

from dataclasses import replace

from flows.ingest.plan import Plan
from flows.ingest.writer import Writer
from storage.annotations.metadata import BookRow
from storage.index import changes
from storage.index.access import restrict, ruled_access
from storage.index.catalogue import Catalogue
from storage.index.describing import Described, Names, Place, Role, describe, places_in
from storage.index.moving import relocate
from storage.index.register import OPEN, Register
from storage.index.snapshots import Snapshot


def arrange(writer: Writer, plan: Plan, table: list[BookRow], default_access: str | None) -> Described:
    described = Described()

    def change(catalogue: Catalogue) -> Snapshot:
        nonlocal described
        register = catalogue.register.draft()
        register.default_access = default_access or register.default_access
        moved = {book.id for book in plan.found if catalogue.key_of(book.id) != book.key}
        _apply_rules(catalogue, register, plan, moved)
        snapshot = relocate(catalogue, _without_replaced(catalogue, plan), register, plan.found)
        register.copies = sorted([copy for copy in register.copies if copy.source not in plan.sources] + plan.copies)
        if table:
            described = describe(register, table, _names(catalogue, plan, moved), False, moved)
        changes.follow_scans(catalogue, register)
        return replace(snapshot, metadata=changes.with_register(catalogue, register).metadata)

    writer.commit("metadata" if table or default_access else "moves and copies", change)
    return described


def _apply_rules(catalogue: Catalogue, register: Register, plan: Plan, moved: set[str]) -> None:
    """What earlier tables said of a name holds for a book that comes to it. Only a new book is opened that way."""
    new = {job.book.id for job in plan.jobs} - catalogue.by_id.keys()
    known = {(copy.book, copy.key) for copy in register.copies}
    for book, key, role in plan.places():
        if book in moved | new if role is Role.OWN else (book, key) not in known:
            level = ruled_access(register, key, plan.sources[key[0]])
            if level == OPEN and role is Role.OWN and book in new and book not in register.access:
                register.set_access(book, OPEN)
            restrict(register, book, level)


def _without_replaced(catalogue: Catalogue, plan: Plan) -> Snapshot:
    replaced = [changes.place_of(catalogue, catalogue.by_id[book]) for book in plan.replaced if book in catalogue.by_id]
    held = [entry for entry in catalogue.snapshot.held if entry.id not in plan.replaced]
    return changes.marked(replace(catalogue.snapshot, held=held), replaced)


def _names(catalogue: Catalogue, plan: Plan, moved: set[str]) -> Names:
    left = moved | set(plan.replaced)
    before = (Place(book, key, Role.FORMER if book in left else role) for book, key, role in places_in(catalogue))
    return Names(dict.fromkeys([*before, *plan.places()]), catalogue.snapshot.sources)
