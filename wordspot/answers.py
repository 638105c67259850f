"""What the library answers."""

import base64
import csv
import html
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from bovw.arrays import Box

if TYPE_CHECKING:
    from PIL.Image import Image

_SHOWN_IN_A_NOTEBOOK = 50
_COLUMNS = pa.schema(
    [
        ("source", pa.string()),
        ("book", pa.string()),
        ("title", pa.string()),
        ("page", pa.int64()),
        ("file", pa.string()),
    ]
    + [(side, pa.int64()) for side in "xywh"]
    + [("score", pa.float64()), ("confident", pa.bool_()), ("guess", pa.string())]
)


@dataclass(frozen=True, slots=True)
class Hit:
    source: str
    book: str
    book_id: str
    title: str
    page: int
    """From 1, within the book."""
    file: str
    box: Box
    score: float
    """An estimate of the chance that the hit is right."""
    confident: bool
    guess: str
    """The encoder's likeliest reading. It may be wrong where the hit is right."""
    parts: tuple[Box, ...] = ()
    """One box for each line, where a hit spans several. `box` is the first in reading order."""
    order: tuple[int, int, int] = field(default=(0, 0, 0), repr=False, compare=False)
    """Sorts hits in reading order."""

    def to_json(self) -> dict[str, Any]:
        left_out = ("order",) if self.parts else ("order", "parts")
        return {name: getattr(self, name) for name in self.__slots__ if name not in left_out}


@dataclass(frozen=True)
class Answer:
    hits: list[Hit]
    complete: bool
    """Whether every confident hit in the library is among `hits`."""
    ms: float
    snapshot: int
    missing: list[str]
    """The books that could not be searched, because no worker holds their shard just now."""
    stages: dict[str, float] = field(repr=False, compare=False)
    """Where the milliseconds went."""
    cut_outs: Callable[[Sequence[Hit]], list[Image | None]] = field(repr=False, compare=False)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    @property
    def partial(self) -> bool:
        return bool(self.missing)

    def counts(self) -> Counter[str]:
        """Return the number of confident hits by the id of their book."""
        return Counter(hit.book_id for hit in self.hits if hit.confident)

    def pictures(self) -> list[Image | None]:
        """Return each hit cut out in its line, or None where its scan is missing."""
        return self.cut_outs(self.hits)

    def to_json(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("snapshot", "complete", "partial", "missing")}
        return {"ms": round(self.ms, 2), **facts, "hits": [hit.to_json() for hit in self.hits]}

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_pylist(self._rows(), _COLUMNS)

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def to_csv(self) -> str:
        """The mark at the start tells spreadsheets that the text is UTF-8."""
        text = io.StringIO("\ufeff")
        text.seek(1)
        rows = ([_as_text(row[name]) for name in _COLUMNS.names] for row in self._rows())
        csv.writer(text).writerows([_COLUMNS.names, *rows])
        return text.getvalue()

    def _rows(self) -> list[dict[str, Any]]:
        return [hit.to_json() | dict(zip("xywh", hit.box, strict=True)) for hit in self.hits]

    def _repr_html_(self) -> str:
        shown, figures = self.hits[:_SHOWN_IN_A_NOTEBOOK], []
        for hit, picture in zip(shown, self.cut_outs(shown), strict=True):
            content, caption = io.BytesIO(), html.escape(f"{hit.score:.2f} {hit.title or hit.book}, p. {hit.page}")
            if picture:
                picture.save(content, "JPEG")
            image = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}">'
            shown_hit = f"{image * bool(picture)}<figcaption>{caption}</figcaption>"
            figures.append(f'<figure style="display:inline-block;margin:4px">{shown_hit}</figure>')
        return f"<p>{self.counts().total()} confident of {len(self)} hits, in {self.ms:.1f} ms</p>{''.join(figures)}"


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a title as a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and (cell[:1] in ("\t", "\r") or cell.lstrip()[:1] in tuple("=+-@"))
        else cell
    )
