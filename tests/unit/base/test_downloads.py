import hashlib
import stat
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random

import pytest

from leaklens.base import downloads
from leaklens.base.downloads import download
from leaklens.base.errors import InputError

CONTENT = Random(0).randbytes(200_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next step of the server's script: a status, or bytes to stop after."""

    def do_GET(self):
        server = self.server
        server.ranges.append(self.headers["Range"])
        step = server.script.pop(0) if server.script else {}
        if "status" in step:
            self.send_response(step["status"])
            if "retry_after" in step:
                self.send_header("Retry-After", step["retry_after"])
            self.end_headers()
            return
        start, size = 0, len(server.content)
        if self.headers["Range"] and server.resumes and self.headers["If-Range"] == server.tag:
            start = int(self.headers["Range"][6:-1])
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        if server.tag:
            self.send_header("ETag", server.tag)
        self.send_header("Content-Length", str(size - start))
        self.end_headers()
        self.wfile.write(server.content[start:][: step.get("stop_after")])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloads, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.tag, server.resumes = CONTENT, '"one"', True
        server.script, server.ranges = [], []
        server.address = f"http://127.0.0.1:{server.server_port}/data.zip"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def target(tmp_path):
    return tmp_path / "downloads" / "data.zip"


def test_a_broken_transfer_goes_on_where_it_ended(server, target):
    server.script = [{"stop_after": 1000}] * 6 + [{"status": 503}]
    notes = download(server.address, target, sha256=SHA256.upper(), private=True)
    assert target.read_bytes() == CONTENT
    assert server.ranges == [None, *(f"bytes={n}000-" for n in (1, 2, 3, 4, 5, 6, 6))]
    assert notes == {
        "address": server.address,
        "sha256": SHA256,
        "bytes": 200_000,
        "verified": True,
    }
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("change", ["nothing", "file", "no_ranges", "no_tag"])
def test_a_later_run_resumes_only_the_same_file(server, target, change):
    server.tag = None if change == "no_tag" else server.tag
    server.script = [{"stop_after": 5000}, {"status": 404}]
    with pytest.raises(InputError):
        download(server.address, target)
    assert not target.exists()
    if change in ("file", "no_tag"):
        server.content, server.tag = CONTENT[::-1], server.tag and '"two"'
    server.resumes = change != "no_ranges"
    download(server.address, target)
    assert target.read_bytes() == server.content
    assert server.ranges[-1] == (None if change == "no_tag" else "bytes=5000-")


def test_a_corrupt_piece_from_before_is_fetched_again(server, target):
    server.content, server.script = CONTENT[::-1], [{"stop_after": 5000}, {"status": 404}]
    with pytest.raises(InputError):
        download(server.address, target, sha256=SHA256)
    server.content = CONTENT
    download(server.address, target, sha256=SHA256)
    assert target.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("script", "content", "message"),
    [
        ([{"status": 404}], CONTENT, "answered 404"),
        ([{"status": 503}] * 9, CONTENT, "answered 503"),
        ([{"stop_after": 0}] * 9, CONTENT, "broke off"),
        ([], CONTENT[1:], "its sha256 is"),
        ([], b"<!DOCTYPE html>Please log in", "a web page"),
    ],
    ids=lambda _: "",
)
def test_a_failure_leaves_nothing_and_names_the_way_out(server, target, script, content, message):
    server.script, server.content = script, content
    address = server.address.replace("//", "//user:secret@") + "?token=secret"
    with pytest.raises(InputError, match=f"{message}.*another address.*path") as error:
        download(address, target, sha256=SHA256)
    assert "secret" not in str(error.value)
    assert not list(target.parent.iterdir())


def test_a_local_path_stands_in_for_an_address(tmp_path, target):
    copy = tmp_path / "my copy.zip"
    with pytest.raises(InputError, match="no such file"):
        download(str(copy), target)
    copy.write_bytes(CONTENT)
    with pytest.raises(InputError, match="its sha256 is"):
        download(str(copy), target, sha256="0" * 64)
    assert not target.exists()
    download(copy.as_uri(), target, sha256=SHA256)
    assert target.read_bytes() == CONTENT


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(server, target, monkeypatch):
    pauses = []
    monkeypatch.setattr(downloads.time, "sleep", pauses.append)
    asked = ["7", formatdate(time.time() + 100, usegmt=True), "soon"]
    server.script = [{"status": 429, "retry_after": pause} for pause in asked]
    download(server.address, target, sha256=SHA256)
    assert pauses == pytest.approx([7, 100, 0], abs=10) and pauses[0] == 7
    server.script = [{"status": 429, "retry_after": "7200"}]
    with pytest.raises(InputError, match="asks to wait 120 minutes"):
        download(server.address, target)
