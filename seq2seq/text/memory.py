"""Translations that people have already made, which are used instead of the model's."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from seq2seq.errors import Seq2SeqError
from seq2seq.text.items import Item, Text, TranslatedText, joined

CONFLICT = "the memory has other translations too"
GUESSED_PLACES = "the memory does not say where the formatting goes"

_GETTEXT = {".po", ".pot", ".mo"}


class Match(NamedTuple):
    forms: Sequence[str]  # one translation, or one for each plural form
    doubts: list[str]


class Memory:
    """Exact matches. Of several translations of one source, the first counts, and is doubtful.

    Two contexts must be equal where both sides have one. None is no context, as in a table. A gettext message
    without a msgctxt has the context "", since there that is a context like any other.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self._entries: dict[Any, list[tuple[str | None, Any]]] = {}  # by the source, or by the source and its plural
        self._tidied: dict[Any, list[tuple[str | None, Any]]] = {}  # those with white space at an end, or line breaks
        self.files: list[Path] = []
        for number, pair in enumerate(pairs, 1):
            match pair:
                case [str(source), str(target)]:
                    self._add([(source, target)], None)
                case _:
                    raise Seq2SeqError(f"pair {number} of the memory is not two strings: {pair!r:.80}")

    @classmethod
    def read(cls, names: Sequence[str], source_lang: str | None, target_lang: str | None) -> "Memory":
        """From files or folders, in any of the formats that a corpus may have."""
        from seq2seq.corpora.data import Data, open_inputs
        from seq2seq.corpora.languages import for_a_model

        memory, data = cls(), Data(corpus=names, source_lang=source_lang, target_lang=target_lang)
        with for_a_model(data.languages):
            for bitext in open_inputs(data):
                is_gettext = not _GETTEXT.isdisjoint(PurePath(bitext.name.lower()).suffixes)
                memory._add((entry for entry in bitext.entries if isinstance(entry, tuple)), "" if is_gettext else None)
        memory.files = list(data.files())
        return memory

    def _add(self, pairs: Iterable[Any], usual_context: str | None) -> None:
        entries = self._entries
        for pair in pairs:
            source, target = pair
            context = usual_context
            if type(pair) is not tuple:  # a message, with more to match by
                context = pair.context or usual_context
                if pair.forms:
                    entries.setdefault((_key(source), pair.plural), []).append((context, tuple(pair.forms)))
            if target.strip():
                entries.setdefault(_key(source), []).append((context, target))
                if "\n" in source or source != source.strip():
                    self._tidied.setdefault(_key(_unwrapped(source)), []).append((context, target))

    def __len__(self) -> int:
        return len(self._entries)

    def match(self, source: str, context: str | None = None) -> Match | None:
        """The translation of a string as a file spells it. Failing that, of one that differs in its layout."""
        found, doubts = _fitting(self._entries.get(_key(source), ()), context), []
        if not found and (core := source.strip()):
            before, _, after = source.partition(core)
            key, tidy = _key(_unwrapped(core)), str.strip if "\n" in core else _unwrapped
            targets = _fitting([*self._entries.get(key, ()), *self._tidied.get(key, ())], context)
            found = list(dict.fromkeys(before + tidy(target) + after for target in targets))
            if found and "\n" in core and "\n" not in found[0].strip():
                doubts.append(GUESSED_PLACES)
        return Match(found[:1], [CONFLICT, *doubts] if len(found) > 1 else doubts) if found else None

    def match_plural(self, source: str, plural: str, forms: int, context: str | None = None) -> Match | None:
        stored = _fitting(self._entries.get((_key(source), plural), ()), context)
        found = [each for each in stored if len(each) == forms and all(each)]
        return Match(found[0], [CONFLICT] if len(found) > 1 else []) if found else None

    def find(self, text: Text, context: str | None = None) -> TranslatedText | None:
        """The translation of a whole text, with the text's own items in it.

        The memory may spell the markup, as `<b>`, or leave it out. Wraps are spaces to it.
        """
        items = [each for each in text if isinstance(each, Item)]
        for unspelt in (("wrap",), ("wrap", "open", "close", "ordered", "aside")) if items else ((),):
            lead, core, trail = _margins(text, unspelt)
            source = "".join(each if isinstance(each, str) else _spelling(each, unspelt) for each in core)
            if found := self.match(source, context):
                target = found.forms[0]
                if "\n" not in source:  # a line in gives a line out
                    target = " ".join(target.splitlines())
                placed = _with_items(target, core, unspelt)
                if placed is not None:
                    doubts = found.doubts + ([] if placed[1] else [GUESSED_PLACES])
                    return TranslatedText(joined([*lead, *placed[0], *trail]), 1.0, doubts, from_memory=True)
        return None


