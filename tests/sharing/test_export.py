import random
import shutil
import stat
import zipfile
from pathlib import Path

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, export, storage, train, train_lm
from seq2seq.model import archive
from tests.decoding.test_preview import with_preview

RELEASED = Path(__file__).parents[1] / "released"
SENTENCES = [source for source, _ in pairs(8, seed=5)]


def members(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


@pytest.fixture(scope="module")
def exported(tiny_model, tmp_path_factory):
    return export(tiny_model, tmp_path_factory.mktemp("exported") / "tiny.zip")


def test_the_command_writes_a_file_that_translates_as_its_folder_does(cli, tiny_model, exported, tmp_path):
    cli("export", "--model", tiny_model, "--output", tmp_path / "tiny.zip")
    assert (tmp_path / "tiny.zip").read_bytes() == exported.read_bytes()
    translated = cli("translate", "--model", exported, stdin="\n".join(SENTENCES)).stdout.decode()
    assert translated.splitlines() == Translator(tiny_model).translate(SENTENCES)


def test_the_card_tells_the_story_and_nothing_private_comes_along(tmp_path):
    private = tmp_path / "private-client"
    private.mkdir()
    corpus = pairs(60, seed=2)
    (private / "a`b.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in corpus), "utf-8")
    settings = {"corpus": private / "a`b.tsv", "source_lang": "en", "target_lang": "fr", "max_steps": 1, "threads": 1}
    first = train(model=private / "first", hidden=16, **settings)
    storage.update_config(first, provenance={"parent": "bundled"})
    second = train(model=private / "second", init_from=export(first, private / "first.zip"), **settings)
    (second / "notes.txt").write_text("mine")

    files = members(export(second, tmp_path / "shared.zip"))
    assert not {"notes.txt", "metrics.jsonl", "checkpoint.safetensors"} & set(files)
    secrets = [private.name, tmp_path.name, *(text for pair in corpus for text in pair if text.count(" ") > 2)]
    assert not [secret for secret in secrets if any(secret.encode() in content for content in files.values())]
    card, provenance = files["README.md"].decode(), storage.read_description(second).provenance
    assert card.startswith("# English (`en`) to French (`fr`)")
    assert f"{provenance.pairs} pairs from `` a`b.tsv ``" in card
    assert "`first.zip`, which started from `bundled`" in card
    assert "CC BY" in card
    assert f"| chrF | {provenance.scores['chrf']:.2f} |" in card
    assert "seq2seq train --corpus 'a`b.tsv'" in card


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("format-*")), ids=lambda folder: folder.name)
def test_a_released_format_is_exported(folder, tmp_path):
    path = export(folder, tmp_path / "old.zip")
    assert Translator(path).translate(SENTENCES) == Translator(folder).translate(SENTENCES)


def test_a_language_models_card_gives_no_count_of_pairs(tmp_path):
    (text := tmp_path / "lm.txt").write_text("\n".join(SENTENCES * 20), "utf-8")
    folder = train_lm(model=tmp_path / "lm", text=text, hidden=16, max_steps=1, threads=1)
    card = members(export(folder, tmp_path / "lm.zip"))["README.md"].decode()
    assert "Trained on text from `lm.txt`." in card and "On a validation set, which" in card


def test_the_preview_of_the_logits_comes_along(tmp_path):
    saved = with_preview(tmp_path / "model", 400)
    opened = storage.read_model(export(tmp_path / "model", tmp_path / "model.zip"))
    assert saved.preview
    assert storage.checksum(opened.preview) == storage.checksum(saved.preview)
    assert Translator(opened).translate(SENTENCES) == Translator(saved).translate(SENTENCES)


def test_a_folder_that_was_zipped_again_opens(exported, tmp_path):
    shutil.unpack_archive(exported, tmp_path / "My model")
    (tmp_path / "My model/.DS_Store").touch()
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "My model")
    assert storage.read_model(Path(again)).weights.keys() == storage.read_model(exported).weights.keys()


def test_only_an_earlier_export_is_replaced(tiny_model, tmp_path):
    (tmp_path / "corpus.zip").write_text("precious")
    for name, message in ("corpus.zip", "is kept"), ("model.tar", "must end in .zip"):
        with pytest.raises(Seq2SeqError, match=message):
            export(tiny_model, tmp_path / name)
    assert (tmp_path / "corpus.zip").read_text() == "precious"
    assert export(tiny_model, export(tiny_model, tmp_path / "twice.zip")).is_file()


def link():
    member = zipfile.ZipInfo("words.link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("../outside.txt", 1, "leads out"),
        ("/outside.txt", 1, "leads out"),
        ("..\\outside.txt", 1, "leads out"),
        ("C:outside.txt", 1, "leads out"),
        (link(), 1, "leads out"),
        ("Config.json", 1, "same name"),
        ("other/config.json", 1, "holds 2"),
        ("padding.bin", 30 << 20, "times its size"),
    ],
    ids=range(8),
)
def test_a_hostile_archive_is_refused_before_anything_is_unpacked(exported, tmp_path, monkeypatch, name, size, message):
    path = shutil.copy(exported, tmp_path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr(name, bytes(size))
    monkeypatch.delattr(archive, "TemporaryDirectory")
    with pytest.raises(Seq2SeqError, match=message):
        Translator(path)


def test_damage_gives_the_same_model_or_a_message(exported, tmp_path):
    rng, whole = random.Random(0), exported.read_bytes()
    expected, refusals = storage.checksum(storage.read_model(exported).weights), 0
    for _ in range(150):
        at = rng.choice([rng.randrange(len(whole)), len(whole) - rng.randint(1, 400)])  # the directory is at the end
        (tmp_path / "a.zip").write_bytes(whole[:at] + rng.randbytes(1) + whole[at + rng.choice([1, 1, 1, 9999]) :])
        try:
            assert storage.checksum(storage.read_model(tmp_path / "a.zip").weights) == expected
        except Seq2SeqError as error:
            refusals += 1
            assert "a.zip" in str(error)
    assert refusals > 75
