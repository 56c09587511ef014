import logging
import random

import pytest

from seq2seq import Translator, storage, train
from seq2seq.training.word_lists import is_word_list
from tests.training.support import TINY, records


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("machen V IND PRS 2 SG", "machst"), True),
        (("a tu la", "ʔ aː ˧˧ t u ˧˧ l aː ˧˧"), True),
        (("ひらがな", "ç i ɾ a̠ ɡ a̠ n a̠"), True),
        (("Smith", "スミス"), True),
        (("Go away!", "Va-t'en !"), False),
        (("the dog runs home", "狗跑回家"), False),
        (("the dog runs home", "犬 が 家 に 走 る"), False),
        (("Delete %s", "Supprimer %s"), False),
    ],
)
def test_what_counts_as_a_list_of_words(pair, expected):
    assert is_word_list([pair] * 10) == expected


def test_inflections_are_learnt_as_characters_and_judged_by_accuracy(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    rng, endings = random.Random(1), {"1": "e", "2": "st", "13": "t"}
    stems = ["".join(rng.choices("abcd", k=3)) for _ in range(60)]
    forms = [(f"{stem} V {tag}", stem + ending) for stem in stems for tag, ending in endings.items()]
    settings = TINY | {"hidden": 32, "dropout": 0.0, "learning_rate": 0.02, "max_steps": 150}
    train(model=tmp_path, pairs=forms, valid_pairs=forms[:30], **settings)
    description = storage.read_description(tmp_path)
    assert (description.codec.settings.unit, description.provenance.metric) == ("character", "accuracy")
    assert description.provenance.scores["accuracy"] == max(each.get("accuracy", 0) for each in records(tmp_path)) > 80
    assert Translator(tmp_path).translate([source for source, _ in forms[:3]]) == [form for _, form in forms[:3]]
    assert "Copying the source scores accuracy 0.0%" in caplog.text
    train(model=tmp_path, pairs=forms, overwrite=True, kind="sentences", max_steps=1, **TINY)
    assert storage.read_description(tmp_path).codec.settings.unit == "subword"
