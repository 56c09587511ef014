"""A name that the model does not know goes around it, where the corpus copies its names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from seq2seq.text import cldr
from seq2seq.text.casing import capitalised_words, is_emphasis, is_heading, lower, opens_clause, words_with_capitals
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Found, Masked
from seq2seq.text.settings import Settings

# What a word with a capital is to the model:
#   known     usually written so, and often seen: France, Mr
#   ordinary  usually in small letters, but seen with a capital too: House
#   odd       known only in small letters: Grove
#   rare      hardly seen at all: Nkemelu
Rarity = Literal["known", "ordinary", "odd", "rare"]

_PARTICLE = re.compile(r"(?<![\w'’-])[a-z]{1,2}-\Z")  # al-Rashid
_DOTTED = re.compile(r"[A-Z](?<![\w.].)(?:\.[A-Z])++(?!\w)(?:\.(?!\Z))?")
_JOINT = re.compile(r"[-'’ ]|(?<![a-z]{3})\.\s?|\xa0")


class Names:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings, self._lexicon = settings, lexicon
        self._rarity = lru_cache(maxsize=1 << 16)(self._rarity_of)

    @staticmethod
    def fit(sample: Sequence[tuple[str, str]], settings: Settings, lexicon: Lexicon) -> Settings:
        """Names are not copied into another script, nor where most rare words with a capital are German nouns."""
        names = Names(settings, lexicon)
        copied = [
            word[0] in target
            for source, target in sample
            for word in words_with_capitals(source)
            if word.start() and lexicon.count(word[0]) <= 2 and names._rarity(word[0].strip()) != "ordinary"
        ]
        return replace(settings, copy_names=len(copied) >= 10 and sum(copied) >= 0.45 * len(copied))

    def apply(self, masked: Masked) -> tuple[Masked, None]:
        text = masked.text
        if not self._settings.copy_names:
            return masked, None
        if _DOTTED.search(text):
            masked = self._without_dots(masked)
            text = masked.text
        rarities = list(map(self._rarity, capitalised_words(text)))
        if rarities and text[0].isupper() and rarities[0] != "rare":  # a sentence's first word
            rarities = rarities[1:]
        if rarities.count("known") == len(rarities):
            return masked, None
        return masked.hide(self._find(_with_opening_quotes(masked))), None

    def undo(self, masked: Masked, _: None) -> Masked:
        return masked

    def _without_dots(self, masked: Masked) -> Masked:
        """`U.S.` is read as `US` if the model knows that, and is otherwise a name. A sentence keeps its last stop."""

        def undotted(acronym: re.Match[str]) -> str:
            letters = acronym[0].replace(".", "")
            return letters if self._lexicon.can_write(letters) else acronym[0]

        text = _DOTTED.sub(undotted, masked.text)
        return masked.with_text(text).hide(Found(each.start(), each.end(), "name") for each in _DOTTED.finditer(text))

    def _rarity_of(self, word: str) -> Rarity:
        lexicon, language = self._lexicon, self._settings.source_lang
        lowered = lower(word, language)
        if len(word) == 1:
            return "known"
        if word.isupper():
            if lexicon.can_write(word):
                return "known"
            return (
                "rare" if not is_emphasis(word, lowered, lexicon) else "known" if lexicon.is_common(lowered) else "odd"
            )
        if lexicon.can_write(word):
            return "known" if lexicon.is_usual(word, lowered) else "ordinary"
        if word[1:] == lowered[1:] and lexicon.knows(lowered) and lexicon.count(word) <= lexicon.count(lowered):
            return "odd"
        return "known" if lexicon.table is None and self._is_translated(word) else "rare"

    def _is_translated(self, word: str) -> bool:
        """Pieces cannot tell `Poland` from a rare name, but a copy of it would be wrong."""
        translated = cldr.translated_names(self._settings.source_lang, self._settings.target_lang)
        return word in translated or word[:-1] in translated

    def _find(self, text: str) -> Iterator[Found]:
        heading = is_heading(text, self._lexicon)  # where every word has a capital, only rarity tells
        capitals = text.isupper()
        for run in _runs(text):
            rarities = [self._rarity(word[0]) for word in run]
            if capitals:
                hidden = [
                    each == "rare" and not self._is_known_name(word[0])
                    for word, each in zip(run, rarities, strict=True)
                ]
            else:
                hidden = [each == "rare" for each in rarities] if heading else self._hidden(text, run, rarities)
            self._extend(hidden, text, run)
            yield from _joined(text, [word for word, hide in zip(run, hidden, strict=True) if hide])

    def _is_known_name(self, word: str) -> bool:
        return self._lexicon.can_write(word[0] + lower(word[1:], self._settings.source_lang))

    def _hidden(self, text: str, run: list[re.Match[str]], rarities: list[Rarity]) -> list[bool]:
        """A capital that nothing else explains makes a name: `Mr Grove`, `Trinity House`. A title stays prose."""
        lexicon, words = self._lexicon, [word[0] for word in run]
        is_opening = opens_clause(text, run[0].start())
        if is_opening and len(run) == 1 and lexicon.looks_derived(words[0]):
            return [False]
        if is_opening and rarities[0] != "rare":
            is_common = rarities[0] != "odd" or lexicon.can_write(words[0].lower())  # `Meet`, unlike `Dr`
            rarities = ["known" if is_common or "rare" not in rarities else "odd", *rarities[1:]]
        capitals = [(word, rarity) for word, rarity in zip(words, rarities, strict=True) if word[1:].isupper()]
        if any(rarity == "odd" for _, rarity in capitals):  # `PATH` is a name, but `DO NOT DELETE` is only loud
            is_loud = any(rarity == "known" and not lexicon.can_write(word) for word, rarity in capitals)
            rarities = [
                ("known" if is_loud else "rare") if rarity == "odd" and word.isupper() else rarity
                for word, rarity in zip(words, rarities, strict=True)
            ]
        ordinary = [word for word, rarity in zip(words, rarities, strict=True) if rarity == "ordinary"]
        # Pieces cannot show that a word never had a capital, so then it takes a title or a first name before it.
        follows_title = rarities == ["known", "odd"] and len(words[0]) <= 4 and not lexicon.is_function_word(words[0])
        is_name = "rare" in rarities or ("odd" in rarities and (lexicon.table is not None or follows_title))
        if ordinary and len(run) > 1:  # `The Times`, `Tom Green`
            is_name = is_name or lexicon.is_function_word(ordinary[0]) or any(map(lexicon.copies, words))
        if not is_name:
            return [False] * len(run)
        hidden = [rarity != "known" for rarity in rarities]
        hidden[-1] = hidden[-1] or (len(run) > 1 and hidden[-2] and len(words[-1]) > 1 and text[run[-2].end()] != ".")
        return hidden

    def _extend(self, hidden: list[bool], text: str, run: list[re.Match[str]]) -> None:
        """A name takes in its initials, what a hyphen or an apostrophe attaches, and the known names beside it."""
        for order in range(1, len(run)), range(len(run) - 2, -1, -1):
            for index in order:
                neighbour, word = index - order.step, run[index]
                if hidden[neighbour] and not hidden[index]:
                    left, right = sorted((index, neighbour))
                    is_attached = text[run[left].end() : run[right].start()] in ("-", "'", "’")
                    is_initial = len(word[0]) == 1 and text.startswith(".", word.end())
                    hidden[index] = is_attached or is_initial or self._lexicon.copies(word[0])


def _with_opening_quotes(masked: Masked) -> str:
    """A quotation may start with a capital, as a sentence does."""
    characters = list(masked.text)
    for position, each in masked.by_position().items():
        if each.role == "quote" and each.halves[0] > 0:
            characters[position] = '"'
    return "".join(characters)


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Words with capitals that follow each other."""
    run: list[re.Match[str]] = []
    for word in words_with_capitals(text):
        if run and not _JOINT.fullmatch(text, run[-1].end(), word.start()):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _joined(text: str, words: list[re.Match[str]]) -> list[Found]:
    found: list[Found] = []
    for word in words:
        if found and _JOINT.fullmatch(text, found[-1].end, word.start()):
            found[-1] = found[-1]._replace(end=word.end())
        else:
            particle = _PARTICLE.search(text, max(word.start() - 4, 0), word.start())
            found.append(Found(particle.start() if particle else word.start(), word.end(), "name"))
    return found
