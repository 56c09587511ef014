import http.client
import json
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

from examples.numbers_and_dates import pairs
from seq2seq.serving.access import Access
from seq2seq.serving.app import make_app
from seq2seq.serving.forms import Limits
from seq2seq.serving.server import listen, make_server
from tests.support import COMMAND, environment

SENTENCES = [source for source, _ in pairs(64, seed=7)]
ENGLISH_TO_FRENCH = {"source": "en", "target": "fr"}
PATIENCE = 120  # seconds, after which a test has hung


@contextmanager
def serving(*served, port=0, most_characters=5000, most_file_bytes=200_000, **access):
    """A server on a thread, and its port."""
    with listen("127.0.0.1", port) as listener:
        server = make_server(Access(**access).guard(make_app(served, Limits(most_characters, most_file_bytes))))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command(*options):
    """The real command, and its port."""
    arguments = [*COMMAND, "serve", "--port", "0", "--threads", "1", *map(str, options)]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=environment()) as process:
        try:
            address = next(filter(None, (re.search(r"Serving on \S+:(\d+)", line) for line in process.stderr)))
            yield process, int(address[1])
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def send(port, body=None, path="/translate", method="POST", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        content = response.read()
        parsed = json.loads(content) if response.headers["content-type"] == "application/json" else None
        return SimpleNamespace(status=response.status, json=parsed, content=content, headers=response.headers)


def get(port, path, **headers):
    return send(port, path=path, method="GET", **headers)


def ask(port, **fields):
    return send(port, json.dumps(ENGLISH_TO_FRENCH | fields), content_type="application/json")


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def request_bytes(**fields):
    body = json.dumps(ENGLISH_TO_FRENCH | fields).encode()
    return b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def relabelled(model, folder, source, target):
    """A copy of a model that names other languages."""
    config = json.loads((shutil.copytree(model, folder) / "config.json").read_bytes())
    config["text"] |= {"source_lang": source, "target_lang": target}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@contextmanager
def held(monkeypatch, longer_than=0):
    """Stalls each search of more than so many sentences until `release` is set, or its request is cancelled."""
    from seq2seq.decoding.budget import current_budget
    from seq2seq.decoding.engine import Engine

    search = Engine.search
    hold = SimpleNamespace(started=threading.Semaphore(0), ended=threading.Semaphore(0), release=threading.Event())

    def stalled(self, sources, *rest):
        if len(sources) > longer_than and (budget := current_budget.get()):
            hold.started.release()
            try:
                until(lambda: budget.spend(0) or hold.release.is_set())
            finally:
                hold.ended.release()
        return search(self, sources, *rest)

    monkeypatch.setattr(Engine, "search", stalled)
    try:
        yield hold
    finally:
        hold.release.set()
