import json
import shutil

import pytest
from lxml import html

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, train, train_lm
from seq2seq.evaluation import bleu

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

from seq2seq.evaluation import read_test_set
from seq2seq.report import runs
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
    assert page.xpath("//img/@alt") == ["Loss", "BLEU", "Speed", "BLEU by length"]
    assert all(link.startswith("data:") for *_, link, _ in page.iterlinks())
    assert len(page.xpath("//article")) == len(page.xpath("//table[@class='map']")) == 6


def test_a_test_set_is_scored_and_hostile_text_stays_text(tiny_model, tmp_path):
    sources, references = map(list, zip((HOSTILE, "</dd><b>"), *pairs(8, seed=3), strict=True))
    for name, lines in (("test.en", sources), ("test.fr", references)):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    folder = shutil.copytree(tiny_model, tmp_path / "$^^$ 東京 &amp;")
    page = report(
        tmp_path, folder, test=runs.TestSet("test.en", *read_test_set(tmp_path / "test.en", tmp_path / "test.fr"))
    )
    assert not page.xpath("//script") and page.xpath("//bdi")[0].text == str(folder)
    assert [each.text for each in page.xpath("//dd")[0:3:2]] == [HOSTILE, "</dd><b>"]
    assert "東京" in page.xpath("//table[@class='map']")[0].text_content()
    score = bleu(Translator(tiny_model, threads=1).translate(sources), references, "fr")
    assert page.xpath("//table[@id='runs']//td")[-1].text == f"{score:.2f}"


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
    assert page.xpath("//img/@alt") == ["Loss", "BLEU", "Bits per character", "Speed", "BLEU by length"]
    assert page.xpath("//article") and not page.xpath("//table[@class='map']")


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(Seq2SeqError, match="is not a model"):
        report(tmp_path, tmp_path)
    for name, text in (("a", "1\n2\n"), ("b", "1\n")):
        (tmp_path / name).write_text(text)
    with pytest.raises(Seq2SeqError, match="line counts differ"):
        read_test_set(tmp_path / "a", tmp_path / "b")
    assert not (tmp_path / "report.html").exists()
