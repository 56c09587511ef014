"""HTML as a passage: its text is translated, a block at a time, and its markup stays as it is written."""

import html
import re
from collections.abc import Iterator

from seq2seq.documents.passages import Code, Passage, Piece

# Only the markup's extent matters here. html.parser takes quadratic time on unclosed tags, and lxml would rewrite
# the page. As in a browser, what is never closed runs to the end, so no text is scanned twice.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
      | <(?P<raw>script|style|textarea)(?=[\s/>]).*?(?:</(?P=raw)\s*+>|\Z)
      | <(?P<closing>/?)(?P<name>[a-z][^\s/>]*+)(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+>?
      | <[!?][^>]*+>?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_INLINE = re.compile(
    "[abiqsu]|abbr|bd[io]|cite|code|del|dfn|em|font|img|ins|kbd|mark|samp|small|span|strong|su[bp]|var"
)
_EMPTY = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_UNTRANSLATED = re.compile(r"""<(?:code|kbd|math|pre|samp|svg|var)[\s>]|\stranslate=["']?no\b|\bnotranslate\b""", re.I)
_SPACES = re.compile(r"[ \t\r\n\f]+")


def html_passage(page: str) -> Passage:
    return Passage(list(_pieces(page)), lambda text: html.escape(text, quote=False))


def _pieces(page: str) -> Iterator[Piece]:
    matches, done = _MARKUP.finditer(page), 0
    for match in matches:
        yield _text(page[done : match.start()])
        name, done = (match["name"] or "").lower(), match.end()
        whole = _opens(match) and not _EMPTY.fullmatch(name) and _UNTRANSLATED.search(match[0])
        if whole:
            done = _end_of(name, matches) or len(page)
        inline = _INLINE.fullmatch(name) and page[done - 1] == ">"
        yield Code(page[match.start() : done], "break" if not inline else "literal" if whole else "tag")
    yield _text(page[done:])


def _text(written: str) -> str:
    """In HTML, a line break is only a space."""
    return _SPACES.sub(" ", html.unescape(re.sub(r"&#\d{20,}", "\ufffd", written)))  # int() refuses endless digits


def _opens(tag: re.Match[str]) -> bool:
    return bool(tag["name"]) and not tag["closing"] and not tag[0].endswith("/>")


def _end_of(name: str, matches: Iterator[re.Match[str]]) -> int | None:
    """Read on to the tag that closes an open element."""
    depth = 1
    for match in matches:
        if (match["name"] or "").lower() == name:
            depth += _opens(match) - bool(match["closing"])
            if not depth:
                return match.end()
    return None
