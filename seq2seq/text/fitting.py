"""Learning a codec from a sample of a corpus: its vocabularies, its words, and which steps are on."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

from seq2seq.architecture import Unit
from seq2seq.corpora.formats.bitext import Pair
from seq2seq.errors import Seq2SeqError
from seq2seq.settings import declared, refuse_unknown
from seq2seq.text import checking
from seq2seq.text.casing import Casing
from seq2seq.text.characters import normalise, one_line, single_spaced
from seq2seq.text.codec import Codec
from seq2seq.text.completing import Completing
from seq2seq.text.lexicon import Lexicon, count_words, merge_tables
from seq2seq.text.names import Names
from seq2seq.text.protecting import Protecting
from seq2seq.text.settings import FIXED, Settings
from seq2seq.text.spelling import Spelling
from seq2seq.text.splitting import Splitting
from seq2seq.text.tokenizer import Tokenizer

_LEAST_LONGEST_SOURCE = 48  # tokens
_ENOUGH_PAIRS = 8000  # to measure a share
_STEPS_OFF: dict[str, Any] = dict.fromkeys(
    ("split_sentences", "recase_capitals", "copy_wordless", "carry_markup", "carry_signs", "carry_numbers"), False
)


class Coverage(NamedTuple):
    """How well a vocabulary fits a text."""

    characters: float  # the share of its characters that have a piece
    characters_per_token: float
    missing: str  # the characters that have none, the most frequent first

    def __str__(self) -> str:
        summary = f"{self.characters:.2%} of characters known, {self.characters_per_token:.1f} to a token"
        return f"{summary}; unknown: {' '.join(self.missing[:20])}" if self.missing else summary


def fit_codec(
    sample: Sequence[Pair],
    *,
    vocab_size: int,
    target_vocab_size: int | None = None,
    unit: Unit = "subword",
    joint: bool = True,
    source_lang: str | None = None,
    target_lang: str | None = None,
    prose: bool = True,
    overrides: Mapping[str, Any] | None = None,
) -> Codec:
    """A joint vocabulary has `vocab_size` alone. Without `prose`, as for words and their sounds, every step is off."""
    overrides = checked_overrides(overrides or {})
    decompose = overrides.get("decompose", not prose)
    plain = plain_pairs(sample, decompose)
    sources, targets = [pair[0] for pair in plain], [pair[1] for pair in plain]
    if joint:
        source, target = Tokenizer.train(sources + targets, vocab_size, unit, sentences=True).with_subset(targets)
    else:
        source = Tokenizer.train(sources, vocab_size, unit, sentences=True)
        target = Tokenizer.train(targets, target_vocab_size or vocab_size, unit, sentences=True)

    settings = Settings(unit, joint, joint and source is not target, source_lang=source_lang, target_lang=target_lang)
    settings = _with_lengths(plain, replace(settings, decompose=decompose), source, target)
    if not prose:
        settings = replace(settings, **_STEPS_OFF, alphabet="".join(sorted(set("".join(sources)) - {"▁"})))
        return Codec(replace(settings, **overrides), source, target)
    table = count_words(plain)
    return Codec(replace(_with_steps(plain, settings, Lexicon(source, table)), **overrides), source, target, table)


def refit(codec: Codec, sample: Sequence[Pair], overrides: Mapping[str, Any] | None = None) -> Codec:
    """The codec for training a model further on another corpus: it comes to know that corpus's letters and words."""
    plain, before = plain_pairs(sample, codec.settings.decompose), codec.settings
    lengths, few = _with_lengths(plain, before, codec.source, codec.target), _spread(plain, _ENOUGH_PAIRS)
    settings = replace(
        before,
        alphabet="".join(sorted({*before.alphabet, *Spelling.fit(plain, before).alphabet})),
        usual_stop=before.usual_stop if Completing.fit(few, before).usual_stop else "",  # or it is learning fragments
        length_ratio=max(before.length_ratio, lengths.length_ratio),
    )
    table = codec.lexicon.table
    table = None if table is None else merge_tables(table, count_words(plain))
    return Codec(replace(settings, **checked_overrides(overrides or {})), codec.source, codec.target, table)


def checked_overrides(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The text settings that a user has chosen, in the place of what the corpus would decide."""
    refuse_unknown(overrides, [name for name in declared(Settings) if name not in FIXED], "text")
    Settings(**overrides)
    return dict(overrides)


def coverage(codec: Codec, pairs: Iterable[Pair]) -> Coverage:
    missing: Counter[str] = Counter()
    characters = tokens = 0
    plain = plain_pairs(pairs, codec.settings.decompose)
    for tokenizer, texts in zip((codec.source, codec.target), zip(*plain, strict=True), strict=True):
        counts = Counter("".join(texts))
        missing.update({sign: count for sign, count in counts.items() if not tokenizer.has_piece(sign)})
        characters += counts.total()
        tokens += sum(map(len, tokenizer.encode(texts)))
    unknown = "".join(sign for sign, _ in missing.most_common())
    return Coverage(1 - missing.total() / characters, characters / tokens, unknown)


def plain_pairs(pairs: Iterable[Pair], decompose: bool = False) -> list[Pair]:
    """Sources in plain spelling. Targets keep theirs, since the model should write as its corpus does."""
    plain = [(normalise(one_line(source)), single_spaced(one_line(target))) for source, target in pairs]
    plain = [pair for pair in plain if all(pair)]
    if decompose:
        plain = [(unicodedata.normalize("NFD", source), target) for source, target in plain]
    if not plain:
        raise Seq2SeqError("The corpus has no pair with text on both sides.")
    return plain


def _with_steps(plain: list[Pair], settings: Settings, lexicon: Lexicon) -> Settings:
    few = _spread(plain, _ENOUGH_PAIRS)
    settings = Protecting.fit(few, Spelling.fit(plain, settings), lexicon)
    settings = Splitting.fit(few, settings, lexicon)
    for fit in Casing.fit, Completing.fit, checking.fit:
        settings = fit(few, settings)
    return Names.fit(few, settings, lexicon)


def _with_lengths(plain: list[Pair], settings: Settings, source: Tokenizer, target: Tokenizer) -> Settings:
    sources, targets = zip(*_spread(plain, 50_000), strict=True)
    source_lengths = [len(ids) + 1 for ids in source.encode(sources)]
    target_lengths = [len(ids) + 1 for ids in target.encode(targets)]
    ratios = [made / given for given, made in zip(source_lengths, target_lengths, strict=True)]
    return replace(
        settings,
        longest_source=max(ceil(1.25 * _nearly_greatest(source_lengths)), _LEAST_LONGEST_SOURCE),
        length_ratio=ceil(100 * _nearly_greatest(ratios)) / 100,
    )


def _spread(pairs: list[Pair], most: int) -> list[Pair]:
    return pairs[:: len(pairs) // most + 1]


def _nearly_greatest(values: Sequence[float]) -> float:
    """The value that one in a thousand exceeds. Strays, far beyond all but the last 2%, are not counted."""
    ranked = sorted(values)
    limit = 3 * ranked[(len(ranked) - 1) * 98 // 100]
    ranked = [value for value in ranked if value <= limit]
    return ranked[len(ranked) * 999 // 1000]
