import asyncio
import http.client
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator
from seq2seq.commands.extras import require_extra
from seq2seq.documents.passages import translate_passages
from seq2seq.serving.batcher import Batcher
from seq2seq.serving.html_text import html_passage

pytest.importorskip("fastapi")
uvicorn = pytest.importorskip("uvicorn")

from seq2seq.serving import app  # noqa: E402

SENTENCES = [source for source, _ in pairs(64, seed=7)]
ENGLISH_TO_FRENCH = {"source": "en", "target": "fr"}


@contextmanager
def serving(translator, **options):
    with app.listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(
            uvicorn.Config(app.make_app(translator, most_characters=5000, **options), log_config=None)
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def translator(tiny_model):
    return Translator(tiny_model, threads=1)


@pytest.fixture(scope="module")
def port(translator):
    with serving(translator, origins=["http://app.test"]) as port:
        yield port


def send(port, body=None, path="/translate", method="POST", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return SimpleNamespace(status=response.status, json=json.loads(response.read()), headers=response.headers)


def ask(port, **fields):
    return send(port, json.dumps(ENGLISH_TO_FRENCH | fields), content_type="application/json")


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


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            "<p class=a>One\n <b>two</b> &amp; <code>x<y></code></p>",
            "<p class=a>«One <b>two</b> &amp; <code>x<y></code>»</p>",
        ),
        ("<![x><p TITLE='a>b'></P><a <a ", None),
        ("<li>a<br>b &lt;script&gt;", "<li>«a»<br>«b &lt;script&gt;»"),
        ("<!DOCTYPE html><script>a<b</script><!-- c --><div translate=no><div>d</div>e</div><pre>\n f", None),
    ],
)
def test_html_keeps_its_markup(page, expected):
    assert translate_passages([html_passage(page)], lambda lines: [f"«{x}»" for x in lines]) == [expected or page]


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


def test_only_named_sites_may_call(port):
    for origin, allowed in (("http://app.test", "http://app.test"), ("http://other.test", None)):
        assert (
            send(port, path="/languages", method="GET", origin=origin).headers["access-control-allow-origin"] == allowed
        )


def test_overload_is_refused_while_the_model_is_busy(monkeypatch):
    monkeypatch.setattr(app, "QUEUE_WEIGHT", 0)
    started, release = threading.Semaphore(0), threading.Event()

    def translate(lines, beam):
        started.release()
        release.wait(120)
        return lines

    stuck, text = SimpleNamespace(source_lang=None, target_lang=None, translate=translate), "a" * 4000
    with serving(stuck) as port, ThreadPoolExecutor(2) as pool:
        accepted = []
        for _ in range(2):
            accepted.append(pool.submit(ask, port, q=text))
            assert started.acquire(timeout=120)
        refused = ask(port, q=text)
        release.set()
        assert (refused.status, refused.headers["retry-after"]) == (429, "1")
        assert [each.result().status for each in accepted] == [200, 200]
        assert ask(port, q=text).json == {"translatedText": text}


def test_jobs_share_batches_and_fail_alone():
    batches = []

    def work(jobs):
        batches.append(jobs)
        return [12 // job for job in jobs]

    async def submit():
        batcher = Batcher(work, batch=3, capacity=9)
        return await asyncio.gather(*(batcher.submit(job, 1) for job in (1, 2, 3, 0, 4)), return_exceptions=True)

    *first, failed, last = asyncio.run(submit())
    assert (first, type(failed), last) == ([12, 6, 4], ZeroDivisionError, 3)
    assert [1, 2, 3] in batches and [0, 4] in batches


def test_a_port_in_use_and_a_missing_extra_are_explained(cli, tiny_model, port):
    assert b"Choose another --port" in cli("serve", "--model", tiny_model, "--port", port, status=1).stderr
    with pytest.raises(Seq2SeqError, match=r'needs not_installed.*pip install "\.\[serve\]"'):
        require_extra("serve", "json", "not_installed")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_translates_as_you_type(port, translator):
    playwright = pytest.importorskip("playwright.sync_api")
    best, second = translator.nbest(SENTENCES[:1], 4)[0][:2]
    address, requests, errors = f"http://127.0.0.1:{port}/", [], []
    playwright.expect.set_options(timeout=120_000)
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.get_by_label("English").press_sequentially(SENTENCES[0][-5:])
        page.get_by_label("English").fill(SENTENCES[0])
        playwright.expect(page.get_by_label("French")).to_have_text(best.text)
        playwright.expect(page.locator("#attention td")).to_have_count(len(best.tokens) * len(best.source_tokens))
        page.get_by_role("button").nth(1).click()
        playwright.expect(page.get_by_label("French")).to_have_text(second.text)
        page.get_by_label("English").fill("We sold <img src=x> hats.")
        playwright.expect(page.get_by_label("French")).to_contain_text("<img src=x>")
        assert page.locator("img").count() == 0
    assert not errors and all(url.startswith(address) for url in requests)
