import pytest
import torch
from torch import nn

from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.models.inference import screen as screen_module
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import plain_texts
from leaklens.models.inference.screen import Screen
from tiny_models import save_model, words

pytestmark = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs an x86 CPU"
)


@torch.inference_mode()
@pytest.mark.parametrize("seed", range(6))
def test_every_token_near_the_best_keeps_its_logit(seed, monkeypatch):
    torch.manual_seed(seed)
    head, margin = nn.Linear(48, 8_200 + seed, bias=seed % 2), 0.01
    head.weight[1::2][:4000] = head.weight[0::2][:4000] * (1 + 1e-4 * torch.randn(4000, 1))
    head.weight[:, 0] += 5
    spread, centre = torch.randn(48).exp(), 3 * torch.randn(48)
    screen, seen = Screen(head), centre + spread * torch.randn(256, 48)
    screen.learn(seen, head(seen))

    def share_kept(hidden):
        greedy, whole = torch.arange(len(hidden)) % 7 > 0, head(hidden)
        found = screen.logits(hidden, greedy, margin)
        kept = found.isfinite()
        assert kept[whole >= whole.amax(dim=1, keepdim=True) - margin].all() and kept[~greedy].all()
        assert torch.allclose(found[kept], whole[kept], atol=1e-3)
        return kept[greedy].float().mean()

    # Also states that are nothing like those that it has seen.
    hidden = torch.cat([seen[:30], 5 * torch.randn(10, 48)])
    assert share_kept(hidden) < 0.01
    # After a state of zeros all tokens are about level, so that row is kept whole, and no other.
    monkeypatch.setattr(screen_module, "_COST_OF_ONE", 1)
    assert share_kept(torch.cat([hidden, seen[:1] * 0])) < 0.01 + 1 / 35


@pytest.mark.thorough
@pytest.mark.parametrize("architecture", ["gptj", "gemma2"])
def test_a_screened_job_equals_generate(architecture, tmp_path, frame, monkeypatch):
    for name, value in (("_FEWEST_TOKENS", 1), ("_CALIBRATION_ROWS", 20), ("_COST_OF_ONE", 1)):
        monkeypatch.setattr(screen_module, name, value)
    engine = Engine(Model(save_model(tmp_path, architecture), "float32", Runtime()))
    prompts = frame([words(1 + seed % 3, seed) for seed in range(60)])
    settings = GenerateSettings(kind="fact", new_tokens=12, samples=1)
    found, _ = generate_with(engine, prompts, settings)
    # Gemma 2 caps what its head gives.
    assert engine._batcher._screen.is_of_use == (architecture == "gptj")
    assert found["generation"][:8].to_list() == plain_texts(engine.model, prompts[:8], settings)
    engine._batcher._screen = None
    expected, _ = generate_with(engine, prompts, settings)
    assert found["generation", "samples"].equals(expected["generation", "samples"])
    assert (found["log_probability"] - expected["log_probability"]).abs().max() < 1e-3
