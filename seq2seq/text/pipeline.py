"""The list of reversible steps between users' text and a model's ids. Training, scoring and translating all run it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import filterfalse
from typing import Any, NamedTuple, Protocol

from seq2seq.corpora.ragged import Ragged
from seq2seq.text import checking
from seq2seq.text.casing import Casing, with_capital
from seq2seq.text.characters import LETTER, one_line, single_spaced
from seq2seq.text.codec import Codec
from seq2seq.text.completing import Completing
from seq2seq.text.glossary import Glossary
from seq2seq.text.items import Item, Text, written
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Masked
from seq2seq.text.memory import Memory
from seq2seq.text.names import Names
from seq2seq.text.parallel import MaskedPair, hide_in_both
from seq2seq.text.protecting import Protecting, with_items_hidden, with_safe_apostrophes
from seq2seq.text.spacing import Spacing
from seq2seq.text.spelling import Spelling
from seq2seq.text.splitting import Division, Gap, Sentence, Splitting
from seq2seq.text.tokenizer import MARK, STAND_INS


class Step(Protocol):
    """`apply` gives the next step's text, and a note of what `undo` must do to the translation."""

    def apply(self, masked: Masked) -> tuple[Masked, Any]: ...

    def undo(self, masked: Masked, note: Any, /) -> Masked: ...


class Stretch(NamedTuple):
    """What the model translates in one go: a sentence, or a share of one."""

    source: Masked  # before the steps
    read: Masked  # after them
    notes: list[Any]  # one from each step; none if no step had anything to do
    ids: list[int]
    other: "Stretch | None" = None  # a second way to read it. The model's confidence chooses
    lowered: bool = False  # it is such a reading, and has lost the text's first capital


class Settled(NamedTuple):
    """A sentence that needs no model: the memory has it, or it can only be copied."""

    source: Masked
    text: Masked
    doubts: list[str]
    from_memory: bool = False


Layout = list[Stretch | Settled | Masked | Gap]  # a Masked is copied


