"""Search for scanned books that OCR can't read."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

for _name in ("bovw", "storage", "flows"):
    _spec = find_spec(_name)
    _origin = Path(_spec.origin or "") if _spec else None
    if _origin and _origin.parent != Path(__file__).parent.with_name(_name):
        raise ImportError(
            f"{_origin} hides wordspot's own package {_name!r}; rename it, or run Python with -P or PYTHONSAFEPATH=1"
        )

if TYPE_CHECKING:
    from bovw.errors import WordspotError
    from wordspot.answers import Answer, Hit
    from wordspot.library import Library

__all__ = ["Answer", "Hit", "Library", "WordspotError"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `wordspot --help` waits for no numerical library."""
    if name not in __all__:
        raise AttributeError(f"module 'wordspot' has no attribute {name!r}")
    from wordspot import library

    return getattr(library, name)
