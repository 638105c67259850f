"""Parse XML and HTML within limits, expanding no entities and fetching nothing."""

from typing import IO, Any

from lxml import etree

from bovw.errors import UnreadableError
from storage.sources.limits import MOST_TEXT_BYTES

Element = Any


def read_limited(file: IO[bytes]) -> bytes:
    content = file.read(MOST_TEXT_BYTES + 1)
    if len(content) > MOST_TEXT_BYTES:
        raise UnreadableError(f"the file is over the limit of {MOST_TEXT_BYTES // 10**6} MB for XML and JSON")
    return content


def parse(content: bytes, html: bool = False) -> Element:
    """libxml2 itself refuses nesting deeper than 256."""
    parser = etree.HTMLParser(encoding="utf-8") if html else etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        return etree.fromstring(content.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        deep = "depth" in str(error)
        raise UnreadableError("the XML is nested over the limit of 256 deep" if deep else f"bad XML: {error}") from None


def text_of(element: Element, path: str) -> str:
    """Return the text at a path of element names, in any namespace."""
    return " ".join((element.findtext(".//" + "/".join(f"{{*}}{name}" for name in path.split("/"))) or "").split())
