"""A server that misbehaves on cue. tests/workflow/test_served_model.py asks a real one."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from leaklens.config.inference import GenerateSettings, Server
from leaklens.errors import InputError
from leaklens.inference import served
from leaklens.inference.served import ServedModel
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import GENERATIONS

FACTS = GenerateSettings(kind="fact", new_tokens=5)
KEY = "key-for-this-test"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(
                {**body, "key": self.headers["Authorization"], "at": time.time()}
            )
            status = server.status_for(self.path, body)
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        time.sleep(0.02)
        text = f"to {body.get('prompt') or body['messages'][-1]['content']} {body.get('seed', '')}"
        choice = {"text": text} if "prompt" in body else {"message": {"content": text}}
        answer = {"model": "theirs", "choices": [choice], "usage": {"completion_tokens": 3}}
        reply = json.dumps(answer if status == 200 else {"error": {"message": text + KEY}}).encode()
        with server.lock:
            server.open -= 1
        self.send_response(status)
        self.send_header("Retry-After", "1")
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "another service's key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.open, server.most_open = [], 0, 0
        server.lock, server.status_for = threading.Lock(), lambda path, body: 200
        endpoint = f"http://127.0.0.1:{server.server_port}/v1"
        server.model = lambda **keys: ServedModel(Server(endpoint=endpoint, **keys), "mine")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_answers_keep_their_order_and_what_a_server_cannot_give_is_absent(server, frame, caplog):
    texts = ["London", *map(str, range(20))]
    found, notes = server.model(concurrency=3, api_key_env="MY_KEY").generate(frame(texts), FACTS)
    assert dict(found.schema) == GENERATIONS.columns
    assert found["generation"].to_list() == [f"to {text} " for text in texts]
    assert found["answer_in_prompt"].to_list() == [True] + [False] * 20
    assert found["log_probability"].is_null().all() and "no log-probability" in caplog.text
    assert 1 < server.most_open <= 3
    assert {(sent["key"], sent["temperature"]) for sent in server.requests} == {
        (f"Bearer {KEY}", 0)
    }
    assert notes["reported_as"] == ["theirs"] and KEY not in json.dumps(notes) + caplog.text


def test_only_the_named_key_is_sent(server):
    server.model().try_out()
    assert server.requests[0]["key"] == "Bearer none"
    with pytest.raises(InputError, match="ABSENT_KEY is not set"):
        server.model(api_key_env="ABSENT_KEY")


def test_a_rate_limit_is_waited_out(server):
    server.status_for = lambda *_: 429 if len(server.requests) == 1 else 200
    server.model().try_out()
    first, second = server.requests
    assert second["at"] - first["at"] >= 1


@pytest.mark.parametrize(("status", "remedy"), [(401, "api_key_env"), (404, "/v1"), (307, "307")])
def test_a_failure_quotes_neither_prompt_nor_key_and_keeps_the_answers(
    server, frame, tmp_path, status, remedy
):
    prompts, checkpoint = frame(["a", "b", "secret", "d"]), Checkpoint(tmp_path / "out.parquet")
    server.status_for = lambda _, body: status if "secret" in json.dumps(body) else 200
    with pytest.raises(InputError, match=remedy) as error:
        server.model(concurrency=1).generate(prompts, FACTS, checkpoint)
    assert "secret" not in str(error.value) and KEY not in str(error.value)
    server.status_for = lambda *_: 200
    found, _ = server.model().generate(prompts, FACTS, checkpoint)
    assert found["generation"][2] == "to secret "
    assert [sent.get("prompt") for sent in server.requests].count("a") == 1


def test_a_server_that_is_gone(server, monkeypatch):
    monkeypatch.setattr(served, "RETRIES", 0)
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="cannot be reached"):
        server.model().try_out()


def test_a_server_with_only_the_plainest_chat_is_asked_that_way_with_warnings(
    server, frame, caplog
):
    server.status_for = lambda path, body: (
        404 if "chat" not in path else 400 if "chat_template_kwargs" in body else 200
    )
    assert server.model().generate(frame(["a"]), FACTS)[0]["generation"][0] == "to a "
    assert "sent as a user's message" in caplog.text and "refused the options" in caplog.text


def test_a_started_reply_is_continued_and_each_sample_has_its_own_seed(server, frame):
    turns = [{"role": "user", "content": "Who?"}]
    prompts = frame(["Who?"]).with_columns(turns=pl.Series([turns]), reply=pl.lit("It is"))
    settings = FACTS.model_copy(update={"chat": True, "samples": 3})
    found, _ = server.model(concurrency=1).generate(prompts, settings)
    assert len({found["generation"][0], *found["samples"][0]}) == 4
    assert [sent["temperature"] for sent in server.requests] == [0, 0.7, 0.7, 0.7]
    sent = server.requests[0]
    assert sent["messages"] == [*turns, {"role": "assistant", "content": "It is"}]
    assert sent["continue_final_message"] and not sent["chat_template_kwargs"]["enable_thinking"]
