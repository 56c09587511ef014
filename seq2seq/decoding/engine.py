"""Loaded models at work on token ids: batching, threads, and reusing recorded programs."""

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from seq2seq.corpora.ragged import Ragged
from seq2seq.decoding.budget import current_budget
from seq2seq.decoding.scorers import Forced, PairScorer, StepScorer
from seq2seq.decoding.search import BeamSearch, Hypothesis, SearchSettings, length_limit
from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.devices import Device, GpuFull
from seq2seq.model.ensemble import by_member
from seq2seq.model.network import Model
from seq2seq.model.preview import Preview
from seq2seq.storage import SavedModel

Ids = list[int]
T = TypeVar("T")

WIDEST_ROUGH_BEAM = 8  # a wider one reaches down to pieces that a preview misses
LONGEST_SCORED = 4096  # tokens on either side of a pair
TOKENS_TO_TABULATE = 30_000  # read, before the first layers' tables are likely to repay their time and memory


class Engine:
    """Safe to share between threads. Each thread takes its own sentences, so they never wait for each other."""

    def __init__(self, saved: Sequence[SavedModel], device: Device, weight_format: str, tabulates: bool = True) -> None:
        self.device, self.codec = device, saved[0].description.codec
        self.models: list[Model] = []
        for each in saved:
            for weights in by_member(each.description.architecture, each.weights):
                self.models.append(model := Model(each.description.architecture))
                model.load(device, weights, weight_format)
        self._quantised = weight_format == "int8"  # the search's shortcuts move the logits no more than that does
        self._stored_preview = saved[0].preview if device.previews and len(self.models) == 1 else {}
        self._until_tables = TOKENS_TO_TABULATE if tabulates else math.inf
        self._tabulated = False
        self._unwritable = self.codec.target.unwritable()
        self._idle: list[tuple[Hashable, Any]] = []
        self._most_sentences = device.batching.sentences  # in a batch; it falls if they do not fit
        self._lock = threading.Lock()

    @cached_property
    def _preview(self) -> Preview | None:
        stored = self._stored_preview
        return Preview(self.device, self.models[0].output, stored, "int8") if stored else None

    def _tabulate_if_due(self, tokens: int) -> None:
        with self._lock:
            self._until_tables -= tokens
            if self._until_tables > 0:
                return
            self._until_tables = math.inf
        for model in self.models:
            model.tabulate(self.device)
        self._tabulated = True

    @contextmanager
    def _borrow(self, key: Hashable, make: Callable[[], T]) -> Iterator[T]:
        """A recorded search or scorer that no other thread is using. Only the latest few are kept."""
        key = key, self._tabulated
        with self._lock:
            at = next((at for at, (kind, _) in enumerate(self._idle) if kind == key), None)
            worker = None if at is None else self._idle.pop(at)[1]
        worker = worker or make()
        yield worker
        with self._lock:
            self._idle = [(key, worker), *self._idle[: 3 * self.device.batching.workers]]

    def _in_batches(self, lengths: list[int], size: int, work: Callable[[list[int]], list[T]]) -> list[T]:
        """Run `work` on batches of indices, like lengths together, and return its results in the given order."""
        self._tabulate_if_due(sum(lengths))
        order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
        budget = current_budget.get()
        workers, spread = (budget.workers, budget.map) if budget else (self.device.batching.workers, self.device.map)
        size = max(1, min(size, math.ceil(len(order) / workers)))
        batches = [order[at : at + size] for at in range(0, len(order), size)]
        results: list[Any] = [None] * len(order)
        for batch, done in zip(batches, spread(work, batches), strict=True):
            for index, result in zip(batch, done, strict=True):
                results[index] = result
        return results

    def search(
        self, sources: list[Ids], settings: SearchSettings, batch_size: int | None = None
    ) -> list[list[Hypothesis]]:
        if settings.beam > WIDEST_ROUGH_BEAM or not self._quantised:
            settings = replace(settings, exact=True)
        lengths, ratio = list(map(len, sources)), self.codec.settings.length_ratio
        likes, longest = self.device.batching, self._rounded_up(max(lengths, default=0) + 1)
        size = batch_size or min(self._most_sentences, likes.rows // settings.beam, likes.tokens // longest)
        size = max(1, min(size, likes.most_rows // settings.beam))
        if budget := current_budget.get():
            budget.start_search(lengths, settings.beam)

        def make() -> BeamSearch:
            scorer = StepScorer(self.device, self.models, size, longest, None if settings.exact else self._preview)
            return BeamSearch(self.device, scorer, settings, size, length_limit(longest, ratio), self._unwritable)

        def work(batch: list[int]) -> list[list[Hypothesis]]:
            with self._borrow((settings, size, longest), make) as search:
                found = search([sources[at] for at in batch], ratio)
            if budget:
                longest_found = (max((len(each.ids) for each in hypotheses), default=0) for hypotheses in found)
                beyond = (max(0, length - lengths[at]) for at, length in zip(batch, longest_found, strict=True))
                budget.spend(settings.beam * sum(beyond))
            return found

        try:
            return self._in_batches(lengths, size, work)
        except GpuFull:
            if batch_size or size == 1:
                raise
        self._most_sentences, self._idle = size // 2, []  # out here, where the failed attempt's memory is free again
        return self.search(sources, settings)

    def force(self, sources: list[Ids], targets: list[Ids], alignments: bool = False) -> list[Forced]:
        """Score given translations."""
        lengths = list(map(max, map(len, sources), map(len, targets)))
        if max(lengths, default=0) >= LONGEST_SCORED:
            pair = lengths.index(max(lengths)) + 1
            raise Seq2SeqError(
                f"pair {pair} has {max(lengths):,} tokens; the most that can be scored is {LONGEST_SCORED - 1:,}"
            )
        if budget := current_budget.get():
            weights = sum((len(a) + 1) * (len(b) + 1) for a, b in zip(sources, targets, strict=True))
            budget.spend(sum(lengths), weights if alignments else 0)

        def work(batch: list[int]) -> list[Forced]:
            longest = self._rounded_up(lengths[batch[0]] + 1)
            with self._borrow(
                (alignments, longest), lambda: PairScorer(self.device, self.models, longest, alignments)
            ) as scorer:
                return scorer(Ragged.of([sources[at] for at in batch]), Ragged.of([targets[at] for at in batch]))

        return self._in_batches(lengths, 64, work)

    def _rounded_up(self, tokens: int) -> int:
        """Capacity comes in a few sizes, so that one recorded program serves many batches."""
        return max(self.device.batching.least_capacity, 1 << (tokens - 1).bit_length())
