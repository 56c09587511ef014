import pytest

from seq2seq import Seq2SeqError
from seq2seq.corpora.languages import Languages
from seq2seq.serving.pairs import find_pair, known_code, load_pairs
from tests.serving.support import SENTENCES, ask, get, relabelled, serving


@pytest.fixture
def load(tiny_model, tmp_path):
    def load(*languages, unnamed=(), **options):
        folders = [relabelled(tiny_model, tmp_path / str(len([*tmp_path.iterdir()])), *each) for each in languages]
        return load_pairs(folders, Languages(*unnamed), threads=1, **options)

    return load


def test_codes_are_those_that_clients_know():
    codes = {"eng": "en", "fra_Latn": "fr", "pt_br": "pt-BR", "zho_Hant": "zh-Hant", "hsb": "hsb", "formal": "formal"}
    assert {code: known_code(code) for code in codes} == codes


def test_pairs_are_served_side_by_side_each_with_its_own_terms(load, tmp_path):
    (tmp_path / "terms.tsv").write_text("hats\tHüte\n", "utf-8")
    pairs = load(("eng", "fra"), ("en", "de"), ("en", "fr"), ("es", "fr"), glossaries=[f"en-de={tmp_path}/terms.tsv"])
    assert [len(pair.translator._engine.models) for pair in pairs] == [2, 1, 1]
    with serving(*pairs) as port:
        assert get(port, "/languages").json == [
            {"code": "en", "name": "English", "targets": ["fr", "de"]},
            {"code": "es", "name": "Spanish", "targets": ["fr"]},
            {"code": "fr", "name": "French", "targets": []},
            {"code": "de", "name": "German", "targets": []},
        ]
        assert "Hüte" in ask(port, q="We sold two hats.", source="auto", target="de").json["translatedText"]
        assert "Hüte" not in ask(port, q="We sold two hats.").json["translatedText"]
        assert "one of en, es" in ask(port, q="a", source="auto").json["error"]
        assert "es to de is not supported" in ask(port, q="a", source="es", target="de").json["error"]
    with pytest.raises(Seq2SeqError, match=r"--glossary en-fr=terms\.tsv or --glossary en-de=terms\.tsv"):
        load(("en", "fr"), ("en", "de"), glossaries=["terms.tsv"])


def test_the_closest_variety_is_chosen(pair):
    pairs = [pair._replace(target=code) for code in ("pt-BR", "pt", "zh-Hant")]
    asked = ["pt_br", "por", "pt-PT", "zh"]
    assert [find_pair(pairs, "en", code).target for code in asked] == ["pt-BR", "pt", "pt", "zh-Hant"]


def test_a_region_chooses_the_script_that_it_writes(pair):
    pairs = [pair._replace(target=code) for code in ("zh", "zh-Hant", "sr", "sr-Latn")]
    wanted = {"zh-TW": "zh-Hant", "zh_hk": "zh-Hant", "zh-CN": "zh", "zh-Hans-TW": "zh", "sr-Latn-RS": "sr-Latn"}
    assert {code: find_pair(pairs, "en", code).target for code in wanted} == wanted


def test_clients_find_a_model_that_names_no_languages(load):
    with serving(*load((None, "und"))) as port:
        languages = {each["code"]: each["targets"] for each in get(port, "/languages").json}
        assert "und" not in languages and "fr" in languages["en"]
        assert ask(port, q=SENTENCES[0]).status == ask(port, q=SENTENCES[0], target="und").status == 200
    assert [*map(str, load((None, None), ("en", "fr"), unnamed=("deu", "hsb")))] == ["de to hsb", "en to fr"]
    assert [*map(str, load((None, None), ("en", "fr")))] == ["en to fr"]
    with pytest.raises(Seq2SeqError, match="does not name its languages"):
        load((None, None), ("en", "fr"), ("en", "de"))
