"""What holds for any text and any model."""

import random
import re
from collections import Counter
from decimal import Decimal

import pytest

from seq2seq import Translator
from seq2seq.text.items import Item, written
from seq2seq.text.pipeline import Stretch
from seq2seq.text.tokenizer import MARK, STAND_INS
from tests.text.support import PAIRS, answer, ids_of, stretches, through

PROSE = ["the dog", "The cat sees", "a horse,", "It is old.", "Go now!", "I see", "NEVER", "in France", "well-known"]
LAYOUT = [("", ""), ("- ", ""), ("    ", "  "), ("12. ", ""), ("> - [ ] ", ""), ("\t", "\t"), ("## ", "")]
PAIRED = [("<b>", "</b>"), ("**", "**"), ("[", "](a/b.md)"), ("(", ")"), ("“", "”")]


def arbitrary_sign(rng, number):
    """A run of letters and signs that no list foresees. Its number makes it unlike any other."""
    letters = ["".join(rng.choices("abcXYZéλ", k=rng.randrange(1, 5))) for _ in range(2)]
    signs = "".join(rng.choices("=+/@#$%^&~:._", k=rng.randrange(1, 3)))
    return rng.choice(["{0}{2}{1}_{3}x", "--{0}{3}x", "{{{0} {3}x}}", "${0}{2}{3}x", "{0}.{3}x"]).format(
        *letters, signs, number
    )


def mixed_line(rng):
    """A line; its margins; and what must be found again, pairs by their two halves."""
    words, signs, pairs = [], [], []
    for number in range(rng.randrange(1, 25)):
        words.append(rng.choice(PROSE))
        roll = rng.random()
        if roll < 0.4:
            signs.append(
                rng.choice([arbitrary_sign(rng, number), f"£{number}77", f"{number}77 kg", chr(0x1F400 + number)])
            )
            words.append(signs[-1] + rng.choice(["", "", ",", "."]))
        elif roll < 0.55:
            pairs.append(rng.choice(PAIRED))
            words.append("old dog".join(pairs[-1]))
        elif roll < 0.6:
            words[-1] += "\t" + rng.choice(PROSE)
    before, after = rng.choice(LAYOUT)
    return before + " ".join(words) + after, (before, after), signs, pairs


def assert_nothing_is_lost(line, margins, signs, pairs, output):
    assert output.startswith(margins[0]), (line, output)
    assert output.endswith(margins[1]), (line, output)
    assert output.count("\t") == line.count("\t"), (line, output)
    for sign in signs:
        assert output.count(sign) == line.count(sign), (sign, line, output)
    for half in {half for pair in pairs for half in pair} - set("“”"):  # quotation marks may become the target's
        assert output.count(half) >= line.count(half), (half, line, output)
    assert re.findall("</?b>", output) == re.findall("</?b>", line), (line, output)


def scrambler(pipeline, rng):
    """A model that writes its stand-ins anywhere among other words."""
    noise = pipeline.codec.target.encode(["Le chien, un chat."])[0]

    def model(stretch):
        ids = [id for id in stretch.ids if id in STAND_INS] + rng.choices(noise, k=5)
        return rng.sample(ids, len(ids))

    return model


def test_each_sign_and_all_layout_come_back_whatever_the_model_writes(pipeline):
    rng = random.Random(3)
    model = scrambler(pipeline, rng)
    for _ in range(400):
        line, *wanted = mixed_line(rng)
        assert_nothing_is_lost(line, *wanted, written(through(pipeline, [line], model, split=rng.random() < 0.8)))


def test_and_through_the_bundled_model_where_no_pair_is_emptied_either():
    rng = random.Random(4)
    cases = [mixed_line(rng) for _ in range(60)]
    for case, output in zip(cases, Translator(threads=1).translate([case[0] for case in cases]), strict=True):
        assert_nothing_is_lost(*case, output)
        assert not re.search(r"<b>\W*</b>|\*\*\s*\*\*\s*\*\*|\(\s*\)|\[\s*\]\(", output), (case[0], output)


