import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from owleye.io import fetch as fetching
from owleye.io.fetch import Published, fetch

LISTED = dict(fetching.GRAPHS)
# The checksums of b"hello\n", from sha256sum and git hash-object.
SHA256 = "sha256:5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"
BLOB_ID = "git:ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(server.status)
            self.send_header("Content-Length", "6")
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, b"hello\n"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(fetching, "SOURCE", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setitem(fetching.GRAPHS, "cora", Published("Cora.mat", SHA256))
        monkeypatch.setitem(fetching.GRAPHS, "acm", Published("ACM.mat", BLOB_ID))
        monkeypatch.setenv("OWLEYE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("OWLEYE_MIRROR", raising=False)
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["Cora", "ACM"])
def test_a_graph_is_downloaded_once(server, tmp_path, name):
    assert fetch(name) == fetch(name) == tmp_path / "cache" / f"{name.lower()}.mat"
    assert (fetch(name).read_bytes(), server.asked) == (b"hello\n", [f"/{name}.mat"])


def test_a_damaged_copy_in_the_cache_is_replaced():
    fetch("cora").write_bytes(b"hellp\n")
    assert fetch("cora").read_bytes() == b"hello\n"


def test_a_mirror_takes_the_place_of_the_source(server, monkeypatch):
    monkeypatch.setenv("OWLEYE_MIRROR", fetching.SOURCE + "copy")
    fetch("cora")
    assert server.asked == ["/copy/Cora.mat"]


def test_the_users_own_file_is_not_overwritten(tmp_path, write):
    path = write("cora.mat", "mine")
    with pytest.raises(ValueError, match="not the published file"):
        fetch("cora", tmp_path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize("name", ["cora", "acm"])
@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(200, b"hellp\n", "checksum"), (200, b"hel", "could not be downloaded"), (404, b"absent", "404")],
)
def test_a_bad_download_is_not_kept(server, tmp_path, name, status, body, message):
    server.status, server.body = status, body
    with pytest.raises(ValueError, match=message):
        fetch(name)
    assert not list((tmp_path / "cache").iterdir())


def test_an_unknown_name_lists_the_known_ones(server):
    with pytest.raises(ValueError, match="acm, amazon, blogcatalog"):
        fetch("../cora")
    assert not server.asked


def test_each_listed_checksum_is_whole_and_its_own():
    checksums = [each.checksum for each in LISTED.values()]
    assert all(re.fullmatch("sha256:[0-9a-f]{64}|git:[0-9a-f]{40}", each) for each in checksums)
    assert len(set(checksums)) == len(checksums)


@pytest.mark.parametrize("name", ["cora", "facebook"])
def test_the_listed_checksums_match_real_files(data, name):
    assert LISTED[name].matches(data / "test" / f"{name}.mat")
