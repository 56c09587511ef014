import asyncio
import math
import random
import string
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples.numbers_and_dates import pairs
from seq2seq.errors import TooLarge
from seq2seq.serving import lanes
from seq2seq.serving.lanes import Lane, Overloaded, Work
from tests.serving.support import PATIENCE, SENTENCES, ask, connect, held, request_bytes, serving

PROSE = "\n".join(source for source, _ in pairs(2000, seed=3))


def test_limits_count_the_work_and_not_the_characters(port):
    letters = "".join(random.Random(1).choices(string.ascii_lowercase + "    ", k=5000))
    assert ask(port, q=PROSE[:5000], attention=True).status == 200
    for q in letters, [letters[at : at + 50] for at in range(0, 5000, 50)]:
        response = ask(port, q=q, alternatives=10, attention=True)
        assert response.status == 413 and "Send less" in response.json["error"]


@pytest.mark.parametrize("characters", [2000, 20_000])
def test_a_sentence_passes_long_requests_and_abandoned_ones_are_dropped(pair, monkeypatch, characters):
    with serving(pair, most_characters=50_000) as port, held(monkeypatch, longer_than=10) as hold:
        with connect(port) as running, connect(port) as waiting:
            running.sendall(request_bytes(q=PROSE[:characters], api_key="a" * 300_000))  # a long body pauses reading
            assert hold.started.acquire(timeout=PATIENCE)
            waiting.sendall(request_bytes(q=PROSE[:characters]))
            assert ask(port, q=SENTENCES[0]).status == 200
        assert hold.ended.acquire(timeout=PATIENCE)  # though it was never released
        assert ask(port, q=SENTENCES[0] + " " * characters).status == 200  # in the same lane


def test_overload_is_refused_while_the_model_is_busy(pair, monkeypatch):
    monkeypatch.setattr(lanes, "CAPACITY", 0)
    text = PROSE[:4000]
    with serving(pair) as port, ThreadPoolExecutor() as pool, held(monkeypatch) as hold:
        accepted = pool.submit(ask, port, q=text)
        assert hold.started.acquire(timeout=PATIENCE)
        refused = ask(port, q=text)
        hold.release.set()
        assert (refused.status, refused.headers["retry-after"]) == (429, "1")
        assert accepted.result().status == ask(port, q=text).status == 200


def through_a_lane(questions, weights, cancelled=(), **limits):
    """The answers, and the batches in which they were found."""
    batches = []

    def divide(questions):
        batches.append(questions)
        return [12 // each for each in questions]

    async def submit():
        lane, work = Lane(1, **limits), Work(divide, math.inf, math.inf)
        answers = [lane.submit(work, *job) for job in zip(questions, weights, strict=True)]
        for at in cancelled:
            answers[at].cancel()
        return await asyncio.gather(*answers, return_exceptions=True)

    return [type(each) if isinstance(each, BaseException) else each for each in asyncio.run(submit())], batches


def test_jobs_share_batches_and_fail_alone():
    answers, batches = through_a_lane([1, 2, 3, 0, 4], [1] * 5, batch=3, capacity=9)
    assert answers == [12, 6, 4, ZeroDivisionError, 3]
    assert batches == [[1, 2, 3], [0, 4], [0], [4]]


def test_the_oldest_and_the_lightest_take_turns_and_a_cancelled_job_has_none():
    _, batches = through_a_lane([1, 2, 3, 4, 5, 6], [9, 9, 9, 2, 1, 9], cancelled=[5], batch=0, capacity=99)
    assert batches == [[1], [5], [2], [4], [3]]


def test_a_refusal_lets_go_of_its_work_at_once():
    references = []

    def refuse(questions):
        half_done = set()
        references.append(weakref.ref(half_done))
        raise TooLarge

    async def submit():
        with pytest.raises(TooLarge):
            await Lane(1, 0, 9).submit(Work(refuse, math.inf, math.inf), None, 1)
        assert references[0]() is None

    asyncio.run(submit())


def test_a_full_lane_drops_a_heavy_job_for_a_light_one():
    answers, _ = through_a_lane([1, 2, 3], [10, 10, 1], batch=0, capacity=20)
    assert answers == [12, Overloaded, 4]
