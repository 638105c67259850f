"""A book's description, from the MODS or MARC record in its METS."""

import regex

from storage.sources.markup import Element

_MARC_FIELDS = {
    "title": (("245",), "ab"),
    "author": (("100", "110"), "a"),
    "year": (("260", "264"), "c"),
    "rights": (("506", "540"), "a"),
}
"""Tags, and the codes of their subfields. Others, such as $6, are links and not text."""
_HREF = "{http://www.w3.org/1999/xlink}href"


def mets_metadata(root: Element) -> dict[str, str]:
    record = _books_record(root)
    fields = _marc(root) if record is None else _mods(record)
    return {field: value for field, value in fields.items() if value}


def _books_record(root: Element) -> Element | None:
    """Chapters and the series have records too. The book's is that of the outermost part that has one."""
    sections = {section.get("ID"): section.find(".//{*}mods") for section in root.iterfind("{*}dmdSec")}
    parts = (part for part in root.iterfind("{*}structMap//{*}div[@DMDID]") if part.find("{*}mptr") is None)
    records = (sections.get(name) for part in parts for name in part.get("DMDID").split())
    return next((record for record in records if record is not None), root.find(".//{*}mods"))


def _mods(record: Element) -> dict[str, str]:
    """Only the record's own elements count: those in a `relatedItem` describe another work."""
    titles = sorted(record.iterfind("{*}titleInfo"), key=lambda title: bool(title.get("type")))
    origins = sorted(record.iterfind("{*}originInfo"), key=_is_of_the_scan)
    names = sorted(
        record.iterfind("{*}name"), key=lambda name: _first([name], "role/roleTerm") not in ("aut", "author")
    )
    conditions = [_text(entry) or entry.get(_HREF, "") for entry in record.iterfind("{*}accessCondition")]
    originals = record.findall("{*}relatedItem[@type='original']")
    return {
        # A volume often has no title but that of its set.
        "title": _first([*titles, *record.iterfind("{*}relatedItem[@type='host']/{*}titleInfo")], "title"),
        "author": _first(names[:1], "displayForm")
        or ", ".join(_text(p) for n in names[:1] for p in n.iterfind("{*}namePart")),
        "year": _first(origins, "dateIssued") or _first(origins, "dateCreated"),
        "language": _first([record], "language/languageTerm"),
        "shelf_mark": _first([p for own in (record, *originals) for p in own.iterfind("{*}location")], "/shelfLocator"),
        "rights": "; ".join(filter(None, conditions)),
    }


def _is_of_the_scan(origin: Element) -> bool:
    return origin.get("eventType") == "digitization" or "electronic" in _first([origin], "edition").lower()


def _marc(root: Element) -> dict[str, str]:
    fields = {}
    for field, (tags, codes) in _MARC_FIELDS.items():
        entries = [entry for tag in tags for entry in root.iterfind(f".//{{*}}datafield[@tag='{tag}']")]
        texts = (" ".join(_text(part) for part in entry if part.get("code") in set(codes)) for entry in entries)
        fields[field] = next(filter(None, texts), "").strip(" /,.:;=")
    year = regex.search(r"\d{4}", fields["year"])
    return fields | {"year": year[0] if year else ""}


def _first(elements: list[Element], path: str) -> str:
    """Return the first text at a path of names below one of the elements. One that starts with / may lie deeper."""
    steps = "/".join(f"{{*}}{name}" if name else "./" for name in path.split("/"))
    return next((text for element in elements for found in element.iterfind(steps) if (text := _text(found))), "")


def _text(element: Element) -> str:
    return " ".join((element.text or "").split())
