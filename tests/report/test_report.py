import json
import shutil

import numpy as np
import pytest
from lxml import html

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, train, train_lm
from seq2seq.corpora.languages import Languages
from seq2seq.evaluation import bleu

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

from seq2seq.evaluation import read_test_set
from seq2seq.report import charts, runs
from seq2seq.report.comparisons import comparisons
from seq2seq.report.page import write_report
from seq2seq.report.runs import read_run

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # such as matplotlib's, of a missing glyph

HOSTILE = "We sold <script>alert(1)</script> $\\frac{ {{7*7}} 東京 hats."
SMALL = {"hidden": 16, "encoder_layers": 1, "decoder_layers": 1, "max_steps": 2, "threads": 1}


def report(tmp_path, *folders, test=None):
    write_report(folders, tmp_path / "report.html", test, threads=1)
    return html.fromstring((tmp_path / "report.html").read_bytes())


def test_a_model_folder_alone_gives_everything(cli, tiny_model, tmp_path):
    cli("report", "--model", tiny_model, tiny_model, "--output", tmp_path / "report.html", "--threads", 1)
    page = html.fromstring((tmp_path / "report.html").read_bytes())
    assert page.xpath("//img/@alt") == ["BLEU", "BLEU by length", "Loss", "Speed"]
    assert all(link.startswith("data:") for *_, link, _ in page.iterlinks())
    assert not page.find_class("warning") and not page.find_class("best")  # they are equal
    words = [each.text_content() for each in page.xpath("(//table[@class='map'])[1]//th[@scope='col']")]
    assert "".join(words) == page.xpath("//dd")[0].text.replace(" ", "") and set(words) >= set(
        page.xpath("//dd")[0].text.split()[:2]
    )
    assert len(page.xpath("//article")) == len(page.xpath("//details[@open]")) == 3


def test_an_ensemble_is_shown_as_one_run(cli, tmp_path):
    folder = train(model=tmp_path / "two", pairs=list(pairs(300, seed=1)), ensemble=2, **SMALL)
    cli("report", "--model", folder, "--output", tmp_path / "report.html", "--threads", 1)
    page = html.fromstring((tmp_path / "report.html").read_bytes())
    assert "1+1 LSTM layers of 16, 2 times" in page.text_content() and page.xpath("//table[@class='map']")


def test_a_test_set_is_scored_and_hostile_text_stays_text(tiny_model, tmp_path):
    sources, references = map(list, zip((HOSTILE, "</dd><b>"), *pairs(8, seed=3), strict=True))
    for name, lines in (("test.en", sources), ("test.fr", references)):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    folder = shutil.copytree(tiny_model, tmp_path / "$^^$ 東京 &amp;")
    page = report(
        tmp_path, folder, test=runs.TestSet("test.en", *read_test_set(tmp_path / "test.en", tmp_path / "test.fr"))
    )
    assert not page.xpath("//script") and page.xpath("//bdi")[0].text == str(folder)
    assert [each.text for each in page.xpath("//dd")[:2]] == [HOSTILE, "</dd><b>"]
    assert "東京" in page.xpath("//table[@class='map']")[0].text_content()
    score = bleu(Translator(tiny_model, threads=1).translate(sources), references, "fr")
    assert page.xpath("//table[@class='scores']//td")[0].text == f"{score:.2f}"


def altered(model, folder, target_lang="fr", **provenance):
    config = json.loads((shutil.copytree(model, folder) / "config.json").read_bytes())
    config["text"]["target_lang"] = target_lang
    config["provenance"] |= provenance
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def sections(page):
    """Each section's runs, by their letters, with a star for the best."""
    rows = (table.xpath("tr") for table in page.find_class("scores"))
    return ["".join(row.text_content()[0] + ("*" if row.get("class") else "") for row in each) for each in rows]


