"""What there is to show of a run: its log, and what its model writes."""

import json
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from seq2seq import storage
from seq2seq.architecture import Architecture
from seq2seq.decoding.attention_maps import AttentionMap, attention_maps
from seq2seq.evaluation import bleu, bleu_by_length
from seq2seq.translator import Translator

log = logging.getLogger(__name__)

TEST_SAMPLES = 5
MOST_MAPS = 2  # for a sample of several sentences

Record = dict[str, Any]


class TestSet(NamedTuple):
    name: str
    sources: list[str]
    references: list[str]


class Sample(NamedTuple):
    source: str
    reference: str
    translation: str
    maps: list[AttentionMap]


@dataclass
class Run:
    name: str
    architecture: Architecture
    records: list[Record]
    parameters: int | None = None  # None until weights are saved
    test_bleu: float | None = None
    bands: list[Record] = field(default_factory=list)  # BLEU by length
    samples: list[Sample] = field(default_factory=list)

    @property
    def last(self) -> Record:
        return self.records[-1] if self.records else {}

    @property
    def best(self) -> Record:
        """The validation of the weights that were kept."""
        return next((record for record in reversed(self.records) if record.get("best")), {})

    def curve(self, key: str) -> list[tuple[float, float]]:
        return [(record["epoch"], record[key]) for record in self.records if record.get(key) is not None]

    def speeds(self) -> list[tuple[float, float]]:
        """Target tokens a second, from each record to the next."""
        steps = zip([{"seconds": 0, "target_tokens": 0}, *self.records], self.records, strict=False)
        return [
            (now["epoch"], (now["target_tokens"] - before["target_tokens"]) / (now["seconds"] - before["seconds"]))
            for before, now in steps
            if now["seconds"] > before["seconds"]
        ]


def read_run(folder: Path, test: TestSet | None = None, **machine: Any) -> Run:
    """`machine` holds the Translator's options."""
    run = Run(str(folder), storage.read_description(folder).architecture, _records(folder / storage.METRICS))
    if not (folder / storage.WEIGHTS).exists():
        log.info("%s has no weights yet, so the report has only its curves.", folder)
        return run
    saved = storage.read_model(folder)
    run.parameters = sum(each.size for each in saved.weights.values())
    if not run.architecture.encoder:
        return run

    translator = Translator(saved, **machine)
    if test:
        log.info("Translating %s lines of %s with %s", f"{len(test.sources):,}", test.name, folder)
        scored = translator.translate(test.sources), test.references, translator.target_lang
        run.test_bleu, run.bands = bleu(*scored), list(map(asdict, bleu_by_length(*scored)))
        pairs = [pair for pair in zip(test.sources, test.references, strict=True) if pair[0].strip()]
        pairs = pairs[:: max(1, len(pairs) // TEST_SAMPLES)][:TEST_SAMPLES]
    else:
        run.bands = run.best.get("bleu_by_length", [])
        pairs = [(sample["source"], sample["reference"]) for sample in run.best.get("samples", [])]
    found = translator.nbest([source for source, _ in pairs], 1, alignments=True)
    run.samples = [
        Sample(*pair, best.text, list(attention_maps(best))[:MOST_MAPS])
        for pair, (best,) in zip(pairs, found, strict=True)
    ]
    return run


def _records(path: Path) -> list[Record]:
    """A run that is going on may be in the middle of its last line."""
    records, unreadable = [], []
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(line)
            records.append(record | {key: float(record[key]) for key in ("step", "epoch", "seconds", "target_tokens")})
            continue
        if line.strip() and number < len(lines):
            unreadable.append(number)
    if unreadable:
        log.warning("%s is damaged: %d lines are left out, from line %d", path, len(unreadable), unreadable[0])
    return records
