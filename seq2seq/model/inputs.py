"""Batches of token ids on the device, in the form that a model reads. Nothing is padded."""

from collections.abc import Iterator

import numpy as np

from seq2seq.architecture import Architecture
from seq2seq.corpora.ragged import Ragged
from seq2seq.kernels.devices import Device
from seq2seq.kernels.tensors import Sequences
from seq2seq.text.tokenizer import END, START


def _sequences(device: Device, tokens: int, sentences: int, longest: int) -> Sequences:
    ids, spans = device.tensor(tokens, dtype=np.int32), device.tensor(sentences, 2, dtype=np.int32)
    return Sequences(ids, spans, longest, device.zeros(1, dtype=np.int32))


def _spans(lengths: np.ndarray) -> np.ndarray:
    spans = np.empty((len(lengths), 2), np.int32)
    np.cumsum(lengths, out=spans[:, 1])
    np.subtract(spans[:, 1], lengths, out=spans[:, 0])
    return spans


def _with_end(text: Ragged, reverse: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Ids and spans, with END after each sequence."""
    lengths = text.lengths
    spans = _spans(lengths + 1)
    rows = np.arange(len(text.ids))
    if reverse:
        rows = np.repeat(spans[:, 1] - 2 + text.starts[:-1], lengths) - rows
    else:
        rows += np.repeat(np.arange(len(lengths)), lengths)
    ids = np.full(len(rows) + len(lengths), END, np.int32)
    ids[rows] = text.ids
    return ids, spans


class SourceInput:
    """Room for `tokens` tokens, ENDs included."""

    def __init__(self, device: Device, architecture: Architecture, tokens: int, sentences: int, longest: int) -> None:
        self._device, self._reverse = device, architecture.reverse_source
        self.text = _sequences(device, tokens, sentences, longest)

    def fill(self, sources: Ragged) -> None:
        ids, spans = _with_end(sources, self._reverse)
        self._device.write(self.text.ids, ids)
        self._device.write(self.text.spans, spans)


class TargetInput:
    """The decoder reads START and the tokens, and must predict the tokens and END.

    A language model reads pieces of a longer text, which do not end, so it predicts only the tokens.
    """

    def __init__(self, device: Device, architecture: Architecture, tokens: int, sentences: int, longest: int) -> None:
        self._device, self.ends = device, bool(architecture.encoder)
        self.text = _sequences(device, tokens, sentences, longest)
        self.labels = device.tensor(tokens, dtype=np.int32)

    def fill(self, targets: Ragged) -> None:
        labels, spans = _with_end(targets) if self.ends else (targets.ids, _spans(targets.lengths))
        ids = np.roll(labels, 1)
        ids[spans[:, 0]] = START
        self._device.write(self.labels, labels)
        self._device.write(self.text.ids, ids)
        self._device.write(self.text.spans, spans)


def pieces(sources: Ragged, targets: Ragged, source_room: int, target_room: int) -> Iterator[tuple[int, int]]:
    """Cut a batch into runs of pairs (first, last) that fit, counting an END for each. One pair always fits."""
    source_ends, target_ends = (side.starts + np.arange(len(side.starts)) for side in (sources, targets))
    first = 0
    while first < len(sources.starts) - 1:
        too_far = min(
            source_ends.searchsorted(source_ends[first] + source_room, "right"),
            target_ends.searchsorted(target_ends[first] + target_room, "right"),
        )
        last = max(int(too_far) - 1, first + 1)
        yield first, last
        first = last


def part(text: Ragged, first: int, last: int) -> Ragged:
    starts = text.starts[first : last + 1]
    return Ragged(text.ids[starts[0] : starts[-1]], starts - starts[0])
