from itertools import product

import numpy as np
import pytest

from seq2seq import Seq2SeqError
from seq2seq.corpora.ragged import Ragged
from seq2seq.decoding.scorers import PairScorer, StepScorer
from seq2seq.decoding.search import BeamSearch, SearchSettings, length_limit, most_repeats
from seq2seq.text.tokenizer import END, STAND_INS, START, UNKNOWN
from tests import reference
from tests.kernels.rig import assert_close, normal, on_device, request_model_kernels
from tests.models import DEVICE, architecture, loaded, random_weights

WORDS = range(STAND_INS.stop, STAND_INS.stop + 5)
SIZE = WORDS.stop
A, B, C, D, E = WORDS
UNWRITABLE = [UNKNOWN, START]
ENSEMBLES = {
    "default": [{}],
    "sutskever": [{"attention": False, "bidirectional": False, "residual": False, "tied": False, "encoder": (12, 12)}],
    "four cells": [
        {"cell": "gru", "reverse_source": False},
        {"cell": "peephole", "attention": False, "decoder": (9, 20)},
        {"cell": "rnn", "width": 7},
        {"cell": "lstm", "residual": False},
    ],
}


@pytest.fixture(scope="module", autouse=True)
def compiled_together():
    request_model_kernels()


class Bigrams:
    """A scorer whose logits depend on the last token alone."""

    scale = 1.0

    def __init__(self, table):
        self.table = on_device(table)

    def score(self, program, beams):
        program.gather(self.table, beams.last.data, 1, logits := program.like(beams.last, len(self.table)))
        return logits

    def ignore(self, *arguments):
        pass

    start = fill = follow = ignore


def bigrams(probabilities):
    table = np.full((SIZE, SIZE), 1e-9)
    for pair, probability in probabilities.items():
        table[pair] = probability
    return Bigrams(np.log(table))


def members(name, size=SIZE):
    shapes = [architecture(size, **changes) for changes in ENSEMBLES[name]]
    return [(shape, random_weights(shape, seed)) for seed, shape in enumerate(shapes)]


def search(scorer, sources, steps=60, threads=1, **settings):
    return BeamSearch(DEVICE, scorer, SearchSettings(**settings), len(sources), steps, UNWRITABLE, threads)(sources, 2)


def random_sources(count, size):
    """Of many lengths, with up to three stand-ins, and one with all of them."""
    random = np.random.default_rng(0)
    words = [random.integers(WORDS.start, size, random.integers(1, 12)).tolist() for _ in range(count - 1)]
    return [*(ids + list(STAND_INS[: at % 4]) for at, ids in enumerate(words)), list(STAND_INS)]


@pytest.mark.parametrize("name", ["default", "sutskever"])
def test_a_wide_beam_equals_exhaustive_search(name):
    ((shape, weights),), source = members(name), [A, C, B]
    network, exact = reference.Network(shape, weights), {}
    for longest in product(WORDS, repeat=4):
        scores = reference.log_softmax(network.logits(source, [*longest, END]))
        for length in range(1, 5):
            exact[longest[:length]] = scores[range(length), longest[:length]].sum() + scores[length, END]
    model = loaded(shape, weights)
    for penalty, results in product([0, 0.6, 1], [1, 1000]):
        settings = {"beam": 1000, "results": results, "length_penalty": penalty, "repeats": 4}
        (found,) = search(StepScorer(DEVICE, [model], 1, 8), [source], steps=5, **settings)
        ranked = {ids: score / (len(ids) + 1) ** penalty for ids, score in exact.items()}
        assert len({tuple(each.ids) for each in found}) == min(results, len(exact))
        assert_close([each.score for each in found], sorted(ranked.values(), reverse=True)[:results])
        assert_close([each.score for each in found], [ranked[tuple(each.ids)] for each in found])


def textbook_beam_search(table, beam, longest):
    scores, growing, finished = reference.log_softmax(table.astype(float)), [(0, [START])], []
    while growing:
        options = [
            (score + scores[ids[-1], token], [*ids, token])
            for score, ids in growing
            for token in [END] * (len(ids) > 1) + list(range(WORDS.start, len(table))) * (len(ids) < longest)
        ]
        best = sorted(options, reverse=True)[: beam - len(finished)]
        finished += [(score / (len(ids) - 1), ids[1:-1]) for score, ids in best if ids[-1] == END]
        growing = [each for each in best if each[1][-1] != END]
    return [score for score, _ in sorted(finished, reverse=True)]


@pytest.mark.parametrize("size", [SIZE, 37, 244, 1029])
@pytest.mark.parametrize("beam", [1, 2, 5, 12])
def test_a_narrow_beam_equals_the_textbooks(size, beam):
    for seed in range(3):
        table = 2 * normal(size, size, seed=seed)
        table[:, END] += np.log(size) - 2
        table[:, STAND_INS] -= 30
        (found,) = search(Bigrams(table), [[A]], steps=8, beam=beam, results=beam, repeats=8)
        assert_close([each.score for each in found], textbook_beam_search(table, beam, 8))


def test_a_beam_finds_what_greedy_search_misses():
    scorer = bigrams({(START, A): 0.55, (START, B): 0.45, (A, END): 0.4, (A, C): 0.3, (A, D): 0.3, (B, END): 1})
    assert [search(scorer, [[A]], beam=beam, length_penalty=0)[0][0].ids for beam in (1, 2)] == [[A], [B]]


