"""XML, streamed and sealed off from the outside. Tags are matched in any namespace."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from seq2seq.corpora.lines import MAX_LINE, read_bytes, read_text
from seq2seq.errors import Seq2SeqError

Element: TypeAlias = etree._Element

# No DTD, outside entity or address is ever opened.
SEALED = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def stream(path: Path, encoding: str | None, root: str, *names: str) -> Iterator[Element]:
    """Yield each element with one of these names, complete and with its ancestors, and then forget it."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8" if encoding else None,
        remove_comments=True,
        remove_pis=True,
        **SEALED,
    )
    blocks = (text.encode() for text in read_text(path, encoding)) if encoding else read_bytes(path)

    def finished() -> Iterator[Element]:
        element = None
        for _, element in parser.read_events():
            yield element
        if element is not None:
            element.clear()
            for holder in (element, *element.iterancestors()):
                while holder.getprevious() is not None:
                    del holder.getparent()[0]

    try:
        for block in blocks:
            parser.feed(block)
            yield from finished()
        found = local_name(parser.close())
        yield from finished()
    except etree.XMLSyntaxError as error:
        if "XML_PARSE_HUGE" in error.msg or "huge" in error.msg:
            raise Seq2SeqError(
                f"{path}, line {error.lineno}: XML may hold texts of {MAX_LINE:,} bytes, and nest 256 deep, at most"
            ) from None
        remedy = ". Name its encoding with --encoding" if "encod" in error.msg.lower() else ""
        raise Seq2SeqError(f"{path} is not well-formed XML: {' '.join(error.msg.split())}{remedy}") from None
    if found != root:
        raise Seq2SeqError(f"{path} is not {root.upper()}: its outermost element is <{found}>")
