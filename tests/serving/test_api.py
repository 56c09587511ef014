import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from seq2seq.serving.answers import links
from tests.serving.support import ENGLISH_TO_FRENCH, SENTENCES, ask, command, get, send


def test_the_public_client_works(port, translator):
    client = pytest.importorskip("libretranslatepy").LibreTranslateAPI(f"http://127.0.0.1:{port}", api_key="any")
    assert client.translate(SENTENCES[0], "en", "fr") == translator.translate(SENTENCES[:1])[0]
    assert client.detect("Hello") == [{"language": "en", "confidence": 0}]
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["fr"]},
        {"code": "fr", "name": "French", "targets": []},
    ]


def test_every_client_gets_its_own_answer(port, translator):
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda text: ask(port, q=text).json, SENTENCES))
    assert answers == [{"translatedText": text} for text in translator.translate(SENTENCES)]


def test_lists_lines_and_detection(port, translator):
    first, second = translator.translate(SENTENCES[:2])
    answer = ask(port, q=[f" {SENTENCES[0]}\r\n\n{SENTENCES[1]}\n", ""], source="auto", target="FR-ca").json
    assert answer["translatedText"] == [f" {first}\r\n\n{second}\n", ""]
    assert [each["language"] for each in answer["detectedLanguage"]] == ["en", "en"]
    assert ask(port, q="<p title='\ud83d'>", format="html").json == {"translatedText": "<p title='\ud83d'>"}


def test_fields_may_come_in_any_kind_of_form(port):
    fields = ENGLISH_TO_FRENCH | {"q": "東京"}
    parts = "".join(f'--x\r\nContent-Disposition: form-data; name="{k}"\r\n\r\n{v}\r\n' for k, v in fields.items())
    answers = [
        send(port, f"{parts}--x--\r\n".encode(), content_type="multipart/form-data; boundary=x"),
        send(port, "q=東京&source=en&target=fr&alternatives=&format=".encode()),
        send(port, json.dumps(fields), content_type="application/x-www-form-urlencoded"),
        send(port, path="/translate?q=%E6%9D%B1%E4%BA%AC&source=en&target=fr"),
    ]
    assert [each.json for each in answers] == [{"translatedText": "東京"}] * 4


def test_alternatives_and_attention(port, translator):
    best, *others = translator.nbest(SENTENCES[:1], 3, alignments=True)[0]
    answer = ask(port, q=SENTENCES[0], alternatives=2, attention=True).json
    assert [answer["translatedText"], *answer["alternatives"]] == [best.text, *(each.text for each in others)]
    (drawn,), _, _ = answer["attention"]
    assert (drawn["source"], drawn["target"]) == (best.source_tokens, best.tokens)
    assert drawn["weights"][0] == pytest.approx(best.attention[0][0], abs=0.01)
    assert [len(each) for each in ask(port, q=[SENTENCES[0], "---"], alternatives=1).json["alternatives"]] == [1, 0]


def test_html_is_read_as_a_browser_reads_it(port, translator):
    a, b, c = SENTENCES[:3]
    page = '<ul><li translate="no">{}<li>{}</ul><a href="/notranslate-policy">{}</a><script>x<y</script>'
    answer = ask(port, q=[page.format(a, b, c), "<![x><p TITLE='>'></P><a <a "], format="html", alternatives=1).json
    assert answer["translatedText"] == [page.format(a, *translator.translate([b, c])), "<![x><p TITLE='>'></P><a <a "]
    assert answer["alternatives"] == [[], []]


def test_details_give_each_sentence_its_doubts_and_links(port, translator):
    text = f"{SENTENCES[0]}\r\n\n  {SENTENCES[1]}"
    answer = ask(port, q=text, details="words").json
    assert answer["translatedText"] == ask(port, q=text).json["translatedText"]
    (details,) = answer["details"]
    assert [(each["source"], each["text"]) for each in details] == [
        *zip(SENTENCES, translator.translate(SENTENCES[:2]), strict=False)
    ]
    for each in details:
        assert 0 < each["confidence"] <= 1 and isinstance(each["doubts"], list)
        assert {j for _, j in each["links"]} == set(range(len(each["words"])))
    assert "links" not in ask(port, q=text, details="sentences").json["details"][0][0]


def test_a_sentence_that_the_model_never_read_has_its_doubts_too(port):
    (details,) = ask(port, q=f"東京に行く\n{SENTENCES[0]}", details="words").json["details"]
    assert [(each["source"], "links" in each) for each in details] == [("東京に行く", False), (SENTENCES[0], True)]
    assert details[0]["doubts"]


def test_syntax_that_spans_lines_is_kept_with_details_too(port):
    message = "{n, plural,\n one {We sold a hat.}\n other {We sold hats.}}"
    for fields in {}, {"details": "words", "alternatives": 2}:
        assert re.fullmatch(
            r"{n, plural,\n one {.+}\n other {.+}}", ask(port, q=message, **fields).json["translatedText"]
        )


def test_a_word_is_linked_to_what_it_attended_to():
    attention = [[0.5, 0.45, 0.05, 0.0], [0.0, 0.0, 0.75, 0.25]]
    assert links(attention) == [(0, 0), (1, 0), (2, 1), (3, 1)]


def test_a_memory_is_used_in_text_html_and_alternatives(tiny_model, tmp_path):
    (tmp_path / "memory.tsv").write_text("Phone\tTéléphone\n", "utf-8")
    with command("--model", tiny_model, "--memory", tmp_path / "memory.tsv") as (_, port):
        assert ask(port, q="Phone\nPhone").json == {"translatedText": "Téléphone\nTéléphone"}
        assert ask(port, q="<h1>Phone</h1>", format="html").json == {"translatedText": "<h1>Téléphone</h1>"}
        assert ask(port, q="Phone", alternatives=2).json["translatedText"] == "Téléphone"


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({}, 400, "missing q"),
        ({"q": "a", "target": None}, 400, "missing target"),
        ({"q": ["a", 1]}, 400, "list of strings"),
        ({"q": "a", "target": "de"}, 400, "en to de is not supported"),
        ({"q": "a", "source": "fr", "target": "en"}, 400, "not supported"),
        ({"q": "a", "format": "pdf"}, 400, "format"),
        ({"q": "a", "alternatives": "many"}, 400, "alternatives"),
        ({"q": "a", "alternatives": 11}, 400, "alternatives"),
        ({"q": ["a" * 2501] * 2}, 413, "5,002 characters"),
        ({"q": ["a"] * 1001}, 413, "1,000 texts"),
        ({"q": "a" * 10_000_000}, 413, "bytes"),
    ],
)
def test_refusals(port, fields, status, message):
    response = ask(port, **fields)
    assert response.status == status and message in response.json["error"]


def test_unreadable_and_oversized_bodies(port):
    for body in (b"{", b"[]", b"[" * 50_000, b'{"q": "\xe9"}'):
        assert send(port, body, content_type="application/json").status == 400
    assert send(port, b"q=caf%E9&source=en&target=fr").status == 400
    assert send(port, b"nonsense", content_type="multipart/form-data; boundary=x").status == 400
    assert send(port, iter([b"a" * 100_000] * 3)).status == 413  # chunked, with no length declared
    assert send(port, method="GET").json == {"error": "Method Not Allowed"}


def test_health(port):
    assert get(port, "/health").json == {"status": "ok"}
