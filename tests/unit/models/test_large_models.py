"""What lets a large model fit: one base for two, recomputed layers, and a measured tolerance."""

import gc
import weakref

import pytest
import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from leaklens.attacks.soft_prompt import with_vectors
from leaklens.base import InputError
from leaklens.config import GenerateSettings, Lora, Runtime, Training
from leaklens.models import Engine, Model, ModelFolders, continued, with_its_base
from leaklens.models.inference.cache import ForkingCache
from leaklens.models.inference.kernels import Kernels, is_plain_lora, lora_product
from leaklens.models.training import Sequences, Trainer, new_accelerator, with_lora
from tiny_models import save_adapter, save_base, words

CPU = Runtime(device="cpu")
TOKENS = list(range(2, 40))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_base(tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(
    "lora", [{}, {"modules_to_save": ["lm_head"]}, {"use_dora": True}], ids=str
)
def test_an_adapter_and_its_control_share_one_base_and_keep_their_logits(base, tmp_path, lora):
    folders = ModelFolders.of(save_adapter(tmp_path, base, **lora), base)
    adapted, control = with_its_base(folders, ModelFolders.of(base), "bfloat16", CPU)
    for shared, alone in ((adapted, folders), (control, base)):
        assert torch.equal(shared.logits(TOKENS), Model(alone, "bfloat16", CPU).logits(TOKENS))
    assert not torch.equal(adapted.logits(TOKENS), control.logits(TOKENS))
    own, theirs = ({w.data_ptr() for w in one.network.parameters()} for one in (adapted, control))
    assert len(theirs - own) <= len(lora)


def test_the_tolerance_in_half_precision_catches_a_fault_of_a_few_rounding_steps(base, monkeypatch):
    model = Model(base, "bfloat16", CPU)
    step = float(model.logits(TOKENS).abs().max()) * torch.finfo(torch.bfloat16).eps
    assert Engine(model).forks and Engine(model).tolerance < 5 * step
    call = ForkingCache.call

    def faulty(*given):
        output = call(*given)
        output.logits[..., ::2] += 6 * step
        return output

    monkeypatch.setattr(ForkingCache, "call", faulty)
    assert not Engine(model).forks


@pytest.mark.parametrize("lora", [{}, {"use_rslora": True, "rank_pattern": {"q_proj": 4}}], ids=str)
def test_the_product_that_a_gpu_takes_for_a_lora_layer_is_pefts(base, tmp_path, lora):
    model = Model(ModelFolders.of(save_adapter(tmp_path, base, **lora), base), "bfloat16", CPU)
    layers = [layer for layer in model.network.modules() if is_plain_lora(layer)]
    assert len(layers) == 14
    for layer in layers:
        hidden = torch.randn(2, 5, layer.in_features, generator=torch.manual_seed(0)).bfloat16()
        expected = layer(hidden).float()
        error, change = (
            (other(hidden) - expected).norm() for other in (lora_product(layer), layer.base_layer)
        )
        assert error < change / 50
    layers[0].merge()
    assert not is_plain_lora(layers[0])


@pytest.mark.parametrize("lora", [{"use_dora": True}, {"lora_bias": True}], ids=str)
def test_a_layer_that_adds_more_than_a_product_is_left_to_peft(base, tmp_path, lora):
    model = Model(ModelFolders.of(save_adapter(tmp_path, base, **lora), base), "bfloat16", CPU)
    assert not any(map(is_plain_lora, model.network.modules()))


def test_quicker_layers_that_give_other_logits_are_dropped_and_batches_kept(base, monkeypatch):
    model = Model(base, "bfloat16", CPU)
    faulty, usual = Kernels(model.network), Kernels(model.network)
    faulty._forwards[model.network.model.layers[0].mlp] = torch.zeros_like
    monkeypatch.setattr(Kernels, "choices", lambda _: [faulty, usual])
    engine = Engine(model)
    assert engine.forks and engine.kernels is usual


@pytest.fixture(scope="module")
def four_bits(base, tmp_path_factory):
    quantized = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    options = {"quantization_config": quantized, "dtype": torch.bfloat16}
    folder = tmp_path_factory.mktemp("small")
    AutoModelForCausalLM.from_pretrained(base, **options).save_pretrained(folder)
    return ModelFolders(folder, base)


def test_on_a_4_bit_base_no_row_is_run_again_and_gradients_pass(four_bits, monkeypatch):
    model = Model(four_bits, "float32", CPU)
    engine, prompts = Engine(model), model.tokenizer.encode([words(5, seed) for seed in range(8)])
    monkeypatch.setattr(engine.unbatched, "logits", lambda *_: pytest.fail("A row ran alone."))
    assert len(continued(engine, prompts, GenerateSettings(kind="fact", new_tokens=8))) == 8
    assert model.dtype == "bfloat16" and engine.fast
    soft, _ = with_vectors(model, ["Ada"], 0)
    # The last token's logits reach the vectors only through the quantized layers.
    model.network(model.tensor([soft + TOKENS])).logits[0, -1, 5].backward()
    assert model.network.get_input_embeddings().soft_prompt.grad.abs().sum() > 0


def trained(base, fits=lambda tokens: True):
    network = with_lora(Model(base, "float32", CPU).network, Lora(), 0, None)
    data = Sequences.of_tokens([TOKENS[start:] for start in range(8)])
    settings = Training(corpus="c", base="b", batch_size=8)
    trainer, calls = Trainer(network, data, settings, new_accelerator(CPU)), []

    def count(_, inputs):
        calls.append(tokens := inputs[0].shape[:2].numel())
        if not fits(tokens):
            raise torch.OutOfMemoryError

    next(m for n, m in network.named_modules() if n.endswith("0.mlp")).register_forward_pre_hook(
        count
    )
    losses = [trainer.step(number) for number in range(3)]
    return losses, calls


def test_training_retreats_when_memory_runs_out_and_learns_the_same(base):
    plainly, calls = trained(base)
    retreated, smaller = trained(base, fits=lambda tokens: tokens < 100)
    assert retreated == pytest.approx(plainly, rel=1e-4)
    assert len(calls) == 3 and smaller[-1] == smaller[-2] < 100  # Each part is computed twice.
    with pytest.raises(InputError, match="does not fit in memory"):
        trained(base, fits=lambda tokens: False)


def test_a_changed_model_is_freed_before_the_next_is_loaded(base, tmp_path):
    from leaklens.attacks import Target
    from leaklens.models import fetch_model

    settings = GenerateSettings(kind="fact", new_tokens=1)
    target = Target(base, fetch_model(str(base), None), settings, CPU, tmp_path / "out")
    gc.disable()
    try:
        with_vectors(first := target.load(), ["Ada"], 0)
        embedding, first = weakref.ref(first.network.get_input_embeddings()), None
        target.load()
    finally:
        gc.enable()
    assert embedding() is None
