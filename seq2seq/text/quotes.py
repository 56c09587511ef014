"""Quotation marks and brackets, which come in pairs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from seq2seq.text.characters import LETTER, in_word
from seq2seq.text.masked import Found
from seq2seq.text.tokenizer import MARK

_BRACKETS = dict(zip(")]）】〉》", "([（【〈《", strict=True))
_FAMILIES = {
    **{sign: opening for closing, opening in _BRACKETS.items() for sign in (opening, closing)},
    **dict.fromkeys('"“”„', '"'),
    **dict.fromkeys("«»", "«"),
    **dict.fromkeys("「」", "「"),
    **dict.fromkeys("『』", "『"),
    **dict.fromkeys("‹›", "‹"),
    **dict.fromkeys("'‘’‚", "'"),
}
_SIGN = re.compile(f"[{re.escape(''.join(_FAMILIES))}]")
_NOT_APOSTROPHE = re.compile(f"[{re.escape(''.join(sign for sign in _FAMILIES if _FAMILIES[sign] != chr(39)))}]")
_VARIABLE = re.compile(r"\[[A-Z]++\]")  # as in `grep [OPTION]`
_QUOTED = re.compile(r'([«“„"「»”]\s?)\w[^«»“”„"「」]*?(\s?[»”“"」«])(?!\w)')


def match_pairs(text: str, apostrophes: bool = True) -> tuple[list[tuple[int, int]], list[int]]:
    """The positions of the two halves of each pair, and of the marks that have no partner, apostrophes apart."""
    pairs, lone = [], []
    unclosed: dict[str, list[int]] = {}
    for match in (_SIGN if apostrophes else _NOT_APOSTROPHE).finditer(text):
        position, family = match.start(), _FAMILIES[match[0]]
        stack = unclosed.setdefault(family, [])
        can_open, can_close = _directions(text, position, family)
        if can_close and stack:
            pairs.append((stack.pop(), position))
        elif can_open:
            stack.append(position)
        elif family != "'":
            lone.append(position)
    return pairs, sorted(lone + [position for family in unclosed if family != "'" for position in unclosed[family]])


def kind_of(mark: str) -> str:
    """What may answer a mark in a translation: the same bracket, or any quotation mark."""
    family = _FAMILIES[mark.strip()]
    return unicodedata.normalize("NFKC", family) if family in _BRACKETS.values() else '"'


def _directions(text: str, position: int, family: str) -> tuple[bool, bool]:
    """Whether a mark can open, and whether it can close. Languages point their quotes both ways, so spaces tell."""
    sign, before, after = text[position], text[position - 1 : position] or " ", text[position + 1 : position + 2] or " "
    if family not in "\"'«‹":
        return sign == family, sign != family
    starts_word, ends_word = in_word(after) or after == MARK, in_word(before) or before == MARK
    if family == "'":
        return starts_word and not ends_word and sign != "’", not starts_word and not before.isspace()
    clearly_opens = before.isspace() and starts_word
    clearly_closes = not before.isspace() and before not in "([:" and after.isspace()
    return not clearly_closes or sign == "«", not clearly_opens


def find_quotes(text: str, first_pair: int, style: str, apostrophes: bool) -> list[Found]:
    """Both halves of each pair, and each lone mark, in order. A pair that holds no words is hidden whole."""
    found, done = [], 0
    pairs, lone = match_pairs(text, apostrophes)
    found += [Found(position, position + 1, "tag") for position in lone]
    for start, end in sorted(pairs):
        if start < done:
            continue
        is_variable = start and _VARIABLE.fullmatch(text, start, end + 1)
        if is_variable or (end - start < 200 and not LETTER.search(text, start, end)):
            found.append(Found(start, end + 1))
            done = end + 1
        elif style and _FAMILIES[text[start]] in '"«「' and end - start > 2:
            opening, closing = style.split("{}")
            found.append(Found(start, start + 1 + text[start + 1].isspace(), "quote", opening, half=first_pair + start))
            found.append(Found(end - text[end - 1].isspace(), end + 1, "quote", closing, half=-first_pair - start))
        else:
            found.append(Found(start, start + 1, "quote", half=first_pair + start))
            found.append(Found(end, end + 1, "quote", half=-first_pair - start))
    kept, done = [], 0
    for each in sorted(found, key=lambda each: each.start):
        if each.start >= done:
            kept.append(each)
            done = each.end
    return kept


def has_marks(text: str) -> bool:
    return _NOT_APOSTROPHE.search(text) is not None


def count_marks(text: str) -> tuple[int, int, list[int]]:
    """The pairs of brackets, the pairs of quotation marks, and the positions of the marks that have no partner."""
    pairs, lone = match_pairs(text, apostrophes=False)
    brackets = sum(text[end] in _BRACKETS for _, end in pairs)
    return brackets, len(pairs) - brackets, lone


def usual_quotes(texts: Iterable[str]) -> str:
    """The commonest quotation marks, around `{}`."""
    styles = Counter(f"{match[1]}{{}}{match[2]}" for text in texts if (match := _QUOTED.search(text)))
    return next((style for style, count in styles.most_common(1) if count >= 5), "")
