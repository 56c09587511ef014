"""The corpus decides which steps are on."""

import json

import pytest

from seq2seq.errors import Seq2SeqError
from seq2seq.model.upgrading import upgraded
from seq2seq.text.codec import Codec
from seq2seq.text.fitting import coverage, fit_codec, refit
from seq2seq.text.pipeline import Pipeline
from tests.text.support import NAMES, NOUNS, PAIRS, fitted, seen

DIGITS = ["zéro", "un", "deux", "trois", "quatre", "cinq", "six", "sept", "huit", "neuf"]
CYRILLIC = str.maketrans("KLMNabcehikmnorstuvz", "КЛМНабцехикмнорстувз")
JOBS = {
    "spelling numbers": ([(str(n), " ".join(DIGITS[int(each)] for each in str(n))) for n in range(300)], "4078"),
    "inflecting": ([(f"{noun} V IND {n} SG", noun + "st") for noun in NOUNS for n in (1, 2, 3)], "dog V IND 2 SG"),
    "reading formulas": ([(f"{a}^{b}+{a}", f"{a} to {b} plus {a}") for a in NOUNS for b in "xyz"], "dog^x+cat"),
    "names in capitals": ([(f"ST. {noun.upper()}", each) for noun, each in NOUNS.items()], "GOAT. DUCK"),
    "transliterating": ([(f"It sees {x}.", f"Он видит {x.translate(CYRILLIC)}.") for x in NAMES], "It sees Mizo."),
    "a sign as a letter": ([(f"ne{noun}+ka p+ta.", f"le {each}.") for noun, each in NOUNS.items()], "ne+ka p+dog."),
    "paragraphs": ([(f"{a} {a}", f"{b} {b}") for a, b in PAIRS[:50]], "The dog sees. The cat sees."),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_model_reads_what_it_is_its_job_to_rewrite(job):
    pairs, line = JOBS[job]
    pipeline = fitted(pairs, None, None)
    assert seen(pipeline, line) == [line]
    assert pipeline.mask_pair(*pairs[5])[:2] == pairs[5]


@pytest.mark.parametrize("job", ["reading formulas", "transliterating"])
def test_so_does_a_model_that_was_stored_before_those_settings(job):
    pairs, line = JOBS[job]
    codec = fit_codec(pairs, vocab_size=400)
    newer = ("word_table", "decompose", "target_quotes", "carry_signs", "copy_names", "word_signs", "character_ratio")
    text = {name: value for name, value in codec.settings.to_json().items() if name not in newer}
    stored = Codec.load(upgraded({"format_version": 2, "text": text})["text"], codec.files().get)
    assert seen(Pipeline(stored), line) == [line]


def test_without_prose_every_step_is_off_and_letters_are_read_apart():
    pipeline = fitted([("한 café 2 A. B", "h a n"), ("x/y %s", "x")], prose=False, unit="character")
    assert not pipeline.codec.settings.reads_prose
    assert seen(pipeline, "A. 2 x/y %s 한é") == ["A. 2 x/y %s \u1112\u1161\u11abe\u0301"]


def test_a_user_overrides_the_corpus():
    assert seen(fitted(PAIRS[:50], overrides={"usual_stop": ""}), "The dog") == ["The dog"]
    for overrides, message in ({"copy_name": True}, "Did you mean copy_names"), ({"carry_signs": 3}, "carry_signs"):
        with pytest.raises(Seq2SeqError, match=message):
            fitted(PAIRS[:50], overrides=overrides)


def test_one_bad_pair_does_not_move_the_limits():
    clean, noisy = (fitted(PAIRS[:200] + more).codec.settings for more in ([], [("The.", "Le chien voit. " * 100)]))
    assert noisy.length_ratio == pytest.approx(clean.length_ratio, rel=0.2)


def test_fine_tuning_adds_the_new_corpus_s_letters_words_and_fragments(pipeline):
    assert seen(pipeline, "the ñaŋ sees Dakar") == ["The □ sees □."]
    tuned = refit(pipeline.codec, [("the ñaŋ sees Dakar", "le chien voit Ndakaaru")] * 30)
    assert seen(Pipeline(tuned), "the ñaŋ sees Dakar in France") == ["the ñaŋ sees Dakar in France"]


@pytest.mark.parametrize(
    ("joint", "names"), [(True, ["tokenizer.model", "target.model"]), (False, ["source.model", "target.model"])]
)
def test_saving_and_loading(joint, names):
    codec = fit_codec(PAIRS[-300:], vocab_size=500, target_vocab_size=480, joint=joint)
    loaded = Codec.load(json.loads(json.dumps(codec.settings.to_json())), codec.files().get)
    assert list(codec.files()) == [*names, "words.tsv"]
    assert (loaded.settings, loaded.files()) == (codec.settings, codec.files())


@pytest.mark.parametrize(
    "change", [{"longest_source": 0}, {"alphabet": 3}, {"target_separators": ""}, {"target_quotes": "«»"}, {"x": 1}]
)
def test_damaged_settings_are_an_error(pipeline, change):
    with pytest.raises(Seq2SeqError, match="damaged"):
        Codec.load(pipeline.codec.settings.to_json() | change, pipeline.codec.files().get)


def test_coverage(pipeline):
    assert coverage(pipeline.codec, PAIRS).characters == 1
    found = coverage(pipeline.codec, [("ddøø", "dddß")])
    assert (found.characters, found.missing) == (5 / 8, "øß")
