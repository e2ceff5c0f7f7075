"""Whom the server answers, and what it refuses."""

import signal
import socket
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from owleye.io import read_known
from owleye.io.known_file import KnownFile
from owleye.review import Session, create_app, listen

TOKEN = {"Authorization": "token secret"}
MARK = {"changes": [{"id": "7", "label": 1}]}


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known.csv"


@pytest.fixture
def client(analysis, known):
    return create_app(Session(analysis, KnownFile(known, analysis.graph)), "secret", "cookie").test_client()


def test_the_address_with_the_token_lets_a_browser_in_from_then_on(client, known, graph):
    assert [client.get(path).status_code for path in ("/", "/?token=", "/?token=wrong", "/?token=é")] == [
        403
    ] * 4
    assert client.post("/api/change", json=MARK).status_code == 403 and not known.exists()
    response = client.get("/?token=secret")
    assert (
        "secret" not in response.text
        and "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    )
    assert {"HttpOnly", "SameSite=Strict"} <= set(response.headers["Set-Cookie"].split("; "))
    assert client.get("/").status_code == client.post("/api/change", json=MARK).status_code == 200
    assert read_known(known, graph) == {7: 1}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example:80"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_is_refused_even_with_the_token(client, known, headers):
    assert client.get("/", headers=TOKEN | headers).status_code == 403
    assert client.post("/api/change", json=MARK, headers=TOKEN | headers).status_code == 403
    assert not known.exists()


def test_neither_a_link_nor_a_form_can_mark(client, known):
    assert client.get("/api/change", headers=TOKEN).status_code == 405
    assert (
        client.post(
            "/api/change", data='{"changes": []}', content_type="text/plain", headers=TOKEN
        ).status_code
        == 415
    )


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("change", {"changes": [{"id": "7", "label": 1}, {"id": "<b>", "label": 1}]}, "has no node '<b>'"),
        ("change", {"changes": [{"id": "7", "label": 2}]}, "must be 1, 0 or null"),
        ("change", {"changes": [{"id": "7", "label": 1, "note": "x" * 2001}]}, "at most 2,000"),
        ("change", {"changes": [{"id": "7", "label": 1, "note": "\0"}]}, "would not read back"),
        ("change", {"changes": [7]}, "not a request"),
        ("queue", {"top": -1}, "top must be"),
        ("node", [], "not a request"),
    ],
)
def test_a_bad_request_gets_plain_text_and_changes_nothing(client, known, name, body, message):
    response = client.post(f"/api/{name}", json=body, headers=TOKEN)
    assert (response.status_code, response.mimetype) == (400, "text/plain") and message in response.text
    assert not known.exists()


def test_marks_of_nodes_that_the_graph_lacks_stay_and_can_be_taken_back(analysis, known):
    known.write_text("node,label,note\ngone,1,last month\n")
    session = Session(analysis, KnownFile(known, analysis.graph))
    session.change(MARK["changes"])
    assert read_known(known, analysis.graph) == {"gone": 1, 7: 1}
    assert session.change([{"id": "gone", "label": None}])["marks"] == [
        {"id": "7", "label": 1},
        {"id": "gone", "label": None, "note": "last month"},
    ]


def test_a_port_in_use_is_named():
    with listen(0) as taken, pytest.raises(ValueError, match="give another with --port"):
        listen(taken.getsockname()[1])


def test_the_command_listens_on_loopback_only_and_stops_cleanly(start_server, transfers, tmp_path):
    process, address = start_server(transfers, folder=tmp_path)
    listening = [
        it.laddr for it in psutil.Process(process.pid).net_connections() if it.type == socket.SOCK_STREAM
    ]
    assert listening == [("127.0.0.1", urlsplit(address).port)]
    with build_opener(ProxyHandler({})).open(address) as response:
        assert b"OwlEye review" in response.read()
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) in (0, 128 + signal.SIGTERM) and list(tmp_path.iterdir()) == []
