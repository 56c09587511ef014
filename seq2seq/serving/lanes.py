"""Who is translated when. Requests of like size share a lane, and each lane has threads of its own.

So the system shares the cores between the lanes, and a sentence never waits for a document.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from operator import attrgetter
from typing import Any

from seq2seq.decoding.budget import Budget, Cancelled
from seq2seq.errors import Seq2SeqError

# Weights are in characters of plain prose.
SENTENCE = 600  # the heaviest request in the first lane
PAGE = 10_000  # and in the second
SENTENCES_IN_A_BATCH = 3_000
CAPACITY = 400_000  # of each lane: some 5,000 sentences


class Overloaded(Exception):
    pass


@dataclass(frozen=True)
class Work:
    """A function that answers several questions at once, and what one request may cost: see `Budget`."""

    answer: Callable[[list[Any]], list[Any]]
    steps: float
    weights: float


@dataclass(eq=False)
class _Job:
    work: Work
    question: Any
    weight: int
    answer: asyncio.Future[Any]


class Lane:
    """A free runner takes jobs that are waiting, and never waits for more. Use it from one event loop.

    Jobs of the same work are taken together, up to a weight of `batch`. `capacity` bounds the weight of all
    unfinished jobs. With several `workers`, the runners spread their searches over that many threads.
    """

    def __init__(self, runners: int, batch: int, capacity: int, workers: int = 1) -> None:
        self._most_runners, self._batch, self._capacity, self._workers = runners, batch, capacity, workers
        self._threads = ThreadPoolExecutor(runners, "runner")
        self._pool = ThreadPoolExecutor(workers, "search") if workers > 1 else None
        self._waiting: list[_Job] = []
        self._runners: set[asyncio.Task[None]] = set()
        self._budgets: dict[Budget, list[_Job]] = {}  # of the batches under way
        self._lightest_first = cycle((False, True))
        self._load = 0

    def submit(self, work: Work, question: Any, weight: int) -> asyncio.Future[Any]:
        """Cancel the answer to take the job back."""
        if self._load + weight > self._capacity:
            self._make_room(weight)
        job = _Job(work, question, weight, asyncio.get_running_loop().create_future())
        job.answer.add_done_callback(lambda _: self._release(job))
        self._waiting.append(job)
        self._load += weight
        if len(self._runners) < self._most_runners:
            self._runners.add(asyncio.create_task(self._run()))
        return job.answer

    def _make_room(self, weight: int) -> None:
        """A full lane turns away the newcomer, or a waiting job that is much heavier."""
        waiting = (job for job in reversed(self._waiting) if not job.answer.done())
        heaviest = max(waiting, key=attrgetter("weight"), default=None)
        if heaviest and heaviest.weight >= 2 * weight:
            heaviest.answer.set_exception(Overloaded())
        elif self._load:
            raise Overloaded

    def _release(self, job: _Job) -> None:
        self._load -= job.weight
        if job.answer.cancelled() or job.answer.exception():
            self._waiting = [each for each in self._waiting if each is not job]
            for budget, jobs in self._budgets.items():
                if all(each.answer.done() for each in jobs):
                    budget.cancel()

    def _take(self) -> list[_Job]:
        """The oldest jobs and the lightest take turns, so that neither kind can starve the other."""
        order = sorted(self._waiting, key=attrgetter("weight")) if next(self._lightest_first) else self._waiting
        taken, weight = [order[0]], order[0].weight
        for job in order[1:]:
            if job.work is order[0].work and weight + job.weight <= self._batch:
                taken.append(job)
                weight += job.weight
        self._waiting = [job for job in self._waiting if job not in taken]
        return taken

    async def _run(self) -> None:
        while self._waiting:
            await self._answer(self._take())
        self._runners.discard(asyncio.current_task())

    async def _answer(self, jobs: list[_Job]) -> None:
        jobs = [job for job in jobs if not job.answer.done()]
        if not jobs:
            return
        work = jobs[0].work
        budget = Budget(work.steps, work.weights, self._pool, self._workers)

        def search() -> list[Any]:
            try:
                with budget.applied():
                    return work.answer([job.question for job in jobs])
            except (Seq2SeqError, Cancelled) as error:
                # Its frames hold the half-done work, which would stay in memory until the next full collection.
                error.__context__ = None
                raise error.with_traceback(None) from None

        self._budgets[budget] = jobs
        try:
            answers = await asyncio.get_running_loop().run_in_executor(self._threads, search)
        except Exception as error:
            if len(jobs) > 1:  # only the job at fault should fail
                for job in jobs:
                    await self._answer([job])
            elif not jobs[0].answer.done():
                jobs[0].answer.set_exception(error)
            return
        finally:
            del self._budgets[budget]
        for job, answer in zip(jobs, answers, strict=True):
            if not job.answer.done():
                job.answer.set_result(answer)


class Lanes:
    def __init__(self, threads: int, workers: int, most_characters: int) -> None:
        """`threads` are the CPU's. `workers` are the searches that the device can run at once."""
        capacity = max(CAPACITY, 2 * most_characters)
        # Two runners, so that one's answers are sent, and its next requests read, during the other's search.
        self._sentences = Lane(min(threads, max(2, workers // 2)), SENTENCES_IN_A_BATCH, capacity)
        self._pages = Lane(min(threads, 2), PAGE, capacity, workers)
        self._documents = Lane(1, 0, capacity, workers)  # one at a time, which bounds the memory

    def submit(self, work: Work, question: Any, weight: int) -> asyncio.Future[Any]:
        lane = self._sentences if weight <= SENTENCE else self._pages if weight <= PAGE else self._documents
        return lane.submit(work, question, weight)
