"""Splitting, names, case and completing."""

import pytest

from seq2seq.text.casing import upper
from seq2seq.text.codec import Codec
from seq2seq.text.glossary import Glossary
from seq2seq.text.pipeline import Pipeline
from tests.text.support import PAIRS, answer, echo, fitted, seen, stretches


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("The dog sees. Mr. Okoro has 25 kg. Go!", ["The dog sees.", "Mr. □ has □.", "Go!"]),
        ('It has: "The dog sees. The cat sees. Go now."', ["It has.", "The dog sees.", "The cat sees.", "Go now."]),
        ('"Go now," it sees. "The dog."', ["□ Go now,□ it sees.", "The dog."]),
        ("[sees] The dog (an old one) leaves.", ["sees.", "The dog □ an old one □ leaves."]),
        ("Go... I see... not now.", ["Go...", "I see...", "Not now."]),
        ("- Is it? - It is.", ["Is it?", "It is."]),
        ('It is old," it sees.', ["It is old,□ it sees."]),
        ("It leaves by 6 p.m. The dog sees.", ["It leaves by □.", "The dog sees."]),
    ],
)
def test_sentences(pipeline, line, read):
    assert seen(pipeline, line) == read
    assert echo(pipeline, line) == line


def test_any_space_may_follow_a_stop(pipeline):
    assert seen(pipeline, "The dog sees J.\xa0Okoro.\u2003The cat.") == ["The dog sees □.", "The cat."]


def test_splitting_can_be_turned_off(pipeline):
    assert seen(pipeline, "The dog. The cat.", split=False) == ["The dog. The cat."]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("km", ["ឆ្កែដេក។", "ឆ្មារត់។"]),
        ("bo", ["ཁྱི་ཉལ།", "ཞི་མི་རྒྱུག།"]),
        (None, ["ውሻው ተኛ።", "ድመቷ ሮጠች።"]),
        ("ell", ["Τι κάνεις;", "Είμαι καλά."]),
        ("deu", ["Am 3. Mai kam er z.B. zur 19. Sitzung.", "Gut."]),
    ],
)
def test_sentences_end_by_their_language(language, sentences):
    pipeline = fitted([(each, each) for each in sentences], language, overrides={"split_sentences": True})
    assert [each.source.source() for each in stretches(pipeline, " ".join(sentences))] == sentences


def test_chinese_is_split_and_joined_without_spaces():
    pipeline = fitted([("狗在跑，猫在睡。", "狗在跑，猫在睡。"), ("有狗！", "有猫！")], "zh", "zh")
    assert seen(pipeline, "有100狗在跑。猫在鑫睡！") == ["有□狗在跑。", "猫在□睡！"]
    assert echo(pipeline, "有100狗在跑。猫在鑫睡！") == "有100狗在跑。猫在鑫睡！"
    assert answer(pipeline, "狗在跑。猫在睡。", "It runs.") == "It runs. It runs."
    assert answer(pipeline, "有猫在跑", "A□runs", glossary=Glossary([("猫", "cat")])) == "A cat runs"


@pytest.mark.parametrize("line", ["go " * 5000, "go {a} " * 100, "The dog, " * 300], ids=len)
def test_long_lines_are_cut_and_rejoined(pipeline, line):
    assert max(len(each.ids) for each in stretches(pipeline, line)) <= pipeline.codec.settings.longest_source
    assert echo(pipeline, line) == line


def test_quotation_marks_become_those_of_the_corpus():
    quoted = [('The "dog" sees.', "Le «\xa0chien\xa0» voit.")] * 5
    assert echo(fitted(PAIRS + quoted), 'The "old cat" sees "%s".') == 'The «\xa0old cat\xa0» sees "%s".'


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("Priyanka Raghunathan sees a dog.", "□ sees a dog."),
        ("The dog sees Mr Nkemelu in France.", "The dog sees Mr □ in France."),
        ("The dog sees J. K. O’Flaherty-Okoro's cat.", "The dog sees □'s cat."),
        ("The dog sees PayPal, eBay and the U.S.S.R. now.", "The dog sees □, □ and the □ now."),
        ("The dog follows Mr Wolf to Trinity House.", "The dog follows Mr □ to □."),
        ("Horse sees a dog.", "horse sees a dog."),
    ],
)
def test_a_name_that_the_model_does_not_know_is_copied(pipeline, line, read):
    assert seen(pipeline, line) == [read]
    assert echo(pipeline, line) == line


def test_without_a_table_a_name_is_told_by_its_pieces(pipeline):
    codec = pipeline.codec
    stored = Pipeline(Codec(codec.settings, codec.source, codec.target))
    assert seen(stored, "The dog sees Priyanka Raghunathan now.") == ["The dog sees □ now."]


@pytest.mark.parametrize(
    ("line", "read", "written"),
    [
        ("THE DOG FOLLOWS A CAT", "The dog follows a cat.", "THE DOG FOLLOWS A CAT"),
        ("SEE https://example.org/a AND ŁÓDŹ", "See □ and □.", "SEE https://example.org/a AND ŁÓDŹ"),
        ("I SEE FRANCE.", "I see France.", "I SEE FRANCE."),
        ("The Dog Follows A Cat In France", "The dog follows a cat in France.", "The dog follows a cat in France"),
        ("The dog NEVER sees NATO.", "The dog never sees □.", "The dog never sees NATO."),
    ],
)
def test_the_model_reads_ordinary_case(pipeline, line, read, written):
    assert (seen(pipeline, line), echo(pipeline, line)) == ([read], written)


def test_capitals_follow_the_language():
    assert (upper("iyi ılık", "tur"), upper("iyi", "en"), upper("καλά", "el")) == ("İYİ ILIK", "IYI", "ΚΑΛΑ")
    turkish = fitted([("Kedi iyi ve ılık.", "The cat is good.")] * 3, "tr", "en")
    assert seen(turkish, "KEDİ İYİ VE ILIK.") == ["Kedi iyi ve ılık."]


def test_a_lower_case_model_reads_capitals():
    assert seen(fitted([(source.lower(), target) for source, target in PAIRS[:50]]), "The Dog sees.") == [
        "the dog sees."
    ]


@pytest.mark.parametrize(
    ("typed", "read", "written", "expected"),
    [
        ("The dog sees", "The dog sees.", "Le chien voit\xa0!", "Le chien voit"),
        ("the dog sees", "The dog sees.", "Un chien voit.", "un chien voit"),
        ("the dog sees?", "The dog sees?", "Un chien voit ?", "un chien voit ?"),
        ("dog", "dog.", "Chien.", "chien"),
        ("The dog,", "The dog.", "Le chien.", "Le chien,"),
        ("The dog…", "The dog...", "Le chien.", "Le chien…"),
        ("<b>The dog</b>", "The dog.", "Le chien.", "<b>Le chien</b>"),
    ],
)
def test_a_fragment_is_read_as_a_sentence_and_written_as_it_was_typed(pipeline, typed, read, written, expected):
    assert seen(pipeline, typed) == [read]
    assert answer(pipeline, typed, written) == expected


def test_a_model_that_knows_fragments_reads_them_as_they_are_and_does_not_end_them():
    pipeline = fitted([(source[:-1], target[:-1]) for source, target in PAIRS[:20]] + PAIRS[:300])
    assert seen(pipeline, "the dog") == ["the dog"]
    assert answer(pipeline, "the dog", "le chien.") == "le chien"
