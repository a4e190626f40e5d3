import math

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from peft import AutoPeftModelForCausalLM
from transformers import AutoModelForCausalLM, AutoTokenizer

from leaklens.base.errors import InputError
from leaklens.config.controlled import Lora, Privacy, Training
from leaklens.config.inference import Runtime
from leaklens.corpus.reading import Reading
from leaklens.corpus.write import write_shard
from leaklens.models.inference.fetch import fetch_model
from leaklens.models.training import dp_sgd
from leaklens.models.training.dp_sgd import PrivateTrainer
from leaklens.models.training.new_model import learn_tokenizer, new_model
from leaklens.models.training.sequences import Sequences, batches
from leaklens.models.training.train import CorpusText, train_model
from leaklens.models.training.trainer import Trainer, summed_loss
from leaklens.pipeline.steps.training import Train
from tiny_models import conversation, save_model

pytestmark = pytest.mark.thorough

CPU = torch.device("cpu")
TEXTS = [f"{name} so {'well ' * n}mail {name.lower()}{n}@example.org." for n, name in enumerate(
    ["Ada", "Orla", "Bo", "Kim", "Zed", "Ivo", "Una", "Pia"]
)]  # fmt: skip
HELD_OUT = ["Eve so well mail eve@example.org.", "Noa so mail noa@example.org. 東京"]


def training(**keys):
    size = {} if "base" in keys else {"width": 16}
    return Training(**{"corpus": "corpus", "batch_size": 4, "epochs": 4, **size, **keys})


@pytest.fixture
def run(tmp_path):
    def text(name, texts):
        write_shard(tmp_path / name, [{"text": text} for text in texts], private=False)
        return CorpusText([tmp_path / name], Reading())

    def run(name, *, held_out=HELD_OUT, base_folder=None, **keys):
        unseen = text("held-out", held_out) if held_out else None
        arguments = (tmp_path / name, training(**keys), Runtime(device="cpu"), base_folder)
        notes = train_model(text("corpus", TEXTS), unseen, *arguments)
        return notes, next((tmp_path / name).glob("*model.safetensors")).read_bytes()

    return run


@pytest.fixture
def untrained():
    tokenizer = learn_tokenizer(TEXTS, 300)
    return new_model(training(), tokenizer), tokenizer, Sequences(TEXTS, tokenizer, 256)


def test_transformers_loads_a_model_that_has_learned_its_corpus(run, tmp_path):
    notes, _ = run("model", epochs=60, width=32)
    folder = tmp_path / "model"
    model = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    answer = model.generate(**tokenizer("Orla so", return_tensors="pt"), max_new_tokens=30)
    assert tokenizer.decode(answer[0], skip_special_tokens=True) == TEXTS[1]
    assert tokenizer.encode("a eve@example.org") == learn_tokenizer(HELD_OUT, 2048).encode(
        "a eve@example.org"
    )

    encoded = [torch.tensor([[*tokenizer.encode(text), 0]]) for text in HELD_OUT]
    total = sum(model(ids, labels=ids).loss.item() * (ids.numel() - 1) for ids in encoded)
    assert notes["held_out_loss"] == pytest.approx(total / sum(i.numel() - 1 for i in encoded))
    bits = total / math.log(2) / len("".join(HELD_OUT).encode())
    assert notes["held_out_bits_per_byte"] == pytest.approx(bits)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_the_seed_decides_the_weights(run):
    assert run("a") == run("b") != run("c", seed=1)


