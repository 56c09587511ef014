"""Text in, text out."""

import logging
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from pathlib import Path
from typing import Any

from seq2seq.decoding.engine import Engine
from seq2seq.decoding.search import Hypothesis, SearchSettings
from seq2seq.errors import Seq2SeqError
from seq2seq.hardware import choose_device
from seq2seq.storage import BUNDLED_FOLDER, SavedModel, read_model
from seq2seq.text.codec import Glossary, Line
from seq2seq.text.items import Item, Text, TranslatedText, joined
from seq2seq.text.memory import Memory

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # log_probability / len(tokens) ** length_penalty
    log_probability: float
    tokens: list[str]  # each sentence's pieces, and then </s>
    token_scores: list[float]  # their log-probabilities
    source_tokens: list[str]
    # When asked for, a matrix for each sentence of the line: a row for each of its tokens, and a column
    # for each of its source tokens, both with </s>. A model without attention has none.
    attention: list[list[list[float]]] | None = None
    confidence: float = 1.0  # from 0 to 1
    doubts: list[str] = field(default_factory=list)  # short reasons; none if it passed the check

    @property
    def alignment(self) -> list[tuple[int, int]]:
        """(source token, token): the one that each token, other than </s>, attended to most."""
        links, source_start, start = [], 0, 0
        for matrix in self.attention or []:
            for at, weights in enumerate(matrix[:-1]):
                links.append((source_start + weights.index(max(weights[:-1])), start + at))
            source_start, start = source_start + len(matrix[0]), start + len(matrix)
        return links


