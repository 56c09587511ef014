"""The model reads ordinary case, whatever was typed: CAPITALS, Title Case, or one LOUD word."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import filterfalse
from typing import Any, NamedTuple

from seq2seq.corpora.languages import base
from seq2seq.text.characters import LETTER, PAUSES, STOPS, normalise
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Masked, Placeholder
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import MARK

_DOTTED_I = ("tr", "az")  # the languages for which Unicode gives `i` another capital
_ASCII_WITH_CAPITAL = re.compile(r"\b[a-z]*+[A-Z][A-Za-z]*+\b")
_CLAUSE_START = re.compile(r"""(?:[:"!?]|(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.)[\0 ]*\Z""")  # not `Mrs. `
_GREEK_ACCENT = re.compile("(?<=[Α-Ω])\u0301")


class Case(NamedTuple):
    """How a sentence was typed."""

    capitals: bool = False
    capitalised: bool = False  # it starts with a capital


class Casing:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings, self._lexicon = settings, lexicon
        self._alphabet = set(settings.alphabet.lower())
        self._usual_case = lru_cache(maxsize=1 << 16)(
            lambda word: lexicon.usual_case(word, lower(word, settings.source_lang))
        )

    @staticmethod
    def fit(sample: Sequence[tuple[str, str]], settings: Settings) -> Settings:
        return replace(settings, recase_capitals=sum(in_capitals(source) for source, _ in sample) < len(sample) / 5)

    def apply(self, masked: Masked) -> tuple[Masked, Case]:
        text = masked.text
        capitalised = (masked.placeholders[0].source if text[:1] == MARK else text)[:1].isupper()
        if not self._settings.recase_capitals or text[1:].islower():
            return masked, Case(False, capitalised)
        first, *others = capitalised_words(text) or [""]
        if first[1:].islower() and all(word[1:].islower() and self._usual_case(word) == word for word in others):
            return masked, Case(False, capitalised)
        return masked.with_text(self.recased(text)), Case(self._is_in_capitals(text), capitalised)

    def recased(self, text: str) -> str:
        capitals = self._is_in_capitals(text)
        heading = capitals or bool(self._settings.carry_signs and is_heading(text, self._lexicon))
        return _respelt(text, lambda word: self._recased(word, heading, capitals), heading)

    def other_reading(self, masked: Masked) -> Masked | None:
        """The text in small letters where its capitals may mean nothing. None if it has no such capitals."""
        text, settings = masked.text, self._settings
        if not (settings.recase_capitals and settings.carry_signs):
            return None
        if (label := text.rstrip(STOPS + PAUSES)).isalpha() and label.istitle():  # `Apple` alone may be no name
            usual = self._usual_case(label)
            return Masked(usual + text[len(label) :]) if usual != label and self._lexicon.can_write(usual) else None
        if text[1:].islower() or not any(map(self._may_be_loud, capitalised_words(text))) or in_capitals(text):
            return None
        return masked.with_text(
            _respelt(text, lambda word: lower(word, settings.source_lang) if self._may_be_loud(word) else word)
        )

    def _may_be_loud(self, word: str) -> bool:
        """A few sightings in a corpus cannot tell an acronym, such as `WHO`, from a loud word, such as `NOT`."""
        lexicon, is_capitals = self._lexicon, word.isupper() and len(word) > 1
        return is_capitals and lexicon.is_seldom_seen(word) and lexicon.can_write(word) and self._is_loud(word)

    def _is_in_capitals(self, text: str) -> bool:
        word = text.rstrip(".:!?")
        return in_capitals(text) or (len(word) > 2 and word.isupper() and self._is_loud(word))

    def _recased(self, word: str, heading: bool, capitals: bool) -> str:
        if capitals:  # a word that the model cannot spell will be copied as it stands
            usual = self._usual_case(word)
            return usual if not self._alphabet or self._alphabet.issuperset(normalise(usual).lower()) else word
        lexicon, lowered = self._lexicon, lower(word, self._settings.source_lang)
        if not self._settings.carry_signs:
            return word
        if word.isupper() and len(word) > 1:
            is_loud = is_emphasis(word, lowered, lexicon) and not lexicon.can_write(word)
            return self._usual_case(word) if is_loud else word
        return self._usual_case(word) if heading and word[1:] == lowered[1:] and lexicon.knows(lowered) else word

    def undo(self, masked: Masked, case: Case) -> Masked:
        if not case.capitals and not masked.placeholders:
            return masked
        language = self._settings.target_lang
        placeholders = [
            self._term(each, case, opening=index == 0 and masked.text[0] == MARK) if each.role == "term" else each
            for index, each in enumerate(masked.placeholders)
        ]
        return Masked(upper(masked.text, language) if case.capitals else masked.text, tuple(placeholders))

    def undo_without_model(self, masked: Masked) -> Masked:
        """A line that is only a glossary's term takes its case as a sentence would."""
        if not masked.placeholders or masked.placeholders[0].role != "term":
            return masked
        source = masked.placeholders[0].source
        return self.undo(masked, Case(self._is_in_capitals(source) and self._is_loud(source), source[0].isupper()))

    def _is_loud(self, word: str) -> bool:
        return is_emphasis(word, lower(word, self._settings.source_lang), self._lexicon)

    def _term(self, term: Placeholder, case: Case, opening: bool) -> Placeholder:
        text, language = str(term.output[0]), self._settings.target_lang
        if case.capitals:
            text = upper(text, language)
        elif opening and case.capitalised and text.split()[0].islower():
            text = with_capital(text, language)
        return term._replace(output=(text, *term.output[1:]))


def _respelt(text: str, spelling: Callable[[str], str], heading: bool = False) -> str:
    """With another spelling of each word that has a capital. One that opens a clause keeps its first letter."""
    texts, done = [], 0
    for word in words_with_capitals(text):
        if (usual := spelling(word[0])) != word[0]:
            opens = opens_clause(text, word.start()) and not (heading and word.start() > 1)
            texts += [text[done : word.start()], word[0][0] + usual[1:] if opens else usual]
            done = word.end()
    return "".join([*texts, text[done:]])


def upper(text: str, language: str | None) -> str:
    if language and base(language) in _DOTTED_I:
        text = text.replace("i", "İ")
    text = text.upper()
    if not text.isascii() and re.search("[Ά-Ώ]", text):  # Greek capitals drop their accents
        return unicodedata.normalize("NFC", _GREEK_ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return text


def with_capital(text: str, language: str | None) -> str:
    return upper(text[:1], language) + text[1:]


def lower(text: str, language: str | None) -> str:
    if language and base(language) in _DOTTED_I:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def in_capitals(text: str) -> bool:
    """Whether a text is written in capitals, rather than being an acronym or holding one."""
    if not text.isupper():
        return False
    capitals = sum(map(str.isupper, text))
    return capitals >= (3 if " " in text else 5) and 2 * capitals > sum(map(str.isalpha, text))


def is_heading(text: str, lexicon: Lexicon) -> bool:
    """Whether every word has a capital, but for short or very common ones, and not only because it is a name."""
    words = text.split(" ")
    if any(len(word) > 2 and word[0].islower() and not lexicon.is_function_word(word) for word in words):
        return False
    words = [word.rstrip(".,;:!?") for word in words if word[:1].isalpha()]
    if text.endswith(".") and any(word[0].islower() for word in words):  # `It is Green Park.`
        return False
    capitalised = [word for word in words[1:] if word[0].isupper() and len(word) > 1]
    ordinary = [
        word for word in capitalised if lexicon.knows(word.lower()) and not lexicon.is_usual(word, word.lower())
    ]
    return text.isupper() or 2 * len(ordinary) > len(capitalised) or any(map(lexicon.is_function_word, ordinary))


def is_emphasis(word: str, lowered: str, lexicon: Lexicon) -> bool:
    """Whether a word in capitals is an ordinary one, and not an acronym. A shorter one must be commoner."""
    if len(word) > 4:
        return lexicon.knows(lowered)
    return lexicon.can_write(lowered) if len(word) > 2 else lexicon.is_common(lowered)


def opens_clause(text: str, position: int) -> bool:
    """Whether any word here would have a capital."""
    return not LETTER.search(text, 0, position) or bool(_CLAUSE_START.search(text, max(position - 8, 0), position))


def capitalised_words(text: str) -> list[str]:
    """`words_with_capitals`, quickly and without their places."""
    if not text.isascii():
        return _with_capital().findall(text)
    return _ASCII_WITH_CAPITAL.findall(" ".join(filterfalse(str.islower, text.split(" "))))


def words_with_capitals(text: str) -> Iterator[re.Match[str]]:
    return (_ASCII_WITH_CAPITAL if text.isascii() else _with_capital()).finditer(text)


@cache
def _with_capital() -> Any:
    import regex  # slow to load, but it knows every script's capitals

    return regex.compile(r"(?<![\p{Cased}\p{M}\d])[\p{Ll}\p{M}]*+\p{Lu}[\p{Cased}\p{M}\xadʻ]*+(?!\d)")
