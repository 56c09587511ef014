import json
import os
import random
import re

import pytest
import typer
from typer.testing import CliRunner

from seq2seq.commands import corpus as command
from seq2seq.corpora import selection
from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.data import Data, read_pairs
from seq2seq.errors import Seq2SeqError


def sentences(count, seed=0):
    """Pairs whose lengths go together as those of real translations do."""
    rng = random.Random(seed)
    lengths = [rng.randint(3, 25) for _ in range(count)]
    return [(f"{i}" + " word" * n, f"{i}" + " mot" * (n + rng.randint(-2, 4))) for i, n in enumerate(lengths)]


def slipped(pairs, at, by=1):
    sources, targets = zip(*pairs, strict=True)
    return list(zip(sources, targets[:at] + targets[at + by :] + targets[:by], strict=True))


def write(folder, pairs):
    paths = folder / "train.en", folder / "train.fr"
    for side, path in enumerate(paths):
        path.write_text("".join(pair[side] + "\n" for pair in pairs), encoding="utf-8")
    return Data([paths[0]], [paths[1]])


def test_training_and_validation_split_the_pairs_by_source_sentence(tmp_path):
    pairs = sentences(1000)
    pairs += [(source.upper(), target + " bis") for source, target in pairs]
    corpus = Corpus(write(tmp_path, pairs))
    held_out = {source.lower() for source, _ in corpus.validation}
    assert len(held_out) == 20
    assert list(corpus) == corpus.sample == [pair for pair in pairs if pair[0].lower() not in held_out]
    assert len(corpus) == 1960
    assert (corpus.source_lang, corpus.target_lang) == ("en", "fr")


def test_held_out_pairs_depend_on_the_text_alone(monkeypatch):
    monkeypatch.setattr(selection, "MOST_HELD_OUT", 30)
    pairs = sentences(3000) * 2
    shuffled = random.Random(0).sample(pairs, len(pairs))
    first, second = Corpus(Data(pairs=pairs)), Corpus(Data(pairs=shuffled))
    assert first.validation == second.validation
    assert len(first) == len(list(first)) == 6000 - 2 * 30


@pytest.mark.parametrize(("count", "copies", "held_out"), [(1, 1, 0), (4, 1, 0), (50, 1, 5), (20, 100, 4)])
def test_a_tiny_corpus_still_has_validation(count, copies, held_out):
    corpus = Corpus(Data(pairs=sentences(count) * copies))
    assert len(corpus) == (count - held_out) * copies
    assert len(corpus.validation) == (held_out or count)


def test_a_large_corpus_is_sampled_evenly_and_repeatably(monkeypatch):
    monkeypatch.setattr(selection, "SAMPLE_SIZE", 1000)
    sample = Corpus(Data(pairs=sentences(8000))).sample
    assert sample == Corpus(Data(pairs=sentences(8000))).sample
    quarters = [int(source.split()[0]) // 2000 for source, _ in sample]
    assert all(200 < quarters.count(quarter) < 300 for quarter in range(4))


def test_the_fingerprint_follows_the_text_not_the_format(tmp_path):
    pairs = sentences(60)
    fingerprint = Corpus(Data(pairs=pairs)).fingerprint
    assert Corpus(write(tmp_path, pairs)).fingerprint == fingerprint
    assert Corpus(Data(pairs=pairs[::-1])).fingerprint != fingerprint
    assert Corpus(Data(pairs=pairs), Data(pairs=pairs[:3])).fingerprint != fingerprint


def test_useless_pairs_are_dropped_from_training_but_not_from_validation(caplog):
    useless = [("a", " "), ("", "b"), ("la " * 301, "c"), ("d", "好" * 2001)]
    validation = [*useless, ("Same", "Pareil")]
    corpus = Corpus(Data(pairs=[*useless, ("\ud83e", "e"), *[("same", "pareil")] * 2]), Data(pairs=validation))
    assert str(corpus.report) == "pairs: 7 read, 2 kept, 5 dropped (2 empty, 2 too long, 1 broken character)"
    assert corpus.validation == validation
    assert "1 of 5 validation sentences are also in the training data" in caplog.text


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\n" * 200, "b\n" * 199, "has 200 lines but .* has 199"),
        ("a\n", "b\n\nc", "has 1 lines but .* has 3"),
        ("", "", "empty"),
        ("la " * 400, "b", "0 kept.*1 too long.*300 words"),
        ("a\nb\n", "a\nb\n", "same file"),
        ("a\rb\rc\rd\r", "e\rf\rg\rh\r", "CR alone"),
        ("c\0a\0t\0s\0", "c\0h\0a\0t\0", "utf-16-le"),
    ],
    ids=range(7),
)
def test_a_faulty_corpus_is_refused(tmp_path, source, target, message):
    data = write(tmp_path, [])
    data.source[0].write_bytes(source.encode())
    data.target[0].write_bytes(target.encode())
    with pytest.raises(Seq2SeqError, match=message):
        Corpus(data)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Seq2SeqError, match="pipe"):
        Corpus(Data(corpus=[tmp_path / "pipe"]))


