"""A corpus as ids, encoded on several threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from seq2seq.corpora.dataset import Chunk
from seq2seq.text.codec import Codec

_CHUNK_PAIRS = 4096


def tokenise(
    codec: Codec, pairs: Iterable[tuple[str, str]], threads: int = 1, *, teach: bool = True
) -> Iterator[Chunk]:
    """Encode a stream of pairs for `Dataset.build`, in order. Validation pairs want `teach=False`."""
    pairs = iter(pairs)
    workers = 1 if threads == 1 else 3  # only SentencePiece runs outside the GIL, so more would wait
    pending: deque[Future[Chunk]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        while chunk := list(islice(pairs, _CHUNK_PAIRS)):
            pending.append(pool.submit(codec.encode_ragged, chunk, teach))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
