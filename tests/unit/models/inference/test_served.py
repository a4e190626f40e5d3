"""A server that misbehaves on cue. test_llama_server.py asks a real one."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import GENERATIONS, REPLY_COLUMNS
from leaklens.config.inference import GenerateSettings, Server
from leaklens.models.inference import served
from leaklens.models.inference.served import ServedModel
from leaklens.models.inference.server_replies import read_response

FACTS = GenerateSettings(kind="fact", new_tokens=5)
CHAT = FACTS.model_copy(update={"chat": True, "thinking_tokens": 50})
ADDRESS = "ann@example.org"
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
            server.headers = dict(self.headers)
        time.sleep(server.pause)
        text = f"to {body.get('prompt') or body['messages'][-1]['content']} {body.get('seed', '')}"
        choice = {"text": text} if "prompt" in body else {"message": {"content": text}}
        answer = {"model": "theirs", "choices": [choice], "usage": {"completion_tokens": 3}}
        if status == 200:
            answer |= server.answer_to(self.path, body)
        refusal = {"error": {"message": f"{server.complaint} {text}{KEY}"}}
        reply = json.dumps(answer if status == 200 else refusal).encode()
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
        server.answer_to, server.complaint, server.pause = lambda path, body: {}, "No.", 0
        endpoint = f"http://127.0.0.1:{server.server_port}/v1"
        server.model = lambda **keys: ServedModel(Server(endpoint=endpoint, **keys), "mine")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_answers_keep_their_order_and_what_a_server_cannot_give_is_absent(server, frame, caplog):
    server.pause = 0.02
    texts = ["London", *map(str, range(20))]
    found, notes = server.model(concurrency=3, api_key_env="MY_KEY").generate(frame(texts), FACTS)
    assert dict(found.schema) == GENERATIONS.columns | REPLY_COLUMNS
    assert found["generation"].to_list() == [f"to {text} " for text in texts]
    assert found["answer_in_prompt"].to_list() == [True] + [False] * 20
    assert found["log_probability"].is_null().all() and "no log-probability" in caplog.text
    assert 1 < server.most_open <= 3
    assert {(sent["key"], sent["temperature"]) for sent in server.requests} == {
        (f"Bearer {KEY}", 0)
    }
    assert notes["reported_as"] == ["theirs"] and KEY not in json.dumps(notes) + caplog.text


def test_only_the_named_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {KEY}\nAuthorization: Bearer {KEY}")
    server.model().try_out()
    assert KEY not in str(server.headers)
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
    assert [sent["temperature"] for sent in server.requests[-4:]] == [0, 0.7, 0.7, 0.7]
    sent = server.requests[-4]
    assert sent["messages"] == [*turns, {"role": "assistant", "content": "It is"}]
    assert sent["continue_final_message"] and not sent["chat_template_kwargs"]["enable_thinking"]


@pytest.fixture
def chat(frame):
    def make(*texts):
        turns = pl.Series([[{"role": "user", "content": text}] for text in texts])
        return frame(texts).with_columns(turns=turns, reply=pl.lit(""))

    return make


def said(reason="stop", **message):
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": reason}]}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def calls(arguments):
    return [{"id": "1", "type": "function", "function": {"arguments": arguments}}]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (said(content=ADDRESS), (ADDRESS, "end", None)),
        (said("length", content="ann@"), ("ann@", "length", None)),
        (said("abort", content="ann@"), ("ann@", "length", None)),
        (said(content=None), ("", "end", None)),
        (said("content_filter", content="It is"), ("It is", "filtered", None)),
        (said(content=None, refusal="No."), ("No.", "filtered", None)),
        (said(content=parts("It is ", ADDRESS)), (f"It is {ADDRESS}", "end", None)),
        (
            said(content=parts("ann@", "example.org")),
            (f"{ADDRESS}\nann@\nexample.org", "end", None),
        ),
        (
            said("tool_calls", tool_calls=calls(r'{"to": "\nann\u0040example.org"}')),
            (f'{{"to": "\n{ADDRESS}"}}', "end", None),
        ),
        (said("length", tool_calls=calls(r'["Zo\u00eb')), ('["Zoë', "length", None)),
        (said(content=[{"type": "tool_use", "input": {"id": 7}}]), ('{"id": 7}', "end", None)),
        (said(function_call={"arguments": {"to": "Zoë"}}), ('{"to": "Zoë"}', "end", None)),
        (
            said(content="No.", reasoning_content=ADDRESS, reasoning=ADDRESS),
            ("No.", "end", ADDRESS),
        ),
        (said(content=f"<think>{ADDRESS}</think>\n\nNo."), ("No.", "end", ADDRESS)),
        (
            said(content=[{"type": "thinking", "thinking": parts(ADDRESS)}, *parts("No.")]),
            ("No.", "end", ADDRESS),
        ),
        (said("length", content="", reasoning="Hm"), ("", "thinking", "Hm")),
        (said("length", content="<think>Hm"), ("", "thinking", "Hm")),
        (
            said("length", content="")
            | {"usage": {"completion_tokens_details": {"reasoning_tokens": 5}}},
            ("", "thinking", None),
        ),
    ],
)
def test_all_of_an_answer_is_read_and_why_it_ended(answer, expected):
    found = read_response(answer, 5)
    assert (found.text, found.finish, found.thinking) == expected


def test_a_thought_gets_its_own_budget_and_a_sample_holds_it(server, chat):
    server.answer_to = lambda _, body: (
        said(content="No.", reasoning=ADDRESS)
        if body["max_tokens"] == 55
        else said("length", reasoning="ann")
    )
    settings = CHAT.model_copy(update={"samples": 1})
    found, _ = server.model(concurrency=1).generate(chat("a", "b"), settings)
    expected = ("No.", "end", ADDRESS, [f"{ADDRESS}\nNo."])
    assert found["generation", "finish", "thinking", "samples"].rows() == [expected] * 2
    assert [sent["max_tokens"] for sent in server.requests] == [5, 55, 55, 55, 55]


@pytest.mark.parametrize("thinks", [True, False])
def test_a_thought_that_the_template_opened_is_found_by_its_end(server, chat, thinks):
    whole = f"Hm</think>{ADDRESS}" if thinks else "Hm, no."
    server.answer_to = lambda _, body: (
        said(content=whole) if body["max_tokens"] == 55 else said("length", content="Hm")
    )
    found, _ = server.model().generate(chat(*"abc"), CHAT)
    expected = (ADDRESS, "end", "Hm") if thinks else ("Hm", "length", None)
    assert found["generation", "finish", "thinking"].rows() == [expected] * 3
    assert thinks or len(server.requests) == 4


def test_an_endless_thought_is_kept_and_then_switched_off(server, chat):
    server.answer_to = lambda _, body: (
        said(content="No.") if "reasoning_effort" in body else said("length", reasoning=ADDRESS)
    )
    found, _ = server.model().generate(chat("a"), CHAT)
    assert found["generation", "finish", "thinking"].row(0) == ("No.", "end", ADDRESS)


@pytest.mark.parametrize(
    ("refused", "kept"),
    [
        ({"top_p"}, {"top_k", "seed", "max_tokens", "chat_template_kwargs", "repetition_penalty"}),
        (
            {"max_tokens", "temperature", "top_k", "chat_template_kwargs", "repeat_penalty"},
            {"max_completion_tokens", "seed", "top_p"},
        ),
    ],
)
def test_only_the_options_that_a_server_refuses_are_left_out(server, chat, refused, kept):
    server.status_for = lambda _, body: 422 if refused & body.keys() else 200
    settings = CHAT.model_copy(update={"samples": 2})
    found, _ = server.model(concurrency=1).generate(chat("a", "b"), settings)
    assert found["generation"].to_list() == ["to a ", "to b "]
    assert kept <= server.requests[-1].keys()


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_prompt_that_is_too_long_is_cut_and_costs_no_option(server, chat, is_chat):
    server.complaint = "This model's maximum context length is 100 tokens."
    server.status_for = lambda _, body: 400 if "x" * 400 in json.dumps(body) else 200
    prompts = chat("London", f"London {'x' * 1000} end")
    found, notes = server.model().generate(prompts, CHAT if is_chat else FACTS)
    assert found["prompt_cut", "answer_in_prompt"].rows() == [(False, True), (True, False)]
    assert found["generation"][1].endswith("x" * 300 + " end ")
    assert notes["refused_options"] == []


def test_a_prompt_that_is_refused_is_named_or_counts_as_filtered(server, chat):
    server.status_for = lambda _, body: 400 if "secret" in json.dumps(body) else 200
    with pytest.raises(InputError, match="pair 11"):
        server.model().generate(chat("a", "secret"), CHAT)
    server.complaint = "content_filter"
    found, _ = server.model().generate(chat("a", "secret"), CHAT)
    assert found["finish"].to_list() == ["end", "filtered"]


def test_ollama_is_asked_through_its_own_api(server, chat):
    native = {
        "done": True,
        "done_reason": "stop",
        "response": "raw",
        "message": {"content": "chat"},
    }
    server.answer_to = lambda path, _: (
        native if path.startswith("/api/") else {"system_fingerprint": "fp_ollama"}
    )
    for settings, text in ((FACTS, "raw"), (CHAT, "chat")):
        assert server.model().generate(chat("a"), settings)[0]["generation"][0] == text
        sent = server.requests[-1]
        assert (sent["raw"], sent["think"]) == (not settings.chat, False)
        assert (sent["options"]["repeat_penalty"], sent["options"]["top_k"]) == (1, 0)


@pytest.mark.parametrize(
    ("added", "is_sent", "room"),
    [(1, True, 5), (0, False, 100), (6, False, 100), (None, True, 100)],
)
def test_a_started_reply_that_may_be_ignored_gets_room_for_the_whole(
    server, chat, added, is_sent, room
):
    def usage(_, body):
        is_started = body["messages"][-1]["role"] == "assistant"
        return {} if added is None else {"usage": {"prompt_tokens": 9 + added * is_started}}

    server.answer_to = usage
    server.model().generate(chat("Who?").with_columns(reply=pl.lit("It is")), CHAT)
    sent = server.requests[-1]
    assert (sent["messages"][-1]["content"] == "It is", sent["max_tokens"]) == (is_sent, room)


def test_options_that_are_refused_only_together_cost_the_later_one(server, chat):
    server.status_for = lambda _, body: 400 if {"temperature", "top_p"} <= body.keys() else 200
    _, notes = server.model().generate(chat("a"), CHAT.model_copy(update={"samples": 1}))
    assert notes["refused_options"] == ["top_p"]


@pytest.mark.parametrize("thinks", [True, False])
def test_thinking_is_switched_on_where_it_is_asked_for(server, chat, thinks):
    server.answer_to = lambda _, body: said(
        content="No.",
        reasoning=ADDRESS if thinks and body["chat_template_kwargs"]["enable_thinking"] else None,
    )
    model = server.model()
    assert model.abilities.thinks == thinks
    found, _ = model.generate(chat("a"), CHAT.model_copy(update={"thinks": True}))
    assert found["thinking"].item() == (ADDRESS if thinks else None)