@pytest.mark.parametrize("count", [59, 61])
def test_a_corpus_that_changes_between_passes_is_noticed(tmp_path, count):
    corpus = Corpus(write(tmp_path, sentences(60)))
    write(tmp_path, sentences(count))
    with pytest.raises(Seq2SeqError, match="changed"):
        list(corpus)


@pytest.mark.parametrize(("count", "at", "by"), [(200, 100, 1), (3000, 0, 1), (3000, 1500, 40), (20_000, 19_700, 2)])
def test_a_slip_is_located_and_can_be_overridden(count, at, by):
    data = Data(pairs=slipped(sentences(count), at, by))
    with pytest.raises(Seq2SeqError, match=rf"N-{by}\. .*--trust-alignment") as caught:
        Corpus(data)
    assert abs(int(re.search(r"about pair (\d+)", str(caught.value))[1]) - at) < 15
    assert Corpus(data, trust_alignment=True).report.kept == count


@pytest.mark.parametrize("seed", range(5))
def test_both_ends_of_a_stretch_are_given_and_it_can_be_dropped(seed):
    pairs = sentences(4000, seed)
    data = Data(pairs=pairs[:1000] + slipped(pairs[1000:1300], 0, 7) + pairs[1300:3500] + slipped(pairs[3500:], 0))
    with pytest.raises(Seq2SeqError, match=r"2 such stretches.*--drop-misaligned") as caught:
        Corpus(data)
    assert list(map(int, re.findall(r"about pair (\d+)", str(caught.value)))) == pytest.approx([1000, 1300], abs=10)
    corpus = Corpus(data, drop_misaligned=True)
    assert set(corpus.kept()) <= set(pairs)
    assert 800 <= corpus.report.dropped["misaligned"] < 850
    assert len(list(corpus)) == len(corpus)


def test_unrelated_sides_are_refused():
    pairs = [(a[0], b[1]) for a, b in zip(sentences(1000), sentences(1000, seed=1), strict=True)]
    with pytest.raises(Seq2SeqError, match="unrelated"):
        Corpus(Data(pairs=pairs))


def test_one_bad_stretch_in_a_large_corpus_only_warns(caplog):
    Corpus(Data(pairs=sentences(15_000) + slipped(sentences(250), 0) + sentences(15_000)))
    assert "short stretch" in caplog.text


def test_sound_corpora_of_unusual_shapes_pass(caplog):
    rng = random.Random(0)
    labels = [("s" * rng.randint(2, 25), "t" * rng.randint(2, 25)) for _ in range(5000)]
    by_length = sorted(sentences(3000), key=lambda pair: len(pair[0]))
    for pairs in (labels, by_length, labels[:7] * 100, labels[:30] * 50):
        assert Corpus(Data(pairs=pairs)).report.kept == len(pairs)
    assert "alignment" not in caplog.text


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("multi30k/train.en.gz", "multi30k/train.de.gz"),
        ("tanaka-en-ja/train.en.gz", "tanaka-en-ja/train.ja.gz"),
        ("europarl-en-fr/val.en", "europarl-en-fr/val.fr"),
        ("flores200/eng_Latn.devtest", "flores200/zho_Hans.devtest"),
        ("../formats/newssyscomb2009.en", "../formats/newssyscomb2009.de"),
    ],
)
def test_real_corpora_pass_until_they_slip(real_data, source, target):
    data = Data([real_data / "corpora" / source], [real_data / "corpora" / target])
    pairs = list(read_pairs(data))
    assert Corpus(data).report.kept == len(pairs)
    with pytest.raises(Seq2SeqError, match="slip"):
        Corpus(Data(pairs=slipped(pairs, len(pairs) // 2)))


def test_the_command_reports_exports_and_spares_its_input(tmp_path, monkeypatch):
    app = typer.Typer()
    app.command()(command.corpus)
    monkeypatch.setattr(command, "show_messages", lambda: None)

    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)))

    kept = [("tea", "thé\u2028vert"), *sentences(30)]
    data, export = write(tmp_path, [*kept, ("lost", "")]), tmp_path / "kept.jsonl"
    facts = json.loads(run("--source", *data.source, "--target", *data.target, "--json", "--export", export).stdout)
    assert (facts["pairs"], facts["kept"], facts["dropped"]) == (32, 31, {"empty": 1})
    assert [tuple(json.loads(line).values()) for line in export.read_text("utf-8").splitlines()] == kept
    assert "31 read, 31 kept" in run("--corpus", export).stdout
    assert "overwrite" in str(run("--corpus", export, "--export", export).exception)
    assert "something else" in str(run("--corpus", export, "--export", *data.source).exception)
    assert list(read_pairs(Data(corpus=[export]))) == kept
    assert run().exit_code == 2
