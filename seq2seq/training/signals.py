"""Requests to stop, held back so that the step in hand can finish and be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Signals:
    def __init__(self) -> None:
        self.received: list[int] = []

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Collect Ctrl-C and SIGTERM. Only the main thread can."""
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = [signal.signal(number, lambda number, _: self.received.append(number)) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)
