"""Dividing a text into the stretches that the model reads one at a time, and joining their translations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from seq2seq.corpora.languages import base
from seq2seq.text import cldr
from seq2seq.text.characters import INVISIBLE, LETTER, PAUSES, STOPS, in_word, is_unspaced
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Masked, Placeholder
from seq2seq.text.quantities import keep_apart
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import MARK

ENDING = re.compile(rf"""[{STOPS}][ "'”’»」』)\]]*$""")

_INNER_STOP = re.compile(rf"[{STOPS};][^\w\0{STOPS};]*+[\w\0]")
# What ends a sentence in any language: a script's own stop, an ellipsis, or a stop before a speaker's dash.
_SURE_END = re.compile(rf"[{STOPS[4:]}]++|(?<=\w)(?:\.\.\.|…)(?= ++\w)|[.!?](?= ++[-–—] ?\w)")
_ODD_SPACE = re.compile(rf"[^\S ]|[{INVISIBLE}\ud800-\udfff]")
_CLOSERS = re.compile(r"[»”’」』)\"']*+")
_CLAUSE_ENDS = [re.compile(each) for each in (rf"[{STOPS}] |[。！？]", r"[;:] |[；：]| [-–—] ", r", |[，、،፣]")]
_SPACE_BETWEEN = re.compile(r"(?<![^ ])([^ ]++) (?=([^ ]++))")
_PUNCTUATION = re.compile(rf"(?:[ \xa0\u202f]?[{STOPS}{PAUSES}])++")
_MARGIN = " \xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))) + INVISIBLE


class Gap(NamedTuple):
    """The place between two stretches."""

    text: str
    unspaced: bool  # the source's script puts no space here, but the target's may


class Sentence(NamedTuple):
    """A sentence, or a share of one, without its margins."""

    masked: Masked


Division = list[Sentence | Masked | Gap]  # a Masked is copied


