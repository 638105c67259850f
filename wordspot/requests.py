"""Queries as JSON, for batch files and the server."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bovw.errors import BadCallError

_Side = Annotated[float, Field(ge=-1e7, le=1e7)]


class Asked(BaseModel):
    """One of `text`, `image`, or `box` with its page: `file`, or `book` and `page`."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str | int | float | None = None
    text: str | None = None
    box: tuple[_Side, _Side, _Side, _Side] | None = None
    file: str | None = None
    book: str | None = None
    page: int | None = None
    source: str | None = None
    books: list[str] | None = None
    where: list[str] | None = None
    script: str | None = None
    scheme: str | None = None

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `Library.search`."""
        return {name: value for name, value in self if name != "id" and value is not None}


class BatchLine(Asked):
    image: str | None = None

    class Named(BaseModel):
        id: str | int | float | None = None


def parse[Model: BaseModel](model: type[Model], text: str | bytes) -> Model:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise BadCallError(first_problem(error.errors())) from error


def first_problem(problems: Any) -> str:
    place = ".".join(map(str, problems[0]["loc"]))
    return f"{place}: {problems[0]['msg']}" if place else str(problems[0]["msg"])
