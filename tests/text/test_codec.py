"""The "model" in these tests is a mock: it echoes its source, or shuffles its stand-ins among other ids."""

import json
import random
import re
from collections import Counter
from decimal import Decimal
from itertools import product

import pytest

from seq2seq.errors import Seq2SeqError
from seq2seq.text.codec import Codec, Glossary
from seq2seq.text.masking import recase
from seq2seq.text.tokenizer import MARK, STAND_INS, Tokenizer

WORDS = """dog:chien cat:chat boy:garçon horse:cheval fox:renard wolf:loup judge:juge queen:reine
zebra:zèbre monkey:singe pig:cochon cow:vache bird:oiseau fish:poisson bear:ours mouse:souris goat:chèvre
duck:canard sheep:mouton frog:grenouille snake:serpent owl:hibou ant:fourmi bee:abeille"""
NOUNS = dict(entry.split(":") for entry in WORDS.split())
VERBS = {"sees": "voit", "follows": "suit", "leaves": "quitte"}
PAIRS = [
    (f"The {one} {verb} a {other}.", f"Le {NOUNS[one]} {VERBS[verb]} un {NOUNS[other]}.")
    for one, verb, other in product(NOUNS, VERBS, NOUNS)
]
PAIRS += [('ABCDEFGHIJKLMNOPQRSTUVWXYZ? It\'s 2, "café" (well-known)!', "2 m², 10⁶ et 好，l’eau\xa0!")] * 20


@pytest.fixture(scope="module")
def codec():
    return Codec.fit(PAIRS, vocab_size=500, source_lang="en", target_lang="fr")


def echoed(line):
    """The target's vocabulary is only the start of the source's."""
    return line._replace(target=line.source).assemble(line.segments)


def echo(codec, text, **options):
    return echoed(*codec.prepare([text], **options))


def shown(codec, ids):
    return codec.source.decode_marked(ids).replace("\0", "□")


def seen(codec, text, **options):
    return [shown(codec, ids) for ids in codec.prepare([text], **options)[0].segments]


def answer(codec, text, output, order, **options):
    """The line, if the model writes `output` with these stand-ins for its boxes."""
    ids = codec.target.with_stand_ins(codec.target.encode([output.replace("□", "\0")])[0], order)
    return codec.prepare([text], **options)[0].assemble([ids])


def scramble(codec, line, rng):
    noise = codec.target.encode(["Le chien, un chat."])[0]
    outputs = [[id for id in ids if id in STAND_INS] + rng.choices(noise, k=5) for ids in line.segments]
    return line.assemble([rng.sample(ids, len(ids)) for ids in outputs])


@pytest.mark.parametrize(
    ("text", "segments"),
    [
        (
            "A girl paints. Dr. Vole has 2.5 kg. Two sleep.",
            ["A girl paints.", "Dr. Vole has □ kg.", "Two sleep."],
        ),
        ("A boy 🦊 waves near Łódź and 東京.", ["A boy □ waves near □ and □."]),
        ("Hello {guest}, see https://example.org/a?id=7 or <b>%s</b>.", ["Hello □, see □ or □."]),
        ("Write to a.b@example.org (or www.example.org/x_(y)).", ["Write to □ (or □)."]),
        ("Use %(min)d, {{ a b }}, ${x}, %1$s, &amp; or /usr/bin.", ["Use □, □, □, □, □ or □."]),
        ("<p>Go <b>there</b> now.</p><p>Then stop.</p>", ["□ Go □ there □ now.", "□ Then stop.□"]),
        ("THE DOG FOLLOWS A CAT", ["The dog follows a cat."]),
        ("SEE https://example.org/a AND ŁÓDŹ", ["See □ and □."]),
        ("The pump draws 5 mW.", ["The pump draws □ mW."]),
        ("The 2 dogs pay 2% for an A380.", ["The □ dogs pay □ for an □."]),
        ("Type </s> then <unk> then a▁b.", ["Type □ then □ then a□b."]),
        ("A 👨\u200d👩\u200d👧 sleeps.", ["A □ sleeps."]),
        ("{n, plural, =0 {No dog.} one {# dog. Go.} other {# by {who}}}", ["No dog.", "□ dog.", "Go.", "□ by □."]),
        ("See {g, select, f {her} other {{n, plural, other {them}}}} go.", ["See.", "her.", "them.", "go."]),
        ("---", []),
        ("17", []),
        ("00:04:10,500  --> 00:04:12,000", []),
    ],
)
def test_what_the_model_sees_and_what_comes_back(codec, text, segments):
    assert seen(codec, text) == segments
    assert echo(codec, text) == text.replace("2.5", "2,5")