def test_any_characters_and_items_come_back_once(pipeline):
    rng = random.Random(5)
    model = scrambler(pipeline, rng)
    bits = [
        *"{}<>[]()\"'`*_%\\|#$&.,:;-=/ \t\n\0\x1b…«»“”2aA。中\u200f\u0301🦊",
        "dog ",
        "The ",
        "<b>",
        "{n, plural, one {",
    ]
    kinds = ["free", "ordered", "aside", "open", "close", "break", "wrap"]
    for _ in range(1500):
        text = [
            Item(rng.choice(["", "<x/>"]), rng.choice(kinds)) if rng.random() < 0.3 else "".join(rng.choices(bits, k=6))
            for _ in range(rng.randrange(6))
        ]
        output = through(pipeline, text, model)
        given, found = ([each for each in side if isinstance(each, Item)] for side in (text, output))
        assert sorted(map(id, given)) == sorted(map(id, found)), text
        assert [id(x) for x in given if x.kind == "ordered"] == [id(x) for x in found if x.kind == "ordered"], text
        source, target = written(text), written(output)
        assert [source.count(each) for each in "\t\n🦊中"] == [target.count(each) for each in "\t\n🦊中"], text
        pair = pipeline.mask_pair(source, rng.choice([source, target]))
        assert pair.source.count(MARK) == pair.target.count(MARK) == len(pair.order), text


@pytest.mark.parametrize("split", [False, True])
def test_the_quick_paths_change_nothing(pipeline, split):
    rng = random.Random(6)
    words = [
        "The",
        "the",
        "dog",
        "Dog",
        "I",
        "A",
        "France",
        "Fox",
        "Mr",
        "House",
        "Okoro",
        "NEVER",
        "it's",
        "aa",
        "cat,",
    ]
    lines = [" ".join(rng.choices(words, k=rng.randrange(1, 6))) + rng.choice(["", ".", "?"]) for _ in range(3000)]
    quick = pipeline.prepare_all([[line] for line in lines], split, None, None)
    for line, layout in zip(lines, quick, strict=True):
        slow = stretches(pipeline, " " + line, split=split)
        assert [each.ids for each in layout if isinstance(each, Stretch)] == [each.ids for each in slow], line


def test_scoring_a_translation_gives_the_ids_that_were_searched(pipeline):
    source = 'The Łódź dog sees 1,306.55 by {guest} and "a cat" in <i>Okoro house</i> now.'
    output, order = "Le chien □ voit □ et □ un chat □ par □ dans □ maison □ ici.", [0, 1, 3, 4, 2, 5, 6]
    sources, targets = pipeline.encode_pairs([pipeline.mask_pair(source, answer(pipeline, source, output, order))])
    assert sources.tolist() == [each.ids for each in stretches(pipeline, source)]
    assert targets.tolist() == [ids_of(pipeline, output, order)]


def test_what_the_target_lacks_stays_text(pipeline):
    pair = pipeline.mask_pair('The 20 "old dogs" and (the) 1,500 cats', "Les 200 « chiens » et 1500 chats")
    assert [side.replace(MARK, "□") for side in pair[:2]] == [
        "The 20 □ old dogs □ and ( the ) □ cats.",
        "Les 200 □ chiens □ et □ chats",
    ]


def test_targets_are_learnt_as_they_are(pipeline):
    pair = next(pair for pair in PAIRS if "m²" in pair[1])
    (ids,) = pipeline.encode_pairs([pipeline.mask_pair(*pair)])[1].tolist()
    assert pipeline.codec.target.decode(ids) == pair[1]


def test_pieces_show_stand_ins_as_their_text(pipeline):
    (stretch,) = stretches(pipeline, "17. The dog has 2.5 kg")
    read, wrote = pipeline.pieces(stretch, stretch.ids)
    assert (read[-2], wrote[-2]) == ("2.5 kg", "2,5 kg")


def test_news_keeps_the_digits_of_every_number(pipeline, real_data):
    model = scrambler(pipeline, random.Random(7))
    for line in (real_data / "corpora/wmt14-en-fr/newstest2014.en").read_text("utf-8").split("\n"):
        output = written(through(pipeline, [line], model))
        given, found = (re.findall(r"\d+(?:[,\u202f]\d{3}(?!\d))*(?:[.,]\d+)?", text) for text in (line, output))
        assert Counter(Decimal(re.sub(r"\D", "", each)) for each in given) == Counter(
            Decimal(re.sub(r"\D", "", each)) for each in found
        ), line
