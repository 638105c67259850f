"""The Internet Archive keeps many files made from one book's scans. Only the best is read."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable

import regex

from storage.sources import markup
from storage.sources.files import Files

_BEST_FIRST = ("_jp2", "_tif", "_jpg", "_images", "_raw_jp2", "_orig_jp2", "_raw_jpg", "_orig_jpg", "_orig_tif")
_SCANS = regex.compile(rf"(?i)(.*?)({'|'.join(_BEST_FIRST)})\.zip")
_DERIVED = regex.compile(
    rf"(?i)(.*?)(?:(?:{'|'.join(_BEST_FIRST)}|_bw|_text|_daisy|_flippy|_encrypted)?\.(?:pdf|djvu|epub|gif|zip|tar)"
    r"|\.thumbs/.*|_(?:thumb|itemimage)\.jpg)"
)
_PREVIEWS = regex.compile(r"(?i).*(_flippy\.zip|\.thumbs/.*)")


def derivatives(names: Iterable[str]) -> set[str]:
    names, archives = list(names), defaultdict[str, dict[int, str]](dict)
    for scans in filter(None, map(_SCANS.fullmatch, (name for name in names if name[-4:].lower() == ".zip"))):
        archives[scans[1]][_BEST_FIRST.index(scans[2].lower())] = scans[0]
    best = {book: ranked[min(ranked)] for book, ranked in archives.items()}
    made = {name for name in names if best and (found := _DERIVED.fullmatch(name)) and best.get(found[1], name) != name}
    return made | {name for name in names if ("_flippy" in name or ".thumbs/" in name) and _PREVIEWS.fullmatch(name)}


def scandata_names(archive: str) -> tuple[str, ...]:
    found = _SCANS.fullmatch(archive)
    return (f"{found[1]}_scandata.xml", posixpath.join(posixpath.dirname(archive), "scandata.xml")) if found else ()


def wanted_leaves(files: Files, scandata: str, members: Iterable[str]) -> set[str]:
    """Scandata marks colour cards and spoiled shots, which the Archive's own reader leaves out."""
    with files.open(scandata) as file:
        leaves = markup.parse(markup.read_limited(file)).iterfind(".//{*}page[@leafNum]")
    unwanted = {
        int(leaf.get("leafNum")) for leaf in leaves if markup.text_of(leaf, "addToAccessFormats").lower() == "false"
    }
    numbers = {member: regex.search(r"(\d+)\.\w+$", member) for member in members}
    return {member for member, number in numbers.items() if not number or int(number[1]) not in unwanted}
