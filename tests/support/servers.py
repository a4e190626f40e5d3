"""Real model servers on a port of this host, each for the length of a `with` block."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import gguf
import psutil
from transformers import AutoModelForCausalLM

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_NO_CALLS_HOME = {"DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1", "OLLAMA_NO_CLOUD": "1"}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _running(command, port, ready, log, **variables):
    environment = os.environ | _NO_CALLS_HOME | variables
    environment.pop("PYTHONPATH", None)
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
    try:
        for _ in range(3_000):
            assert process.poll() is None, log.read_text()[-3_000:]
            with suppress(OSError), _DIRECT.open(f"http://127.0.0.1:{port}{ready}"):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(psutil.NoSuchProcess):  # Killed, since some hang while they clean up.
            for own in [*psutil.Process(process.pid).children(recursive=True), process]:
                own.kill()
        process.wait()


def llama_server(file, options=""):
    port = _free_port()
    words = f"--host 127.0.0.1 --port {port} -t 1 {options}".split()
    return _running(["llama-server", "-m", file, *words], port, "/health", file.with_suffix(".log"))


@contextmanager
def ollama(folder, modelfiles):
    """`modelfiles` has the text of each model's Modelfile, by the model's name."""
    port = _free_port()
    variables = {
        "HOME": str(folder),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NUM_PARALLEL": "8",
    }
    with _running(["ollama", "serve"], port, "/", folder / "ollama.log", **variables) as endpoint:
        for name, text in modelfiles.items():
            (file := folder / f"{name}.Modelfile").write_text(text)
            command = ["ollama", "create", name, "--file", file]
            subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        yield endpoint


def vllm(model, name, log):
    port = _free_port()
    words = f"--host 127.0.0.1 --port {port} --served-model-name {name} --max-model-len 1024"
    command = ["vllm", "serve", model, *words.split(), "--enforce-eager"]
    return _running(
        command, port, "/health", log, VLLM_HOST_IP="127.0.0.1", VLLM_CPU_KVCACHE_SPACE="1"
    )


def write_gguf(folder, file, template):
    """Convert a tiny model of the architecture qwen2."""
    network = AutoModelForCausalLM.from_pretrained(folder)
    config, writer = network.config, gguf.GGUFWriter(file, "qwen2")
    writer.add_context_length(config.max_position_embeddings)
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
    writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2, config.num_hidden_layers)
    for name, tensor in network.state_dict().items():
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
