"""Running as a filter: answer whatever has arrived, in order, in flat memory."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from seq2seq.corpora.lines import arriving_lines

log = logging.getLogger(__name__)

READ_BYTES = 1 << 17


def stdin_blocks() -> Iterator[bytes]:
    """Through a file object, which unlike os.read gives UTF-8 from a Windows console."""
    with open(0, "rb", buffering=0, closefd=False) as stdin:
        yield from iter(lambda: stdin.read(READ_BYTES), b"")


def numbered_chunks(
    blocks: Iterable[bytes], encoding: str | None, warnings: int = 10
) -> Iterator[tuple[int, list[str]]]:
    """Lines as they arrive, with the number of lines before them. The first few that were not decoded are named."""
    before = warned = 0
    for lines in arriving_lines(blocks, encoding):
        for number in (before + at + 1 for at, line in enumerate(lines) if "\ufffd" in line):
            if (warned := warned + 1) <= warnings:
                more = " (later lines are not listed)" if warned == warnings else ""
                log.warning(
                    "line %d is not valid %s, or holds U+FFFD; see --encoding%s", number, encoding or "UTF-8", more
                )
        yield before, lines
        before += len(lines)


def run_filter(
    chunks: Iterator[tuple[int, list[str]]],
    answer: Callable[[int, list[str]], str],
    write: Callable[[str, int], None],
    runners: int,
) -> None:
    """Write the answer to each chunk, with its count of lines.

    Each runner reads a chunk, answers it and writes it in its turn. So one's reading and writing overlap
    with the other's search, yet a single line is never handed from thread to thread.
    """
    reading, turn, written = threading.Lock(), threading.Condition(), 0
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def run() -> None:
        nonlocal written
        try:
            while True:
                with reading:
                    before, lines = next(chunks, (0, []))
                if not lines:
                    return outcomes.put(None)
                text = answer(before, lines)
                with turn:
                    while written != before:
                        turn.wait()
                    write(text, len(lines))
                    written += len(lines)
                    turn.notify_all()
        except BaseException as error:
            outcomes.put(error)

    for _ in range(runners):
        threading.Thread(target=run, daemon=True).start()  # one may be waiting on stdin when another fails
    while runners:
        with suppress(Empty):  # on Windows, Ctrl-C is noticed only between waits
            if error := outcomes.get(timeout=0.2):
                raise error
            runners -= 1
