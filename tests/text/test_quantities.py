import pytest

from tests.text.support import PAIRS, answer, echo, fitted, seen


@pytest.mark.parametrize(
    ("amount", "written"),
    [
        *((each, each) for each in ("$2bn", "£20", "15 €", "€ 15", "–5", "5 µg", "60 mph", "9 pm", "8:15 p.m.", "3rd")),
        *(
            (each, each)
            for each in ("6'", '15"', "10.30 am", "20°C", "A380", "5'10\"", ".5 kg", "1.2.3", "2020-03-01", "12 100")
        ),
        ("£2,400", "£2\u202f400"),
        ("-$1,200.50", "-$1\u202f200,50"),
        ("$4.5m", "$4,5m"),
        ("2.5 km/h", "2,5 km/h"),
        ("5.5%", "5,5\xa0%"),
        ("₹1,20,000", "₹120\u202f000"),
        ("$1.5 billion", "$1,5 milliard"),
        ("£20 million", "£20 millions"),
    ],
)
def test_an_amount_is_one_item(pipeline, amount, written):
    assert seen(pipeline, f"The dog has {amount} now.") == ["The dog has □ now."]
    assert echo(pipeline, f"The dog has {amount} now.") == f"The dog has {written} now."


@pytest.mark.parametrize(
    ("languages", "number", "written"),
    [
        ("en fr", "1,306.55", "1\u202f306,55"),
        ("eng deu", "1,500", "1.500"),
        ("en de", "-1.5-2.25", "-1,5-2,25"),
        ("en de", "1,2,3", "1,2,3"),
        ("en es-MX", "1,500.5", "1,500.5"),
        ("de en", "192.168.100.200", "192.168.100.200"),
        ("fr en", "1\xa0500,25", "1,500.25"),
        ("fr en", "10 000-11 000", "10,000-11,000"),
        ("en unknown", "1,500", "1,500"),
    ],
)
def test_separators_follow_the_target(languages, number, written):
    pipeline = fitted(PAIRS[:50], *languages.split())
    assert echo(pipeline, f"The dog sees {number} bees.") == f"The dog sees {written} bees."


def test_separators_follow_the_corpus_without_languages():
    pipeline = fitted([*PAIRS[:50], ("Pay 2,000 or 3.5.", "Payez 2.000 ou 3,5.")], None, None)
    assert echo(pipeline, "The 1,306.55 bees.") == "The 1.306,55 bees."


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("Python 3.11 is old", "3.11"),
        ("Install version 0.9 now", "0.9"),
        ("Go from 3.9 to 3.11 now", "3.9 to 3.11"),
        ("See arXiv 1409.3215 now", "1409.3215"),
        ("See sections 2.1 and 2.2", "2.1 and 2.2"),
        ("It leaves by 9.15 now", "9.15"),
        ("The list is [1.5, 2.5, 1,000]", "[1.5, 2.5, 1,000]"),
        ("Add 2.5 cups", "2,5"),
        ("Pay Tom 2.50 euros", "2,50"),
        ("It is USD 3.11", "3,11"),
        ("It is 3.105 now", "3.105"),
    ],
)
def test_only_a_plain_quantity_is_restyled(pipeline, line, written):
    assert written in echo(pipeline, line)


def test_a_decimal_that_would_look_grouped_is_restyled_unless_a_word_names_it():
    german = fitted(PAIRS, "en", "de")
    assert [echo(german, f"The {word} 1.250 sees.") for word in ("is", "section")] == [
        "The is 1,250 sees.",
        "The section 1.250 sees.",
    ]


def test_a_word_after_a_number_is_no_unit(pipeline):
    assert seen(pipeline, "The 2 in a 10-year-old bear.") == ["The □ in a □-year-old bear."]


def test_an_ending_that_the_corpus_translates_is_read():
    ordinals = [(f"The {number}th dog sees.", f"Le {number}e chien voit.") for number in range(4, 20)]
    assert seen(fitted(PAIRS + ordinals), "The 25th cat sees 5m, 3th.") == ["The □th cat sees □, □."]


@pytest.mark.parametrize(
    ("output", "written"),
    [("x□y□", "x 57 y 450"), ("□,□", "57, 450"), ("□□", "57, 450"), ("2□ et □,2", "2 57 et 450, 2")],
)
def test_numbers_never_run_together(pipeline, output, written):
    assert answer(pipeline, "The 57 and 450", output) == written
