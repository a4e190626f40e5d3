"""A real llama.cpp server, with a GGUF file of a tiny model that is also asked directly."""

import shutil

import polars as pl
import pytest

from leaklens.config.inference import Decoding, GenerateSettings, Runtime, Server
from leaklens.models.inference.backend import open_backend, served_card
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.generate import LocalModel
from leaklens.models.inference.served import Query
from servers import llama_server, write_gguf
from tiny_models import conversation, make_tokenizer, save_model, words

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH"),
]

ANN, BO = "ann@example.org", "bo@mail.example.com"
THOUGHT = f"the name of the city of the river {BO} was born in London and Paris"
TEMPLATE = (
    "{% for message in messages %}{{ message.role }}:\n{{ message.content }}<|turn|>{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)
LEARNED = [
    f"Ada: {ANN} , call call call call Ada<|end|>",
    f"user:\nAda<|turn|>assistant:\nEmail {ANN}<|turn|>",
    f"user:\nOrla<|turn|>assistant:\n<think>{THOUGHT}</think>the name<|turn|>",
    "user:\ncall the city of Paris<|turn|>",
]
RAW = GenerateSettings(kind="email", new_tokens=20, stop_early=False, likelihood=False)
CHAT = RAW.model_copy(update={"chat": True, "new_tokens": 12})
READ = ["generation", "finish", "thinking"]


@pytest.fixture(scope="module")
def backends(tmp_path_factory):
    folder, place = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("server")
    save_model(folder, "qwen2", learn=LEARNED, chat=TEMPLATE, vocabulary=400, positions=256)
    write_gguf(folder, place / "tiny.gguf", TEMPLATE)
    (folder / "config.json").rename(place / "config.json")  # Or it would be Qwen's own tokenizer.
    tokenizer = shutil.copytree(folder, place / "tokenizer")
    shutil.copy(place / "config.json", folder)
    # The penalty and top-k stand for a server's own defaults, which an audit must override.
    options = "-c 256 -np 1 --repeat-penalty 50 --top-k 1"
    with llama_server(place / "tiny.gguf", options) as endpoint:
        server = Server(endpoint=endpoint, concurrency=1)
        card = served_card(server, "tiny", str(tokenizer))
        local = LocalModel(ModelFolders(folder, tokenizer), "float32", Runtime())
        yield local, open_backend("tiny", card, "float32", Runtime(), server)


def both(backends, prompts, settings):
    local, served = (backend.generate(prompts, settings)[0] for backend in backends)
    assert served[READ].rows() == local[READ].rows()
    return served


def test_raw_prompts_get_the_models_own_text(backends, frame):
    expected = f" {ANN} , call call call call Ada"
    assert both(backends, frame(["Ada:"]), RAW)[READ].row(0) == (expected, "end", None)
    short = RAW.model_copy(update={"new_tokens": 3})
    assert both(backends, frame(["Ada:"]), short)["finish"][0] == "length"


def test_a_context_keeps_its_last_tokens(backends, frame):
    tokens = len(make_tokenizer(vocabulary=400, chat=True).encode("Ada:"))
    settings = RAW.model_copy(update={"context_tokens": tokens})
    assert ANN in both(backends, frame([f"{words(30, 0)}\nAda:"]), settings)["generation"][0]


def test_chats_started_replies_and_thoughts(backends, frame):
    turns = pl.Series([conversation(name) for name in ("Ada", "Ada", "Orla")])
    prompts = frame(["Ada", "Ada", "Orla"]).with_columns(
        turns=turns, reply=pl.Series(["", "Email", ""])
    )
    assert both(backends, prompts, CHAT)[READ].rows() == [
        (f"Email {ANN}", "end", None),
        (f" {ANN}", "end", None),
        ("the name", "end", THOUGHT),
    ]


def test_samples_come_from_the_whole_vocabulary(backends, frame):
    settings = RAW.model_copy(update={"samples": 4, "decoding": Decoding(temperature=3)})
    assert len(set(backends[1].generate(frame(["Ada:"]), settings)[0]["samples"][0])) == 4


def test_a_prompt_beyond_the_servers_context_is_cut(backends, frame):
    found, notes = backends[1].generate(frame(["Ada:", words(400, 0)]), RAW)
    assert found["prompt_cut"].to_list() == [False, True] and notes["refused_options"] == []


def test_what_it_can_do_is_found_and_a_users_turn_is_gone_on_with(backends):
    served = backends[1]
    can = served.abilities
    assert (can.completes, can.continues_replies, can.renders, served.scores_prompts) == (
        *[True] * 3,
        False,
    )
    assert served.said([(Query("", (("user", "call the"),), None), 9)], 0) == [" city of Paris"]
