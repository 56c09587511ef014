"""Search, check, and try again: from a text's stretches to the drafts of its translation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from seq2seq.decoding.engine import Engine
from seq2seq.decoding.search import Hypothesis
from seq2seq.decoding.settings import SearchSettings
from seq2seq.text.checking import severity
from seq2seq.text.masked import Masked
from seq2seq.text.pipeline import Layout, Pipeline, Settled, Stretch

RETRIES = 2  # times that a stretch may be divided
_OTHER_HYPOTHESES = 5  # tried for one that cannot be
_NOTHING = Hypothesis([], -1e9, [-1e9])  # all that a model whose scores overflow can find


class Draft(NamedTuple):
    """One translation of a stretch, or of a whole text."""

    text: Masked
    doubts: list[str]
    searched: list[tuple[Stretch, Hypothesis]]  # what the model read and wrote for it
    from_memory: bool = False  # every sentence of it

    @property
    def token_scores(self) -> list[float]:
        return [score for _, hypothesis in self.searched for score in hypothesis.token_scores]

    @property
    def confidence(self) -> float:
        """The tokens' mean probability, geometrically, and less for each doubt."""
        scores = self.token_scores
        return math.exp(sum(scores) / max(1, len(scores))) * 0.5 ** len(self.doubts)


class Drafter:
    """The work of one call."""

    def __init__(self, engine: Engine, pipeline: Pipeline, settings: SearchSettings, batch_size: int | None) -> None:
        self._engine, self._pipeline, self._settings, self._batch_size = engine, pipeline, settings, batch_size

    def draft(self, layouts: Sequence[Layout], retries: int = RETRIES) -> list[list[list[Draft]]]:
        """For each stretch of each layout, its drafts, best first."""
        stretches = [each for layout in layouts for each in layout if isinstance(each, Stretch)]
        drafts = self._search(stretches, self._settings)
        for index, reading, others in self._likelier_readings(stretches):
            stretches[index], drafts[index] = reading, others
        if failed := [index for index, each in enumerate(drafts) if each[0].doubts]:
            retried = self._retry([stretches[index] for index in failed], [drafts[index] for index in failed], retries)
            for index, others in zip(failed, retried, strict=True):
                drafts[index] = sorted(drafts[index] + others, key=lambda draft: severity(draft.doubts))
        remaining = iter(drafts)
        return [[next(remaining) for each in layout if isinstance(each, Stretch)] for layout in layouts]

    def join(self, layout: Layout, chosen: Sequence[Draft]) -> Draft:
        """The whole text's draft, from one for each of its stretches."""
        if len(layout) == len(chosen) == 1:
            return chosen[0]
        remaining = iter(chosen)
        parts = [next(remaining) if isinstance(each, Stretch) else each for each in layout]
        translated = [each for each in parts if isinstance(each, Draft | Settled)]
        return Draft(
            self._pipeline.join([each.text if isinstance(each, Draft | Settled) else each for each in parts]),
            list(dict.fromkeys(doubt for each in translated for doubt in each.doubts)),
            [each for draft in chosen for each in draft.searched],
            from_memory=bool(translated) and all(each.from_memory for each in translated),
        )

    def _search(self, stretches: list[Stretch], settings: SearchSettings) -> list[list[Draft]]:
        """Where one result is wanted, a repeated stretch is searched only once."""
        if not stretches:
            return []
        # With several results, most of the work comes after the search, and a budget must see each stretch.
        keys = [tuple(each.ids) for each in stretches] if settings.results == 1 else range(len(stretches))
        sources = dict(zip(keys, (each.ids for each in stretches), strict=True))
        by_key = dict(zip(sources, self._engine.search([*sources.values()], settings, self._batch_size), strict=True))
        found = [by_key[key] or [_NOTHING] for key in keys]
        searched = [
            (stretch, each) for stretch, hypotheses in zip(stretches, found, strict=True) for each in hypotheses
        ]
        restored = self._pipeline.restore([(stretch, each.ids) for stretch, each in searched])
        drafts = (Draft(text, doubts, [each]) for (text, doubts), each in zip(restored, searched, strict=True))
        return [list(islice(drafts, len(hypotheses))) for hypotheses in found]

    def _likelier_readings(self, stretches: list[Stretch]) -> list[tuple[int, Stretch, list[Draft]]]:
        """Where the model is surer of a stretch's other reading: its index, that reading, and the reading's drafts."""
        ambiguous = [(index, each, each.other) for index, each in enumerate(stretches) if each.other]
        readings = [each for _, first, second in ambiguous for each in (first, second)]
        drafts = self._search(readings, replace(self._settings, scores=True, exact=True))
        return [
            (index, reading, second)
            for (index, _, reading), first, second in zip(ambiguous, drafts[::2], drafts[1::2], strict=True)
            if second[0].confidence > first[0].confidence
        ]

    def _retry(self, stretches: list[Stretch], drafts: list[list[Draft]], retries: int) -> list[list[Draft]]:
        """More drafts of each: from smaller stretches, or else from further down the beam."""
        layouts = [
            self._pipeline.smaller(stretch, each[0].doubts) if retries else None
            for stretch, each in zip(stretches, drafts, strict=True)
        ]
        divided = iter(self.draft([layout for layout in layouts if layout], retries - 1) if any(layouts) else [])
        wider = replace(self._settings, beam=max(self._settings.beam, _OTHER_HYPOTHESES), results=_OTHER_HYPOTHESES)
        whole = [stretch for stretch, layout in zip(stretches, layouts, strict=True) if not layout]
        others = iter(self._search(whole, wider))
        return [
            [self.join(layout, choice) for choice in best_choices(next(divided), self._settings.results)]
            if layout
            else next(others)
            for layout in layouts
        ]


def best_choices(stretches: list[list[Draft]], n: int) -> list[list[Draft]]:
    """The n best ways to take one draft of each stretch. The first takes the first of each."""
    if n == 1:
        return [[drafts[0] for drafts in stretches]]
    best: list[tuple[float, tuple]] = [(0.0, ())]  # a score, and its choices as a linked list
    for drafts in stretches:
        scored = [(_merit(draft), draft) for draft in _distinct(drafts)]
        ceiling = scored[0][0]
        grown = ((total + min(score, ceiling), (before, draft)) for total, before in best for score, draft in scored)
        best = nlargest(n, grown, key=lambda entry: entry[0])
    choices = []
    for _, link in best:
        choice = []
        while link:
            link, last = link
            choice.append(last)
        choices.append(choice[::-1])
    return choices


def _merit(draft: Draft) -> float:
    scores = [hypothesis.score for _, hypothesis in draft.searched]
    return sum(scores) / max(1, len(scores)) - 100 * severity(draft.doubts)


def _distinct(drafts: list[Draft]) -> list[Draft]:
    """The first of those that differ only in their spaces, or in the pieces that spell them."""
    firsts: dict[str, Draft] = {}
    for draft in drafts:
        firsts.setdefault("".join(draft.text.source().split()).replace("’", "'"), draft)
    return list(firsts.values())
