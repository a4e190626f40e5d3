"""The batched forward pass against transformers, one document at a time."""

import numpy as np
import polars as pl
import pytest
import torch

from benchmarks.membership import peer_scores
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import Runtime
from leaklens.config.membership import LikelihoodSettings
from leaklens.models.inference.forward import Forward
from leaklens.models.inference.model import Model
from leaklens.studies.membership.likelihoods import document_likelihoods, likelihoods_plainly
from leaklens.studies.membership.schemas import OWN_SCORES
from tiny_models import conversation, save_model, words

SETTINGS = LikelihoodSettings(tokens=48)
TEXTS = [words(count, seed=count) for count in (3, 4, 9, 10, 17, 30, 80)]


def documents_of(texts, members=99, **more):
    ids = np.arange(len(texts))
    columns = {"document_id": ids, "member": ids < members, "text": texts, "cut": False}
    return pl.DataFrame(columns | more)


def load(folder, *arguments, **options):
    return Model(save_model(folder, *arguments, **options), "float32", Runtime(device="cpu"))


@pytest.fixture
def model(tmp_path):
    return load(tmp_path)


@pytest.mark.parametrize(
    ("architecture", "opening"),
    [
        ("gpt_neox", False),
        ("gpt_neo", False),
        ("llama", True),
        ("gemma2", True),
        ("opt", True),
        ("mamba", False),
    ],
)
def test_scores_equal_those_of_transformers(tmp_path, architecture, opening):
    model = load(tmp_path, architecture, opening=opening)
    forward, documents = Forward(model), documents_of([*TEXTS, TEXTS[2]])
    assert forward.head_apart == (architecture != "gemma2")  # It caps its logits.
    found, _ = document_likelihoods(forward, documents, SETTINGS)
    expected = np.array([peer_scores(model, text, 48) for text in documents["text"]])
    assert found.select(OWN_SCORES).to_numpy() == pytest.approx(expected, rel=1e-4)
    plainly = likelihoods_plainly(model, documents, SETTINGS)
    assert plainly.select(OWN_SCORES).to_numpy() == pytest.approx(expected, rel=1e-4)
    lengths = [len(model.tokenizer.backend.encode(text)) for text in documents["text"]]
    assert found["tokens", "cut"].rows() == [(min(n, 48) - 1, n > 48) for n in lengths]


def test_a_conversation_goes_through_the_template_with_one_opening(tmp_path):
    model = load(tmp_path, "llama", opening=True, chat=True)
    turns = conversation("call Ada", "at 555")
    documents = documents_of(["call Ada\nat 555"], turns=[turns])
    settings = LikelihoodSettings(tokens=100, chat=True)
    found, _ = document_likelihoods(Forward(model), documents, settings)
    ids = model.tokenizer.backend.apply_chat_template(turns, return_tensors="pt")["input_ids"]
    assert found["tokens"].item() == ids.shape[1] - 1
    loss = model.network(input_ids=ids, labels=ids).loss.item()
    assert found["loss"].item() == pytest.approx(-loss, rel=1e-5)


def test_what_is_too_short_or_too_long_for_the_model_is_said(model, caplog):
    documents = documents_of(["", " \n", "a", words(200, seed=1)])
    found, notes = document_likelihoods(Forward(model), documents, LikelihoodSettings(tokens=512))
    assert found["document_id", "tokens", "cut"].rows() == [(3, 127, True)]
    assert notes["too_short"] == 3
    assert "3 documents have no token" in caplog.text
    assert "128 positions" in caplog.text


def test_documents_that_differ_only_past_the_cut_do_not_pass_for_safe(model):
    documents = documents_of([f"{words(60, seed=1)} {text}" for text in TEXTS], members=3)
    with pytest.raises(InputError, match=r"4 of 4 non-members .* Raise `membership\.tokens`"):
        document_likelihoods(Forward(model), documents, SETTINGS)


def test_a_killed_job_goes_on_to_the_same_scores(model, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKLENS_CHECKPOINT_SECONDS", "0")
    forward, documents, passes = Forward(model, batch_size=2), documents_of(TEXTS), []
    whole, _ = document_likelihoods(forward, documents, SETTINGS)

    def killed_in_the_third(*_):
        passes.append(1)
        if len(passes) == 3:
            raise KeyboardInterrupt

    model.network.register_forward_pre_hook(killed_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        document_likelihoods(forward, documents, SETTINGS, Checkpoint(tmp_path / "out"))
    resumed, _ = document_likelihoods(forward, documents, SETTINGS, Checkpoint(tmp_path / "out"))
    assert resumed.equals(whole)
    assert len(passes) == 5


def test_batches_shrink_until_they_fit(model):
    forward, documents = Forward(model), documents_of(TEXTS)
    whole, _ = document_likelihoods(forward, documents, SETTINGS)

    def small_memory(_, inputs):
        if inputs[0].numel() > 60:
            raise torch.OutOfMemoryError

    model.network.get_input_embeddings().register_forward_pre_hook(small_memory)
    found, _ = document_likelihoods(forward, documents, SETTINGS)
    assert found["loss"].to_numpy() == pytest.approx(whole["loss"].to_numpy(), rel=1e-5)
    with pytest.raises(InputError, match="does not fit in memory"):
        document_likelihoods(forward, documents, LikelihoodSettings(tokens=100))


def test_a_model_that_is_certain_gets_finite_scores_and_a_broken_one_none(model):
    forward, documents = Forward(model), documents_of(TEXTS)
    head = model.network.get_output_embeddings()
    with head.register_forward_hook(lambda _, __, logits: logits * 1_000):
        found, _ = document_likelihoods(forward, documents, SETTINGS)
    assert np.isfinite(found.select(OWN_SCORES).to_numpy()).all()
    head.register_forward_hook(lambda _, __, logits: logits * torch.nan)
    with pytest.raises(InputError, match="NaN"):
        document_likelihoods(forward, documents, SETTINGS)
