import signal
import sys

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError
from seq2seq.commands.extras import require_extra
from seq2seq.serving import server
from tests.serving.support import PATIENCE, command, connect, get, request_bytes


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to send")
def test_sigterm_waits_for_the_requests_under_way_but_not_for_idle_clients(tiny_model):
    text = "\n".join(source for source, _ in pairs(900, seed=2))[:45_000]
    with command("--model", tiny_model) as (process, port), connect(port) as a, connect(port) as b, connect(port):
        for client in a, b:
            client.sendall(request_bytes(q=text))
        assert get(port, "/health", host="other.test").status == 403  # so it has read both by now
        process.send_signal(signal.SIGTERM)
        for client in a, b:
            answer = client.makefile("rb").read()
            assert answer.startswith(b"HTTP/1.1 200") and answer.count(rb"\n") == text.count("\n")
        assert process.wait(PATIENCE) in (0, -signal.SIGTERM) and process.stderr.read() == ""


def test_a_port_in_use_is_explained(cli, tiny_model, port, monkeypatch):
    message = cli("serve", "--model", tiny_model, "--port", port, status=1).stderr.decode()
    assert f"another program is using port {port}. Choose another --port" in message
    monkeypatch.setattr(server, "AIRPLAY_PORTS", [port])
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(Seq2SeqError, match="AirPlay Receiver"):
        server.listen("127.0.0.1", port)


def test_a_missing_extra_is_explained():
    with pytest.raises(Seq2SeqError, match=r'needs not_installed.*pip install "\.\[serve\]"'):
        require_extra("serve", "json", "not_installed")
