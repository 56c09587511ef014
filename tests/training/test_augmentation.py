import re
from collections import Counter

from seq2seq.text.tokenizer import MARK, STAND_INS
from seq2seq.training.augmentation import Augmentation
from tests.text.support import NAMES, NOUNS, PAIRS, fitted


def test_every_stand_in_is_put_where_a_word_and_its_translation_were():
    pipeline, pairs = fitted(), PAIRS[:1728]

    augmentation = Augmentation(pipeline, PAIRS)
    masked = [augmentation.mask_pair(*pair) for pair in pairs]
    used, replaced = Counter(), 0
    sources, targets = (side.tolist() for side in pipeline.encode_pairs(masked))
    for (english, _), pair, source, target in zip(pairs, masked, sources, targets, strict=True):
        stand_ins = [id for id in source if id in STAND_INS]
        assert sorted(set(stand_ins)) == sorted(id for id in target if id in STAND_INS)
        used.update(stand_ins)
        source_words, target_words = (re.findall(r"\w+", text) for text in pair[:2])
        for noun in set(re.findall(r"\w+", english)) & set(NOUNS):
            assert (noun in source_words) == (NOUNS[noun] in target_words)
            replaced += noun not in source_words
    changed = sum(bool(pair.order) for pair in masked)
    assert set(used) == set(STAND_INS)
    assert 0.1 < changed / len(pairs) < 0.2
    assert replaced > changed / 3


def test_most_rare_names_are_hidden_and_some_are_left_to_be_copied():
    augmentation = Augmentation(fitted(), PAIRS)
    pairs = [augmentation.mask_pair(f"The dog sees {name}.", f"Le chien voit {name}.") for name in NAMES]
    assert 0.5 < sum(MARK in pair.source for pair in pairs) / len(pairs) < 1


def test_a_corpus_of_sentences_is_given_single_words_in_their_usual_case():
    nouns = [(f"thing{letter}", f"Ding{letter}") for letter in "abcdefghijklmnopqrstuvwxyz"]
    sentences = [(f"We see the {source}.", f"Wir sehen das {target}.") for source, target in nouns] * 12
    words = Augmentation(fitted(sentences), sentences).fragments
    assert {("thinga", "Dinga"), ("Thinga", "Dinga")} <= set(words)
    assert all(source[-1] == target[-1] for source, target in words)
    assert not any(
        " " not in source for source, _ in Augmentation(fitted(sentences + nouns), sentences + nouns).fragments
    )


def test_clauses_become_pairs():
    sentences = [(f"If it is {a}, it is not {a}.", f"Si c'est {b}, ce n'est pas {b}.") for a, b in NOUNS.items()] * 5
    clauses = [pair for pair in Augmentation(fitted(sentences), sentences).fragments if pair[0].startswith("it is not")]
    assert clauses
    assert all(target == f"ce n'est pas {NOUNS[source[10:-1]]}." for source, target in clauses)


def test_words_and_symbols_get_none():
    augmentation = Augmentation(fitted(prose=False), PAIRS)
    assert not augmentation.fragments
    assert [augmentation.mask_pair(*pair)[:2] for pair in PAIRS[:200]] == PAIRS[:200]
