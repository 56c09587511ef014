"""The engine here is a mock that echoes its source, but for the faults that each test gives it."""

import pytest

from seq2seq.decoding.drafts import Drafter, best_choices
from seq2seq.decoding.search import Hypothesis
from seq2seq.decoding.settings import SearchSettings
from seq2seq.text.checking import SHORT, UNKNOWN
from seq2seq.text.items import written
from seq2seq.text.tokenizer import MARK, STAND_INS
from tests.text.support import PAIRS, fitted, ids_of, stretches


@pytest.fixture(scope="module")
def pipeline():
    return fitted()


class Engine:
    def __init__(self, model):
        self.model = model

    def search(self, sources, settings, batch_size):
        found = [self.model(ids)[: settings.results] for ids in sources]
        return [[Hypothesis(ids, -0.1 * rank, [-0.1 * rank]) for rank, ids in enumerate(each, 1)] for each in found]


def drafts(pipeline, line, model, n=1):
    drafter, layout = Drafter(Engine(model), pipeline, SearchSettings(results=n), None), pipeline.prepare([line])
    return [drafter.join(layout, choice) for choice in best_choices(drafter.draft([layout])[0], n)]


def test_a_sentence_that_is_cut_short_is_translated_in_clauses(pipeline):
    line = "The dog sees a cat, the old horse follows a fox."
    (draft,) = drafts(pipeline, line, lambda ids: [ids[:3] if ids == stretches(pipeline, line)[0].ids else ids])
    assert (draft.text.text, draft.doubts, len(draft.searched)) == (line, [], 2)


@pytest.mark.parametrize(
    ("line", "other", "lowered"),
    [
        ("The dog has NEVER seen Kateemba.", "The dog has never seen □.", "The dog has never seen Kateemba."),
        ("Go", "go.", "Go"),
    ],
)
@pytest.mark.parametrize("prefers_other", [False, True])
def test_of_two_readings_the_surer_is_kept(line, other, lowered, prefers_other):
    pipeline = fitted(
        [*PAIRS, *[("It has NEVER to go.", "Il ne doit JAMAIS aller.")] * 3, *[("I go.", "Je vais.")] * 30]
    )
    (stretch,) = stretches(pipeline, line)
    assert stretch.other.read.text.replace(MARK, "□") == other
    surer = (stretch.other if prefers_other else stretch).ids

    class Doubting:
        def search(self, sources, settings, batch_size):
            scores = [-0.1 if ids == surer else -1.0 for ids in sources]
            return [[Hypothesis(ids, score, [score])] for ids, score in zip(sources, scores, strict=True)]

    (((draft,),),) = Drafter(Doubting(), pipeline, SearchSettings(), None).draft([[stretch]])
    assert draft.searched[0][0].ids == surer
    assert written(draft.text.output()) == (lowered if prefers_other else line)


def test_an_emptied_pair_is_translated_apart(pipeline):
    line = "The <b>old</b> dog sees."
    (draft,) = drafts(pipeline, line, lambda ids: [sorted(ids, key=lambda id: id not in STAND_INS)])
    assert (written(draft.text.output()), draft.doubts) == (line, [])


def test_what_cannot_be_divided_takes_the_next_hypothesis(pipeline):
    outputs = [ids_of(pipeline, each) for each in ("Chien chien chien.", "Un chien.")]
    assert drafts(pipeline, "A dog.", lambda _: outputs)[0].text.text == "Un chien."


def test_what_still_fails_is_doubtful_and_less_confident(pipeline):
    line = "The monkey follows a zebra."
    (bad,), (good,) = (drafts(pipeline, line, model) for model in (lambda ids: [ids[:1]], lambda ids: [ids]))
    assert (bad.doubts, good.doubts) == ([SHORT], [])
    assert 0 < bad.confidence < good.confidence <= 1


def test_a_sentence_that_can_only_be_copied_is_doubtful(pipeline):
    (draft,) = drafts(pipeline, "東京 Okoro.", lambda ids: [ids])
    assert (written(draft.text.output()), draft.doubts) == ("東京 Okoro.", [UNKNOWN])


def test_alternatives_differ_in_more_than_their_spaces(pipeline):
    outputs = [ids_of(pipeline, each) for each in ("Un chien ?", "Un chien\xa0?", "Un chien?", "Le chien ?")]
    assert [each.text.text for each in drafts(pipeline, "A dog?", lambda _: outputs, 4)] == ["Un chien ?", "Le chien ?"]
