"""Everything between a model's ids and its users' text."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

from seq2seq.corpora.ragged import Ragged
from seq2seq.errors import Seq2SeqError
from seq2seq.text.characters import is_blank, is_unspaced, normalise, one_line, single_spaced
from seq2seq.text.fragments import lacks_stop, usual_stop
from seq2seq.text.glossary import Glossary
from seq2seq.text.line import Line, Part
from seq2seq.text.masking import Masker, recase
from seq2seq.text.pairs import MaskedPair, mask_pair
from seq2seq.text.sentences import halve, split_sentences
from seq2seq.text.settings import Settings
from seq2seq.text.spans import Masked
from seq2seq.text.tokenizer import MARK, STAND_INS, Tokenizer, Unit

if TYPE_CHECKING:
    from seq2seq.text.teaching import Teacher

__all__ = ["Codec", "Coverage", "Glossary", "Line", "Settings"]

Pair = tuple[str, str]

_PLAIN_SENTENCE = (Part(),)
_LEAST_LONGEST_SOURCE = 48  # tokens


class Coverage(NamedTuple):
    """How well a vocabulary fits a text."""

    characters: float  # the share of its characters that have a piece
    characters_per_token: float
    missing: str  # the characters that have none, the most frequent first

    def __str__(self) -> str:
        summary = f"{self.characters:.2%} of characters known, {self.characters_per_token:.1f} to a token"
        return f"{summary}; unknown: {' '.join(self.missing[:20])}" if self.missing else summary


class Codec:
    def __init__(self, settings: Settings, source: Tokenizer, target: Tokenizer) -> None:
        self.settings = settings
        self.source = source
        self.target = target
        self._masker = Masker(settings, source)
        self._teacher: Teacher | None = None

    @classmethod
    def fit(
        cls,
        sample: list[Pair],
        *,
        vocab_size: int,
        target_vocab_size: int | None = None,
        unit: Unit = "subword",
        joint: bool = True,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> "Codec":
        """Learn vocabularies and settings from a sample. A joint vocabulary has `vocab_size` alone."""
        from seq2seq.text.survey import survey

        plain = _plain(sample)
        sources, targets = [pair[0] for pair in plain], [pair[1] for pair in plain]
        if joint:
            source, target = Tokenizer.train(sources + targets, vocab_size, unit, sentences=True).with_subset(targets)
        else:
            source = Tokenizer.train(sources, vocab_size, unit, sentences=True)
            target = Tokenizer.train(targets, target_vocab_size or vocab_size, unit, sentences=True)

        step = len(plain) // 50_000 + 1
        source_lengths = [len(ids) + 1 for ids in source.encode(sources[::step])]
        target_lengths = [len(ids) + 1 for ids in target.encode(targets[::step])]
        ratios = [made / given for given, made in zip(source_lengths, target_lengths, strict=True)]
        settings = replace(
            survey(plain, Settings(unit, joint, joint and source is not target, source_lang, target_lang)),
            longest_source=max(ceil(1.25 * _nearly_greatest(source_lengths)), _LEAST_LONGEST_SOURCE),
            length_ratio=ceil(100 * _nearly_greatest(ratios)) / 100,
        )
        codec = cls(settings, source, target)
        codec.study(sample)
        return codec

    @classmethod
    def load(cls, settings: dict[str, Any], read: Callable[[str], bytes]) -> "Codec":
        """`settings` as stored in JSON; `read` gives the bytes of one of `files()`."""
        parsed = Settings.from_json(settings)
        tokenizers = [Tokenizer(read(name), name) for name in _file_names(parsed)]
        return cls(parsed, tokenizers[0], tokenizers[-1])

    def files(self) -> dict[str, bytes]:
        return dict(zip(_file_names(self.settings), (self.source.model, self.target.model), strict=False))

    def study(self, sample: list[Pair]) -> None:
        """Find the matching words that teaching needs. They are not stored, so call this after `load`."""
        from seq2seq.text.teaching import Teacher

        plain = _plain(sample)
        self._teacher = Teacher(plain)
        if self.settings.usual_stop and not usual_stop([source for source, _ in plain]):  # it is learning fragments
            self.settings = replace(self.settings, usual_stop="")

    @property
    def word_pairs(self) -> list[Pair]:
        """Single words and their translations, to train on beside a corpus that has none."""
        words = self._teacher.word_pairs if self._teacher else []
        return [(source + self.settings.usual_stop, target) for source, target in words]  # as `prepare` gives them

    def encode_pairs(self, pairs: Iterable[Pair], teach: bool = False) -> tuple[list[list[int]], list[list[int]]]:
        """Sources and targets as ids, without START or END, masked as in translation but never split.

        With `teach`, a few pairs that have no spans get stand-ins in the place of words.
        """
        sources, targets = self.encode_ragged(pairs, teach)
        return sources.tolist(), targets.tolist()

    def encode_ragged(self, pairs: Iterable[Pair], teach: bool = False) -> tuple[Ragged, Ragged]:
        """`encode_pairs` without the cost of lists."""
        teacher = self._teacher if teach else None
        if teach and not teacher:
            raise RuntimeError("A loaded codec must study() a sample before it can teach")
        sources, targets = [], []
        source_numbers: list[int] = []  # of the stand-ins, through all the pairs
        target_numbers: list[int] = []
        for source, target in pairs:
            target, first = single_spaced(one_line(target)), 0
            order: Sequence[int] = ()
            if not self._masker.is_ordinary(source, split=False):
                source, target, order = self._mask_pair(source, target)
            if teacher and not order and teacher.chooses(source):
                (source, target, order), first = teacher.lesson(source, target)
            if order:
                source_numbers += [(first + index) % len(STAND_INS) for index in range(len(order))]
                target_numbers += [(first + index) % len(STAND_INS) for index in order]
            sources.append(source)
            targets.append(target)
        return self.source.encode_marked(sources, source_numbers), self.target.encode_marked(targets, target_numbers)

    def _mask_pair(self, source: str, target: str) -> MaskedPair:
        masked, capitals = self._masker.sentence(self._masker.line(source))
        pair = mask_pair(masked, target)
        return pair._replace(target=recase(pair.target, self.target)) if capitals and pair.target.isupper() else pair

    def coverage(self, pairs: Iterable[Pair]) -> Coverage:
        missing: Counter[str] = Counter()
        characters = tokens = 0
        for tokenizer, texts in zip((self.source, self.target), zip(*_plain(pairs), strict=True), strict=True):
            counts = Counter("".join(texts))
            missing.update({sign: count for sign, count in counts.items() if not tokenizer.has_piece(sign)})
            characters += counts.total()
            tokens += sum(map(len, tokenizer.encode(texts)))
        unknown = "".join(sign for sign, _ in missing.most_common())
        return Coverage(1 - missing.total() / characters, characters / tokens, unknown)

    def prepare(
        self, lines: Sequence[str], *, split: bool | None = None, glossary: Glossary | None = None
    ) -> list[Line]:
        """Make lines ready for the search. `split` overrides the model's choice on splitting sentences."""
        split = self.settings.split_sentences if split is None else split
        ordinary = [
            self._masker.is_ordinary(line, split)
            and not (glossary and glossary.may_match(line))
            and not any(self._loans(line))
            for line in lines
        ]
        encoded = iter(self.source.encode([line for line, plain in zip(lines, ordinary, strict=True) if plain]))
        prepared = []
        for line, plain in zip(lines, ordinary, strict=True):
            if plain and len(ids := next(encoded)) <= self.settings.longest_source:
                prepared.append(Line([ids], _PLAIN_SENTENCE, self.source, self.target))
            else:
                prepared.append(self._prepare(line, split, glossary))
        return prepared

    def _prepare(self, line: str, split: bool, glossary: Glossary | None) -> Line:
        masked = self._masker.line(line, glossary)
        if is_blank(masked.text):
            return Line([], [], self.source, self.target)
        texts = masked.cut_at_breaks()
        if split:
            texts = [sentence for text in texts for sentence in split_sentences(text, self.settings.source_lang)]
        pieces: list[tuple[list[int], Part]] = []
        for before, text, sentence in zip([" ", *texts], texts, masked.divide(texts), strict=False):
            pieces += self._cut(*self._masker.sentence(sentence), glued=_glued(before, text))
        segments, parts = [ids for ids, _ in pieces if ids], [part for _, part in pieces]
        if not segments and all(span.source == span.output for part in parts for span in part.spans):
            parts = [Part(copy=one_line(line))]
        return Line(segments, parts, self.source, self.target)

    def _loans(self, text: str) -> tuple[bool, bool]:
        """Whether the model needs a stop added, and a first capital. A lone word with a capital would be a name."""
        if not self.settings.usual_stop:
            return False, False
        first, space, _ = text.partition(" ")
        small = text[0].islower() and first.islower() and text[0].upper() in self.settings.alphabet  # not `iPhone`
        return lacks_stop(text), self.settings.needs_capital and small and bool(space)

    def _cut(self, masked: Masked, capitals: bool, glued: bool) -> Iterator[tuple[list[int], Part]]:
        """A sentence in pieces that the model can take, each with its ids unless it is copied."""
        text, spans = masked
        if not self._masker.needs_model(masked):
            yield [], Part(masked.unmasked(), spans, glued=glued)
            return
        longest = self.settings.longest_source
        may_fit = len(spans) <= len(STAND_INS) and len(text) <= 32 * longest
        stop, capital = self._loans(text)
        whole = (text[0].upper() if capital else text[0]) + text[1:] + self.settings.usual_stop * stop
        if may_fit and len(ids := self.source.encode([whole])[0]) <= longest:
            capitalised = (spans[0].source if text[0] == MARK else text)[0].isupper()
            part = Part(None, spans, capitals, capitalised, glued, stop, capital)
            yield self.source.with_stand_ins(ids, range(len(spans))), part
            return
        left, right = halve(text)
        first, second = masked.divide([left, right])
        yield from self._cut(first, capitals, glued)
        yield from self._cut(second, capitals, _glued(left, right))


def _glued(left: str, right: str) -> bool:
    """Whether two parts met without a space, other than in a script that has none."""
    return all(sign != " " and not is_unspaced(sign) for sign in (left[-1], right[0]))


def _file_names(settings: Settings) -> list[str]:
    if not settings.joint:
        return ["source.model", "target.model"]
    return ["tokenizer.model", "target.model"] if settings.target_subset else ["tokenizer.model"]


def _plain(pairs: Iterable[Pair]) -> list[Pair]:
    """Sources in plain spelling. Targets keep theirs, since the model should write as its corpus does."""
    plain = [(normalise(one_line(source)), single_spaced(one_line(target))) for source, target in pairs]
    plain = [pair for pair in plain if all(pair)]
    if not plain:
        raise Seq2SeqError("The corpus has no pair with text on both sides.")
    return plain


def _nearly_greatest(values: Sequence[float]) -> float:
    """The value that one in a thousand exceeds."""
    return sorted(values)[len(values) * 999 // 1000]
