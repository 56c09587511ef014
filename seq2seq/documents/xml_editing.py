"""Changing elements of an XML file. lxml would respell what it writes, so the text is edited where expat points."""

import re
from dataclasses import dataclass
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from seq2seq.corpora.formats.xml_stream import Element, local_name
from seq2seq.documents.editing import newline_of, spliced

_TAG = re.compile(rb"""<([^\s/>]+)(?:"[^"]*"|'[^']*'|[^"'>])*+>""")
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass
class _Place:
    """Byte offsets: start <tag> inside ... closing </tag> end."""

    name: str  # with its prefix
    start: int
    inside: int
    closing: int
    end: int


class XmlEditor:
    """The file in UTF-8, where each element lies in it, and the changes made so far."""

    def __init__(self, text: str, root: Element) -> None:
        self.data, self.newline = text.encode(), newline_of(text)
        self.places = dict(zip(root.iter("*"), _locate(self.data), strict=True))
        self._attributes: dict[Element, dict[str, str]] = {}
        self._contents: dict[Element, str] = {}
        self._additions: list[tuple[int, int, bytes]] = []

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode()

    def set(self, element: Element, attributes: dict[str, str]) -> None:
        self._attributes.setdefault(element, {}).update(attributes)

    def fill(self, element: Element, content: str) -> None:
        self.set(element, {})
        self._contents[element] = content

    def element(self, like: Element, name: str, attributes: dict[str, str], content: str) -> str:
        """A new element, in the namespace of another."""
        name = self.places[like].name.removesuffix(local_name(like)) + name
        return f"{_with_attributes(f'<{name}>', attributes)}{content}</{name}>"

    def add_after(self, sibling: Element, markup: str) -> None:
        end = self.places[sibling].end
        self._additions.append((end, end, (self._margin(sibling) + markup).encode()))

    def add_before(self, sibling: Element, markup: str) -> None:
        start = self.places[sibling].start
        self._additions.append((start, start, (markup + self._margin(sibling)).encode()))

    def _margin(self, element: Element) -> str:
        before = element.getprevious()
        margin = (element.getparent().text if before is None else before.tail) or ""
        return margin.replace("\n", self.newline) if margin.isspace() else ""

    def text(self) -> str:
        edits = self._additions.copy()
        for element, attributes in self._attributes.items():
            place = self.places[element]
            tag = _with_attributes(self.between(place.start, place.inside), attributes)
            if element in self._contents:
                whole = f"{tag[:-1].removesuffix('/').rstrip()}>{self._contents[element]}</{place.name}>"
                edits.append((place.start, place.end, whole.encode()))
            else:
                edits.append((place.start, place.inside, tag.encode()))
        data = spliced(self.data, edits)
        expat.ParserCreate("utf-8", " ").Parse(data, True)  # never write a file that cannot be read
        return data.decode()


def for_xml(text: str) -> str:
    """Without the control characters that XML has no way to write."""
    return _NOT_IN_XML.sub("", text)


def _locate(data: bytes) -> list[_Place]:
    parser, places, unclosed = expat.ParserCreate("utf-8"), [], []

    def opened(name: str, _: object) -> None:
        tag = _TAG.match(data, parser.CurrentByteIndex)
        if not tag:
            raise expat.ExpatError(f"an entity holds elements: line {parser.CurrentLineNumber}")
        places.append(_Place(name, tag.start(), tag.end(), tag.end(), tag.end()))
        unclosed.append(places[-1])

    def closed(_: str) -> None:
        place = unclosed.pop()
        if not data.endswith(b"/>", 0, place.inside):
            place.closing = parser.CurrentByteIndex
            place.end = data.index(b">", place.closing) + 1

    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    parser.Parse(data, True)
    return places


def _with_attributes(tag: str, attributes: dict[str, str]) -> str:
    present = {match[1]: match.span(2) for match in _ATTRIBUTE.finditer(tag)}
    end = len(tag[:-1].removesuffix("/").rstrip())
    edits = [
        (*present[name], quoteattr(value)) if name in present else (end, end, f" {name}={quoteattr(value)}")
        for name, value in attributes.items()
    ]
    return spliced(tag, edits)
