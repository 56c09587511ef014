"""Telling prose from all else. Prose is words, quantities and the punctuation around them; unsure means not prose."""

from collections.abc import Iterator

import regex

from seq2seq.text.characters import PAUSES, STOPS, UNSPACED
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Found
from seq2seq.text.quantities import DIGIT, SPACES, Quantities
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import MARK

_QUOTES = "\"'“”„‘’‚«»‹›"
_OPENING, _CLOSING = _QUOTES + "([¿¡", _QUOTES + ")]" + STOPS + PAUSES
_DIRECTION = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_EMOJI = r"\p{Extended_Pictographic}\p{Regional_Indicator}"
# A run of signs ends at a space, a dash or an emoji, and at a letter that has no case: such scripts write
# their words right beside numbers and Latin names, and no syntax is made of them.
_IN_RUN = rf"[^\s—―{_DIRECTION}{_EMOJI}[\p{{Lo}}--\p{{Latin}}][[{UNSPACED}]--\d]]"
_OPERATOR = r"[[\p{Sm}*^]--\|]{1,3}"
_OPERAND = r"(?:\p{Cased}|\d++(?:\.\d++)?)"
_RUNS = rf"""
    (?P<emoji> [{_EMOJI}{_DIRECTION}] [{_EMOJI}{_DIRECTION}\p{{Emoji_Modifier}}\u200d\ufe0f\U000e0020-\U000e007f]*+ )
  | (?<![{_IN_RUN}--[\p{{M}}\u200c\u200d]]) (?![\p{{M}}\u200c\u200d])
    (?: (?P<formula> {_OPERAND} (?:\ {_OPERATOR}\ {_OPERAND}){{1,30}} (?![\w-]|\.\w) )
      | (?P<variable> \p{{Cased}}(?=\ {_OPERATOR}\ ) | (?<=\ {_OPERATOR}\ )[b-z](?![\w'’]) | (?<=\d\ )x(?=\ \d) )
      | (?P<phone> (?:\+\d{{1,3}}|\(\d{{2,4}}\)|0\d{{1,4}}) (?:\ \(?\d[\d-]{{0,9}}+\)?){{1,6}} (?<=\d) (?!\w|[.,]\d) )
      | [("“]? (?!(?P<letter>\p{{L}})(?P=letter)) \p{{Cased}}{{1,40}}+ (?:['’]s)? [.,;:!?]? [)"”]?
        (?!{_IN_RUN}) (*SKIP)(*FAIL)                                            # the usual word, which is passed over
      | (?: {_IN_RUN} | (?<=(?<![\d.,:])\d{{1,3}}) [{SPACES}] (?=\d{{3}}(?!\d))  # 10 000
                      | (?<=(?<!\d\s?)\p{{Sc}}) [{SPACES}] (?=\d) )++ )          # € 15
"""
_AFFIXES = regex.compile(r"(\p{L}{1,2}['’]|\p{L}{3,}-)?(.+?)(['’]\p{Ll}{1,4}|(?:-\p{Ll}{3,})+)?")
# A note that clings to a word: `large.[1]`, `Name*`.
_NOTE = regex.compile(r"(?:(\p{L}{3,})[.,;:!?]?|[.,;:!?])[\"”)]?((?:\[[1-9]\d{0,2}\])+|[*†‡]|[¹²³⁴-⁹⁰]+)[.,;:!?]?")
_LEADER = regex.compile(r"\.{4,}|…{2,}|::++|^\.\.$|^[:;]\S++")  # and a folder's parent, and a smiley
# Words that lack the space after their punctuation: `well,then`, `No!Stop`, `end.The`.
_RUN_ON = regex.compile(
    r"""(\p{L}[\p{L}'’]++)?(?:,(?=\p{L}{2})|[.,!?]*+["”»][.,]?-?|[.,!?][(\[]|[!?)]++(?=\p{Lu})|(\.)(?=\p{Lu}))(.+)"""
)
_ABBREVIATION = regex.compile(r"(?:\p{L}\.)+\p{L}|\p{Lu}\p{Ll}\.\p{Lu}")
_DASHES = regex.compile(r"[-‐‑–]{1,2}")
_REPEATED = regex.compile(r"([A-Za-z])\1+")  # yyyy, MM, III
_LETTERS_ALONE = regex.compile(r"[A-Za-z](?:-[A-Za-z])+")  # Y-m-d
_SINGLE, _DOUBLE = regex.compile(r"(?<!\w)['‘‚’]"), regex.compile('["“„”]')
_OPENED_BY = {"'": _SINGLE, "’": _SINGLE, '"': _DOUBLE, "”": _DOUBLE}  # each closing quotation mark
_LONGEST_WORD, _LONGEST_QUOTATION = 60, 1000