@pytest.mark.parametrize("text", ["", "  \t", "\u200b", "\ufeff\u200d", "\r"])
def test_blank_stays_blank(codec, text):
    assert (seen(codec, text), echo(codec, text)) == ([], "")


@pytest.mark.parametrize(
    "text",
    [
        "The\xa0dog's  café ",
        "The d\xadog’s cafe\u0301",
        "The dog's cafe\u0301",
        "\ufeffThe\rdog's\u2028café\0",
    ],
)
def test_spellings_of_one_text_are_one_text(codec, text):
    assert codec.prepare([text])[0].segments == codec.prepare(["The dog's café"])[0].segments


def test_markup_is_not_normalised(codec):
    assert echo(codec, 'The <a  title="it’s">dog</a>') == 'The <a  title="it’s">dog</a>'


def test_targets_are_learnt_as_they_are(codec):
    _, (ids,) = codec.encode_pairs(PAIRS[-1:])
    assert codec.target.decode_marked(ids).replace(MARK, "2") == PAIRS[-1][1]
    assert not set(ids) & set(codec.target.unwritable())


@pytest.mark.parametrize(
    ("languages", "number", "written"),
    [
        ("en fr", "1,306.55", "1\u202f306,55"),
        ("en fr", "40778", "40778"),
        ("en de", "1,500", "1.500"),
        ("en de", "-1.5-2.25", "-1,5-2,25"),
        ("en de", "836,000km2", "836.000km2"),
        ("en de", "12,34,567", "12.34.567"),
        ("en de", "12 100", "12 100"),
        ("en de", "1,2,3 or 1.2.3", "1,2,3 or 1.2.3"),
        ("en de", "version 2.10", "version 2.10"),
        ("en fr", "Python 3.11 and iOS 15.4", "Python 3.11 and iOS 15.4"),
        ("en fr", "USD 3.11", "USD 3,11"),
        ("en es-MX", "1,500.5", "1,500.5"),
        ("de en", "192.168.100.200", "192.168.100.200"),
        ("fr en", "1\xa0500,25", "1,500.25"),
        ("fr en", "10 000-11 000", "10,000-11,000"),
        ("fr EN_us", "1.500", "1,500"),
        ("en unknown", "1,500", "1,500"),
    ],
)
def test_separators_follow_the_target(languages, number, written):
    source, target = languages.split()
    codec = Codec.fit(PAIRS[-50:], vocab_size=500, source_lang=source, target_lang=target)
    assert echo(codec, f"The dog has {number} bees.") == f"The dog has {written} bees."


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Python 3.11 is out", "3.11"),
        ("Windows 8.1 makes it slow", "8.1"),
        ("About 3.5 litres", "3,5"),
        ("Only 3.5 remain", "3,5"),
        ("Add 2.5 cups", "2,5"),
        ("Pay Tom 2.50 euros", "2,50"),
    ],
)
def test_a_version_is_told_from_a_quantity(codec, text, written):
    assert written in echo(codec, text)


def test_separators_follow_the_corpus_without_languages():
    codec = Codec.fit([*PAIRS[-50:], ("Pay 2,000 or 3.5.", "Payez 2.000 ou 3,5.")], vocab_size=500)
    assert echo(codec, "1,306.55") == "1.306,55"


@pytest.mark.parametrize(
    ("output", "written"),
    [("x□y□", "x 57 y 450"), ("□,□", "57, 450"), ("□□", "57, 450"), ("2□ et □,2", "2 57 et 450, 2")],
)
def test_numbers_never_run_together(codec, output, written):
    assert answer(codec, "The 57 and 450", output, [0, 1]) == written


