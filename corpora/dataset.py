"""A tokenised corpus in memory-mapped files, and its batches."""

import mmap
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from seq2seq.corpora.batching import cuts
from seq2seq.corpora.ragged import Ragged

Chunk = tuple[Ragged | list[list[int]], Ragged | list[list[int]]]  # sources and targets

_BLOCK = 1 << 18  # pairs handled at once, where a whole corpus of temporaries would be large


class _Side:
    """The sequences of one language, from a file of their ids (int32) and one of their starts (int64, pairs + 1)."""

    def __init__(self, ids: IO[bytes], starts: IO[bytes]) -> None:
        self.ids, self.starts = _map(ids, np.int32), _map(starts, np.int64)
        self.lengths = np.empty(len(self.starts) - 1, np.int32)
        np.subtract(self.starts[1:], self.starts[:-1], out=self.lengths, casting="unsafe")

    def take(self, indices: np.ndarray) -> Ragged:
        lengths = self.lengths[indices]
        starts = np.zeros(len(indices) + 1, np.int32)
        np.cumsum(lengths, out=starts[1:])
        positions = np.repeat(self.starts[indices] - starts[:-1], lengths) + np.arange(starts[-1])
        return Ragged(self.ids[positions], starts)

    def running_tokens(self, order: np.ndarray) -> np.ndarray:
        """[pairs + 1]: the tokens, END included, that come before each place in `order`."""
        totals = np.zeros(len(order) + 1, np.int64)
        for start in range(0, len(order), _BLOCK):
            lengths = self.lengths[order[start : start + _BLOCK]] + 1
            totals[start + 1 : start + 1 + _BLOCK] = totals[start] + np.cumsum(lengths, dtype=np.int64)
        return totals


class Dataset:
    """Pairs of id sequences, without START or END."""

    def __init__(self, source: _Side, target: _Side) -> None:
        self._source, self._target = source, target
        self.target_tokens = len(self._target.ids) + len(self)
        self.longest = 1 + int(max(side.lengths.max(initial=0) for side in (self._source, self._target)))

    @classmethod
    def build(cls, chunks: Iterable[Chunk], folder: Path) -> "Dataset":
        """In temporary files in `folder`, which the system removes once they are unmapped, even after a kill."""
        with ExitStack() as stack:
            files = [stack.enter_context(TemporaryFile(prefix=".seq2seq-tokens-", dir=folder)) for _ in range(4)]
            ids_files, starts_files = files[:2], files[2:]
            for file in starts_files:
                file.write(np.int64(0).tobytes())
            for chunk in chunks:
                for sequences, ids_file, starts_file in zip(chunk, ids_files, starts_files, strict=True):
                    ids, starts = sequences if isinstance(sequences, Ragged) else Ragged.of(sequences)
                    written = ids_file.tell() // ids.itemsize
                    starts_file.write((starts[1:].astype(np.int64) + written).tobytes())
                    ids_file.write(ids.tobytes())
            return cls(*map(_Side, ids_files, starts_files))

    def __len__(self) -> int:
        return len(self._target.lengths)

    def take(self, indices: np.ndarray) -> tuple[Ragged, Ragged]:
        return self._source.take(indices), self._target.take(indices)

    def batches(
        self, batch_tokens: int, seed: int, epoch: int, rows: int | None = None, mixed: bool = False
    ) -> Sequence[np.ndarray]:
        """One epoch as arrays of pair indices: like lengths together unless `mixed`, in an order set by the arguments.

        Unless it is a single pair, a batch holds at most `batch_tokens` target tokens and their
        `source_capacity`, END included. With `rows` it holds that many pairs instead.
        """
        stream = _hash(_hash(np.array([seed % 2**64], np.uint64)) + np.uint64(epoch))
        order = self._shuffled(stream, by_length=not mixed)
        ends = [*range(rows, len(self), rows), len(self)] if rows else self._batch_ends(order, batch_tokens)
        batches = np.split(order, ends[:-1]) if len(self) else []
        shuffle = np.argsort(_hash(_hash(stream) + np.arange(len(batches), dtype=np.uint64)))
        return [batches[index] for index in shuffle]

    def _shuffled(self, stream: np.ndarray, by_length: bool) -> np.ndarray:
        """Pair indices, at random or sorted by length times a random factor within an eighth of one."""
        keys = np.empty(len(self), np.uint64)  # 32 bits of rank and 32 of index: no two are equal
        for start in range(0, len(self), _BLOCK):
            block = slice(start, min(start + _BLOCK, len(self)))
            indices = np.arange(block.start, block.stop, dtype=np.uint64)
            random = _hash(stream + indices)
            rank = random >> 32
            if by_length:
                lengths = (self._source.lengths[block] + self._target.lengths[block] + 2).astype(np.uint64)
                factors = 224 + random % 64  # in 256ths
                jittered = np.minimum(lengths * factors // 64, 0xFFFF)  # in quarters of a token
                rank = (jittered << 16) | (random >> 48)  # ties are broken at random
            keys[block] = (rank << 32) | indices
        keys.sort()
        return keys.astype(np.int32)  # keeps the low bits

    def _batch_ends(self, order: np.ndarray, batch_tokens: int) -> list[int]:
        source, target = self._source.running_tokens(order), self._target.running_tokens(order)
        return [last for _, last in cuts(source, target, batch_tokens)]


def _map(file: IO[bytes], dtype: type) -> np.ndarray:
    file.flush()
    return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b"", dtype)


def _hash(counters: np.ndarray) -> np.ndarray:
    """SplitMix64, a bijection on uint64. NumPy's own shuffles may change between its versions."""
    bits = (counters + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
