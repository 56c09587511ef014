import pytest

from seq2seq.errors import Seq2SeqError
from seq2seq.text.glossary import Glossary
from seq2seq.text.items import Item
from tests.text.support import answer, echo, seen, through

NOT_PROSE = r"""--force -f README.md src/main.c bit.ly/3xYz $1 [X6X] Ctrl+Shift+S jean.o'neil@example.org 1.5e-9 ½
%<count>d %2$.*1$s %[1]v %(min)d %1$#@trees@ $(NAME) ${x} dd/MM/yyyy yyyy-MM-dd getUser() a[0] C++ C# AT&T :D :-( #tag
https://example.org/a_(b)?id=7&x=%20y www.example.org/x /usr/bin ~/.config C:\temp\new user_id __init__ [[user]] *.png
:smile: :+1: :ref:`install` &amp; fe80::1ff 550e8400-e29b x86-64 H₂O Łódź 東京 '%s' 802.11n"""
WITH_SPACES = [
    *("{price: >8}", "{d, date, EEE, MMM d}", "{{ a b }}", "{0,number,#,##0.00}", "`git commit -m`", "x = y + 2"),
    *("os.path.join(a, b)", r"C:\Program Files\My App\bin", "+1 (555) 123-4567", "<script>a < b</script>", "$x^2 + y$"),
]


@pytest.mark.parametrize("sign", NOT_PROSE.split() + WITH_SPACES)
def test_what_is_not_prose_goes_around_the_model_whole(pipeline, sign):
    for line, read in (f"The dog sees {sign} now.", "The dog sees □ now."), (f"I see {sign}.", "I see □."):
        assert seen(pipeline, line) == [read]
        assert echo(pipeline, line) == line


@pytest.mark.parametrize("words", ["well-known", "it's", "e.g.", "café", "dog,cat", "dog - cat"])
def test_prose_is_read(pipeline, words):
    assert seen(pipeline, f"The {words} now.") == [f"The {words} now."]


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("- The dog.", ["The dog."]),
        ("See the .. dog.", ["See the □ dog."]),
        ("It is 'the dog 6' now.", ["It is □ the dog □□ now."]),
        ("    * [x] The dog.  ", ["The dog."]),
        ("(iv) The dog.", ["The dog."]),
        ("1.1 The dog", ["The dog."]),
        ("## The dog", ["The dog."]),
        ("id7\tThe dog.\t\tThe cat.", ["The dog.", "The cat."]),
        ("| The dog | 3 | The cat |", ["The dog.", "The cat."]),
        ("  -f, --force     see the dog", ["See the dog."]),
        (r"The dog.\NThe cat.", ["The dog.", "The cat."]),
        ("See the [old dog](a/b.md) now.", ["See the □ old dog □ now."]),
        ("The **old** dog sees _a_ cat.", ["The □ old □ dog sees □ a □ cat."]),
        ("<p>Go <b>now</b> and see.</p><p>The dog.</p>", ["Go □ now □ and see.", "The dog."]),
        ("<li>dog</li><li>cat</li>", ["dog.", "cat."]),
        ("The dog.[1] The cat ........ sees.", ["The dog.", "The cat □ sees."]),
        ("The \u200fשלום עולם\u200f dog.", ["The □ dog."]),
        ("A 👨\u200d👩\u200d👧 sees. 🦊", ["A □ sees."]),
        ("The dog and/or cat.", ["The dog and □ or cat."]),
        ("%s: the dog sees: %s", ["The dog sees."]),
        ("{n, plural, =0 {A dog.} one {# dog. Go.} other {# by {who}}}", ["A dog.", "□ dog.", "Go.", "□ by □."]),
        ("See {g, select, f {us} other {{n, plural, other {it}}}} now.", ["See.", "us.", "it.", "now."]),
        ("It {0,choice,0#is a dog|1<is {0} now}.", ["It.", "Is a dog.", "Is □ now."]),
        *(
            (line, [])
            for line in (
                "---",
                "17",
                "1,306.55",
                "12 kg",
                "Y-m-d",
                "j F Y",
                "MMM d, yyyy",
                "00:04:10,500  --> 00:04:12,000",
            )
        ),
    ],
)
def test_layout_and_markup_come_back_as_they_were(pipeline, line, read):
    assert seen(pipeline, line) == read
    assert echo(pipeline, line) == line


@pytest.mark.parametrize("line", ["The\xa0dog's  café", "The d\xadog’s cafe\u0301", "The dog´s café", "The dogʼs café"])
def test_spellings_of_one_text_are_one_text(pipeline, line):
    assert seen(pipeline, line) == ["The dog's café."]


def test_what_is_protected_is_not_normalised(pipeline):
    line = 'The <a  title="it’s > 2">dog</a> sees `it’s`.'
    assert echo(pipeline, line) == line


def test_a_tag_within_a_word_moves_to_its_edge(pipeline):
    assert echo(pipeline, "The <b>h</b>orse sees a mon<i>key</i>.") == "The <b>horse</b> sees a <i>monkey</i>."


def test_items_come_back_as_the_same_objects(pipeline):
    bold, end, image, wrap = Item("", "open"), Item("", "close"), Item("<img>"), Item("\n", "wrap")
    text = ["The ", bold, "dog", end, " sees", wrap, "a ", image, ".", Item("<br>", "break"), "- The cat & %s"]
    assert seen(pipeline, text) == ["The □ dog □ sees a □.", "The cat □."]
    output = through(pipeline, text, lambda stretch: stretch.ids)
    assert [id(each) for each in output if isinstance(each, Item) and each is not wrap] == [
        id(each) for each in text if isinstance(each, Item) and each is not wrap
    ]
    assert output.count(wrap) == 1
    assert output[-1] == "- The cat & %s"


def test_a_letter_stays_with_the_item_that_it_touches(pipeline):
    assert seen(pipeline, ["The dog sees x", Item("<sub>i</sub>"), " now."]) == ["The dog sees □ now."]


def test_glossary(pipeline):
    terms = {"guide dog": "chien guide", "dog": "toutou", "US": "É.-U.", "C++": "CPP", "कम": "peu", "a@b.org": "c@d.fr"}
    glossary = Glossary(terms | {"user_id": "identifiant", "Booking.com": "Booking.fr"})
    for line, expected in {
        "Guide  dog, dogs and a dog see us in the US.": "Chien guide, dogs and a toutou see us in the É.-U..",
        "See C++, कमी, user_id, Booking.com or a@b.org": "See CPP, कमी, identifiant, Booking.fr or c@d.fr",
        "THE DOG SEES": "THE TOUTOU SEES",
        "dog": "toutou",
        "Dog": "Toutou",
        "See {dog}, dog.txt and a/dog/b": "See {dog}, dog.txt and a/dog/b",
    }.items():
        assert echo(pipeline, line, glossary=glossary) == expected
    assert answer(pipeline, "A dog sees", "□ voit.", glossary=glossary) == "Toutou voit"


def test_a_glossary_file(pipeline, tmp_path):
    (tmp_path / "terms.tsv").write_text("dog\ttoutou\nwolf\tlouve\n", "utf-8")
    glossary = Glossary.read(tmp_path / "terms.tsv")
    assert echo(pipeline, "The dog sees a wolf.", glossary=glossary) == "The toutou sees a louve."


@pytest.mark.parametrize("terms", [["US"], [("dog", None)], [("a", "b", "c")]])
def test_a_glossary_of_other_things_than_pairs_is_refused(terms):
    with pytest.raises(Seq2SeqError, match="a term and its translation"):
        Glossary(terms)
