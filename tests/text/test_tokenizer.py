import random
import re

import pytest

from seq2seq.errors import Seq2SeqError
from seq2seq.text.tokenizer import END, STAND_INS, START, UNKNOWN, Tokenizer

LINES = [f"The {thing} is {size} m², or 10⁶ at most.\n" for thing in ("hall", "field") for size in range(30)]
UNITS = ["subword", "word", "character"]


@pytest.mark.parametrize("sentences", [False, True])
@pytest.mark.parametrize("unit", UNITS)
def test_any_text_comes_back(unit, sentences):
    tokenizer = Tokenizer.train(LINES, 400, unit, sentences=sentences)
    parts = [*" \n\r\t\0▁▅東🦊é⁶\u2028", "hall", "The", "</s>", "<unk>", "<stand-in-0>", "<0x41>"]
    choose = random.Random(1).choices
    texts = ["".join(choose(parts, k=length % 9)) for length in range(300)]
    rows = tokenizer.encode(texts)
    assert [tokenizer.decode(ids) for ids in rows] == texts
    assert rows == [tokenizer.encode([text])[0] for text in texts]
    assert {UNKNOWN, START, END, *STAND_INS}.isdisjoint(id for ids in rows for id in ids)


@pytest.mark.parametrize("unit", ["subword", "word"])
def test_a_subset_cuts_its_texts_as_the_whole_does_and_loses_no_other(unit):
    texts = ["red green", "green", "greenish red", "reddish"]
    original = Tokenizer.train([*LINES, *texts, "field hall", "halls", "fields"], 400, unit, sentences=True)
    whole, subset = original.with_subset(texts)
    assert len(subset) < len(whole) == len(original)
    assert subset.pieces(range(len(subset))) == whole.pieces(range(len(subset)))
    assert subset.encode(texts) == whole.encode(texts)
    assert [*map(whole.pieces, whole.encode(LINES))] == [*map(original.pieces, original.encode(LINES))]
    assert [subset.decode(ids) for ids in subset.encode([*LINES, "東 🦊"])] == [*LINES, "東 🦊"]


def test_characters_need_no_subset():
    tokenizer = Tokenizer.train(LINES, 400, "character")
    assert tokenizer.with_subset(["The"]) == (tokenizer, tokenizer)


def test_units():
    words, characters = (Tokenizer.train(LINES, 400, unit, sentences=True) for unit in UNITS[1:])
    assert words.pieces(words.encode(["The field, most."])[0]) == ["▁The", "▁field", ",", "▁most", "."]
    assert characters.pieces(characters.encode(["The\n"])[0]) == ["▁", "T", "h", "e", "\n"]


def test_training_repeats():
    assert Tokenizer.train(LINES, 400).model == Tokenizer.train(LINES, 400).model


@pytest.mark.parametrize("unit", UNITS)
def test_the_least_size_is_named_and_works(unit):
    lines = ["".join(chr(0x4E00 + start + step) for step in range(10)) for start in range(0, 3000, 10)]
    with pytest.raises(Seq2SeqError, match="3,000 different characters") as error:
        Tokenizer.train(lines, 2000, unit)
    least = int(re.search(r"--vocab-size (\d+)", str(error.value))[1])
    tokenizer = Tokenizer.train(lines, least, unit)
    assert len(tokenizer) == least
    assert all(map(tokenizer.has_piece, "".join(lines)))


def test_writable_ids_cannot_break_a_line():
    tokenizer = Tokenizer.train([*LINES, "a\u2028b\x85c"], 400)
    writable = sorted(set(range(len(tokenizer))) - set(tokenizer.unwritable()))
    assert {END, *STAND_INS} <= set(writable)
    text = tokenizer.decode(random.Random(2).choices(writable, k=200_000))
    assert not re.search("[\0-\x1f\x7f-\x9f\u2028\u2029]", text)


def test_damage_is_an_error():
    model = Tokenizer.train(LINES, 400).model
    for damaged in (b"", b"not a model", model[:100], model[: len(model) // 2], model[:-1]):
        with pytest.raises(Seq2SeqError, match="damaged"):
            Tokenizer(damaged)


def test_no_text_is_an_error():
    with pytest.raises(Seq2SeqError, match="no text"):
        Tokenizer.train(["", ""], 400)
