import json
import os

import pytest
import torch

from leaklens.config.inference import Runtime
from leaklens.models.inference import probe as probe_module
from leaklens.models.inference.model import usable_gpus
from leaklens.models.inference.probe import answers_equal, probe


@pytest.fixture
def card(tmp_path, monkeypatch):
    """Makes nvidia-smi list a card, which a torch built for CUDA 13 does not find."""

    def show(line):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{line}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return show


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("NVIDIA A100-SXM4-80GB, 81920, 8.0, 535.183.01", "`make setup TORCH=cu126`"),
        ("Tesla V100-SXM2-32GB, 32768, 7.0, 580.65.06", "`make setup TORCH=cu126`"),
        ("NVIDIA H100 80GB HBM3, 81559, 9.0, 580.65.06", "CUDA_VISIBLE_DEVICES"),
        ("NVIDIA B200, [N/A], 10.0, 570.86.10", "driver 580 or later"),
        ("", "shows no card"),
    ],
)
def test_the_probe_and_a_job_name_the_build_that_fits(card, line, remedy, caplog):
    card(line)
    report = json.loads(json.dumps(probe()))
    assert (report["usable"], report["answers_equal"]) == (False, None)
    assert report["driver"] == (line.rpartition(" ")[2] or None)
    assert remedy in report["problems"][0]
    assert usable_gpus(Runtime(gpus=1)) == 0 and remedy in caplog.text


def test_a_card_that_the_build_has_no_code_for(card, monkeypatch):
    def no_kernel(_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    card("Tesla V100-SXM2-32GB, 32768, 7.0, 580.65.06")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(probe_module, "answers_equal", no_kernel)
    (problem,) = probe()["problems"]
    assert "no kernel image" in problem and "TORCH=cu126" in problem


@pytest.mark.gpu
def test_a_tiny_model_answers_as_on_the_cpu():
    assert answers_equal("cuda" if torch.cuda.is_available() else "cpu")
