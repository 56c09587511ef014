import random

import numpy as np
import pytest

from seq2seq import Translator
from seq2seq.decoding.attention_maps import word_maps
from seq2seq.translator import Sentence, Translation


def by_words(source, source_pieces, text, pieces, weights=None):
    source_tokens, tokens = [*source_pieces, "</s>"], [*pieces, "</s>"]
    weights = weights or np.ones((len(tokens), len(source_tokens))).tolist()
    sentences = [Sentence(source, text, 1.0, [], searches=1)]
    return next(word_maps(Translation(text, 0, 0, tokens, [], source_tokens, [weights], sentences=sentences)))


def test_a_words_pieces_are_summed_and_the_end_is_left_out():
    weights = [[0.2, 0.2, 0.1, 0.5], [0.0, 0.1, 0.4, 0.5], [0.0, 0.0, 0.1, 0.9], [0, 0, 0, 1]]
    found = by_words("Older man", ["▁Old", "er", "▁man"], "Vieil homme", ["▁Vie", "il", "▁homme"], weights)
    assert (found.source, found.target) == (["Older", "man"], ["Vieil", "homme"])
    assert np.allclose(found.weights, [[0.5, 0.5], [0, 1]])


@pytest.mark.parametrize(
    ("text", "pieces", "words"),
    [
        ("DE L’EAU, vite", "▁De|▁l|'|eau|,|▁|vite|.", "DE|L’EAU|,|vite"),
        ("See https://a.org/b_c (12 kg).", "▁See|▁|https://a.org/b_c|▁(|12 kg|).", "See|https://a.org/b_c|(|12 kg|)."),
        ("東京に行く", "▁|東京|に|行く", "東京|に|行く"),
        ("a ǂb c", "▁a|▁|<0xC7>|<0x82>|b|▁c", "a|ǂb|c"),
    ],
)
def test_words_are_as_the_reader_sees_them(text, pieces, words):
    assert by_words(text, pieces.split("|"), "x", ["x"]).source == words.split("|")


def test_any_text_gives_words_that_stand_in_it_in_order(tiny_model):
    chance = random.Random(1)
    parts = [
        "We sold",
        "two hats",
        "İß",
        "<b>",
        "</b>",
        "£20",
        "“",
        "”",
        ". ",
        "東京",
        "😀",
        "--force",
        "\t",
        "MAY",
        "é",
    ]
    lines = [" ".join(chance.choices(parts, k=chance.randrange(12))) for _ in range(150)]
    mapped = 0
    for (best,) in Translator(tiny_model, threads=1).nbest(lines, 1, alignments=True):
        for sentence, found in zip(best.sentences, word_maps(best), strict=True):
            for text, words in ((sentence.source, found.source), (sentence.text, found.target)) if found else ():
                for word in words:
                    text = text[text.index(word) + len(word) :]
                assert np.allclose(np.sum(found.weights, 1), 1)
                mapped += 1
    assert mapped > 100
