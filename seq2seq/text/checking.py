"""The check that every translation gets, whatever the model, and the repairs for one that cannot be bettered."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from operator import eq

from seq2seq.text.characters import PAUSES, STOPS
from seq2seq.text.masked import Masked, Placeholder
from seq2seq.text.quotes import count_marks, has_marks
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import MARK

MISPLACED, UNPAIRED, EMPTIED = "item out of place", "quote or bracket lost", "markup moved off its text"
SHORT, LONG, LOOP = "too short", "too long", "repeats itself"
UNKNOWN = "no word that the model knows"

_AFTER_STOP = re.compile(rf"""\s?[{STOPS}]+["»”)]?(?=[\s\0]*\0[\s\0{STOPS}]*\Z)""")
_WORD = re.compile(r"[^\W_]+|\0")
_STUTTER = re.compile(r"\b(\w{5,}) \1\b")
_REPEAT = re.compile(r"\b(\w[^\0]{4,60}?)(?:,? \1\b)+")
_LONGEST_PHRASE = 8  # words, of a phrase whose repeats are counted


def fit(sample: Sequence[tuple[str, str]], settings: Settings) -> Settings:
    """The check of length and loops is for corpora whose own pairs pass it."""
    ratio = round(sorted(len(target) / len(source) for source, target in sample)[len(sample) // 2], 2)
    failing = sum(bool(_length_doubts(source, target, ratio)) for source, target in sample)
    return replace(settings, character_ratio=ratio if failing <= len(sample) / 8 else 0.0)


def checked(read: Masked, written: Masked, settings: Settings) -> tuple[Masked, list[str]]:
    """What the model wrote for what it read, repaired as far as it can be, and the doubts about it."""
    doubts = _doubts(read, written, settings)
    if LOOP in doubts:  # a word that is merely doubled needs no second try
        written = written.with_text(_STUTTER.sub(r"\1", written.text))
        doubts = _doubts(read, written, settings)
    return _repaired(read, written, doubts) if doubts or written.placeholders else written, doubts


def _doubts(read: Masked, written: Masked, settings: Settings) -> list[str]:
    doubts = []
    if read.placeholders:
        if _AFTER_STOP.search(written.text) and not _AFTER_STOP.search(read.text):
            doubts.append(MISPLACED)
        if any(each.halves for each in read.placeholders) and not _pairs_hold(
            read, written, settings.character_ratio or 0
        ):
            doubts.append(EMPTIED)
    if settings.carry_signs and (has_marks(written.text) or has_marks(read.text)):
        (brackets, quotes, lone), (new_brackets, new_quotes, new_lone) = (
            count_marks(read.text),
            count_marks(written.text),
        )
        if len(new_lone) > len(lone) or new_brackets < brackets or new_quotes < quotes:
            doubts.append(UNPAIRED)
    if settings.character_ratio:
        doubts += _length_doubts(read.text, written.text, settings.character_ratio)
    return doubts


def severity(doubts: list[str]) -> int:
    """For choosing among drafts. A fault in what was protected is worse than one in the prose."""
    return sum(3 if doubt in (MISPLACED, UNPAIRED, EMPTIED) else 1 for doubt in doubts)


def _repaired(read: Masked, written: Masked, doubts: list[str]) -> Masked:
    """What can be made right without the model: a program must be able to read the result."""
    text, placeholders = written
    if MISPLACED in doubts and (stop := _AFTER_STOP.search(text)):
        text = f"{text[: stop.start()]} {text[stop.end() :].strip(' ' + STOPS)}{stop[0]}"
    if UNPAIRED in doubts and not count_marks(read.text)[2]:
        lone = set(count_marks(text)[2])
        text = " ".join("".join(sign for index, sign in enumerate(text) if index not in lone).split())
        text = re.sub(r" (?=[.,])", "", text)

    if LOOP in doubts:
        text = _REPEAT.sub(r"\1", text)

    def is_fixed(placeholder: Placeholder) -> bool:
        return placeholder.ordered or (EMPTIED in doubts and bool(placeholder.halves))

    in_order = filter(is_fixed, read.placeholders)
    return Masked(text, tuple(next(in_order) if is_fixed(each) else each for each in placeholders))


def _pairs_hold(read: Masked, written: Masked, ratio: float) -> bool:
    """Whether each placeholder is within the same pairs as before, and no words have gone from within or beside one."""
    (places, filled), (new_places, new_filled) = _nesting(read), _nesting(written)
    before, after = (sum(bool(_WORD.search(text)) for text in each.text.split(MARK)) for each in (read, written))
    has_shrunk = after < before and len(written.text) < 0.75 * ratio * len(read.text)
    return places == new_places and filled <= new_filled and not has_shrunk


def _nesting(masked: Masked) -> tuple[dict[int, frozenset[int]], set[frozenset[int]]]:
    within: frozenset[int] = frozenset()
    places, filled = {}, set()
    for placeholder, after in zip(masked.placeholders, masked.text.split(MARK)[1:], strict=True):
        places[id(placeholder)] = within
        within ^= frozenset(map(abs, placeholder.halves))
        if within and _WORD.search(after):
            filled.add(within)
    return places, filled


def _length_doubts(source: str, target: str, ratio: float) -> list[str]:
    doubts, expected = [], ratio * len(source)
    if len(target) < 0.7 * expected - 4 or (not _WORD.search(target) and _WORD.search(source)):
        doubts.append(SHORT)
    elif len(target) > 2 * expected + 20:
        doubts.append(LONG)
    if _loops(target) and not _loops(source):
        doubts.append(LOOP)
    return doubts


def _loops(text: str) -> bool:
    """Whether a phrase or a long word stands twice in a row, or a short word three times."""
    words = text.lower().replace(",", "").rstrip(STOPS + PAUSES + " ").split()
    following = words[1:]
    if any(map(eq, words, following)):
        if any(len(word) > 4 and word == next_word for word, next_word in pairwise(words)):
            return True
    elif len(set(zip(words, following, strict=False))) == len(following):
        return False
    for period in range(1, _LONGEST_PHRASE + 1):
        run = 0
        for word, earlier in zip(words[period:], words, strict=False):
            run = run + 1 if word == earlier and MARK not in word else 0
            if run >= max(period, 2):
                return True
    return False
