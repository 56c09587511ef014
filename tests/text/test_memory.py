import pytest

from seq2seq import Seq2SeqError, Translator
from seq2seq.text.items import Item, written
from seq2seq.text.memory import CONFLICT, GUESSED_PLACES, Memory

BOLD, END, WRAP = Item("<b>", "open"), Item("</b>", "close"), Item("\n  ", "wrap")
MEMORY = Memory(
    [
        ("Phone", "Téléphone"),
        ("Caf\u00e9", "Bistro"),
        ("Two", "Deux"),
        ("Two", "2"),
        ("Phone", "Téléphone"),
        ("A <b>red</b> car", "Une voiture <b>rouge</b>"),
        ("The big old dog", "Le gros vieux chien"),
        ("Run make", "Lancez-le"),
        ("One line", "Deux\nlignes"),
        (" Name\n", " Nom\n"),
        ("It goes on\nand on", "Ça dure\net dure"),
        ("Not <b>nested</b>", "Pas </b>imbriqué<b>"),
    ]
)


@pytest.mark.parametrize(
    ("text", "expected", "doubts"),
    [
        (["  Phone\t"], "  Téléphone\t", []),
        (["Cafe\u0301"], "Bistro", []),
        (["Two"], "Deux", [CONFLICT]),
        (["One line"], "Deux lignes", []),
        (["Name"], "Nom", []),
        (["It goes on and on"], "Ça dure et dure", []),
        (["The big\nold dog"], "Le gros vieux chien", [GUESSED_PLACES]),
        ([BOLD, "Phone", END], "<b>Téléphone</b>", []),
        (["A ", BOLD, "red", END, " car"], "Une voiture <b>rouge</b>", []),
        (["The big", WRAP, "old dog"], "Le gros\n  vieux chien", []),
        (["The ", BOLD, "big", END, " old dog"], "Le <b>gros</b> vieux chien", [GUESSED_PLACES]),
    ],
)
def test_a_match_has_the_items_of_its_source(text, expected, doubts):
    found = MEMORY.find(text)
    assert (written(found.text), found.doubts, found.from_memory) == (expected, doubts, True)
    assert {id(each) for each in text if isinstance(each, Item)} <= set(map(id, found.text))


@pytest.mark.parametrize("text", [["phone"], ["Phone."], [""], ["Run ", Item("make")], ["Not ", BOLD, "nested", END]])
def test_anything_else_is_no_match(text):
    assert MEMORY.find(text) is None


def test_a_translator_takes_pairs_a_file_or_a_folder(tiny_model, tmp_path):
    (tmp_path / "a.tsv").write_text("fr\ten\nTéléphone\tPhone\n", encoding="utf-8")
    for memory in [("Phone", "Téléphone")], tmp_path / "a.tsv", [str(tmp_path)]:
        translator = Translator(tiny_model, threads=1, memory=memory)
        phone, other = translator.translate(["Phone", "We sold six green hats on January fourth."])
        assert phone == "Téléphone" and "vendu" in other
    ((best,),) = translator.nbest(["Phone"], 3)
    assert (best.text, best.confidence, best.from_memory) == ("Téléphone", 1, True)


def test_a_paragraph_is_looked_up_sentence_by_sentence(tiny_model):
    pairs = [("It costs 1,000.5 <b>now</b>.", "C'est <b>cher</b>."), ("Go.", "Va."), ("Go.", "Allez.")]
    translator = Translator(tiny_model, threads=1, memory=pairs)
    known = ["It costs 1,000.5 ", BOLD, "now", END, ". Go."]
    whole, mixed = translator.translate_texts([known, [*known, " We sold six green hats."]], split=True)
    assert whole.text == ["C'est ", BOLD, "cher", END, ". Va."] and whole.from_memory and whole.doubts == [CONFLICT]
    assert written(mixed.text).startswith(written(whole.text)) and "vendu" in mixed.text[-1] and not mixed.from_memory


def test_bad_pairs_are_named():
    with pytest.raises(Seq2SeqError, match="pair 2"):
        Memory([("a", "b"), ("c", None)])
