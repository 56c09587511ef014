"""Writing prose into Markdown so that it stays prose, with no more backslashes than that takes."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import pyromark
from pyromark import Options

from seq2seq.documents.editing import Spell, with_line_feeds
from seq2seq.documents.inline import without_empty_lines
from seq2seq.text.items import Item, Text, joined

OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
    | Options.ENABLE_DEFINITION_LIST
)
_SIGN = re.compile(r"[\\`*_\[\]<|~${]|&(?=#?\w+;)|(?<!#)#(?=#*+\s*+$)")
# At the start of a line, the last sign of each of these would open a list, a heading, a quotation or a rule.
_OPENER = re.compile(
    r"\A(\s*+(?:\d{1,9}(?=[.)](?:\s|$))|(?=>|:(?![\w+-]++:)|#{1,6}(?:\s|$)|\+(?:\s|$)|-+(?:\s|$)|=+\s*$)))(.)"
)
_EMOJI_COLON = re.compile(r"^([ \t>]*+):(?=[\w+-]++:)", re.MULTILINE)
INERT_COLON = "\ufdd0"  # Unicode keeps it for a program's own use
_EMPHASIS = re.compile(r"[*_~]+")


class Unwritable(Exception):
    """No spelling of a translation has the structure of its source."""


def for_parser(markdown: str) -> str:
    """Of the same length. At the start of a line, the parser would take `:warning:` for a definition."""
    return _EMOJI_COLON.sub(rf"\1{INERT_COLON}", with_line_feeds(markdown))


def structure(markdown: str) -> Counter[str]:
    """How often each block, span and piece of code occurs. Words, titles and where lines wrap do not count."""
    names = Counter[str]()
    for event in pyromark.events(for_parser(markdown), options=OPTIONS):
        if isinstance(event, str):
            names[event] += 1
        elif "Start" not in event and "Text" not in event and "Html" not in event:
            ((name, value),) = event.items()
            names[name if name == "InlineHtml" else f"{name} {value}"] += 1
    del names["SoftBreak"]
    return names


def write_inline(text: Text, source: str, translation: Text, spell: Spell, strict: bool) -> str:
    """The plainest spelling of a translation that has the structure of `text`, which was written as `source`."""
    translation = _tightened(without_empty_lines(translation))
    prose = "".join(each for each in text if isinstance(each, str))
    markup = "".join(each.text for each in text if isinstance(each, Item))
    # A sign that the author left bare may be a site generator's, which a backslash would break.
    bare = {sign for sign in set(prose) if _SIGN.match(sign) and _is_bare(sign, source, prose, markup)}

    def as_in_source(prose: str) -> str:
        return _SIGN.sub(lambda sign: sign[0] if sign[0] in bare and not strict else "\\" + sign[0], prose)

    if len(translation) == 1 and isinstance(translation[0], str) and not _SIGN.search(translation[0]):
        return _spelt(translation, str, spell)
    wanted = structure(_spelt(text, _escaped, _alone))
    for version, escape in (translation, as_in_source), (translation, _escaped), (_spaced(translation), _escaped):
        if structure(_spelt(version, escape, _alone)) == wanted:
            return _spelt(version, escape, spell)
    raise Unwritable


def _is_bare(sign: str, source: str, prose: str, markup: str) -> bool:
    all_are_written = source.count(sign) >= prose.count(sign)  # and none is an entity
    return all_are_written and source.count("\\" + sign) == markup.count("\\" + sign)


def _escaped(prose: str) -> str:
    return _SIGN.sub(r"\\\g<0>", prose)


def _alone(item: Item) -> str:
    """An item as it would be written outside any list or quotation."""
    return re.sub(r"\n[ \t>]++", "\n", item.text)


def _spelt(text: Text, escape: Callable[[str], str], spell: Spell) -> str:
    parts = [escape(each) if isinstance(each, str) else spell(each) for each in text]
    for at, each in enumerate(text):
        if isinstance(each, Item):
            continue
        before, after = parts[at - 1] if at else "\n", parts[at + 1] if at + 1 < len(parts) else ""
        if before.rstrip(" \t>").endswith(("\n", "\r")):
            parts[at] = _OPENER.sub(r"\1\\\2", parts[at])
        if after.startswith("[") and each.endswith("!"):  # it would make an image of a link
            parts[at] = parts[at][:-1] + "\\!"
        if after.startswith(("\n", "\r")):  # two spaces would make a hard break
            parts[at] = parts[at].rstrip(" ")
    return "".join(parts)


def _is_emphasis(each: str | Item, kind: str) -> bool:
    return isinstance(each, Item) and each.kind == kind and bool(_EMPHASIS.fullmatch(each.text))


def _is_space(each: str | Item) -> bool:
    return each.isspace() if isinstance(each, str) else each.kind == "wrap"


def _tightened(text: Text) -> list[str | Item]:
    """Emphasis must touch its words, so spaces just inside it move out."""
    pieces: list[str | Item] = []
    for each in text:
        pieces += filter(None, each.partition(each.strip() or " ")) if isinstance(each, str) else [each]
    for kind in ("close", "open"):  # the second time from the end
        for at in range(len(pieces)):
            while at and _is_emphasis(pieces[at], kind) and _is_space(pieces[at - 1]):
                pieces[at - 1], pieces[at] = pieces[at], pieces[at - 1]
                at -= 1
        pieces.reverse()
    return joined(pieces)


def _spaced(text: Text) -> list[str | Item]:
    """Emphasis that touches a letter or other markup from outside may not count. Beside an entity it does."""
    pieces = list(text[:1])
    for before, after in pairwise(text):
        touches_closing = _is_emphasis(before, "close") and not _is_emphasis(after, "close")
        touches_opening = _is_emphasis(after, "open") and not _is_emphasis(before, "open")
        outside = after if touches_closing else before
        edge = (outside if isinstance(outside, str) else outside.text)[0 if touches_closing else -1]
        if (touches_closing or touches_opening) and not edge.isspace():
            pieces.append(Item("&#8288;"))  # a word joiner, which has no width
        pieces.append(after)
    return pieces