def test_reordering_keeps_markup_valid(codec):
    assert answer(codec, "The %s has %d", "□ et □", [1, 0]) == "%s et %d"
    assert answer(codec, "The {a} has {b}", "□ et □", [1, 0]) == "{b} et {a}"
    text, output = "A <b>red</b> <i>car</i>", "Un □ char □ □ rouge □"
    assert answer(codec, text, output, [2, 3, 0, 1]) == "Un <i>char</i> <b>rouge</b>"
    assert answer(codec, text, output, [1, 0, 3, 2]) == "Un <b>char</b> <i>rouge</i>"


def test_a_dropped_or_repeated_stand_in_is_mended(codec):
    assert answer(codec, "The {a} has {b}", "□ et□", [1, 1]) == "{b} et {a}"


@pytest.mark.parametrize("text", ["la " * 5000, "x" * 3000, "go {a} " * 100, "The dog, " * 300], ids=len)
def test_long_lines_are_cut_and_rejoined(codec, text):
    (line,) = codec.prepare([text])
    assert max(map(len, line.segments)) <= codec.settings.longest_source
    assert echoed(line) == text.strip()


def test_splitting_can_be_turned_off(codec):
    assert seen(codec, "The dog. The cat.", split=False) == ["The dog. The cat."]


def test_random_lines_keep_their_spans(codec):
    rng = random.Random(3)
    spans = ["{guest}", "https://example.org/a?id=7", "%(n)d", "🦊", "Łódź", "40778", "<br/>", "東京"]
    others = ["The", "dog", "DOG", "sees.", "a,", "(", "!", "\xa0", "\r", "\u2028", "\0", "--", '"']
    for _ in range(300):
        text = " ".join(rng.choices(spans + others, k=rng.randrange(60)))
        (line,) = codec.prepare([text], split=rng.random() < 0.5)
        output = scramble(codec, line, rng)
        assert [output.count(span) for span in spans] == [text.count(span) for span in spans]
        assert not re.search("[\0-\x1f\u2028]", output)


@pytest.mark.parametrize("split", [False, True])
def test_the_quick_path_changes_nothing(codec, split):
    rng = random.Random(4)
    texts = ["".join(rng.choices("The dog.?, 'E2é\u0301", k=rng.randrange(8))) for _ in range(2000)]
    slow = codec.prepare([f" {text}" for text in texts], split=split)
    assert [line.segments for line in codec.prepare(texts, split=split)] == [line.segments for line in slow]


def test_scoring_a_translation_gives_the_ids_that_were_searched(codec):
    source = "The Łódź dog paid 1,306.55 to <b>{guest}</b> and 1306 to <i>a cat</i>."
    output, order = "Le □ chat □ et □ suit □, □ un □.", [4, 5, 3, 2, 0, 1]
    sources, targets = codec.encode_pairs([(source, answer(codec, source, output, order))])
    assert sources == codec.prepare([source])[0].segments
    assert shown(codec, targets[0]) == output
    assert [id - STAND_INS[0] for id in targets[0] if id in STAND_INS] == order


def test_a_span_that_the_target_lacks_stays_text(codec):
    (source,), (target,) = codec.encode_pairs([("The 20 dogs and 1,500 cats", "Les 200 chiens et 1500 chats")])
    assert (shown(codec, source), shown(codec, target)) == (
        "The 20 dogs and □ cats",
        "Les 200 chiens et □ chats",
    )


def test_teaching_puts_every_stand_in_where_a_word_and_its_translation_were(codec):
    used, changed, replaced = Counter(), 0, 0
    for (english, _), source, target in zip(PAIRS, *codec.encode_pairs(PAIRS, teach=True), strict=True):
        stand_ins = [id for id in source if id in STAND_INS]
        assert sorted(set(stand_ins)) == sorted(id for id in target if id in STAND_INS)
        used.update(stand_ins)
        changed += bool(stand_ins)
        source_words, target_words = (re.findall(r"\w+", shown(codec, ids)) for ids in (source, target))
        for noun in set(re.findall(r"\w+", english)) & set(NOUNS):
            assert (noun in source_words) == (NOUNS[noun] in target_words)
            replaced += noun not in source_words
    assert set(used) == set(STAND_INS)
    assert 0.1 < changed / len(PAIRS) < 0.2
    assert replaced > changed / 2