class Translator:
    """A model, or an ensemble of several, ready to translate. Safe to share between threads.

    Without a `model`, it is the bundled one, from English to French.
    `precision` is auto, int8 or float32. `glossary` is a file of terms, or (source, target) pairs, to enforce;
    `columns` picks two of that file's.
    """

    def __init__(
        self,
        model: Location | SavedModel | Sequence[Location | SavedModel] | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        precision: str = "auto",
        glossary: Location | Iterable[tuple[str, str]] | None = None,
        columns: str | None = None,
        memory: Location | Sequence[Location] | Iterable[tuple[str, str]] | None = None,
    ) -> None:
        if model is None:
            log.info("Using the bundled English-French model. Choose another with --model.")
            model = BUNDLED_FOLDER
        names = [model] if isinstance(model, str | os.PathLike | SavedModel) else list(model)
        if not names:
            raise Seq2SeqError("name a model folder. Make one with `seq2seq train`")
        if precision not in ("auto", "int8", "float32"):
            raise Seq2SeqError(f"precision must be auto, int8 or float32, not {precision!r}")
        saved = [each if isinstance(each, SavedModel) else read_model(Path(each)) for each in names]
        self._codec, self._defaults = saved[0].description.codec, saved[0].description.search
        for name, each in zip(names, saved, strict=True):
            if not each.description.architecture.encoder:
                raise Seq2SeqError(f"{name} is a language model; use it with `seq2seq generate`")
            if each.description.codec.files() != self._codec.files():
                raise Seq2SeqError(
                    f"{name} has a different vocabulary from {names[0]}. "
                    "An ensemble's members must be trained on the same data with the same vocabulary options"
                )
        self.source_lang, self.target_lang = (self._codec.settings.source_lang, self._codec.settings.target_lang)
        self.has_attention = any(each.description.architecture.attention for each in saved)
        self._glossary = None if glossary is None else self._read_glossary(glossary, columns)
        self.memory = None if memory is None else self._read_memory(memory)
        self.device = choose_device(device, threads).device
        self.precision = self.device.formats[precision]
        self._engine = Engine(saved, self.device, self.precision)
        for name, loaded in zip(names, self._engine.models, strict=True):
            if not isinstance(name, SavedModel):  # one in training is validated once, which would not repay the memory
                loaded.tabulate(self.device)

    def _read_glossary(self, terms: Location | Iterable[tuple[str, str]], columns: str | None) -> Glossary:
        if isinstance(terms, str | os.PathLike):
            return Glossary.read(Path(terms), self.source_lang, self.target_lang, columns)
        return Glossary(terms)

    def _read_memory(self, memory: Location | Sequence[Location] | Iterable[tuple[str, str]]) -> Memory:
        given: list[Any] = [memory] if isinstance(memory, str | os.PathLike) else list(memory)
        if not given or not all(isinstance(each, str | os.PathLike) for each in given):
            return Memory(given)
        found = Memory.read(list(map(os.fspath, given)), self.source_lang, self.target_lang)
        if not len(found):
            log.warning("the memory holds no finished translation")
        return found

    def _settings(self, beam: int | None, length_penalty: float | None, results: int, scores: bool) -> SearchSettings:
        return replace(
            self._defaults,
            beam=max(self._defaults.beam, results) if beam is None else beam,
            length_penalty=self._defaults.length_penalty if length_penalty is None else length_penalty,
            results=results,
            scores=scores,
            repeats=3 if self._codec.settings.unit == "character" else 2,
        )

    def _search(
        self, lines: Iterable[str], settings: SearchSettings, split: bool | None, batch_size: int | None
    ) -> list[tuple[Line, list[list[Hypothesis]]]]:
        """Each line, with the hypotheses for each of its segments."""
        if isinstance(lines, str):
            raise TypeError("give a list of lines, not one string")
        if batch_size is not None and batch_size < 1:
            raise Seq2SeqError(f"the batch size must be at least 1, not {batch_size}")
        prepared = self._codec.prepare(list(lines), split=split, glossary=self._glossary)
        found = iter(self._engine.search([ids for line in prepared for ids in line.segments], settings, batch_size))
        return [(line, [next(found) or [_NOTHING] for _ in line.segments]) for line in prepared]

    def translate(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        *,
        length_penalty: float | None = None,
        split: bool | None = None,
        batch_size: int | None = None,
    ) -> list[str]:
        """One translation for each line. What is left as None follows the model: a beam of 5, usually."""
        searched = self._search(lines, self._settings(beam, length_penalty, 1, False), split, batch_size)
        return [line.assemble([each[0].ids for each in segments]) for line, segments in searched]

    def translate_texts(
        self,
        texts: Iterable[Text],
        beam: int | None = None,
        *,
        length_penalty: float | None = None,
        split: bool | None = None,
        batch_size: int | None = None,
        use_memory: bool = True,
    ) -> list[TranslatedText]:
        """Each text of prose and protected items in translation, with its confidence and doubts."""
        texts = [joined(text) for text in texts]
        layouts = []
        for text in texts:
            shapes = {"open": "<c {}>", "close": "</c {}>", "break": "\n{{c{}}}\n"}
            line = "".join(
                each if isinstance(each, str) else shapes.get(each.kind, "{{c{}}}").format(at)
                for at, each in enumerate(text)
            )
            layouts.append(line.split("\n"))
        lines = [line for layout in layouts for line in layout]
        found = iter(self.nbest(lines, 1, beam, length_penalty=length_penalty, split=split, batch_size=batch_size))
        results = []
        for text, layout in zip(texts, layouts, strict=True):
            best = [next(found)[0] for _ in layout]
            spaced = (
                line.replace(line.strip(), each.text, 1) if line.strip() else line
                for line, each in zip(layout, best, strict=True)
            )
            output = re.sub(r"\n(\{c\d+\})\n", r"\1", "\n".join(spaced))
            parts = re.split(r"(?:\{c|</?c )(\d+)[}>]", output)
            items: list[str | Item] = [text[int(part)] if at % 2 else part for at, part in enumerate(parts)]
            if use_memory and self.memory and (stored := self.memory.find(text)):
                results.append(stored)
            else:
                results.append(TranslatedText(joined(items), min(each.confidence for each in best), []))
        return results

    def nbest(
        self,
        lines: Iterable[str],
        n: int,
        beam: int | None = None,
        *,
        alignments: bool = False,
        length_penalty: float | None = None,
        split: bool | None = None,
        batch_size: int | None = None,
    ) -> list[list[Translation]]:
        """Up to n translations for each line, best first, with their scores."""
        settings = self._settings(beam, length_penalty, n, True)
        searched = self._search(lines, settings, split, batch_size)
        chosen = [(line, _best_combinations(segments, n)) for line, segments in searched]
        attention = None
        if alignments and self.has_attention:
            sources = [ids for line, choices in chosen for _ in choices for ids in line.segments]
            targets = [each.ids for _, choices in chosen for choice in choices for each in choice]
            forced = self._engine.force(sources, targets, alignments=True)
            attention = (each.attention.tolist() for each in forced if each.attention is not None)

        def translation(line: Line, choice: list[Hypothesis]) -> Translation:
            token_scores = [score for each in choice for score in each.token_scores]
            return Translation(
                line.assemble([each.ids for each in choice]),
                sum(token_scores) / max(1, len(token_scores)) ** settings.length_penalty,
                sum(token_scores),
                [piece for at, each in enumerate(choice) for piece in (*line.output_pieces(at, each.ids), "</s>")],
                token_scores,
                [piece for at in range(len(choice)) for piece in (*line.source_pieces(at), "</s>")],
                [next(attention) for _ in choice] if attention else None,
                math.exp(sum(token_scores) / max(1, len(token_scores))),
            )

        return [
            sorted((translation(line, choice) for choice in choices), key=lambda each: -each.score)
            for line, choices in chosen
        ]

    def token_scores(self, sources: Sequence[str], targets: Sequence[str]) -> list[list[float]]:
        """The log-probability of each token of each target, </s> last, given its source."""
        if isinstance(sources, str) or isinstance(targets, str):
            raise TypeError("give lists of lines, not strings")
        if len(sources) != len(targets):
            raise Seq2SeqError(f"there are {len(sources):,} sources but {len(targets):,} targets")
        forced = self._engine.force(*self._codec.encode_pairs(zip(sources, targets, strict=True)))
        return [each.token_scores.tolist() for each in forced]

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """The natural logarithm of each target's probability, given its source."""
        return list(map(sum, self.token_scores(sources, targets)))


_NOTHING = Hypothesis([], -1e9, [-1e9])  # all that a model whose scores overflow can find


def _best_combinations(segments: list[list[Hypothesis]], n: int) -> list[list[Hypothesis]]:
    """The n best ways to take one hypothesis from each segment. The first takes the best of each."""
    best: list[tuple[float, tuple]] = [(0.0, ())]  # a score, and its choices as a linked list
    for hypotheses in segments:
        grown = ((score + each.score, (before, each)) for score, before in best for each in hypotheses)
        best = nlargest(n, grown, key=lambda entry: entry[0])
    combinations = []
    for _, link in best:
        choice = []
        while link:
            link, last = link
            choice.append(last)
        combinations.append(choice[::-1])
    return combinations
