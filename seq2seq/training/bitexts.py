"""The pairs of a run, which back-translation turns round and adds to."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.formats.bitext import Pair
from seq2seq.corpora.languages import Languages

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bitexts:
    pairs: Callable[[], Iterable[Pair]]  # reads the training pairs anew
    count: int
    sample: list[Pair]
    validation: list[Pair]
    languages: Languages
    fingerprint: str
    names: tuple[str, ...] = ()  # of the files

    @classmethod
    def of(cls, corpus: Corpus, files: Sequence[Path] = ()) -> "Bitexts":
        log.info("%s", corpus.report)
        languages, names = Languages(corpus.source_lang, corpus.target_lang), tuple(path.name for path in files)
        return cls(corpus.__iter__, len(corpus), corpus.sample, corpus.validation, languages, corpus.fingerprint, names)

    def swapped(self) -> "Bitexts":
        return replace(
            self,
            pairs=lambda: ((target, source) for source, target in self.pairs()),
            sample=[(target, source) for source, target in self.sample],
            validation=[(target, source) for source, target in self.validation],
            languages=self.languages.swapped(),
        )
