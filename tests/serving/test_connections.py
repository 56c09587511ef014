from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from seq2seq.serving import connections
from tests.serving.support import PATIENCE, SENTENCES, ask, connect, get, held, request_bytes, send, serving

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"  # but for the blank line


def until_closed(client):
    received = b""
    with suppress(ConnectionError):
        while piece := client.recv(65536):
            received += piece
    return received


def test_idle_connections_give_way_to_a_request(port, monkeypatch):
    monkeypatch.setattr(connections, "most_connections", lambda: 20)
    monkeypatch.setattr(connections, "HEADER_SECONDS", 2 * PATIENCE)
    with ExitStack() as stack:
        idle = [stack.enter_context(connect(port)) for _ in range(60)]
        assert ask(port, q=SENTENCES[0]).status == 200
        assert until_closed(idle[0]) == b""


def test_a_silent_or_stalled_client_is_timed_out_but_a_waiting_one_is_not(pair, monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 1)
    monkeypatch.setattr(connections, "BODY_SECONDS", 1)
    with serving(pair) as port, ThreadPoolExecutor() as pool, held(monkeypatch) as hold, ExitStack() as stack:
        waiting = pool.submit(ask, port, q=SENTENCES[0])
        assert hold.started.acquire(timeout=PATIENCE)
        starts = [b"", b"POST /translate HTTP/1.1\r\nHo", request_bytes(q="a")[:-1], HEALTH + b"\r\nG"]
        clients = [stack.enter_context(connect(port)) for _ in starts]
        for client, start in zip(clients, starts, strict=True):
            client.sendall(start)
        assert [until_closed(client)[:12] for client in clients] == [b"", b"", b"HTTP/1.1 408", b"HTTP/1.1 200"]
        hold.release.set()
        assert waiting.result().status == 200


def test_when_every_connection_is_at_work_a_new_one_is_told_to_wait(pair, monkeypatch):
    monkeypatch.setattr(connections, "most_connections", lambda: 1)
    with serving(pair) as port, ThreadPoolExecutor() as pool, held(monkeypatch) as hold:
        waiting = pool.submit(ask, port, q=SENTENCES[0])
        assert hold.started.acquire(timeout=PATIENCE)
        assert get(port, "/health").status == 429
        hold.release.set()
        assert waiting.result().status == 200


def test_huge_headers_are_refused(port):
    assert get(port, "/health", cookie="a" * 60_000).status == 200
    for size in (150_000, 50_000_000):
        response = get(port, "/health", cookie="a" * size)
        assert response.status == 431 and "100,000 bytes" in response.json["error"]
    assert send(port, path="/translate?q=" + "a" * 200_000).status == 431


def test_endless_trailers_and_pipelines_are_cut_off(port):
    chunked = (
        b"POST /translate HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + b"a: b\r\n" * 50_000
    )
    for flood in chunked, (HEALTH + b"\r\n") * 5000:
        with connect(port) as client:
            with suppress(ConnectionError):
                client.sendall(flood)
            assert until_closed(client).count(b"200 OK") < 5000
    with connect(port) as client:
        client.sendall(request_bytes(q=SENTENCES[0]) * 3 + HEALTH + b"Connection: close\r\n\r\n")
        assert until_closed(client).count(b"200 OK") == 4
