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
    metadata = {
        "title": _text(manifest.get("label")),
        "rights": _text(manifest.get("rights") or manifest.get("license")),
    }
    for entry in manifest.get("metadata") or []:
        for field, labels in _LABELS.items():
            if regex.fullmatch(rf"(?i)({labels})(\(s\)|s)?", _text(entry.get("label"))):
                metadata.setdefault(field, _text(entry.get("value")))
    return [_page(canvas) for canvas in canvases], {field: value for field, value in metadata.items() if value}


def _page(canvas: dict[str, Any]) -> Page:
    painting = _first(canvas.get("images")) or _first(_first(canvas.get("items")).get("items"))
    url = _image_url(_first(painting.get("resource") or painting.get("body")), {})
    place = f"{_id(canvas)}#xywh=0,0,{int(canvas.get('width') or 0)},{int(canvas.get('height') or 0)}"
    return Page(url or _id(canvas), canvas=place, error="" if url else "the canvas has no image")


def _image_url(body: dict[str, Any], selector: dict[str, Any]) -> str:
    """Ask the image service where there is one, as the resource's own address is often a small preview."""
    if _kind(body) == "Choice":
        return _image_url(_first(body.get("default") or body.get("items") or body.get("item")), selector)
    if _kind(body) == "SpecificResource":
        source = body.get("source") or body.get("full")
        return _image_url({"id": source} if isinstance(source, str) else _first(source), _first(body.get("selector")))
    services = [service for service in _listed(body.get("service")) if isinstance(service, dict) and _id(service)]
    for service in services:
        if version := _image_api_version(service):
            region, rotation = selector.get("region", "full"), selector.get("rotation", 0)
            size, quality = "max" if version == 3 else "full", "native" if version == 1 else "default"
            return f"{_id(service).removesuffix('/info.json').rstrip('/')}/{region}/{size}/{rotation}/{quality}.jpg"
    return _id(body)


def _image_api_version(service: dict[str, Any]) -> int:
    """Return 0 for a service of another kind, such as a login."""
    kind, context, profile = (
        service.get("type") or service.get("@type"),
        service.get("@context"),
        service.get("profile"),
    )
    if found := regex.search(r"(?:ImageService|/api/image/)([123])", f"{kind} {context} {_listed(profile)[:1]}"):
        return int(found[1])
    if "library.stanford.edu/iiif/image-api" in f"{context} {profile}":
        return 1
    if profile in ("level0", "level1", "level2"):
        return 3
    return 0 if kind or context or profile else 2


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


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
