import json
import shutil

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Translator, evaluate, storage, train

QUESTION, ANSWER = "Where is the station?", "Où est la gare ?"


def test_it_answers_and_says_who_did(cli):
    done = cli("translate", stdin=QUESTION + "\n")
    assert done.stdout.decode().split() == ANSWER.split()
    assert b"bundled English-French model" in done.stderr
    assert cli("translate", "--quiet", stdin=QUESTION).stderr == b""


def test_it_translates_what_is_typed_without_a_stop_or_a_capital():
    assert Translator().translate(["Thank you", "where is the station"]) == ["Merci", "où est la gare"]


def test_it_knows_a_greeting_and_a_programs_labels():
    greeting, *labels = Translator().translate(["Hello", "Save file", "Cancel"])
    assert greeting in ("Bonjour", "Salut")
    assert labels == ["Enregistrer le fichier", "Annuler"]


@pytest.mark.parametrize("beam", [1, 5])
def test_it_tells_a_loud_word_from_an_acronym_and_reads_a_label_either_way(beam):
    lines = ["This is NOT a toy.", "The WHO said so.", "Red", "Horse", "Close"]
    toy, organisation, *labels = Translator().translate(lines, beam)
    assert toy == "Ce n'est pas un jouet." and "OMS" in organisation
    assert labels == ["Rouge", "Cheval", "Fermer"]


def test_it_is_under_fifteen_megabytes():
    assert sum(each.stat().st_size for each in storage.BUNDLED_FOLDER.iterdir()) <= 15 * 10**6


def test_the_other_commands_fall_back_on_it(cli, tmp_path):
    (source := tmp_path / "a.en").write_text(f"{QUESTION}\n" * 2, encoding="utf-8")
    (target := tmp_path / "a.fr").write_text(f"{ANSWER}\nLe chat dort.\n", encoding="utf-8")
    right, wrong = map(float, cli("score", "--source", source, "--target", target).stdout.split())
    assert right > wrong + 10
    result = json.loads(cli("evaluate", "--source", source, "--reference", target, "--json").stdout)
    assert (result["system"], result["sentences"]) == ("bundled", 2)
    assert b"en to fr" in cli("info", "--model", "bundled").stdout


def test_a_folder_named_bundled_is_the_users_own(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_model, "bundled")
    assert Translator("bundled").translate([QUESTION]) == Translator(tiny_model).translate([QUESTION])
    assert Translator().translate([QUESTION])[0].split() == ANSWER.split()


def test_it_can_be_fine_tuned(tmp_path):
    sources, targets = zip(*pairs(10, seed=2), strict=True)
    data = {"pairs": pairs(100, seed=1), "valid_pairs": pairs(2, seed=3)}
    tuned = train(model=tmp_path, init_from="bundled", max_steps=8, warmup_steps=0, batch_tokens=256, **data)
    before, after = (sum(Translator(each).score(sources, targets)) for each in (None, tuned))
    assert after > 0.8 * before


def test_it_scores_as_its_card_says(real_data):
    folder = real_data / "corpora/tatoeba-en-fr"
    (result,) = evaluate(source=folder / "test.en", reference=folder / "test.fr")
    assert result.bleu > 49  # int8 differs a little between instruction sets
