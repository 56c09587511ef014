import sys

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, scoring
from seq2seq.decoding.moses import Candidate, nbest_line, read_nbest

SOURCES, TARGETS = map(list, zip(*pairs(12, seed=7), strict=True))


@pytest.fixture(scope="module")
def translator(tiny_model):
    return Translator(tiny_model, threads=1)


@pytest.fixture
def save(tmp_path):
    def save(name, lines):
        (tmp_path / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return save


def test_score_prints_a_log_probability_for_each_pair(cli, tiny_model, translator, save):
    sources, targets = [*SOURCES, ""], [*TARGETS, ""]
    files = "--source", save("source", sources), "--target", save("target", targets)
    printed = cli("score", "--model", tiny_model, *files).stdout.splitlines()
    assert list(map(float, printed)) == pytest.approx(translator.score(sources, targets), abs=1e-3)


def test_chunks_keep_their_order(translator, save, monkeypatch):
    monkeypatch.setattr(scoring, "_CHUNK", 5)
    found = scoring.score_files(translator, save("source", SOURCES), save("target", TARGETS))
    assert list(map(sum, found)) == pytest.approx(translator.score(SOURCES, TARGETS))
    with pytest.raises(Seq2SeqError, match="after the first 10 pairs, pair 3 "):
        list(scoring.score_files(translator, save("source", [*SOURCES, "a"]), save("target", [*TARGETS, "la " * 5000])))


def test_unequal_files_are_refused_before_any_result(translator, save):
    with pytest.raises(Seq2SeqError, match=r"source has 12 lines but .*target has 9"):
        scoring.score_files(translator, save("source", SOURCES), save("target", TARGETS[:9]))


def test_blank_lines_at_the_end_of_one_file_are_no_pairs(translator, save):
    found = scoring.score_files(translator, save("source", SOURCES), save("target", [*TARGETS, "", " "]))
    assert list(map(sum, found)) == pytest.approx(translator.score(SOURCES, TARGETS))


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_pipe_is_read_once(cli, tiny_model, save):
    files = "--source", save("source", SOURCES), "--target", "/dev/stdin"
    done = cli("score", "--model", tiny_model, *files, stdin="\n".join([*TARGETS, "un"]), status=1)
    assert b"12 lines but /dev/stdin has 13" in done.stderr


def test_the_reader_undoes_the_writer_and_takes_other_spacing(save):
    lines = [nbest_line(0, "a ||| b", "lm= -1", -2.5, "0-0"), "", "0|||c|||lm= -3|||-3e0\r", "2\xa0|||  |||  ||| 1 "]
    assert list(read_nbest(save("list", lines))) == [
        Candidate(0, "a ||| b", "lm= -1", -2.5, ("0-0",)),
        Candidate(0, "c", "lm= -3", -3.0),
        Candidate(2, "", "", 1.0),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("just a translation", "line 2: expected"),
        ("-1 ||| a ||| f ||| 0", "line 2: expected"),
        ("1 ||| a ||| f ||| nan", "line 2: the score is 'nan'"),
        ("1 ||| a ||| f ||| -1,5", "line 2: the score is '-1,5'"),
        ("0 ||| a ||| f ||| 0", "line 2: index 0 follows 1"),
        ("12 ||| a ||| f ||| 0", "index 12, but .* has 12 lines. Indices count from 0"),
    ],
)
def test_a_faulty_list_is_refused_before_any_result(translator, save, line, message):
    with pytest.raises(Seq2SeqError, match=message):
        next(scoring.rescore(translator, save("source", SOURCES), save("list", ["1 ||| a ||| f ||| 0", line])))


def test_an_empty_list_is_refused(translator, save):
    with pytest.raises(Seq2SeqError, match="list is empty"):
        next(scoring.rescore(translator, save("source", SOURCES), save("list", [])))


@pytest.mark.parametrize(("weight", "penalty"), [(0.5, 0), (0, 0), (1, 1), (0.2, 0.5)])
def test_the_new_score_is_a_weighted_mean(translator, save, monkeypatch, weight, penalty):
    monkeypatch.setattr(scoring, "_CHUNK", 5)
    nbest = save("list", [nbest_line(at, text, "f= 1", -old) for at in range(3) for old, text in enumerate(TARGETS)])
    ranked = list(scoring.rescore(translator, save("source", SOURCES[:3]), nbest, weight, penalty))
    for source, candidates in zip(SOURCES[:3], ranked, strict=True):
        ours = [sum(each) / len(each) ** penalty for each in translator.token_scores([source] * 12, TARGETS)]
        expected = sorted((((1 - weight) * -at + weight * ours[at], TARGETS[at]) for at in range(12)), reverse=True)
        assert [(each.score, each.text) for each in candidates] == [(pytest.approx(s), text) for s, text in expected]


def test_rescore_prints_the_list_or_a_line_for_each_source(cli, tiny_model, translator, save):
    good = translator.translate(SOURCES[:1])[0]
    nbest = save("list", ["0 ||| le le le le ||| lm= -1 ||| -1 ||| 0-0", f"0 ||| {good} ||| lm= -2 ||| -2"])
    command = "rescore", "--model", tiny_model, "--source", save("source", SOURCES[:2]), "--nbest", nbest
    first, second = read_nbest(save("out", cli(*command).stdout.decode().splitlines()))
    assert (first.text, second.more) == (good, ("0-0",)) and first.features.startswith("lm= -2 rescore= -")
    best = cli(*command, "--best")
    assert best.stdout.decode() == f"{good}\n\n" and b"no candidate for 1 of" in best.stderr
