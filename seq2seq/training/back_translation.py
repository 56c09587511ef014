"""Back-translation (Sennrich, Haddow and Birch 2016): a model of the other direction turns target text into pairs."""

import hashlib
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from seq2seq.corpora.cleaning import cleaned
from seq2seq.corpora.formats.bitext import Pair
from seq2seq.corpora.lines import read_lines
from seq2seq.corpora.selection import sentence_key
from seq2seq.errors import Seq2SeqError
from seq2seq.files import replacing
from seq2seq.kernels.devices import Device
from seq2seq.storage import Description
from seq2seq.training.bitexts import Bitexts
from seq2seq.training.recipe import Options, Recipe
from seq2seq.training.tasks import Trains, Translating
from seq2seq.translator import Translator

log = logging.getLogger(__name__)

LINES_IN_A_FILE = 5000  # translated and saved at once, so a stopped run loses no more


class _TheOtherWay(Translating):
    def suits(self, description: Description) -> bool:
        return False  # a model that the user named is for their own direction

    def conclude(self, folder: Path, recipe: Recipe, improving: bool, device: Device) -> list[str]:
        return super().conclude(folder, recipe, improving, device)[:1]  # its scores, and no advice


class BackTranslating(Translating):
    def __init__(self, data: Bitexts, options: Options, files: list[Path], encoding: str | None) -> None:
        super().__init__(data, options)
        self._files, self._encoding, self._options = files, encoding, options
        for path in files:
            if path.exists() and not path.is_file():
                raise Seq2SeqError(
                    f"{path} is not a file. --target-text is read more than once, so it cannot be a pipe"
                )
        digest, self._lines = hashlib.sha256(self.fingerprint.encode()), 0
        for line in self._usable_lines():
            digest.update(line.encode() + b"\n")
            self._lines += 1
        if not self._lines:
            raise Seq2SeqError(
                f"there is nothing to back-translate in {', '.join(map(str, files))}: "
                "each line is blank, too long, or one of the validation set's"
            )
        self.fingerprint = digest.hexdigest()

    def _usable_lines(self) -> Iterator[str]:
        held_out = {sentence_key(target) for _, target in self.data.validation}
        for line in chain.from_iterable(read_lines(path, self._encoding) for path in self._files):
            if isinstance(cleaned((line, line)), tuple) and sentence_key(line) not in held_out:
                yield line

    def prepare(self, folder: Path, train: Trains, device: Device) -> None:
        """`folder` gets the other direction's run, and then its translations. What is there already is kept."""
        synthetic, real = folder / f"pairs-{self.fingerprint[:16]}", self.data
        if not synthetic.exists():
            log.info("Back-translation: first training the other direction.")
            train(_TheOtherWay(real.swapped(), self._options), folder)
            synthetic.mkdir()
        files = self._translate(folder, synthetic, device)

        def pairs() -> Iterator[Pair]:
            for path in files:
                yield from _read_pairs(path)

        count = sum(1 for _ in pairs())
        log.info("Back-translation: now training on %s real pairs and %s synthetic.", f"{real.count:,}", f"{count:,}")
        # The sample stays real: a weak model's sources would mislead the text steps that are fitted to it.
        self.data = replace(real, pairs=lambda: chain(real.pairs(), pairs()))
        names = (*self.provenance.data, *(path.name for path in self._files))
        self.provenance = replace(self.provenance, data=names, synthetic_pairs=count)

    def _translate(self, model: Path, synthetic: Path, device: Device) -> list[Path]:
        translator, lines, files = None, self._usable_lines(), list[Path]()
        while targets := list(islice(lines, LINES_IN_A_FILE)):
            done = len(files) * LINES_IN_A_FILE
            files.append(synthetic / f"{done}.json")
            if files[-1].exists():
                continue
            log.info("Back-translating from line %s of %s.", f"{done + 1:,}", f"{self._lines:,}")
            translator = translator or Translator(model, device=device.name, threads=device.threads)
            pairs = zip(translator.translate(targets), targets, strict=True)
            with replacing(files[-1]) as draft:
                kept = [pair for pair in pairs if isinstance(cleaned(pair), tuple)]
                draft.write_text(json.dumps(kept, ensure_ascii=False), encoding="utf-8")
        return files


def _read_pairs(path: Path) -> list[Pair]:
    try:
        return [(str(source), str(target)) for source, target in json.loads(path.read_bytes())]
    except (ValueError, TypeError, RecursionError) as error:
        raise Seq2SeqError(f"{path} is damaged. Delete it, and --resume will translate those lines again") from error
