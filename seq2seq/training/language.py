"""Learning a language model from running text."""

import hashlib
import io
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from seq2seq.corpora.dataset import Chunk
from seq2seq.corpora.lines import read_text
from seq2seq.decoding.settings import SearchSettings
from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.devices import Device
from seq2seq.language_model import LanguageModel, bits, stretches
from seq2seq.model.provenance import Provenance
from seq2seq.settings import flag
from seq2seq.storage import Description, SavedModel
from seq2seq.text.codec import Codec
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import Tokenizer
from seq2seq.training.launcher import join_ranks
from seq2seq.training.loop import Status
from seq2seq.training.presets import chosen_options, command_line
from seq2seq.training.recipe import FOR_TRANSLATION, LIGHT_DECAY, Recipe, vocab_size_for
from seq2seq.training.run import Files, Location, Run, carry_out, paths
from seq2seq.training.tasks import Task, Validation

log = logging.getLogger(__name__)

STRETCH = 127  # tokens that a gradient reaches back over; batches count one more, so 16 fill 2,048
HELD_OUT, MOST_HELD_OUT = 20, 50_000  # one character in so many, and at most so many
_BLOCK = 512 * STRETCH  # characters
_SAMPLED_BLOCKS = 100


def train_lm(
    *,
    model: Location,
    text: Files,
    valid_text: Files = None,
    encoding: str | None = None,
    config: Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    init_from: Location | None = None,
    device: str = "auto",
    threads: int | None = None,
    on_step: Callable[[Status], None] | None = None,
    **settings: Any,
) -> Path:
    """Train a language model on the files `text` into the folder `model`, and return that folder.

    The arguments are the options of `seq2seq train-lm`. `settings` are the fields of `Recipe`, such as epochs=8.
    """
    options = join_ranks().agree(lambda: chosen_options(None, Path(config) if config else None, settings))
    for name in sorted(options.keys() & FOR_TRANSLATION):
        raise Seq2SeqError(f"{flag(name)} is a setting of translation models, and a language model has no use for it")
    start = Path(init_from) if init_from else None
    files = {"text": paths(text), "valid_text": paths(valid_text), "init_from": paths(init_from)}
    command = command_line("train-lm", files, {"encoding": encoding}, options)
    run = Run(Path(model), options, resume, overwrite, start, device, threads, on_step, command)
    return carry_out(run, lambda: Predicting(paths(text), paths(valid_text), encoding))


class Predicting(Task):
    """Files as one text, which is streamed. Without validation files, its end is held out."""

    def __init__(self, files: list[Path], valid_files: list[Path], encoding: str | None) -> None:
        for path in files:
            if path.exists() and not path.is_file():
                raise Seq2SeqError(f"{path} is not a file. The text is read more than once, so it cannot be a pipe")
        self._files, self._encoding = files, encoding
        self.defaults = {"unit": "character", "label_smoothing": 0.0, "weight_decay": LIGHT_DECAY}
        self.defaults |= {"from_scratch": True, "beam": 1, "extension": 1}
        digest, alphabet, length, end = hashlib.sha256(), set[str](), 0, ""
        for block in _blocks(files, encoding):
            digest.update(block.encode())
            alphabet.update(block)
            length, end = length + len(block), (end + block)[-MOST_HELD_OUT:]
        self._alphabet = "".join(sorted(alphabet))
        if length < HELD_OUT or self._alphabet.isspace():
            raise Seq2SeqError(f"there is too little text to learn from in {', '.join(map(str, files)) or 'no files'}")
        if valid_files:
            self._length, self.validation = length, "".join(_blocks(valid_files, encoding))
        else:
            self.validation = end[-(length // HELD_OUT) :]
            self._length = length - len(self.validation)
        if not self.validation:
            raise Seq2SeqError("the validation text is empty. Leave it out, and the end of the text will be held out")
        self.fingerprint = hashlib.sha256(digest.digest() + self.validation.encode()).hexdigest()
        self.provenance = Provenance(
            data=tuple(path.name for path in files),
            validation_hash=hashlib.sha256(self.validation.encode()).hexdigest()[:16],
            metric="bits_per_character",
        )
        counts = (f"{count:,}" for count in (self._length, len(alphabet), len(self.validation)))
        log.info("%s characters to train on, of %s kinds, and %s to validate on.", *counts)

    def _training_blocks(self) -> Iterator[str]:
        for start, block in zip(range(0, self._length, _BLOCK), _blocks(self._files, self._encoding), strict=False):
            yield block[: self._length - start]

    def describe(self, recipe: Recipe) -> Description:
        step = 1 + self._length // (_BLOCK * _SAMPLED_BLOCKS)
        sample, unit = [self._alphabet, *islice(self._training_blocks(), 0, None, step)], recipe.unit
        tokenizer = Tokenizer.train(sample, recipe.vocab_size or vocab_size_for(sample), unit)
        size = len(tokenizer)
        architecture = replace(
            recipe.architecture(size, size), encoder=(), attention=False, bidirectional=False, reverse_source=False
        )
        codec = Codec(Settings(unit, alphabet=self._alphabet), tokenizer, tokenizer)
        return Description(architecture, codec, SearchSettings(beam=1))

    def suits(self, description: Description) -> bool:
        if description.architecture.encoder:
            raise Seq2SeqError("that is a translation model; train it further with `seq2seq train`")
        return True

    def adopt(self, description: Description, new_data: bool = False) -> Description:
        if unknown := sorted(set(self._alphabet) - set(description.codec.settings.alphabet)):
            log.warning("the model keeps its vocabulary, and will never write %s", " ".join(map(repr, unknown[:20])))
        return description

    def chunks(self, description: Description, threads: int) -> Iterator[Chunk]:
        for block in self._training_blocks():
            yield stretches(description.codec.target.encode([block])[0], STRETCH)

    def validate(self, model: SavedModel, device: Device) -> Validation:
        scores = LanguageModel(model, device=device.name, threads=device.threads).token_scores(self.validation)
        per_character = bits(scores) / len(self.validation)
        metrics = {"bits_per_character": per_character, "valid_loss": -float(scores.mean())}
        return Validation(metrics, [-per_character], f"{per_character:.3f} bits per character")


def _blocks(files: Iterable[Path], encoding: str | None) -> Iterator[str]:
    """The text with LF for its line ends, in blocks of one length, however the files were saved."""
    newlines, waiting = io.IncrementalNewlineDecoder(None, translate=True), ""
    for text in chain.from_iterable(read_text(path, encoding) for path in files):
        waiting += newlines.decode(text)
        while len(waiting) >= _BLOCK:
            yield waiting[:_BLOCK]
            waiting = waiting[_BLOCK:]
    if waiting := waiting + newlines.decode("", final=True):
        yield waiting
