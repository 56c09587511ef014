from concurrent.futures import ThreadPoolExecutor

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Translator
from seq2seq.decoding.budget import Budget, Cancelled
from seq2seq.errors import TooLarge

SENTENCES = [source for source, _ in pairs(60, seed=7)]


@pytest.fixture(scope="module")
def translator(tiny_model):
    return Translator(tiny_model, threads=1)


def test_a_budget_changes_no_translation_and_ends_with_its_block(translator):
    with ThreadPoolExecutor(2) as pool, Budget(10**6, pool=pool, workers=2).applied():
        within = translator.translate(SENTENCES)
    with Budget(0).applied(), pytest.raises(TooLarge, match="too much work"):
        translator.translate(SENTENCES)
    assert translator.translate(SENTENCES) == within


def test_the_beam_and_the_attention_count(translator):
    tokens = sum(len(best.source_tokens) + len(best.tokens) for (best,) in translator.nbest(SENTENCES, 1, 1))
    with Budget(3 * tokens, weights=0).applied():
        translator.nbest(SENTENCES, 1, 1)
    with Budget(3 * tokens).applied(), pytest.raises(TooLarge, match="too much work"):
        translator.nbest(SENTENCES, 1, 20)
    with Budget(weights=tokens).applied(), pytest.raises(TooLarge, match="attention"):
        translator.nbest(SENTENCES, 1, 1, alignments=True)


def test_what_will_not_fit_is_refused_before_any_search(translator, monkeypatch):
    monkeypatch.setattr(Budget, "map", lambda *_: pytest.fail("it searched"))
    with Budget(100).applied(), pytest.raises(TooLarge, match="too much work"):
        translator.translate(SENTENCES)
    budget = Budget(weights=100)
    budget.alignments = 1
    with budget.applied(), pytest.raises(TooLarge, match="attention"):
        translator.nbest(SENTENCES, 1, alignments=True)


def test_no_batch_starts_after_a_cancel():
    budget, done = Budget(), []

    def work(batch):
        done.append(batch)
        budget.cancel()

    with pytest.raises(Cancelled):
        list(budget.map(work, [1, 2, 3]))
    assert done == [1]
