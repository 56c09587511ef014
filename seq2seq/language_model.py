"""A model without an encoder: it scores text, and continues it."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from seq2seq.corpora.ragged import Ragged
from seq2seq.decoding.engine import Engine
from seq2seq.decoding.scorers import PairScorer
from seq2seq.errors import Seq2SeqError
from seq2seq.hardware import choose_device
from seq2seq.kernels.devices import Device
from seq2seq.model.inputs import TargetInput
from seq2seq.model.network import Context, Model
from seq2seq.model.tape import Tape
from seq2seq.storage import SavedModel, read_model
from seq2seq.text.tokenizer import STAND_INS, START

SCORED_STRETCH = 500  # tokens: a text is scored in stretches, several at once, each from a blank state
_SCORED_AT_ONCE = 4096  # tokens
_READ_AT_ONCE = 64  # tokens of a prompt


def stretches(ids: list[int], length: int) -> tuple[Ragged, Ragged]:
    """A text's tokens as the pairs that models take: an empty source for each stretch."""
    starts = np.append(np.arange(0, len(ids), length), len(ids)).astype(np.int32)
    return Ragged(np.empty(0, np.int32), np.zeros_like(starts)), Ragged(np.array(ids, np.int32), starts)


class LanguageModel:
    """A model from `train_lm`, ready to use. Safe to share between threads."""

    def __init__(
        self, model: str | os.PathLike[str] | SavedModel, *, device: str = "auto", threads: int | None = None
    ) -> None:
        saved = model if isinstance(model, SavedModel) else read_model(Path(model))
        if saved.description.architecture.encoder:
            raise Seq2SeqError(
                f"{model} is a translation model; use it with `seq2seq translate`. "
                "Make a language model with `seq2seq train-lm`"
            )
        self.device = choose_device(device, threads).device
        (self._model,) = Engine([saved], self.device, "float32").models
        codec = saved.description.codec
        self._tokenizer, self._alphabet = codec.target, codec.settings.alphabet

    def token_scores(self, text: str) -> np.ndarray:
        """The natural logarithm of each token's probability."""
        scorer = PairScorer(self.device, [self._model], _SCORED_AT_ONCE, threads=self.device.threads)
        forced = scorer(*stretches(self._encode(text), SCORED_STRETCH))
        return np.concatenate([np.empty(0), *(each.token_scores for each in forced)])

    def bits_per_character(self, text: str) -> float:
        """Line ends count as characters."""
        if not text:
            raise Seq2SeqError("there is no text to score")
        return bits(self.token_scores(text)) / len(text)

    def generate(self, prompt: str = "", length: int = 200, temperature: float = 0.0, seed: int | None = None) -> str:
        """The `length` characters that follow the prompt, which is taken to start a line.

        A temperature of 0 takes the likeliest token, and 1 samples as the model believes. A seed repeats a sample.
        """
        return "".join(self.stream(prompt, length, temperature, seed))

    def stream(
        self, prompt: str = "", length: int = 200, temperature: float = 0.0, seed: int | None = None
    ) -> Iterator[str]:
        """`generate`, a token at a time."""
        if not 0 <= temperature < math.inf or length < 0 or (seed or 0) < 0:
            raise Seq2SeqError("the length, temperature and seed must be finite and at least 0")
        opening = "\n" if "\n" in self._alphabet else ""
        return self._stream(self._encode(opening + prompt), length, temperature, seed)

    def _stream(self, prompt: list[int], length: int, temperature: float, seed: int | None) -> Iterator[str]:
        reader, writable = _Reader(self.device, self._model), self._writable()
        random = np.random.Generator(np.random.PCG64(seed))
        unread, unwritten = [START, *prompt], tuple[int, ...]()
        while length > 0:
            logits = reader.read(unread)[writable[unwritten]].astype(np.float64)
            if temperature:  # the greatest of these is a sample from softmax(logits / temperature)
                logits += temperature * random.gumbel(size=len(logits))
            unread = [int(writable[unwritten][logits.argmax()])]
            unwritten = (*unwritten, *unread)
            if unwritten not in writable:  # not in the middle of a character
                text = self._tokenizer.decode(unwritten)
                yield text[:length]
                length, unwritten = length - len(text), ()

    def _encode(self, text: str) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError:
            raise Seq2SeqError("the text is not valid UTF-8") from None
        return self._tokenizer.encode([text])[0]

    def _writable(self) -> dict[tuple[int, ...], np.ndarray]:
        """The ids that may follow a character's first bytes, or none. Bytes spell only what the training text had."""
        ids, following = range(STAND_INS.stop, len(self._tokenizer)), defaultdict(set)
        pieces = zip(ids, self._tokenizer.pieces(ids), strict=True)
        following[tuple[int, ...]()] = {id for id, piece in pieces if not piece.startswith("<0x")}
        for spelling in self._tokenizer.encode(list(self._alphabet)):
            for at, id in enumerate(spelling):
                following[tuple(spelling[:at])].add(id)
        return {begun: np.array(sorted(each)) for begun, each in following.items()}


def bits(token_scores: np.ndarray) -> float:
    return -float(token_scores.sum()) / math.log(2)


class _Reader:
    """The model reading one text without end. Its state is all that it keeps."""

    def __init__(self, device: Device, model: Model) -> None:
        self._device, self._program = device, device.program(threads=1)
        self._text = text = TargetInput(device, model.architecture, _READ_AT_ONCE, 1, _READ_AT_ONCE).text
        self._states = states = [device.tensor(1, 2 * block.recurrent.width) for block in model.decoder]
        tape, self._only_row = Tape(self._program), device.zeros(1, dtype=np.int32)
        x, finals = model.decode(tape, text, Context(text, [], [*states]))
        self._logits = model.output.logits(tape, x)
        for final, state in zip(finals, states, strict=True):
            device.write(state, np.zeros((1, state.width)))
            self._program.gather(final.data, self._only_row, 1, state)

    def read(self, ids: list[int]) -> np.ndarray:
        """Returns the logits of the token that follows."""
        for start in range(0, len(ids), _READ_AT_ONCE):
            some = ids[start : start + _READ_AT_ONCE]
            self._device.write(self._text.ids, some)
            self._device.write(self._text.spans, [(0, len(some))])
            self._program.run()
        return self._device.read(self._logits)[-1]