def test_only_like_is_compared_and_the_best_is_marked(tiny_model, tmp_path):
    page = report(
        tmp_path,
        altered(tiny_model, tmp_path / "a", scores={"bleu": 30.0}, data=["news.tmx"], pairs=12345, parent="bundled"),
        altered(tiny_model, tmp_path / "b", "de", scores={"bleu": 90.0}),
        altered(tiny_model, tmp_path / "c", scores={"bleu": 30.1}),
        altered(tiny_model, tmp_path / "d", scores={"bleu": 80.0}, validation_hash="another"),
    )
    assert sections(page) == ["AC*", "B", "D"] and page.find_class("warning")
    assert page.xpath("//h2")[1].text.startswith("English to German, on ")
    facts = [cell.text_content() for cell in page.xpath("//table[@id='runs']/tr[1]/td")]
    assert (
        facts[:3] == ["English to French", "12,345 pairs from news.tmx", "bundled"]
        and "1+1 LSTM layers of 48" in facts[3]
    )
    for figure in page.xpath("(//section)[1]//figure"):
        assert [each.text_content() for each in figure.xpath(".//li")] == [
            f"A{tmp_path / 'a'}",
            f"C{tmp_path / 'c'} ★ best",
        ]


def test_an_older_run_is_compared_where_its_log_shows_the_same_validation_set(tiny_model, tmp_path):
    same, other = (altered(tiny_model, tmp_path / name, command="", validation_hash="", scores={}) for name in "ab")
    (other / "metrics.jsonl").write_text(
        (other / "metrics.jsonl").read_text().replace('"source": "', '"source": "So. ')
    )
    assert [each.replace("*", "") for each in sections(report(tmp_path, same, other, tiny_model))] == ["AC", "B"]


def test_a_test_set_scores_only_the_runs_of_its_languages(tiny_model, tmp_path):
    folders = altered(tiny_model, tmp_path / "german", "de"), tiny_model
    test = runs.TestSet("test", *map(list, zip(*pairs(8, seed=3), strict=True)))
    with pytest.raises(Seq2SeqError, match="suits only one pair"):
        report(tmp_path, *folders, test=test)
    assert sections(report(tmp_path, *folders, test=test._replace(languages=Languages("eng", "fr")))) == ["B", "A", "B"]


def test_close_runs_stay_apart_and_the_numbers_over_bars_are_scores(tiny_model, monkeypatch):
    monkeypatch.setattr(charts, "_chart", lambda title, note, runs, axes: axes)
    twins = [read_run(tiny_model, number) for number in range(3)]
    scores, bars, *_ = charts.charts(*comparisons(twins))
    heights = sorted(text.get_position()[1] for text in scores.texts)
    assert len({line.get_marker() for line in scores.lines}) == 3 and min(np.diff(heights)) > 0.05
    assert [text.get_text() for text in bars.texts] == [f"{band['bleu']:.1f}" for band in twins[0].validation.bands] * 3


def test_a_run_in_progress(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "run", ignore=shutil.ignore_patterns("*.safetensors", "*.jsonl"))
    assert "Nothing has been logged" in report(tmp_path, folder).text_content()
    records = [{"step": n, "epoch": n, "seconds": n * n, "target_tokens": 300 * n, "loss": 1.0} for n in (1, 2)]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records) + '{"step": 3, "ep')
    assert read_run(folder).speeds() == [(1, 300), (2, 100)]
    assert report(tmp_path, folder).xpath("//img/@alt") == ["Loss", "Speed"]


def test_a_model_without_attention_beside_a_language_model(tmp_path):
    (tmp_path / "text").write_text("\n".join(source for source, _ in pairs(300, seed=1)))
    plain = train(model=tmp_path / "plain", pairs=pairs(200, seed=1), attention=False, **SMALL)
    language = train_lm(model=tmp_path / "lm", text=tmp_path / "text", hidden=16, max_steps=2, threads=1)
    page = report(tmp_path, plain, language)
    assert page.xpath("//img/@alt") == [
        "BLEU",
        "BLEU by length",
        "Loss",
        "Speed",
        "Bits per character",
        "Loss",
        "Speed",
    ]
    assert page.xpath("//article") and not page.xpath("//table[@class='map']")


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(Seq2SeqError, match="is not a model"):
        report(tmp_path, tmp_path)
    for name, text in (("a", "1\n2\n"), ("b", "1\n")):
        (tmp_path / name).write_text(text)
    with pytest.raises(Seq2SeqError, match="line counts differ"):
        read_test_set(tmp_path / "a", tmp_path / "b")
    assert not (tmp_path / "report.html").exists()