class Splitting:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings, self._lexicon = settings, lexicon
        self._language = base(settings.source_lang or "en")

    @staticmethod
    def fit(sample: Sequence[tuple[str, str]], settings: Settings, lexicon: Lexicon) -> Settings:
        splitting = Splitting(settings, lexicon)
        several = sum(bool(splitting._sentence_ends(Masked(source))) for source, _ in sample)
        ended = sum(bool(ENDING.search(source)) for source, _ in sample)
        rewritten = sum(not LETTER.search(source) and source != target for source, target in sample)
        return replace(
            settings,
            split_sentences=several <= len(sample) / 3 and ended >= len(sample) / 10,
            copy_wordless=rewritten < len(sample) / 10,
        )

    def apply(self, masked: Masked, split: bool) -> Division:
        breaks = [position for position, each in masked.by_position().items() if each.role == "break"]
        division: Division = []
        for index, text in enumerate(masked.cut(edge for position in breaks for edge in (position, position + 1))):
            if index % 2:
                division.append(text)
            elif text.text:
                division += self._divide(text, self._sentence_ends(text) if split else [])
        return division

    @staticmethod
    def undo(translated: Sequence[Masked | Gap]) -> Masked:
        texts: list[Masked] = []
        for index, each in enumerate(translated):
            if isinstance(each, Masked):
                texts.append(each)
                continue
            before = "".join(text.text for text in texts[-3:]).rstrip(MARK)
            gap = " " if each.unspaced and not each.text else each.text
            if gap == " " and _runs_on(before):
                gap = ""
            if gap and isinstance(following := translated[index + 1], Masked):
                gap = keep_apart(texts[-1].source(), gap, following.source())
            texts.append(Masked(gap))
        return texts[0] if len(texts) == 1 else Masked.join(texts)

    def halve(self, masked: Masked, shortest: int = 0) -> Division | None:
        """Cut at the strongest boundary near the middle. Words part only if each half keeps `shortest` characters."""
        text = masked.text
        middle, low, high = len(text) // 2, len(text) // 5, len(text) - len(text) // 8

        def boundaries() -> Iterator[list[int]]:
            for pattern in _CLAUSE_ENDS:
                yield [match.end() for match in pattern.finditer(text, low, high)]
            if middle >= shortest:
                spaces = list(_SPACE_BETWEEN.finditer(text, low, high))
                is_function_word = self._lexicon.is_function_word
                yield [each.end() for each in spaces if is_function_word(each[2]) and not is_function_word(each[1])]
                yield [each.end() for each in spaces]
            if middle and (not shortest or (middle >= shortest // 2 and is_unspaced(text[middle]))):
                yield [middle]

        for cuts in boundaries():
            if cuts := [cut for cut in cuts if cut < len(text)]:
                return self._divide(masked, [min(cuts, key=lambda cut: abs(cut - middle))])
        return None

    def cut_at_pairs(self, masked: Masked) -> Division | None:
        """Make a stretch of what each pair holds, and of what lies between the pairs."""
        cuts = [_outside(position, each) for position, each in masked.by_position().items() if each.halves]
        return self._divide(masked, cuts) if cuts else None

    def _divide(self, masked: Masked, cuts: list[int]) -> Division:
        division: Division = []
        for sentence in _apart(masked, cuts):
            if isinstance(sentence, Gap):
                division.append(sentence)
                continue
            for each in _apart(sentence, _forced_cuts(sentence) if self._settings.carry_signs else []):
                division += [each] if isinstance(each, Gap) else self._trimmed(each)
        return division

    def _trimmed(self, masked: Masked) -> Division:
        """The sentence, apart from what only surrounds it."""
        if not self.has_words(masked):
            return [masked]
        start, end = _prose_range(masked, bool(self._settings.carry_signs))
        if (start, end) == (0, len(masked.text)):
            return [Sentence(masked)]
        before, sentence, after = masked.cut([start, end])
        return [*([before] if before.text else []), Sentence(sentence), *([after] if after.text else [])]

    def has_words(self, masked: Masked) -> bool:
        text, settings = masked.text, self._settings
        if not settings.copy_wordless:
            return bool(text.strip(MARK + _MARGIN))
        if not settings.carry_numbers and re.search(r"\d", text):
            return True
        if settings.carry_signs and (
            masked.placeholders or " " in text.strip()
        ):  # the letters of `d MMM yyyy` are no words
            return bool(re.search(r"[^\W\d_][\w'’]|[^\W\d_A-Za-z]", text))
        return bool(LETTER.search(text))

    def _sentence_ends(self, masked: Masked) -> list[int]:
        if not _INNER_STOP.search(masked.text):
            return []
        import sentencex

        text, placeholders = masked.text, masked.by_position()
        characters = list(text)
        for position, each in placeholders.items():
            characters[position] = " " if not each.is_content else "1" if each.source.isdecimal() else "\ufffc"
        shown = _ODD_SPACE.sub(" ", "".join(characters))  # the splitter crashes on a no-break space after an initial
        ends, end = {match.end() for match in _SURE_END.finditer(shown)}, 0
        for sentence in sentencex.segment(self._language, shown):  # it only supplies places, so it can lose nothing
            if (start := shown.find(sentence, end)) < 0:
                break
            end = start + len(sentence.rstrip())
            number = placeholders.get(end - 2)
            is_ordinal = number and re.fullmatch(r"\d\d?", number.source) and cldr.has_ordinal_stop(self._language)
            is_within_word = shown[end - 1 : end] in ".!?" and in_word(text[end : end + 1])  # `Yahoo!Mail`
            if not is_within_word and not (is_ordinal and shown[end - 1] == "."):
                ends.add(end)
        cuts = {_after_closers(text, end, placeholders) for end in ends}
        return sorted(cut for cut in cuts if 0 < cut < len(text) and text[cut] not in PAUSES + STOPS)


def _after_closers(text: str, position: int, placeholders: dict[int, Placeholder]) -> int:
    """A sentence keeps what closes right after its stop, as in `Go.</b> Now`."""
    while True:
        position = _CLOSERS.match(text, position).end()  # type: ignore[union-attr]
        ahead = position + (text[position : position + 1] in (" ", "\xa0", "\u202f"))
        each = placeholders.get(ahead)
        if not each or each.is_content or (each.halves[0] > 0 if each.halves else ahead > position):
            return position
        position = ahead + 1


def _outside(position: int, half: Placeholder) -> int:
    return position if half.halves[0] > 0 else position + 1


def _forced_cuts(masked: Masked) -> list[int]:
    """At a quote that runs on into another sentence, after a leading aside, and beside a label: `%s: `, `NOTE: `."""
    if not masked.placeholders and ": " not in masked.text:
        return []
    text, placeholders = masked.text, masked.by_position()
    positions = {half: position for position, each in placeholders.items() for half in each.halves}
    cuts = {
        _outside(position, each)
        for position, each in placeholders.items()
        if each.role == "quote" and -each.halves[0] not in positions
    }
    start = len(text) - len(text.lstrip(" -–—"))
    if (first := placeholders.get(start)) and first.source.startswith(("(", "[")) and first.role in ("quote", "sign"):
        end = positions.get(-first.halves[0], start) + 1 if first.halves else start + 1
        if text[end : end + 1] == " " and text[end + 1 : end + 2].isupper():
            cuts.add(end)
    if label := re.match(r"(?:[\0 ]*+:(?= ))+|[A-Z][A-Z ]{2,30}:(?= .*?[a-z])", text):
        cuts.add(label.end())
    ending = len(text.rstrip(MARK + " ."))
    if ending and MARK in text[ending:] and text[ending - 1] in ":：" and text[ending] == " ":
        cuts.add(ending)
    return sorted(cuts)


def _apart(masked: Masked, cuts: list[int]) -> Iterator[Masked | Gap]:
    """The texts between the cuts, and the spaces at each cut as a gap."""
    text, edges = masked.text, [0]
    for start in cuts:
        end = start
        while start > edges[-1] and text[start - 1] == " ":
            start -= 1
        while start > edges[-1] and text[end : end + 1] == " ":
            end += 1
        if start > edges[-1] and end < len(text):
            edges += [start, end]
    texts = masked.cut(edges[1:]) if len(edges) > 1 else [masked]
    for index, each in enumerate(texts):
        yield Gap(each.text, is_unspaced(texts[index - 1].text.rstrip(MARK)[-1:])) if index % 2 else each


def _prose_range(masked: Masked, signs: bool) -> tuple[int, int]:
    """From the first word to the last stop. A tag or a quote at an edge stays only if its partner is within."""
    text, placeholders = masked.text, masked.by_position()
    shown = list(text)
    for position, each in placeholders.items():
        shown[position] = "x" if each.is_content else " "
    content = "".join(shown)
    edges = (_MARGIN + PAUSES + STOPS + '-–—"“”„«»([)]') if signs else _MARGIN
    first, last = len(text) - len(content.lstrip(edges)), len(content.rstrip(edges.replace("?", ""))) - 1
    inner = {half for position, each in placeholders.items() if first <= position <= last for half in each.halves}
    staying = [position for position, each in placeholders.items() if any(-half in inner for half in each.halves)]
    start, end = min([first, *staying]), max([last, *staying]) + 1
    ending = _PUNCTUATION.match(text, end)
    return start, ending.end() if ending else end


def _runs_on(text: str) -> bool:
    """Chinese and Japanese put no space between sentences, unless the corpus was split into words."""
    return text[-1:] >= "\u2e80" and is_unspaced(text[-1]) and text[-2:-1] != " "