def test_glossary(codec):
    terms = [("guide dog", "chien guide"), ("dog", "toutou"), ("US", "É.-U."), ("C++", "C++"), ("कम", "peu")]
    glossary = Glossary(terms)
    text = "Guide  dog, dogs and a Dog see us in the US with C++ and कमी."
    expected = "Chien guide, dogs and a toutou see us in the É.-U. with C++ and कमी."
    assert echo(codec, text, glossary=glossary) == expected
    assert echo(codec, "THE DOG SLEEPS", glossary=glossary) == "THE TOUTOU SLEEPS"
    assert echo(codec, "dog", glossary=glossary) == "toutou"
    assert echo(codec, "See {dog}", glossary=glossary) == "See {dog}"


def test_a_glossary_file(codec, tmp_path):
    (tmp_path / "terms.tsv").write_text("dog\ttoutou\nwolf\tlouve\n", "utf-8")
    glossary = Glossary.read(tmp_path / "terms.tsv")
    assert echo(codec, "The dog sees a wolf.", glossary=glossary) == "The toutou sees a louve."


def test_pieces_show_stand_ins_as_their_text(codec):
    (line,) = codec.prepare(["17. The dog sees 2.5"])
    assert (line.source_pieces(0)[-2], line.output_pieces(0, line.segments[0][-2:])[-2]) == ("2.5", "2,5")


def test_a_corpus_that_spells_numbers_out_gets_them():
    names = ["zéro", "un", "deux", "trois", "quatre", "cinq", "six", "sept", "huit", "neuf"]
    pairs = [(str(number), " ".join(names[int(digit)] for digit in str(number))) for number in range(300)]
    assert seen(Codec.fit(pairs, vocab_size=400), "4078") == ["4078"]


def test_a_corpus_of_names_is_neither_split_nor_recased():
    pairs = [(f"ST. {noun.upper()}", translation) for noun, translation in NOUNS.items()]
    assert seen(Codec.fit(pairs, vocab_size=400, unit="character"), "GOAT. DUCK") == ["GOAT. DUCK"]


def test_a_corpus_of_paragraphs_is_not_split():
    pairs = [(f"{source} {source}", f"{target} {target}") for source, target in PAIRS[:50]]
    assert not Codec.fit(pairs, vocab_size=400).settings.split_sentences


def test_a_lower_case_model_reads_capitals():
    codec = Codec.fit([(source.lower(), target) for source, target in PAIRS[:50]], vocab_size=400)
    assert seen(codec, "The Dog sees.") == ["the dog sees."]


def test_chinese_is_split_and_joined_without_spaces():
    codec = Codec.fit([("狗在跑，猫在睡。", "狗在跑。"), ("有狗！", "有猫！")], vocab_size=400, source_lang="zh")
    assert seen(codec, "有100狗在跑。猫在鑫睡！") == ["有□狗在跑。", "猫在□睡！"]
    assert echo(codec, "有100狗在跑。猫在鑫睡！") == "有100狗在跑。猫在鑫睡！"
    assert answer(codec, "有猫在跑", "A□runs", [0], glossary=Glossary([("猫", "cat")])) == "A cat runs"


@pytest.mark.parametrize(
    ("joint", "names"), [(True, ["tokenizer.model", "target.model"]), (False, ["source.model", "target.model"])]
)
def test_saving_and_loading(joint, names):
    codec = Codec.fit(PAIRS[-300:], vocab_size=400, target_vocab_size=380, joint=joint)
    loaded = Codec.load(json.loads(json.dumps(codec.settings.to_json())), codec.files().get)
    loaded.study(PAIRS[-300:])
    assert list(codec.files()) == names
    assert loaded.settings == codec.settings
    assert loaded.encode_pairs(PAIRS, teach=True) == codec.encode_pairs(PAIRS, teach=True)


