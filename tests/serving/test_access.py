import pytest

from seq2seq import Seq2SeqError
from seq2seq.serving.access import Access
from tests.serving.support import get, send, serving

FORM = "q=Two+hats.&source=en&target=fr"


@pytest.mark.parametrize("host", ["localhost:5000", "LOCALHOST", "127.0.0.1", "[::1]:80", "mt.localhost", "app.test:8"])
def test_loopback_names_and_allowed_sites_are_answered(port, host):
    assert send(port, FORM, host=host).status == 200


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "notlocalhost", "["])
def test_a_foreign_host_is_refused(port, host):
    for response in get(port, "/", host=host), send(port, FORM, host=host, origin=f"http://{host}"):
        assert response.status == 403 and "--allow-host" in response.json["error"]


@pytest.mark.parametrize("origin", ["http://other.test", "null", "https://app.test", "http://127.0.0.1:1"])
def test_another_site_cannot_post_or_read(port, origin):
    response = send(port, FORM, origin=origin, sec_fetch_site="cross-site")
    assert response.status == 403 and "--allow-origin" in response.json["error"]
    assert "access-control-allow-origin" not in get(port, "/languages", origin=origin).headers


def test_our_page_a_named_site_and_an_extension_can_post(port):
    assert send(port, FORM, origin=f"http://127.0.0.1:{port}").status == 200
    assert send(port, FORM, origin="https://proxy.test", sec_fetch_site="same-origin").status == 200
    assert send(port, FORM, origin="moz-extension://1234").status == 200
    assert send(port, FORM, origin="http://app.test").headers["access-control-allow-origin"] == "http://app.test"
    assert send(port, method="OPTIONS", origin="http://app.test", access_control_request_method="POST").status == 200


def test_the_options_as_people_type_them(pair):
    with serving(pair, origins=["https://App.test:443/page"], hosts=["Proxy.test:8080"]) as port:
        assert send(port, FORM, origin="https://app.test", host="proxy.test").status == 200
    with serving(pair, hosts=["*"]) as port:
        assert send(port, FORM, host="any.test").status == 200
        assert send(port, FORM, host="any.test", origin="http://other.test").status == 403
    with serving(pair, origins=["*"]) as port:
        assert send(port, FORM, host="any.test", origin="http://other.test").status == 200
    with pytest.raises(Seq2SeqError, match="with its scheme"):
        Access(["app.test"])