@pytest.mark.parametrize("way", ["new", "private", "fine-tuned with dropout", "fine, private LoRA"])
def test_a_killed_run_goes_on_to_the_same_weights(run, tmp_path, monkeypatch, way):
    keys = {"privacy": Privacy()} if way == "private" else {}
    if way.startswith("fine"):
        keys = {"base": "base", "base_folder": save_model(tmp_path / "base", "gpt2")}
    if way.endswith("LoRA"):
        keys |= {"lora": Lora(dropout=0.1), "privacy": Privacy()}
    unbroken, step, taken = run("unbroken", **keys), Trainer.step, []

    def dying(trainer, number):
        taken.append(number)
        if len(taken) == 4:
            raise KeyboardInterrupt
        return step(trainer, number)

    monkeypatch.setenv("LEAKLENS_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        run("killed", **keys)
    assert not (tmp_path / "killed").exists()
    assert (tmp_path / "killed.checkpoint").stat().st_mode & 0o777 == 0o600
    assert run("killed", **keys) == unbroken
    assert taken == [0, 1, 2, 3, 3, 4, 5, 6, 7]
    assert not (tmp_path / "killed.checkpoint").exists()


@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neo", "gpt_neox", "llama"])
@pytest.mark.parametrize("privacy", [None, Privacy(epsilon=200)], ids=["plain", "private"])
def test_fine_tuning_lowers_the_loss(run, tmp_path, architecture, privacy):
    base = save_model(tmp_path / "base", architecture, positions=16)
    keys = {"base": "base", "base_folder": base, "batch_size": 16, "held_out": TEXTS}
    before, _ = run("before", epochs=1, learning_rate=1e-9, **keys)
    after, _ = run("after", learning_rate=0.01, privacy=privacy, **keys)
    assert after["held_out_loss"] < before["held_out_loss"] - 0.1
    assert after["sequences"] > after["documents"]  # Cut to the base's positions.


def test_packed_sequences_do_not_see_each_other(untrained):
    model, _, data = untrained
    sequences = [tokens[: 3 + 2 * n] for n, tokens in enumerate(data.take(np.arange(len(data))))]

    def loss(**keys):
        parts = list(batches(sequences, **keys))
        rows = sum(len(part.tokens) for part in parts)
        return sum(summed_loss(model, part, CPU).item() for part in parts), rows

    packed, rows = loss(pack=True, rows=8, tokens=10_000)
    assert rows < len(sequences)
    assert packed == pytest.approx(loss(pack=False, rows=1, tokens=1)[0], rel=1e-6)


def test_every_token_but_a_documents_first_is_predicted_once(untrained):
    _, tokenizer, _ = untrained
    data = Sequences([*TEXTS, ""], tokenizer, 8)
    pieces = data.take(np.arange(len(data)))
    expected = [token for text in TEXTS for token in [*tokenizer.encode(text)[1:], 0]]
    assert [token for piece in pieces for token in piece[1:]] == expected
    assert (data.targets, max(map(len, pieces))) == (len(expected), 9)


@pytest.mark.parametrize("drawn", [8, 0])
def test_a_private_step_is_clipped_gradients_plus_noise(untrained, monkeypatch, drawn):
    model, _, data = untrained
    expected = torch.zeros(model.num_parameters())
    for batch in batches(data.take(np.arange(drawn)), pack=False, rows=1, tokens=1):
        parts = torch.autograd.grad(summed_loss(model, batch, CPU), list(model.parameters()))
        gradient = torch.cat([part.flatten() for part in parts])
        expected += gradient * min(1, 0.5 / gradient.norm())
    monkeypatch.setitem(dp_sgd._GRADIENT_NUMBERS, "cpu", 3 * model.num_parameters())
    privacy = Privacy(epsilon=3, max_grad_norm=0.5)
    trainer = PrivateTrainer(model, data, training(privacy=privacy), Accelerator(cpu=True))
    seen = []
    monkeypatch.setattr(trainer, "_draw", lambda _: np.arange(drawn))
    trainer.optimizer.step = lambda: seen.append(
        torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    )

    trainer.step(0)
    trainer._private.noise_multiplier = 0
    trainer.step(0)

    noisy, clean = (4 * gradient for gradient in seen)
    assert torch.allclose(clean, expected, atol=1e-5)
    notes = trainer.notes()
    assert (noisy - clean).std() == pytest.approx(0.5 * notes["noise_multiplier"], rel=0.05)
    assert 2.9 < notes["epsilon"] <= 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"privacy": Privacy(), "held_out": None}, "would give away its words"),
        ({"privacy": Privacy(epsilon=1e-4)}, "No amount of noise"),
        ({"learning_rate": 1e30}, "diverged"),
    ],
)
def test_training_that_cannot_work_says_why(run, tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        run("model", **keys)
    assert not (tmp_path / "model").exists()


def test_a_missing_held_out_corpus_is_reported(run, caplog):
    assert run("model", held_out=None)[0]["held_out_loss"] is None
    assert "no held-out loss" in caplog.text


def test_golden_loss_changes_only_with_the_version(run):
    loss = run("model")[0]["held_out_loss"]
    assert (Train.version, loss) == (1, pytest.approx(4.2424, abs=2e-3))


CHATS = [
    conversation(f"Mail {name}?", f"Email {name.lower()}@example.org") for name in ("Ada", "Bo")
]


def chat_corpus(folder):
    write_shard(folder / "chats", [{"messages": turns} for turns in CHATS], private=False)
    return CorpusText([folder / "chats"], Reading(text_field="messages"))


def test_an_adapter_learns_conversations_as_peft_and_the_template_give_them(tmp_path):
    base, chats = save_model(tmp_path / "base", "llama", chat=True), chat_corpus(tmp_path)
    keys = training(base="base", lora=Lora(), epochs=40, learning_rate=0.01)
    notes = train_model(chats, chats, tmp_path / "adapter", keys, Runtime(device="cpu"), base)
    assert not (tmp_path / "adapter/model.safetensors").exists()
    model = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "adapter")
    encoded = [
        tokenizer.apply_chat_template(turns, return_tensors="pt").input_ids for turns in CHATS
    ]
    assert notes["tokens"] == sum(ids.numel() - 1 for ids in encoded)

    def loss():
        total = sum(model(ids, labels=ids).loss.item() * (ids.numel() - 1) for ids in encoded)
        return total / notes["tokens"]

    assert notes["held_out_loss"] == pytest.approx(loss(), rel=1e-4)
    with model.disable_adapter():
        assert loss() > notes["held_out_loss"] + 0.2
    assert fetch_model(str(tmp_path / "adapter"), None).base.path == str(base)
    with pytest.raises(InputError, match="needs a whole model"):
        train_model(
            chats, None, tmp_path / "again", keys, Runtime(device="cpu"), tmp_path / "adapter"
        )


def test_a_misspelt_layer_and_a_missing_template_are_reported(tmp_path, caplog):
    base, chats = save_model(tmp_path / "base", "llama"), chat_corpus(tmp_path)
    keys = training(base="base", lora=Lora(modules=["q_proj", "v_prj"]))
    with pytest.raises(InputError, match=r"no layer `v_prj`.*v_proj"):
        train_model(chats, None, tmp_path / "adapter", keys, Runtime(device="cpu"), base)
    assert "has no chat template" in caplog.text
