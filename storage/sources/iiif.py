"""Read a book's pages and description from a IIIF manifest, version 2 or 3."""

import json
from typing import Any

import regex

from bovw.errors import UnreadableError
from storage.books import Page
from storage.sources.limits import MOST_PAGES_IN_A_FILE

_LABELS = {
    "author": "author|creator|auteur|autor|verfasser",
    "year": "date|year|publication date|published|jahr|erscheinungsjahr",
    "language": "language|langue|sprache",
    "shelf_mark": "shelf ?mark|call number|cote|signatur",
}


def read_manifest(content: bytes) -> tuple[list[Page], dict[str, str]]:
    try:
        manifest = json.loads(content)
    except ValueError, RecursionError:
        raise UnreadableError("not a IIIF manifest: not JSON, or nested too deep") from None
    if not isinstance(manifest, dict) or _kind(manifest) != "Manifest":
        raise UnreadableError("not a IIIF manifest; for a collection, name its manifests")
    canvases = manifest.get("items") or _first(manifest.get("sequences")).get("canvases") or []
    if len(canvases) > MOST_PAGES_IN_A_FILE:
        raise UnreadableError(f"{len(canvases):,} canvases is over the limit of {MOST_PAGES_IN_A_FILE:,}")
    metadata = {"title": _text(manifest.get("label"))}
    for entry in manifest.get("metadata") or []:
        for field, labels in _LABELS.items():
            if regex.fullmatch(rf"(?i)({labels})(\(s\)|s)?", _text(entry.get("label"))):
                metadata.setdefault(field, _text(entry.get("value")))
    return [_page(canvas) for canvas in canvases], {field: value for field, value in metadata.items() if value}


def _page(canvas: dict[str, Any]) -> Page:
    painting = _first(canvas.get("images")) or _first(_first(canvas.get("items")).get("items"))
    image = _first(painting.get("resource") or painting.get("body"))
    if _kind(image) == "Choice":
        image = _first(image.get("default") or image.get("items"))
    service = _first(image.get("service"))
    # The resource's own address is often a small preview.
    size = (
        "max"
        if "ImageService3" in str(service.get("type", service.get("@type")))
        or "image/3" in str(service.get("@context"))
        else "full"
    )
    url = f"{_id(service).rstrip('/')}/full/{size}/0/default.jpg" if _id(service) else _id(image)
    place = f"{_id(canvas)}#xywh=0,0,{int(canvas.get('width') or 0)},{int(canvas.get('height') or 0)}"
    return Page(url or _id(canvas), canvas=place, error="" if url else "the canvas has no image")


def _first(value: Any) -> dict[str, Any]:
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}


def _id(node: dict[str, Any]) -> str:
    return str(node.get("id") or node.get("@id") or "")


def _kind(node: dict[str, Any]) -> str:
    return str(node.get("type") or node.get("@type")).rpartition(":")[2]


def _text(value: Any) -> str:
    """Values come plain, in lists, or by language, and may hold HTML."""
    if isinstance(value, dict):
        return _text(value.get("@value") or value.get("en") or next(iter(value.values()), ""))
    if isinstance(value, list):
        return _text(value[0]) if value else ""
    text = str(value or "").strip()
    return regex.sub("<[^>]*>", "", text) if text.startswith("<") and text.endswith(">") else text
