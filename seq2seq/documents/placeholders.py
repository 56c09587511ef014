"""The parts of a program's message that the program reads, which a translation must not touch."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import cast

from seq2seq.documents.accelerators import MARKED_WORD
from seq2seq.documents.passages import Code, Kind, Piece
from seq2seq.text.markup import find_markup

_CONVERSION = r"[-+\#0'FLAGS]{0,5}(?:\*|\d{1,4})?(?:\.(?:\*|\d{1,4}))?(?:<PRI\w++>|(?:hh?|ll?|[Lqjzt])?[A-Za-z@])"
_PRINTF = rf"""
    (?P<literal> %% | %\#@\w++@ | %(?:\([^()]{{1,80}}\)|\d{{1,2}}\$){_CONVERSION}
               | [\0-\x08\x0e-\x1f] | \\(?:[0-7]{{1,3}}|x[0-9A-Fa-f]{{1,2}}|a\b) )   # control characters
  | (?P<positional> %{_CONVERSION} )
  | (?P<break> \| )   # between the plural forms of Symfony, Laravel and Vue
"""
_IN_PROSE, _IN_FORMAT = (re.compile(_PRINTF.replace("FLAGS", flags), re.VERBOSE) for flags in ("", " "))

_WRAP = re.compile(
    r"""(?<=[^\s.:;!?]) [ ]?\n[ ]*+              # a line ends in mid-sentence, and the next is neither
        (?! \w++(?::|[ ]-[ ]) )                  # `name: value` or `y - yes`
        (?! .*[^\s.!?](?:[ ]{2}|\t) )            # nor a row of a table""",
    re.VERBOSE,
)
_SHORTEST_WRAPPED = 4  # words; a shorter line is an item of a list

_Found = Iterator[tuple[int, int, Code]]


def with_codes(message: str, printf: bool = False) -> list[Piece]:
    """A message as text and codes. In one known to be a `printf` format, `% d` is a placeholder too."""
    conversions = [
        (*match.span(), Code(match[0], cast(Kind, match.lastgroup)))
        for match in (_IN_FORMAT if printf else _IN_PROSE).finditer(message)
    ]
    ends = {at: end for start, end, _ in conversions for at in range(start, end)}
    found, taken = [], set[int]()
    for start, end, code in chain(_markup(message, ends, printf), conversions, _wraps(message)):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            found.append((start, end, code))
    pieces, done = list[Piece](), 0
    for start, end, code in sorted(found):
        pieces += [message[done:start], code]
        done = end
    return list(filter(None, [*pieces, message[done:]]))


def _markup(message: str, conversion_ends: dict[int, int], printf: bool) -> _Found:
    """Tags, addresses and other placeholders. Those of printf are left, since `find_markup` cuts rare ones short."""
    for start, end, span in find_markup(message):
        if start in conversion_ends and (printf or end - span.source.endswith("%") <= conversion_ends[start]):
            continue  # %d%% but not %name%
        if not MARKED_WORD.fullmatch(span.source):  # `Pre_ferences` only looks like an identifier
            ordered = "%" in span.source[1:-1]  # such as <a href="%s">
            yield start, end, Code(span.source, "positional" if ordered else cast(Kind, span.kind))


def _wraps(message: str) -> _Found:
    for match in _WRAP.finditer(message):
        line = message[message.rfind("\n", 0, match.start()) + 1 : match.start()]
        if message[match.end() : match.end() + 1].islower() and len(line.split()) >= _SHORTEST_WRAPPED:
            yield *match.span(), Code(match[0], "wrap")
