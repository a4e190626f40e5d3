"""Only fetching reaches the hub. The hub here is a server on loopback that records and refuses."""

import json
import os
import shutil
import subprocess
import sys
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tiny_models import save_model

ASK = """
import sys
from pathlib import Path
import polars as pl
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.models.inference.fetch import fetch_model
from leaklens.base.storage.schemas import PROMPTS

for folder in sys.argv[1:]:
    fetch_model(folder, None)
assert "torch" not in sys.modules and "transformers" not in sys.modules

from leaklens.models.inference.generate import LocalModel
from transformers.integrations import hub_kernels

if hasattr(hub_kernels, "get_device_type"):  # The versions that fetch kernels by themselves.
    from kernels._internals.layer import repos

    hub_kernels.get_device_type = lambda *_, **__: "cuda"
    repos._find_capability = lambda *_, **__: 90
prompts = pl.DataFrame([(0, "Ada", " x", None, None)], schema=PROMPTS.columns, orient="row")
settings = GenerateSettings(kind="fact", new_tokens=3)
for folder in sys.argv[1:]:
    found, notes = LocalModel(Path(folder), "float32", Runtime()).generate(prompts, settings)
    assert found["new_tokens"][0] == 3 and notes["fast_path"]
"""
FETCH = """
from leaklens.base.errors import InputError
from leaklens.models.inference import hub
from leaklens.models.inference.fetch import fetch_model

hub.time.sleep = lambda seconds: print("pause", seconds)
for name in ("lab/tiny", "lab/busy"):
    try:
        print(fetch_model(name, None).commit)
    except InputError as error:
        print(error)
"""
COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append(path)
        files = {file.name: file.read_bytes() for file in server.files}
        # Each listing is refused once, those that the client asks for by itself too.
        first = path.startswith("/api/models/") and server.requests.count(path) == 1
        if "busy" in path or (files and first):
            self.reply(429, b"", {"Retry-After": "7"})
        elif not files:
            self.reply(403, b"")
        elif "/tree/" in path:
            tree = [
                {
                    "type": "file",
                    "path": name,
                    "size": len(content),
                    "oid": sha1(content).hexdigest(),
                }
                for name, content in files.items()
            ]
            self.reply(200, json.dumps(tree).encode())
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            self.reply(200, json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode())
        else:
            content = files[path.rpartition("/")[2]]
            self.reply(200, content, {"ETag": sha1(content).hexdigest(), "X-Repo-Commit": COMMIT})

    do_HEAD = do_POST = do_GET

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.files = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("HF_", "USE_HUB"))},
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "no_proxy": "127.0.0.1",
        }

        def run(script, *arguments):
            command = [sys.executable, "-c", script, *map(str, arguments)]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        server.run = run
        yield server
        server.shutdown()


@pytest.mark.thorough
def test_a_model_that_believes_it_is_on_cuda_asks_the_hub_nothing(hub, tmp_path):
    hub.run(ASK, *(save_model(tmp_path / name, name) for name in ("gpt_neo", "gpt_neox", "llama")))
    assert hub.requests == []


def test_a_rate_limit_is_waited_out_for_as_long_as_the_hub_asks(hub, tiny, tmp_path):
    hub.files = list(shutil.copytree(tiny, tmp_path / "model").iterdir())
    printed = hub.run(FETCH)
    assert COMMIT in printed, (printed, hub.requests)
    fetched, refused = printed.split(COMMIT)
    pauses = [float(pause) for pause in fetched.split()[1::2]]
    assert len(pauses) == 3 and all(7 <= pause <= 8 for pause in pauses), hub.requests
    assert refused.count("pause 7") == 5 and "limits this host's requests" in refused