def _fitting(entries: Sequence[tuple[str | None, Any]], context: str | None) -> list[Any]:
    """The different translations for a context, in their order. Those in the very same one exclude the rest."""
    same = [target for theirs, target in entries if context and theirs == context]
    fitting = (target for theirs, target in entries if theirs == context or None in (context, theirs))
    return list(dict.fromkeys(same or fitting))


def _unwrapped(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.split("\n"))))


def _key(source: str) -> str:
    return source if source.isascii() else unicodedata.normalize("NFC", source)


def _spelling(item: Item, unspelt: Sequence[str]) -> str:
    return " " if item.kind == "wrap" else "" if item.kind in unspelt else item.text


def _margins(text: Text, unspelt: Sequence[str]) -> tuple[Text, Text, Text]:
    """What stands before the words, the words, and what stands after them."""
    solid = [
        at
        for at, each in enumerate(text)
        if (each if isinstance(each, str) else "" if each.kind == "break" else _spelling(each, unspelt)).strip()
    ]
    return (text[: solid[0]], text[solid[0] : solid[-1] + 1], text[solid[-1] + 1 :]) if solid else (text, [], [])


def _with_items(target: str, source: Text, unspelt: Sequence[str]) -> tuple[list[str | Item], bool] | None:
    """The target with the source's items, and whether their places are known. None if it lacks one that it spells."""
    spelt, unplaced, length = dict[str, deque[Item]](), list[tuple[int, Item]](), 0
    for each in source:
        spelling = each if isinstance(each, str) else _spelling(each, unspelt)
        if isinstance(each, Item) and spelling and each.kind != "wrap":
            spelt.setdefault(spelling, deque()).append(each)
        elif isinstance(each, Item):
            unplaced.append((length, each))
        length += len(spelling)

    places: list[tuple[int, int, Item]] = []
    for found in re.finditer("|".join(map(re.escape, sorted(spelt, key=len, reverse=True))), target) if spelt else ():
        if not spelt[found[0]]:
            return None
        places.append((*found.span(), spelt[found[0]].popleft()))
    if any(spelt.values()):
        return None

    # The others go between words, as far through the target as they were through the source.
    inside = {at for start, end, _ in places for at in range(start, end)}
    spaces = deque(space.start() for space in re.finditer(" ", target) if space.start() not in inside)
    done = 0
    for at, item in unplaced:
        wanted = (at - 1 if item.kind == "open" else at) * len(target) / length
        while len(spaces) > 1 and abs(spaces[1] - wanted) < abs(spaces[0] - wanted):
            spaces.popleft()
        start = max(done, spaces[0] + 1 if item.kind == "open" else spaces[0]) if spaces else len(target)
        if item.kind == "open" and spaces:  # so that the pair holds a word
            spaces.popleft()
        done = start + 1 if item.kind == "wrap" and target[start : start + 1] == " " else start
        places.append((start, done, item))

    text, done = list[str | Item](), 0
    for start, end, item in sorted(places, key=lambda place: place[:2]):
        text += [target[done:start], item]
        done = end
    if _halves(text) != _halves(source):
        return None
    return [*text, target[done:]], all(item.kind == "wrap" for _, item in unplaced)


def _halves(text: Text) -> set[tuple[str, str]]:
    """Which halves close each other, by their spelling."""
    pairs, unclosed = set(), []
    for each in text:
        if isinstance(each, Item) and each.kind == "open":
            unclosed.append(each.text)
        elif isinstance(each, Item) and each.kind == "close":
            pairs.add((unclosed.pop() if unclosed else "", each.text))
    return pairs
