"""The register: what the operator has said of books, and the other places where their scans have been seen."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bovw.errors import BadIndexError
from storage.books import Key, digest, first_id
from storage.index.store import Store

OPEN, SNIPPETS, HIDDEN = ACCESS = ("open", "snippets", "hidden")
"""From the least strict to the most."""


def strictest(*levels: str) -> str:
    return max(levels, key=ACCESS.index)


class Copy(NamedTuple):
    """A place that holds the same files as a book, and is not searched."""

    source: str
    path: str
    version: str
    book: str
    content: str

    @property
    def key(self) -> Key:
        return self.source, self.path


@dataclass
class Register:
    """Books are named by their ids."""

    fields: dict[str, dict[str, str]] = field(default_factory=dict)
    access: dict[str, str] = field(default_factory=dict)
    inherited: dict[str, str] = field(default_factory=dict)
    """For a book that no row restricted, the restricted one with which it shares pages."""
    default_access: str = OPEN
    rules: dict[str, dict[str, str]] = field(default_factory=dict)
    """The access that rows last gave, by source (or "") and name. It holds for whatever comes to that name later."""
    names: dict[str, list[Key]] = field(default_factory=dict)
    """For a book that has moved, every place where it has been."""
    copies: list[Copy] = field(default_factory=list)

    def access_of(self, book: str) -> str:
        return self.access.get(book, self.default_access)

    def set_access(self, book: str, level: str) -> None:
        self.access[book] = level
        self.inherited.pop(book, None)

    def draft(self) -> Register:
        """Return a copy to change. The values in its tables are shared, so replace them and don't change them."""
        return replace(self, **{name: value.copy() for name, value in vars(self).items() if not isinstance(value, str)})


def keep_register(store: Store, register: Register) -> str:
    content = {"format": 2} | vars(register)
    store.write(f"metadata/{digest(content)}.json", json.dumps(content).encode())
    return digest(content)


def load_register(store: Store, name: str) -> Register:
    try:
        content = json.loads(store.read(f"metadata/{name}.json")) if name else {}
    except FileNotFoundError, ValueError:
        content = {}
    if name and digest(content) != name:
        raise BadIndexError(f"the index is damaged: metadata/{name}.json is missing or not whole")
    if content.get("format") != 2:
        return _from_format_1(content)
    del content["format"]
    names = {book: list(map(tuple, keys)) for book, keys in content["names"].items()}
    return Register(**content | {"names": names, "copies": [Copy(*row) for row in content["copies"]]})


def _from_format_1(by_source: dict[str, Any]) -> Register:
    """Format 1 holds fields by source and path, with `access` among them."""
    register = Register()
    for source, by_path in by_source.items():
        for path, fields in by_path.items():
            if "access" in fields:
                register.access[first_id((source, path))] = fields.pop("access")
            register.fields[first_id((source, path))] = fields
    return register
