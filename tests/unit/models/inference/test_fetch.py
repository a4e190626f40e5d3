import errno
import fcntl
import json
import shutil
import socket

import huggingface_hub
import pytest
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from asking import generate
from leaklens.base.errors import InputError
from leaklens.base.storage.files import sha256_of
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.models.inference.card import ModelFolders, model_files, weight_names
from leaklens.models.inference.dry_load import dry_load
from leaklens.models.inference.fetch import fetch_model, model_folder
from leaklens.models.inference.headers import parameters_from_headers
from leaklens.models.inference.model import Model
from tiny_models import make_tokenizer, save_model

PYTHIA = "EleutherAI/pythia-14m"


def cut_the_network(monkeypatch):
    def refuse(*_):
        raise OSError("no network")

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def test_a_hub_model_is_pinned_and_then_needs_no_network(monkeypatch):
    card = fetch_model(PYTHIA, None)
    assert len(card.commit) == 40
    assert list(card.weights) == ["model.safetensors"]
    assert card.parameters == 14_067_712
    cut_the_network(monkeypatch)
    assert model_folder(PYTHIA, card).name == card.commit
    assert fetch_model(PYTHIA, None) == fetch_model(PYTHIA, card.commit) == card
    with pytest.raises(InputError, match="prefetch"):
        fetch_model("example/absent", None)
    with pytest.raises(InputError, match="HF_HOME"):
        model_folder(PYTHIA, card.model_copy(update={"commit": "0" * 40}))


def test_a_failed_download_names_its_cause(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", full_disk)
    with pytest.raises(InputError, match="No space left on device"):
        fetch_model(PYTHIA, None)


def test_a_read_only_folder_without_locks_or_network_works(tiny, tmp_path, frame, monkeypatch):
    def no_locks(*_):
        raise OSError("locks are not supported")

    folder = shutil.copytree(tiny, tmp_path / "model")
    before = {file: file.stat().st_mtime_ns for file in (folder, *folder.iterdir())}
    for file in before:
        file.chmod(0o555)
    cut_the_network(monkeypatch)
    monkeypatch.setattr(fcntl, "flock", no_locks)
    card = fetch_model(str(folder), None)
    settings = GenerateSettings(kind="fact", new_tokens=2)
    generations, _ = generate(frame(["Ada"]), model_folder(str(folder), card), settings, Runtime())
    assert generations["new_tokens"].to_list() == [2]
    assert card.commit is None
    assert card.weights == {"model.safetensors": sha256_of(folder / "model.safetensors")}
    assert {file: file.stat().st_mtime_ns for file in (folder, *folder.iterdir())} == before


def test_only_what_decides_the_output_is_a_model_file(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    for name in ("README.md", "optimizer.pt", "pytorch_model.bin", "training_args.bin"):
        (folder / name).write_text("unused")
    assert [file.name for file in model_files(folder)] == [
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    parts = ["pytorch_model-00001-of-00002.bin", "pytorch_model.bin.index.json"]
    assert weight_names(["flax_model.msgpack", "onnx/model.safetensors", *parts]) == parts


def test_weights_in_parts_are_all_hashed_and_must_all_be_there(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model", ignore=shutil.ignore_patterns("model.*"))
    with pytest.raises(InputError, match="save_pretrained"):
        fetch_model(str(folder), None)
    Model(tiny, "float32", Runtime()).network.save_pretrained(folder, max_shard_size="60KB")
    parts = sorted(folder.glob("*.safetensors"))
    assert list(fetch_model(str(folder), None).weights) == [part.name for part in parts]
    parts[1].unlink()
    with pytest.raises(InputError, match=f"lacks {parts[1].name}"):
        fetch_model(str(folder), None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
        ("config.json", json.dumps({"model_type": "vit"}), "not a causal language model"),
        ("config.json", "{", "not a causal language model"),
    ],
)
def test_a_bad_folder_is_named_for_what_it_is(tiny, tmp_path, name, content, message):
    folder = shutil.copytree(tiny, tmp_path / "model")
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        fetch_model(str(folder), None)


def test_a_mistyped_folder_and_a_folder_with_a_revision(tiny, monkeypatch):
    cut_the_network(monkeypatch)
    with pytest.raises(InputError, match="folder"):
        fetch_model(str(tiny / "absent"), None)
    with pytest.raises(InputError, match="Remove `revision`"):
        fetch_model(str(tiny), "main")


@pytest.mark.parametrize(
    "architecture", ["gpt2", "gpt_neo", "gpt_neox", "gptj", "llama", "mistral", "qwen2", "qwen3"]
)
def test_headers_give_the_size_that_transformers_gives(architecture, tmp_path):
    folders = ModelFolders.of(save_model(tmp_path, architecture, chat="qwen" in architecture))
    assert parameters_from_headers(folders) == dry_load("model", folders)


def test_headers_of_real_checkpoints_with_masks_and_a_repeated_head(neo):
    assert parameters_from_headers(ModelFolders.of(neo)) == 125_198_592


def without(*names):
    def damage(folder):
        weights = load_file(folder / "model.safetensors")
        kept = {name: weights[name] for name in weights if not name.endswith(names)}
        save_file(kept, folder / "model.safetensors")

    return damage


def configured(**values):
    def damage(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | values))

    return damage


def truncated(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-20])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (without("final_layer_norm.weight"), "lacks 1 of the model's weights"),
        (without("lm_head.weight", "embed_out.weight"), "lacks 1 of the model's weights"),
        (configured(num_hidden_layers=3), "lacks 12 of the model's weights"),
        (configured(vocab_size=400), "does not load"),
        (truncated("model.safetensors"), "does not load"),
        (truncated("tokenizer.json"), "tokenizer in .* does not load"),
        (lambda folder: make_tokenizer(vocabulary=340).save_pretrained(folder), "ids beyond"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "Set the model's `tokenizer`"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{% if %}"), "chat template"),
        (configured(quantization_config={"quant_method": "aqlm"}), "quantized .* Install"),
        (configured(quantization_config={"quant_method": "unheard-of"}), "quantized"),
    ],
)
def test_what_would_fail_on_a_node_fails_when_it_is_fetched(tiny, tmp_path, damage, message):
    folder = shutil.copytree(tiny, tmp_path / "model")
    damage(folder)
    with pytest.raises(InputError, match=message):
        fetch_model(str(folder), None)


def test_an_architecture_that_opacus_cannot_wrap_is_refused_for_private_training(tiny, tmp_path):
    assert fetch_model(str(tiny), None, private_training=True) == fetch_model(str(tiny), None)
    with pytest.raises(InputError, match=r"Opacus .* Remove `privacy`"):
        fetch_model(str(save_model(tmp_path, "gemma3_text")), None, private_training=True)
