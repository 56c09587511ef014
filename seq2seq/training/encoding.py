"""A corpus as ids, encoded on several threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, starmap

from seq2seq.corpora.dataset import Chunk
from seq2seq.text.pipeline import Pipeline
from seq2seq.training.augmentation import Augmentation

_CHUNK_PAIRS = 4096


def tokenise(
    pipeline: Pipeline, pairs: Iterable[tuple[str, str]], threads: int = 1, augmentation: Augmentation | None = None
) -> Iterator[Chunk]:
    """Encode a stream of pairs for `Dataset.build`, in order."""

    def encode(chunk: list[tuple[str, str]]) -> Chunk:
        return pipeline.encode_pairs(starmap((augmentation or pipeline).mask_pair, chunk))

    pairs = iter(pairs)
    workers = 1 if threads == 1 else 3  # only SentencePiece runs outside the GIL, so more would wait
    pending: deque[Future[Chunk]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        while chunk := list(islice(pairs, _CHUNK_PAIRS)):
            pending.append(pool.submit(encode, chunk))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
