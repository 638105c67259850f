"""What the API takes and gives."""

from typing import Literal

from pydantic import Base64Bytes, BaseModel, Field

from bovw.arrays import Box
from wordspot.requests import Asked

MOST_HITS = 10_000


class Options(BaseModel):
    top: int = Field(20, ge=1, le=MOST_HITS, description="How many hits to return.")
    offset: int = Field(0, ge=0, le=MOST_HITS, description="How many hits to skip.")
    all: bool = Field(False, description="Find every confident hit, to count or order them, and some less likely ones.")
    order: Literal["score", "reading"] = Field("score", description="Reading order implies `all`.")
    format: Literal["json", "csv"] = Field("json", description="CSV holds all confident hits.")
    books: list[str] = Field([], description="Search only the books with these names or ids.")
    where: list[str] = Field([], description="Such as `language=kan`, `title~voyage` or `year=1700..1799`.")
    right: list[str] = Field([], description="Ids of hits that are right.")
    wrong: list[str] = Field([], description="Ids of hits that are wrong.")
    script: str | None = Field(None, description="Turn Latin letters into this Indic script.")
    scheme: Literal["iast", "itrans"] = "iast"


class QueryString(Options):
    q: str | None = Field(
        None, description="A word or phrase. `*` is any part of a word, and `+` joins words on a page."
    )
    box: str | None = Field(None, pattern=r"^(-?[0-9]{1,6},){3}[0-9]{1,6}$", description="x,y,w,h on `page` of `book`.")
    book: str | None = None
    page: int | None = None


class Posted(Options, Asked):  # type: ignore[misc]
    image: Base64Bytes | None = Field(None, description="A picture of the word, in base64.")


class HitModel(BaseModel):
    id: str = Field(description="For `/api/cutouts/{id}`, `right` and `wrong`.")
    source: str
    book: str
    book_id: str
    title: str
    page: int
    file: str
    box: Box
    score: float
    confident: bool
    guess: str = Field(description="The encoder's likeliest reading, which may be wrong.")
    parts: list[Box] | None = Field(None, description="One box for each line, where a hit spans several.")
    snippet_only: bool


class AnswerModel(BaseModel):
    id: str | int | float | None = None
    ms: float
    snapshot: int
    complete: bool = Field(description="Whether `counts` covers every confident hit in the library.")
    partial: bool = Field(description="Whether some shards were offline.")
    missing: list[str] = Field(description="The books in those shards.")
    counts: dict[str, int] = Field(description="Confident hits by the id of their book.")
    next_offset: int | None = Field(description="Where the next page of hits starts, if there may be one.")
    hits: list[HitModel]


class BookModel(BaseModel):
    id: str
    source: str
    name: str
    title: str
    pages: int
    access: Literal["open", "snippets"]
    metadata: dict[str, str]
    manifest: str | None


class BooksModel(BaseModel):
    total: int
    books: list[BookModel]


class PageModel(BaseModel):
    page: int
    width: int
    height: int
    words: int
    image_service: str | None = Field(description="A IIIF image service, unless the page could not be read.")


class LibraryModel(BaseModel):
    books: int
    pages: int
    words: int
    fields: dict[str, list[str]] = Field(description="Each field of the metadata, with its values where they are few.")


class Problem(BaseModel):
    error: str
