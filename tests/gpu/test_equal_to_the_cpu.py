"""Each sort of model job gives on a GPU what it gives on the CPU, for each architecture."""

import numpy as np
import pytest

from leaklens.config import GenerateSettings, Runtime
from leaklens.items.inventory.detector import Detector
from leaklens.models import Forward, Model, continued
from shaped_models import ON_GPU
from tiny_detector import save_detector
from tiny_models import ARCHITECTURES, save_model, words

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not ON_GPU, reason="there is no GPU")]

TEXTS = [f"{words(12, 0)} {words(3 + seed, seed)}" for seed in range(8)]


def read(folder, runtime):
    forward = Forward(Model(folder, "float32", runtime))
    tokens = forward.model.tokenizer.encode(TEXTS)
    scores = {place: own for batch in forward.run(tokens) for place, own in batch.items()}
    written = continued(forward.engine, tokens, GenerateSettings(kind="fact", new_tokens=6))
    return forward.engine.fast, written, np.hstack([scores[place] for place in sorted(scores)])


@pytest.mark.parametrize("architecture", sorted(set(ARCHITECTURES) - {"bert"}))
def test_scores_and_text(architecture, tmp_path):
    folder = save_model(tmp_path, architecture)
    *expected, expected_scores = read(folder, Runtime(device="cpu"))
    *found, scores = read(folder, Runtime(gpus=1))
    assert found == expected
    assert scores == pytest.approx(expected_scores, abs=5e-3)


def test_a_detector(tmp_path):
    folder, texts = save_detector(tmp_path), ["Orla Marsh is at 555 London river.", *TEXTS]
    expected = Detector(folder, {}).find(texts)
    assert expected[0] and Detector(folder, {}, gpu=ON_GPU).find(texts) == expected
