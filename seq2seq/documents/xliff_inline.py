"""The content of an XLIFF source as a text, and back. An item's text is what a memory would hold for it."""

from collections.abc import Iterator
from xml.sax.saxutils import escape

from seq2seq.corpora.formats.xliff import is_deleted, text_of
from seq2seq.corpora.formats.xml_stream import Element, local_name
from seq2seq.documents.inline import Markup, has_words
from seq2seq.documents.xml_editing import XmlEditor, for_xml
from seq2seq.text.items import Text

_AROUND_TEXT = ("g", "pc", "mrk")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")


def written(text: Text, newline: str) -> str:
    def escaped(prose: str) -> str:
        return escape(for_xml(prose), {"\r": "&#13;", "\n": newline})

    return "".join(escaped(each) if isinstance(each, str) else each.data or escaped(each.text) for each in text)


def pieces_of(editor: XmlEditor, source: Element, kept: set[str]) -> Iterator[str | Markup]:
    """From an <sm translate="no"/> to its <em/> is one item. `kept` are such stretches that began earlier."""
    held: list[str | Markup] = []
    for piece, element in _pieces(editor, source):
        _follow(kept, element)
        if kept or held:
            held.append(piece)
        else:
            yield piece
        if held and not kept:
            yield _as_one(held)
            held = []
    if held:
        yield _as_one(held)


def _follow(kept: set[str], element: Element | None) -> None:
    if element is not None and local_name(element) == "sm" and element.get("translate") == "no":
        kept.add(element.get("id"))
    elif element is not None and local_name(element) == "em":
        kept.discard(element.get("startRef"))


def kept_at_starts(root: Element) -> dict[Element, set[str]]:
    """For each <source> that begins within stretches marked as not to be translated, their ids."""
    starts = {}
    for unit in root.iter("{*}unit"):
        kept: set[str] = set()
        for source in unit.iterfind("*/{*}source"):
            if kept:
                starts[source] = kept.copy()
            for mark in source.iter("{*}sm", "{*}em"):
                _follow(kept, mark)
    return starts


def subflows(element: Element) -> Iterator[Element]:
    """The outermost <sub> elements that hold words. Each is a text within a code, such as a picture's description."""
    for child in element.iterchildren("*"):
        if _is_protected(child) or is_deleted(child):
            continue
        if local_name(child) != "sub":
            yield from subflows(child)
        elif has_words(child.itertext()):
            yield child


def _is_protected(element: Element) -> bool:
    return bool(element.get("translate") == "no" or element.get("mtype") == "protected")


def _as_one(pieces: list[str | Markup]) -> Markup:
    text = "".join(each if isinstance(each, str) else each.text for each in pieces)
    return Markup(text, "free", "".join(escape(each) if isinstance(each, str) else each.data for each in pieces))


def _pieces(editor: XmlEditor, element: Element) -> Iterator[tuple[str | Markup, Element | None]]:
    yield element.text or "", None
    for child in element:
        if isinstance(child.tag, str) and not is_deleted(child):  # a comment's tag is not a string
            name, place = local_name(child), editor.places[child]
            if name in _AROUND_TEXT and not _is_protected(child) and place.inside < place.end:
                is_sentence = child.get("mtype") == "seg"
                yield Markup("", "break" if is_sentence else "open", editor.between(place.start, place.inside)), None
                yield from _pieces(editor, child)
                yield Markup("", "break" if is_sentence else "close", editor.between(place.closing, place.end)), None
            else:
                yield _code(child, editor.between(place.start, place.end)), child
        yield child.tail or "", None


def _code(element: Element, markup: str) -> Markup:
    name, text = local_name(element), text_of(element)
    if name in _OPENING or name in _CLOSING:
        pair = element.get("rid") or element.get("startRef") or element.get("id") or ""
        return Markup(text, "open" if name in _OPENING else "close", markup, pair)
    # Angular writes the tags of an element as two placeholders.
    half, _, tag = (element.get("equiv") or element.get("id") or "").partition("_")
    if half in ("START", "CLOSE"):
        return Markup(text, "open" if half == "START" else "close", markup, tag.rstrip("_0123456789"))
    return Markup(text, "ordered" if name == "it" else "free", markup)
