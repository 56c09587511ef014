"""XLIFF 1.2 and 2.0. lxml reads them; it would respell what it writes, so the text is edited where expat points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from seq2seq.corpora.formats.xliff import SEGMENTS, is_translatable, languages_of, sentences_of
from seq2seq.corpora.formats.xml_stream import Element, local_name, stream
from seq2seq.corpora.languages import Languages
from seq2seq.corpora.lines import read_bytes, read_text
from seq2seq.documents.editing import Filled, check_languages, encoded_like, newline_of, spliced
from seq2seq.documents.passages import Code, Kind, Passage, Piece, Translate, translate_passages
from seq2seq.documents.placeholders import with_codes
from seq2seq.errors import Seq2SeqError

REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}  # on <target>
REVIEW_2 = {"state": "initial", "subState": "seq2seq:needs-review"}  # on <segment>

_TAG = re.compile(rb"""<([^\s/>]+)(?:"[^"]*"|'[^']*'|[^"'>])*+>""")
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_AROUND_TEXT = ("g", "pc", "mrk")
_HALVES = ("bpt", "ept", "bx", "ex", "it", "sc", "ec", "sm", "em")  # codes that open or close something
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


@dataclass
class _Place:
    """Byte offsets: start <tag> inside ... closing </tag> end."""

    name: str  # with its prefix
    start: int
    inside: int
    closing: int
    end: int


class _Document:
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

    def add_target(self, after: Element, attributes: dict[str, str], content: str) -> None:
        place, before = self.places[after], after.getprevious()
        margin = ((after.getparent().text if before is None else before.tail) or "").replace("\n", self.newline)
        name = place.name.removesuffix(local_name(after)) + "target"
        added = f"{margin if margin.isspace() else ''}{_with_attributes(f'<{name}>', attributes)}{content}</{name}>"
        self._additions.append((place.end, place.end, added.encode()))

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


def fill_xliff(path: Path, encoding: str | None, model: Languages, translate: Translate) -> Filled:
    declared = _DECLARED_ENCODING.match(next(read_bytes(path), b""))
    codec = encoding or (declared[1].decode() if declared else "utf-8")
    try:
        for root in stream(path, encoding, "xliff", "xliff"):  # the whole tree, which is forgotten after its turn
            document = _Document("".join(read_text(path, codec)), root)
            segments = list(root.iter(*(f"{{*}}{name}" for name in SEGMENTS)))
            for languages in dict.fromkeys(map(languages_of, segments)):
                check_languages(path, languages, model)
            entries = _fill(document, segments, model.target, translate)
            text = document.text()
    except (expat.ExpatError, ValueError) as error:
        raise Seq2SeqError(f"cannot fill {path}: {error}") from None
    return Filled(encoded_like(path, text, codec, "xmlcharrefreplace"), entries)


def _fill(document: _Document, segments: list[Element], language: str | None, translate: Translate) -> int:
    gaps = [(segment, *gap) for segment in segments for gap in _gaps(segment)]
    passages = [Passage(list(_pieces(document, source)), _escape) for _, source, _ in gaps]
    for (segment, source, target), content in zip(gaps, translate_passages(passages, translate), strict=True):
        content = content.replace("\r\n", "\n").replace("\n", document.newline)
        second_version = local_name(segment) == "segment"
        if second_version:
            document.set(segment, REVIEW_2)
        marks = {} if second_version else REVIEW_1
        if target is None:
            spacing = {"xml:space": "preserve"} if source.get(_XML_SPACE) == "preserve" else {}
            document.add_target(source, spacing | marks, content)
        else:
            document.set(segment.find("{*}target"), marks)
            document.fill(target, content)
        if language and not languages_of(segment).target:
            holder, name = ("xliff", "trgLang") if second_version else ("file", "target-language")
            for element in segment.iterancestors(f"{{*}}{holder}"):
                document.set(element, {name: language.replace("_", "-")})
    return len(gaps)


def _gaps(segment: Element) -> list[tuple[Element, Element | None]]:
    """What is still to be translated, each with the element that awaits it, if there is one."""
    source, segmented, target = (segment.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    state = ((None if target is None else target.get("state")) or segment.get("state") or "").lower()
    settled = segment.get("approved") == "yes" or state in ("final", "signed-off")
    if source is None or settled or not is_translatable(segment):
        return []
    pairs = [(source, target)] if target is None else sentences_of(source, target)
    if pairs[0][0] is source and segmented is not None:
        pairs = [(segmented, target)]
    # Many tools fill a new target with a copy of its source.
    copies = state in ("new", "needs-translation", "initial") and segment.get("subState") != REVIEW_2["subState"]
    return [
        (first, second)
        for first, second in pairs
        if _words(first) and (second is None or not _words(second) or (copies and _words(second) == _words(first)))
    ]


def _words(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _escape(text: str) -> str:
    return escape(text, {"\r": "&#13;"})


def _pieces(document: _Document, element: Element) -> Iterator[Piece]:
    def text(value: str | None) -> Iterator[Piece]:
        for piece in with_codes(value or ""):
            if isinstance(piece, Code):  # once escaped, HTML's tags cannot be checked for nesting: keep their order
                piece = Code(_escape(piece.markup), "positional" if piece.kind == "tag" else piece.kind)
            yield piece

    yield from text(element.text)
    for child in element:
        name, place = local_name(child), document.places[child]
        protected = child.get("translate") == "no" or child.get("mtype") == "protected"
        if name in _AROUND_TEXT and not protected and place.inside < place.end:
            kind: Kind = "break" if child.get("mtype") == "seg" else "tag"
            yield Code(document.between(place.start, place.inside), kind)
            yield from _pieces(document, child)
            yield Code(document.between(place.closing, place.end), kind)
        else:
            yield Code(document.between(place.start, place.end), "positional" if name in _HALVES else "literal")
        yield from text(child.tail)
