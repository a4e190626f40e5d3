import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from leaklens.base.errors import InputError
from leaklens.config.inference import Runtime
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.model import Model, placement, usable_gpus
from tiny_models import make_tokenizer, save_model


def pretend_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (100 + gpu, 200))


def test_a_job_with_gpus_and_no_cuda_warns_or_fails(monkeypatch, caplog):
    pretend_gpus(monkeypatch, 0)
    assert usable_gpus(Runtime()) == usable_gpus(Runtime(device="cpu", gpus=1)) == 0
    assert not caplog.records
    assert usable_gpus(Runtime(gpus=1)) == 0
    assert [r.levelname for r in caplog.records if "NO CUDA DEVICE" in r.message] == ["WARNING"]
    with pytest.raises(InputError, match="finds no CUDA device"):
        usable_gpus(Runtime(device="cuda", gpus=1))


def test_a_model_is_spread_over_no_more_gpus_than_its_job_was_given(monkeypatch):
    pretend_gpus(monkeypatch, 4)
    assert [usable_gpus(Runtime(gpus=gpus)) for gpus in (0, 1, 2, 8)] == [4, 1, 2, 4]
    assert usable_gpus(Runtime(device="cpu", gpus=1)) == 0
    assert placement(1) == {"device_map": {"": 0}}
    assert placement(2) == {"device_map": "balanced", "max_memory": {0: 100, 1: 101}}


def test_the_dtype_is_the_configs_whatever_the_checkpoint_is_stored_in(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "half")
    Model(tiny, "float16", Runtime()).network.save_pretrained(folder)
    assert Model(folder, "float32", Runtime()).network.dtype == torch.float32


def test_missing_weights_are_refused_and_not_made_up(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    del weights["gpt_neox.final_layer_norm.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match="lacks 1 of the model's weights"):
        Model(folder, "float32", Runtime())


def test_truncated_weights_are_refused(tiny, tmp_path):
    weights = shutil.copytree(tiny, tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-20])
    with pytest.raises(InputError, match="does not load"):
        Model(weights.parent, "float32", Runtime())


def test_a_missing_or_foreign_tokenizer_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(InputError, match="tokenizer"):
        Model(folder, "float32", Runtime())
    small = save_model(tmp_path / "small", vocabulary=260)
    make_tokenizer().save_pretrained(small)
    with pytest.raises(InputError, match="ids beyond"):
        Engine(Model(small, "float32", Runtime()))


def test_a_model_that_looks_ahead_is_refused(tmp_path):
    with pytest.raises(InputError, match="not causal"):
        Engine(Model(save_model(tmp_path, "bert"), "float32", Runtime()))