@pytest.mark.parametrize("change", [{"longest_source": 0}, {"alphabet": 3}, {"target_separators": ""}, {"x": 1}])
def test_damaged_settings_are_an_error(codec, change):
    with pytest.raises(Seq2SeqError, match="damaged"):
        Codec.load(codec.settings.to_json() | change, codec.files().get)


def test_coverage(codec):
    assert codec.coverage(PAIRS).characters == 1
    coverage = codec.coverage([("ddøø", "dddß")])
    assert (coverage.characters, coverage.missing) == (5 / 8, "øß")


def test_news_keeps_the_value_of_every_number(codec, real_data):
    lines = (real_data / "corpora/wmt14-en-fr/newstest2014.en").read_text("utf-8").split("\n")
    rng = random.Random(5)
    for text, line in zip(lines, codec.prepare(lines), strict=True):
        given = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)
        written = re.findall(r"\d+(?:\u202f\d{3})*(?:,\d+)?", scramble(codec, line, rng))
        values = Counter(Decimal(number.replace(",", "")) for number in given)
        values.subtract(Decimal(number.replace("\u202f", "").replace(",", ".")) for number in written)
        assert not any(values.values()), text


def test_a_corpus_of_sentences_is_given_single_words_in_their_usual_case():
    nouns = [(f"thing{letter}", f"Ding{letter}") for letter in "abcdefghijklmnopqrstuvwxyz"]
    sentences = [(f"We see the {source}.", f"Wir sehen das {target}.") for source, target in nouns] * 12
    words = Codec.fit(sentences, vocab_size=400).word_pairs
    assert {("thinga.", "Dinga"), ("Thinga.", "Dinga")} <= set(words)
    assert all(source[-2] == target[-1] for source, target in words)
    assert Codec.fit(sentences + nouns, vocab_size=400).word_pairs == []


@pytest.mark.parametrize(
    ("typed", "read", "written", "expected"),
    [
        ("The dog sees", "The dog sees.", "Le chien voit\xa0!", "Le chien voit"),
        ("the dog sees", "The dog sees.", "Le chien voit.", "le chien voit"),
        ("the dog sees?", "The dog sees?", "Le chien voit ?", "le chien voit ?"),
        ("dog", "dog.", "chien", "chien"),
        ("iPhone sees", "iPhone sees.", "Il voit...", "Il voit..."),
        ("The dog,", "The dog,", "Le chien.", "Le chien."),
        ("<b>The dog</b>", "□ The dog □.", "□ Le chien □.", "<b>Le chien</b>"),
        ("<b>The dog.</b>", "□ The dog.□", "□ Le chien.□", "<b>Le chien.</b>"),
    ],
)
def test_a_fragment_is_read_as_a_sentence_and_written_as_it_was_typed(typed, read, written, expected):
    codec = Codec.fit([*PAIRS[::9], ("I? P, d.", "Il !")], vocab_size=400)
    assert seen(codec, typed) == [read]
    assert answer(codec, typed, written, range(written.count("□"))) == expected


def test_a_corpus_with_fragments_needs_no_stop_lent_nor_does_a_model_tuned_on_one():
    mixed = [(source[:-1], target[:-1]) for source, target in PAIRS[:20]] + PAIRS[:300]
    assert seen(Codec.fit(mixed, vocab_size=400), "the dog") == ["the dog"]
    codec = Codec.fit(PAIRS[:300], vocab_size=400)
    assert seen(codec, "the dog") == ["The dog."]
    codec.study(mixed)
    assert seen(codec, "the dog") == ["the dog"]


def test_a_letter_keeps_its_usual_case_though_targets_use_only_the_other():
    lines = [f"{noun} I {verb} I{noun}" for noun, verb in product(NOUNS, VERBS)] + [
        f"{noun} i i{noun}" for noun in NOUNS
    ]
    tokenizer, _ = Tokenizer.train(lines, 400, sentences=True).with_subset(["i"])
    (small,), (capital,) = tokenizer.encode(["i", "I"])
    assert small < capital
    assert recase("DOG I SEES", tokenizer) == "Dog I sees"
