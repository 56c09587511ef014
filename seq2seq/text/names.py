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

# A word with a capital is one that the model can write, an ordinary word but for its capital, or a rare one.
Rarity = Literal["known", "ordinary", "rare"]

_PARTICLE = re.compile(r"(?<![\w'’-])[a-z]{1,3}[-'’]\Z")  # al-Rashid, d'Artagnan
_JOINT = re.compile(r"[-'’]|\.? |\.")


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
        words = capitalised_words(text)
        if words and text.startswith(words[0]) and self._rarity(words[0]) == "ordinary":
            words = words[1:]
        if all(rarity == "known" for rarity in map(self._rarity, words)):
            return masked, None
        return masked.hide(self._find(text)), None

    def undo(self, masked: Masked, _: None) -> Masked:
        return masked

    def _rarity_of(self, word: str) -> Rarity:
        lexicon, lowered = self._lexicon, lower(word, self._settings.source_lang)
        if len(word) == 1 or lexicon.can_write(word):
            return "known"
        if lexicon.table is None and word.removesuffix("s") in cldr.calendar_names(self._settings.source_lang):
            return "known"
        if word.isupper():
            is_word = is_emphasis(word, lowered, lexicon) or lexicon.can_write(word[0] + lowered[1:])
            return "known" if is_word else "rare"
        is_ordinary = (
            word[1:] == lowered[1:] and lexicon.knows(lowered) and lexicon.count(word) <= lexicon.count(lowered)
        )
        return "ordinary" if is_ordinary else "rare"

    def _find(self, text: str) -> Iterator[Found]:
        heading = is_heading(text, self._lexicon)
        for run in _runs(text):
            rarities = [self._rarity(word[0]) for word in run]
            if heading:  # every word has a capital, so only rarity tells
                hidden = [
                    rarity == "rare" and not self._lexicon.knows(lower(word[0], self._settings.source_lang))
                    for word, rarity in zip(run, rarities, strict=True)
                ]
            else:
                hidden = self._hidden(text, run, rarities)
            yield from _joined(text, [word for word, hide in zip(run, hidden, strict=True) if hide])

    def _hidden(self, text: str, run: list[re.Match[str]], rarities: list[Rarity]) -> list[bool]:
        """An ordinary word is a name too where only that explains its capital: `Mr Green`, `the Edit menu`."""
        opening = opens_clause(text, run[0].start())
        hidden = [rarity != "known" for rarity in rarities]
        if opening and rarities[0] == "ordinary":
            hidden[0] = self._lexicon.copies(run[0][0]) and len(run) > 1
        for order in range(1, len(run)), range(len(run) - 2, -1, -1):
            for index in order:
                neighbour = index - order.step
                left, right = sorted((index, neighbour))
                is_attached = text[run[left].end() : run[right].start()] in ("-", "'", "’")
                is_initial = len(run[index][0]) == 1 and text[run[index].end() : run[index].end() + 1] == "."
                if hidden[neighbour] and (is_attached or is_initial or self._lexicon.copies(run[index][0])):
                    hidden[index] = True
        return hidden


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
            is_particle = particle and particle[0].endswith("-")
            found.append(Found(particle.start() if particle and is_particle else word.start(), word.end(), "name"))
    return found
