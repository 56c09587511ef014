import random

import numpy as np
import pytest

from seq2seq.corpora import dataset as module
from seq2seq.corpora.dataset import Dataset
from seq2seq.text.fitting import fit_codec
from seq2seq.text.pipeline import Pipeline
from seq2seq.training import encoding
from seq2seq.training.encoding import tokenise


def sequences(count, seed):
    rng = random.Random(seed)
    return [[rng.randrange(100_000) for _ in range(rng.choice([0, 1, 5, 9, 20, 90]))] for _ in range(count)]


SOURCES, TARGETS = sequences(1000, 1), sequences(1000, 2)


@pytest.fixture
def dataset(tmp_path):
    chunks = [(SOURCES[start:end], TARGETS[start:end]) for start, end in [(0, 300), (300, 300), (300, 1000)]]
    return Dataset.build(chunks, tmp_path)


def as_lists(batches):
    return [batch.tolist() for batch in batches]


def test_pairs_come_back(dataset):
    indices = np.array([999, 0, 300, 299, 0, 17])
    source, target = dataset.take(indices)
    assert source.tolist() == [SOURCES[index] for index in indices]
    assert target.tolist() == [TARGETS[index] for index in indices]
    assert source.ids.dtype == source.starts.dtype == np.int32
    assert (len(dataset), dataset.longest) == (1000, 91)
    assert dataset.target_tokens == sum(len(ids) + 1 for ids in TARGETS)


@pytest.mark.parametrize("budget", [1, 40, 500, 10**9])
def test_batches_hold_each_pair_once_within_the_budget(dataset, budget):
    batches = dataset.batches(budget, seed=1, epoch=0)
    assert sorted(np.concatenate(batches)) == list(range(1000))
    for batch in batches:
        source, target = (len(side.ids) + len(batch) for side in dataset.take(batch))
        assert len(batch) == 1 or (0 < target <= budget and source <= 2 * budget)
    assert len(batches) <= 1 + 2 * dataset.target_tokens / budget


def test_batches_of_rows_have_like_lengths(dataset):
    batches = dataset.batches(1, seed=1, epoch=0, rows=64)
    assert sorted(map(len, batches)) == [40] + [64] * 15
    lengths = np.array([len(source) + len(target) for source, target in zip(SOURCES, TARGETS, strict=True)])
    assert np.mean([lengths[batch].std() for batch in batches]) < lengths.std() / 4


def test_batches_depend_on_seed_and_epoch_alone(dataset, monkeypatch):
    first = as_lists(dataset.batches(500, 1, 0))
    assert first != as_lists(dataset.batches(500, 2, 0)) != as_lists(dataset.batches(500, 1, 1)) != first
    monkeypatch.setattr(module, "_BLOCK", 7)
    assert first == as_lists(dataset.batches(500, 1, 0))


def test_no_sources_and_no_pairs(tmp_path):
    text = Dataset.build([([[], []], [[5, 6], [7]])], tmp_path)
    assert [side.tolist() for side in text.take(np.array([1, 0]))] == [[[], []], [[7], [5, 6]]]
    assert Dataset.build([], tmp_path).batches(10, 1, 0) == []


def test_no_file_outlives_the_dataset(tmp_path):
    dataset = Dataset.build([(SOURCES, TARGETS)], tmp_path)
    del dataset
    assert not list(tmp_path.iterdir())


def test_tokenising_does_not_depend_on_threads_or_chunks(tmp_path, monkeypatch):
    pairs = [(f"Room {number} is free.", f"La salle {number} est libre.") for number in range(500)]
    pipeline = Pipeline(fit_codec(pairs, vocab_size=400))
    monkeypatch.setattr(encoding, "_CHUNK_PAIRS", 70)
    built = Dataset.build(tokenise(pipeline, iter(pairs), threads=3), tmp_path)
    expected = pipeline.encode_pairs(pipeline.mask_pair(*pair) for pair in pairs)
    assert [side.tolist() for side in built.take(np.arange(500))] == [side.tolist() for side in expected]