class Prose:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings, self._lexicon = settings, lexicon
        self._quantities = Quantities(settings, lexicon)
        self._runs = regex.compile(_RUNS, regex.VERBOSE | regex.V1)
        letters = rf"[\p{{L}}\p{{M}}\xad\u200b-\u200d\u2060\ufeff{regex.escape(settings.word_signs or '')}]++"
        self._letters = regex.compile(letters)
        self._word = regex.compile(rf"{letters}(?:(?:[-‐‑–'’´`·]|--|\.\.\.|…){letters})*+[-‐‑–]{{0,2}}")

    def find_rest(self, text: str) -> Iterator[Found]:
        """All that is not prose, in order. A MARK counts as a word."""
        done = 0
        last_label = -100  # where the latest number that was no quantity ended
        for run in self._runs.finditer(text):
            if run.lastgroup == "emoji":
                if not set(run[0]) <= set(self._settings.alphabet):
                    yield Found(run.start(), run.end(), "tag", ordered=not run[0].isprintable())
            elif run.lastgroup in ("formula", "variable", "phone"):
                if self._settings.carry_numbers and self._settings.carry_signs and run.start() >= done:
                    yield Found(*run.span())
            elif run.end() > done:
                for found in self._in_run(text, max(run.start(), done), run.end(), run.start() < last_label + 30):
                    done = found.end
                    if found.role == "sign" and text[found.start].isdecimal():
                        last_label = found.end
                    yield found

    def _in_run(self, text: str, start: int, end: int, after_label: bool) -> Iterator[Found]:
        signs = self._settings.carry_signs
        note = _NOTE.fullmatch(text, start, end) if signs else None
        if note and (not note[1] or self._knows(note[1])):
            yield Found(note.start(2), note.end(2), "tag")
            return
        first, last = _without_punctuation(text, start, end)
        if first < last and (found := self._in_word(text, first, last, after_label)):
            yield found
            last = found.end
        if signs and (leader := _LEADER.search(text[last:end] if first < last else text[start:end])):
            offset = last if first < last else start
            if first == last or leader[0][0] not in ":;" or leader[0] == "::":
                yield Found(offset + leader.start(), offset + leader.end(), "break" if leader[0] == "::" else "sign")

    def _in_word(self, text: str, start: int, end: int, after_label: bool) -> Found | None:
        word = text[start:end]
        if len(word) <= _LONGEST_WORD:
            if self._is_prose(word):
                return None
            left, slash, right = word.partition("/")
            if slash and all(len(each) > 1 and self._lexicon.is_common(each) for each in (left, right)):  # and/or
                return Found(start + len(left), end - len(right), "tag") if self._settings.carry_signs else None
            start, end = self._without_affixes(word, start)
            word = text[start:end]
        if word == MARK:
            return None
        if not DIGIT.search(word):
            return Found(start, end) if self._settings.carry_signs else None
        if not self._settings.carry_numbers:
            is_syntax = regex.search(r"\p{L}{2}[^\w'’-]|[^\w'’-]\p{L}{3}", word)
            return Found(start, end) if self._settings.carry_signs and is_syntax else None
        return self._quantities.find(text, start, end, after_label)

    def _is_prose(self, word: str) -> bool:
        if self._word.fullmatch(word):
            if _LETTERS_ALONE.fullmatch(word):
                return False
            repeats = (each for each in word.split("-") if _REPEATED.fullmatch(each))
            return all(self._lexicon.knows(each) and not self._quantities.is_unit(each) for each in repeats)
        if _DASHES.fullmatch(word) or _ABBREVIATION.fullmatch(word):
            return True
        if (run_on := _RUN_ON.fullmatch(word)) and self._word.fullmatch(run_on[3]):
            left, right = run_on[1] or "", run_on[3]
            if run_on[2]:  # not `System.Console`
                return left.islower() and self._knows(left) and self._lexicon.is_function_word(right)
            return self._knows(left) or self._knows(regex.split("['’]", right)[-1])
        beside_marks = [each for each in word.split(MARK) if each]  # file%d
        return MARK in word and all(len(each) > 2 and each.isalpha() and self._knows(each) for each in beside_marks)

    def _knows(self, word: str) -> bool:
        return len(word) > 1 and self._lexicon.knows(word.lower())

    def _without_affixes(self, word: str, start: int) -> tuple[int, int]:
        """The prose in `l'`, `'s`, `10-year-old` and `mid-2020` is left to the model."""
        prefix, stem, suffix = _AFFIXES.fullmatch(word).groups("")
        joined = [each for affix in (prefix, suffix) if "-" in affix for each in affix.split("-") if each]
        if joined and (self._letters.search(stem) or stem[0] == "-" or not all(map(self._knows, joined))):
            return start, start + len(word)
        if "@" in stem or (prefix and "-" in prefix and not (stem == MARK or len(stem) > 1)):
            prefix = ""
        return start + len(prefix), start + len(word) - len(suffix)


def _without_punctuation(text: str, start: int, end: int) -> tuple[int, int]:
    """The run less the punctuation around it, but for the brackets that close its own: `f(x)`, `[a]b`."""
    run = text[start:end].rstrip(_CLOSING)
    word = run.lstrip(_OPENING)
    if word.startswith(("...", "…")) and not word.startswith("...."):
        word = word.lstrip(".…")
    first, last = start + len(run) - len(word), start + len(run)
    if text[first - 1 : first] in ("'", "’") and first > start and regex.fullmatch(r"\d0\p{L}?", word):  # the '80s
        first -= 1
    if word[-1:].isdecimal() and (quote := _OPENED_BY.get(text[last : last + 1])):
        is_height = regex.fullmatch(r"\d['’]\d+", word)  # 5'10"
        if is_height or not quote.search(text, max(first - _LONGEST_QUOTATION, 0), first):  # feet, or inches
            last += 1
    if text[last : last + 1] == "'" and word.startswith("`"):  # quoted `thus'
        last += 1
    for opening, closing in "()", "[]":
        unclosed = word.count(opening) - word.count(closing)
        while unclosed > 0 and (position := text.find(closing, last, end)) >= 0:
            last, unclosed = position + 1, unclosed - 1
        while unclosed < 0 and (position := text.rfind(opening, start, first)) >= 0:
            first, unclosed = position, unclosed + 1
    return first, last