def test_a_token_far_behind_a_forbidden_one_can_still_be_chosen():
    scorer = bigrams(
        {(START, END): 0.9999, (START, A): 5e-5, (START, B): 4e-5, (A, END): 0.5, (A, C): 0.5, (B, END): 1}
    )
    assert [search(scorer, [[A]], beam=beam, length_penalty=0)[0][0].ids for beam in (1, 2)] == [[A], [B]]


@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.parametrize("beam", [1, 5])
def test_stepwise_scores_equal_teacher_forced_ones(name, beam):
    ensemble, sources = members(name, 37), random_sources(9, 37)
    models = [loaded(*each) for each in ensemble]
    found = search(StepScorer(DEVICE, models, 9, 32), sources, beam=beam, results=beam)
    forcer = PairScorer(DEVICE, models, 64)
    for source, hypotheses in zip(sources, found, strict=True):
        forced = forcer(Ragged.of([source] * beam), Ragged.of([each.ids for each in hypotheses]))
        for each, (token_scores, _) in zip(hypotheses, forced, strict=True):
            assert_close(each.token_scores, token_scores)
            assert each.score == pytest.approx(np.mean(token_scores), rel=1e-5)
        labels = [*hypotheses[0].ids, END]
        logits = np.mean([reference.Network(*each).logits(source, labels) for each in ensemble], 0)
        assert_close(hypotheses[0].token_scores, -reference.smoothed_loss(logits, labels, 0), 1e-4)


@pytest.mark.parametrize("weight_format", ["float32", "int8"])
@pytest.mark.parametrize("beam", [1, 5])
def test_a_sentence_does_not_depend_on_its_batch_or_on_earlier_ones(weight_format, beam):
    models, sources = [loaded(*members("default", 244)[0], weight_format)], random_sources(40, 244)
    together = search(StepScorer(DEVICE, models, 40, 32), sources, threads=2, beam=beam)
    reused = BeamSearch(DEVICE, StepScorer(DEVICE, models, 7, 32), SearchSettings(beam), 7, 60, UNWRITABLE)
    for size in 7, 1:
        assert [each for at in range(0, 40, size) for each in reused(sources[at : at + size], 2)] == together
    unscored = search(StepScorer(DEVICE, models, 40, 32), sources, beam=beam, scores=False)
    assert [each[0].ids for each in unscored] == [each[0].ids for each in together]


@pytest.mark.parametrize("beam", [1, 5, 50])
@pytest.mark.parametrize("liking", [(-60, -60), (-60, 60), (60, -60), (0, 0)], ids=str)
def test_whatever_the_scores_each_stand_in_is_written_once_within_the_limit(beam, liking):
    table, sources = normal(SIZE, SIZE), random_sources(9, SIZE)
    table[:, STAND_INS] += liking[0]
    table[:, END] += liking[1]
    table[:, UNWRITABLE] += 99
    for results in 1, beam:
        found = search(Bigrams(table), sources, beam=beam, results=results)
        for source, hypotheses in zip(sources, found, strict=True):
            assert hypotheses
            assert len({tuple(each.ids) for each in hypotheses}) == len(hypotheses)
            for each in hypotheses:
                assert sorted(id for id in each.ids if id < WORDS.start) == [id for id in source if id in STAND_INS]
                assert 0 < len(each.ids) < length_limit(len(source), 2)


@pytest.mark.parametrize("phrase", [[A], [A, B], [A, B, C]])
def test_a_loop_is_cut_unless_the_source_repeats_too(phrase):
    cycle = dict.fromkeys(zip([START, *phrase], [*phrase, A], strict=True), 0.99)
    scorer = bigrams(cycle | {(word, END): 0.01 for word in phrase})
    for source, times in ([D, E, A, B], 2), ([D, D, D, E], 3), ([D, E] * 4, 4):
        assert search(scorer, [source], beam=1)[0][0].ids == phrase * times + phrase[:-1]


@pytest.mark.parametrize("least", [1, 2, 3])
def test_most_repeats_agrees_with_a_search_of_the_text(least):
    random = np.random.default_rng(0)
    for _ in range(300):
        ids = random.integers(0, random.integers(2, 9), random.integers(0, 12)).tolist()
        text = "".join(map(str, ids))
        phrases = {text[at : at + size] for at in range(len(text)) for size in range(1, 9)}
        begun = [times + 1 for each in phrases for times in range(12) if each * times + each[0] in text]
        assert most_repeats(ids, least) == max([least, *begun])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_scores_that_are_not_numbers_end_the_search(bad):
    table = normal(SIZE, SIZE)
    table[START + 1 :] = bad
    for beam, scores in (1, False), (1, True), (5, True):
        for each in search(Bigrams(table), [[A], [B, STAND_INS[0]]], beam=beam, scores=scores):
            assert all(0 <= id < SIZE for hypothesis in each for id in hypothesis.ids)


@pytest.mark.parametrize(
    "settings",
    [{"beam": 0}, {"beam": 1001}, {"beam": 2.0}, {"beam": 2, "results": 3}, {"results": 0}, {"length_penalty": np.nan}],
    ids=str,
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(Seq2SeqError, match=r"must be|cannot be"):
        SearchSettings(**settings)