class Pipeline:
    def __init__(self, codec: Codec) -> None:
        self.codec = codec
        self._settings = settings = codec.settings
        self._protecting, self._splitting = Protecting(settings, codec.lexicon), Splitting(settings, codec.lexicon)
        self._spelling, self._casing = Spelling(settings), Casing(settings, codec.lexicon)
        target_lexicon = Lexicon(codec.target)
        self._target_casing = Casing(replace(settings, source_lang=settings.target_lang, alphabet=""), target_lexicon)
        self._steps: list[Step] = [
            Names(settings, codec.lexicon),
            self._casing,
            self._spelling,
            Completing(settings, codec.lexicon, target_lexicon),
            Spacing(),
        ]
        self._is_usual = lru_cache(maxsize=1 << 16)(self._leaves_alone)
        self._filler = "".join(filter(str.islower, settings.alphabet))[:8]  # a word that is no function word
        # Words of known letters with ordinary punctuation, and none like `yyyy` or `Y-m-d`.
        letters = re.escape("".join(filter(str.isalpha, settings.alphabet))) or "a"
        word = rf"(?!([A-Za-z])\{{}}+\b)[{letters}]{{{{1,40}}}}+"
        self._plain = re.compile(rf"(?=.*?\w\w){word.format(1)}(?:(?:,? |'|(?<=\w\w)-){word.format(2)})*+[.!?]?")

    def prepare_all(
        self, texts: Sequence[Text], split: bool | None, glossary: Glossary | None, memory: Memory | None
    ) -> list[Layout]:
        """`prepare` for each text, but quicker: the sentences that no step would change are encoded in one call."""
        lines = ["" if glossary else self._unchanged(text) for text in texts]
        encoded = iter(self.codec.source.encode([line for line in lines if line]))
        layouts: list[Layout] = []
        for text, line in zip(texts, lines, strict=True):
            if line and len(ids := next(encoded)) <= self._settings.longest_source:
                masked = Masked(line)
                layouts.append([Stretch(masked, masked, [], ids)])
            else:
                layouts.append(self.prepare(text, split, glossary, memory))
        return layouts

    def _unchanged(self, text: Text) -> str:
        """The text, if it is an ordinary sentence whose only capitals are in words that the steps leave alone."""
        line = text[0] if len(text) == 1 else None
        if not isinstance(line, str) or line[-1:] not in (".", "!", "?") or not self._plain.fullmatch(line):
            return ""
        first, _, rest = line.partition(" ")
        if not rest or not self._is_usual(first, opening=True):
            return ""
        if rest.islower():
            return line
        capitalised = list(filterfalse(str.islower, rest.split(" ")))
        is_prose = 2 * len(capitalised) <= rest.count(" ")  # and not Title Case
        return line if is_prose and all(map(self._is_usual, capitalised)) else ""

    def _leaves_alone(self, word: str, opening: bool = False) -> bool:
        """Tried on the word in a sentence. Within one it stands twice, since two ordinary words can make a name."""
        word = word.rstrip(",.!?")
        sentence = Masked(f"{word} {self._filler}." if opening else f"{self._filler} {word} {word} {self._filler}.")
        if not word[0].isupper() or self._casing.other_reading(sentence):
            return False
        start = 0 if opening else 1  # the filler may be lent a capital
        return self._apply_steps(sentence)[0].text[start:] == sentence.text[start:]

    def prepare(
        self, text: Text, split: bool | None = None, glossary: Glossary | None = None, memory: Memory | None = None
    ) -> Layout:
        """`split` overrides the model's choice on splitting sentences. Each sentence is looked up in the `memory`."""
        line = text[0] if len(text) == 1 else None
        if isinstance(line, str) and self._plain.fullmatch(line) and not (glossary and glossary.may_match(line)):
            return self._stretches(Masked(line))  # only words: there is nothing to protect or to split
        masked = self._protecting.apply(text, glossary)
        if self._settings.copy_wordless and self._settings.carry_numbers and isinstance(line, str):
            is_term = any(each.role == "term" for each in masked.placeholders)
            if not LETTER.search(line) and not is_term:  # `1.10` alone may be anything, so it is not restyled
                return [masked.reveal(each.role == "number" for each in masked.placeholders)]
        division = self._splitting.apply(masked, self._settings.split_sentences if split is None else split)
        return self._layout(division, memory)

    def smaller(self, stretch: Stretch, doubts: list[str]) -> Layout | None:
        """Another way to give the model a stretch whose translation failed the check."""
        division = self._splitting.cut_at_pairs(stretch.source) if checking.EMPTIED in doubts else None
        division = division or self._splitting.halve(stretch.source, shortest=20)
        return self._layout(division) if division else None

    def restore(self, searched: Sequence[tuple[Stretch, list[int]]]) -> Iterator[tuple[Masked, list[str]]]:
        """Each stretch's translation, from the ids (without END) that the search chose, and the doubts about it."""
        plain = iter(self.codec.target.decode_all([ids for stretch, ids in searched if not stretch.read.placeholders]))
        for stretch, ids in searched:
            if stretch.read.placeholders:
                yield self._undo_steps(stretch, self._decode_marked(stretch.read, ids))
            else:
                yield self._undo_steps(stretch, Masked(single_spaced(one_line(next(plain)))))

    def _undo_steps(self, stretch: Stretch, decoded: Masked) -> tuple[Masked, list[str]]:
        output, doubts = checking.checked(stretch.read, decoded, self._settings)
        if not stretch.notes:
            return output, doubts
        for step, note in zip(reversed(self._steps), reversed(stretch.notes), strict=True):
            output = step.undo(output, note)
        if stretch.lowered:
            output = output.with_text(with_capital(output.text, self._settings.target_lang))
        return with_safe_apostrophes(output), doubts

    def pieces(self, stretch: Stretch, ids: Sequence[int]) -> tuple[list[str], list[str]]:
        """A piece for each id that the model read, and for each that it wrote. Stand-ins are shown as their text."""
        read, wrote = self.codec.source.pieces(stretch.ids), self.codec.target.pieces(ids)
        for id, placeholder in zip(STAND_INS, stretch.read.placeholders, strict=False):
            read[stretch.ids.index(id)] = placeholder.source
            if id in ids:
                wrote[ids.index(id)] = written(placeholder.output)
        return read, wrote

    def join(self, translated: Sequence[Masked | Gap]) -> Masked:
        return self._splitting.undo(translated)

    def output(self, translated: Masked, source: Text) -> list[str | Item]:
        return self._protecting.undo(translated, source)

    def mask_pair(self, source: str, target: str) -> MaskedPair:
        """A pair as the model learns or scores it: after the same steps, but never split."""
        if self._unchanged([source]):
            return MaskedPair(source, single_spaced(one_line(target)))
        masked = Masked(source)
        if not self._plain.fullmatch(source):
            masked = self._protecting.apply([one_line(source).strip()])
            masked = masked.reveal(each.role == "break" for each in masked.placeholders)
        masked, (_, case, _, completion, _) = self._apply_steps(masked)
        target = single_spaced(one_line(target))
        pair = MaskedPair(masked.text, target)
        if masked.placeholders:
            pair = hide_in_both(masked, target)
            if len(pair.order) < len(masked.placeholders):
                pair = pair._replace(source=self._spelling.plain(pair.source))
        if case.capitals and pair.target.isupper():
            pair = pair._replace(target=self._target_casing.recased(pair.target))
        if completion.capital and pair.target:
            pair = pair._replace(target=with_capital(pair.target, self._settings.target_lang))
        return pair

    def encode_pairs(self, pairs: Iterable[MaskedPair]) -> tuple[Ragged, Ragged]:
        """Sources and targets as ids, without START or END."""
        sources, targets = [], []
        source_numbers: list[int] = []  # of the stand-ins, through all the pairs
        target_numbers: list[int] = []
        for source, target, order, first in pairs:
            if order:
                source_numbers += [(first + index) % len(STAND_INS) for index in range(len(order))]
                target_numbers += [(first + index) % len(STAND_INS) for index in order]
            sources.append(source)
            targets.append(target)
        codec = self.codec
        return codec.source.encode_marked(sources, source_numbers), codec.target.encode_marked(targets, target_numbers)

    def _apply_steps(self, masked: Masked) -> tuple[Masked, list[Any]]:
        notes = []
        for step in self._steps:
            masked, note = step.apply(masked)
            notes.append(note)
        return masked, notes

    def _layout(self, division: Division, memory: Memory | None = None) -> Layout:
        layout: Layout = []
        for each in division:
            if isinstance(each, Sentence):
                found = memory and memory.find(each.masked.given())
                layout += (
                    [Settled(each.masked, with_items_hidden(found.text), found.doubts, True)]
                    if found
                    else self._stretches(each.masked)
                )
            else:
                layout.append(each if isinstance(each, Gap) else self._casing.undo_without_model(each))
        return layout

    def _stretches(self, source: Masked) -> Layout:
        """One stretch, unless it is too long for the model or turns out to hold nothing for it."""
        longest = self._settings.longest_source
        if len(source.text) <= 32 * longest and len(source.placeholders) <= 4 * len(STAND_INS):
            read, notes = self._apply_steps(source)
            if not read.text or (read.placeholders and not self._splitting.has_words(read)):
                copy = self._casing.undo_without_model(source)
                return [Settled(source, copy, [checking.UNKNOWN]) if read.text else copy]
            if len(read.placeholders) <= len(STAND_INS) and len(ids := self._encode(read)) <= longest:
                return [Stretch(source, read, notes, ids, self._other_reading(source))]
        halves = self._splitting.halve(source)
        return self._layout(halves) if halves and halves != [Sentence(source)] else [source]

    def _other_reading(self, source: Masked) -> Stretch | None:
        if not (other := self._casing.other_reading(source)):
            return None
        first, *rest = self._stretches(other)
        if rest or not isinstance(first, Stretch):
            return None
        return first._replace(other=None, lowered=other.text[0] != source.text[0])

    def _encode(self, masked: Masked) -> list[int]:
        ids = self.codec.source.encode([masked.text])[0]
        return self.codec.source.with_stand_ins(ids, range(len(masked.placeholders))) if masked.placeholders else ids

    def _decode_marked(self, read: Masked, ids: Sequence[int]) -> Masked:
        """Each placeholder is written once, even if a search broke its promise."""
        missing, kept, placeholders = dict(zip(STAND_INS, read.placeholders, strict=False)), [], []
        for id in [*ids, *missing]:
            if id in missing:
                placeholders.append(missing.pop(id))
            elif id in STAND_INS:
                continue
            kept.append(id)
        text = MARK.join(map(one_line, self.codec.target.decode_marked(kept).split(MARK)))
        return Masked(single_spaced(text), tuple(placeholders))
