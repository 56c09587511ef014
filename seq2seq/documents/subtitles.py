"""SubRip and WebVTT. Only the words of each cue are replaced: libraries renumber cues and respell times and tags."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import turbohtml

from seq2seq.documents.document import Original
from seq2seq.documents.editing import MarkedUp, Spell, escaping
from seq2seq.documents.inline import Markup, ends_sentence, runs_on, without_empty_lines
from seq2seq.errors import Seq2SeqError
from seq2seq.text.items import Item, Text

MOST_CUES = 4  # in one sentence

_LINE = re.compile(r"(?<![^\r\n])(?P<line>[^\r\n]*+)(?:\r\n|\r|\n|\Z)")
_TIMES = re.compile(r"\s*+-?\d++:[\d:.,]++\s*+-->")
_NEWLINE = r"(?<![ \t])[ \t]*+[\r\n]\s*+"
_MARKUP = re.compile(
    rf"""(?P<newline> {_NEWLINE} ) | (?P<ruby> <rt\b[^<>]*+>[^<>]*+</rt> )
       | <(?P<closing>/?)(?P<name>[A-Za-z]++)[^<>]*+> | <\d[\d:.]*+> | \{{\\[^{{}}]*+\}}""",
    re.VERBOSE,
)
# After its tags, a line starts with a dash, a sound, a song or a name in capitals.
_NEW_SPEAKER = re.compile(r"(?:<(?!v[ .])[^<>]*+>)*+(?:<v[ .]|[-–—\[(♪]|>>|&gt;&gt;|[A-Z][A-Z .'\d]*+:)")

Span = tuple[int, int]


def read_srt(original: Original) -> MarkedUp:
    document = MarkedUp(original.decoded(), original)
    cues = list(_cues(document.source, ends_at_blank=False))
    if document.source.strip() and not cues:
        raise Seq2SeqError(f"{original.name} is not SubRip: it has no line such as 00:00:01,000 --> 00:00:02,000")
    return _with_cues(document, cues, unescape=str, escape=str)


def read_vtt(original: Original) -> MarkedUp:
    document = MarkedUp(original.decoded(), original)
    if not document.source.lstrip().startswith("WEBVTT"):
        raise Seq2SeqError(f"{original.name} is not WebVTT: it does not start with WEBVTT")
    cues = list(_cues(document.source, ends_at_blank=True))
    return _with_cues(document, cues, turbohtml.unescape, lambda prose: html.escape(prose, quote=False))


def _cues(source: str, ends_at_blank: bool) -> Iterator[Span]:
    """Where the words of each cue start and end. SubRip's players read on to the next cue, whatever the blank lines."""
    lines = list(_LINE.finditer(source))
    timings = [at for at, line in enumerate(lines) if _TIMES.match(line["line"])]
    for timing, next_timing in pairwise([*timings, len(lines)]):
        body = lines[timing + 1 : next_timing]
        if ends_at_blank:
            body = body[: next((at for at, line in enumerate(body) if not line["line"]), len(body))]
        body = [line for line in body if line["line"].strip()]
        if not ends_at_blank and body and next_timing < len(lines) and body[-1]["line"].strip().isdecimal():
            body.pop()  # the next cue's number
        yield (body[0].start(), body[-1].end("line")) if body else (lines[timing].end(),) * 2


def _with_cues(
    document: MarkedUp, cues: list[Span], unescape: Callable[[str], str], escape: Callable[[str], str]
) -> MarkedUp:
    def write(text: Text, spell: Spell) -> str:
        return escaping(escape)(list(_with_no_empty_cue(without_empty_lines(text))), spell)

    for sentence in _sentences(document.source, cues):
        pieces = list(_pieces(document, *sentence[0], unescape))
        for (_, gap), (start, end) in pairwise(sentence):
            pieces += [document.markup(gap, start, "wrap"), *_pieces(document, start, end, unescape)]
        document.add(sentence[0][0], sentence[-1][1], pieces, write)
    return document


def _sentences(source: str, cues: list[Span]) -> Iterator[list[Span]]:
    """Cues that one sentence runs through are translated together, unless they have tags, which belong to a cue."""
    sentence, before = list[Span](), ""
    for start, end in cues:
        words = source[start:end]
        joins = runs_on(before, words) and not re.search("[<{♪]", before + words) and len(sentence) < MOST_CUES
        if sentence and not joins:
            yield sentence
            sentence = []
        sentence.append((start, end))
        before = words
    if sentence:
        yield sentence


def _pieces(document: MarkedUp, start: int, end: int, unescape: Callable[[str], str]) -> Iterator[str | Markup]:
    source, line = document.source, ""
    for found in _MARKUP.finditer(source, start, end):
        prose = unescape(source[start : found.start()])
        line = prose if prose.strip() else line
        if found["newline"]:
            apart = (
                ends_sentence(line) or line.endswith(("]", ")", "♪")) or _NEW_SPEAKER.match(source, found.end(), end)
            )
            role = "break" if apart else "wrap"
        else:
            role = "close" if found["closing"] else "open" if found["name"] else "aside"
        yield from (prose, document.markup(*found.span(), role, (found["name"] or "").lower()))
        start = found.end()
    yield unescape(source[start:end])


def _with_no_empty_cue(text: Text) -> Iterator[str | Item]:
    """Dots stand in a cue for which a short translation has no word left."""
    empty, joins_cues = True, False
    for each in text:
        if isinstance(each, Item) and each.kind == "wrap" and "-->" in each.text:
            yield from ("…", each) if empty else (each,)
            empty = joins_cues = True
        elif not (empty and joins_cues and isinstance(each, Item) and each.text.isspace()):
            empty = empty and isinstance(each, str) and not each.strip()
            yield each
    if empty and joins_cues:
        yield "…"
