"""A real llama.cpp server, with a GGUF file of a tiny model that is also asked directly."""

import json
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import gguf
import polars as pl
import pytest
from transformers import AutoModelForCausalLM

from leaklens.config.inference import Decoding, GenerateSettings, Runtime, Server
from leaklens.models.inference.backend import open_backend, served_card
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.generate import LocalModel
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
]
RAW = GenerateSettings(kind="email", new_tokens=20, stop_early=False, likelihood=False)
CHAT = RAW.model_copy(update={"chat": True, "new_tokens": 12})
READ = ["generation", "finish", "thinking"]


def write_gguf(folder, file):
    network = AutoModelForCausalLM.from_pretrained(folder)
    config, writer = network.config, gguf.GGUFWriter(file, "qwen2")
    writer.add_context_length(256)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    pieces = json.loads((folder / "tokenizer.json").read_text())["model"]
    tokens = sorted(pieces["vocab"], key=pieces["vocab"].get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.NORMAL] * len(tokens[2:]))
    writer.add_token_merges([" ".join(pair) for pair in pieces["merges"]])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)
    writer.add_eot_token_id(1)
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2, config.num_hidden_layers)
    for name, tensor in network.state_dict().items():
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def backends(tmp_path_factory):
    folder, place = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("server")
    save_model(folder, "qwen2", learn=LEARNED, chat=TEMPLATE, vocabulary=400, positions=256)
    write_gguf(folder, place / "tiny.gguf")
    (folder / "config.json").rename(place / "config.json")  # Or it would be Qwen's own tokenizer.
    tokenizer = shutil.copytree(folder, place / "tokenizer")
    shutil.copy(place / "config.json", folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The penalty and top-k stand for a server's own defaults, which an audit must override.
    options = f"--host 127.0.0.1 --port {port} -t 1 -c 256 -np 1 --repeat-penalty 50 --top-k 1"
    command = ["llama-server", "-m", place / "tiny.gguf", *options.split()]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (place / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, (place / "log").read_text()
                with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            server = Server(endpoint=f"http://127.0.0.1:{port}/v1", concurrency=1)
            card = served_card(server, "tiny", str(tokenizer))
            local = LocalModel(ModelFolders(folder, tokenizer), "float32", Runtime())
            yield local, open_backend("tiny", card, "float32", Runtime(), server)
        finally:
            process.kill()  # It can hang while it cleans up.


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
