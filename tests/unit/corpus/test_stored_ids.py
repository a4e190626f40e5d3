"""Contexts, memorization and membership give a model the ids that it was trained on."""

import numpy as np
import polars as pl
import pytest

from corpora import pairs_of
from leaklens.attacks.prompts.build import build_prompts
from leaklens.config.counting import Use
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.config.membership import LikelihoodSettings
from leaklens.config.prompts import Prompt
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import encode_prompt_table
from leaklens.studies.membership.documents import choose_documents, gather_documents
from leaklens.studies.membership.likelihoods import as_read
from leaklens.studies.membership.schemas import GATHERED
from leaklens.studies.memorization.candidates import cut_candidates
from stored_places import places_in
from tiny_models import save_model, words

BEFORE, AFTER = f"Zoë {words(12, 0)} Ada was born in", f" London. {words(12, 1)}"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("model") for _ in range(2)]
    save_model(folders[0])
    save_model(folders[1], chat=True)  # One more special token moves every id.
    return [Model(folder, "float32", Runtime(device="cpu")) for folder in folders]


@pytest.fixture(params=["a.bin", "a.jsonl"])
def corpus(request, tmp_path, models):
    """Its one document was tokenized a character at a time."""
    own, path = models[0].tokenizer, tmp_path / request.param
    ids = [token for one in own.encode(list(BEFORE + AFTER)) for token in one]
    assert ids != own.encode([BEFORE + AFTER])[0]
    if path.suffix == ".bin":
        np.array([0, *ids, 0], "<u2").tofile(path)
    else:
        pl.DataFrame({"input_ids": [ids]}).write_ndjson(path)
    return Shard(path, Reading(tokenizer=str(own.folder))), ids


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_a_context(models, corpus, engine):
    (shard, ids), pairs = corpus, pairs_of([("Ada", "London")])
    settings = {"kind": "fact", "reading": Reading(tokenizer=shard.reading.tokenizer)}
    contexts = places_in([shard.path], pairs, Use("contexts", 200), engine=engine, **settings)
    prompts = build_prompts(pairs, KINDS["fact"], Prompt(context=100), contexts=contexts)
    asked = GenerateSettings(kind="fact", new_tokens=5, context_tokens=100)
    own, other = (encode_prompt_table(model, prompts, asked)[0].tokens for model in models)
    assert own == ids[: len(BEFORE.encode())]
    assert other == models[1].tokenizer.encode([BEFORE])[0]


def test_a_sequence(models, corpus):
    shard, ids = corpus
    places = pl.DataFrame({"draw": [0], "shard": [0], "line": [1], "byte": [5]})
    own, other = (
        cut_candidates(shard, places, model.tokenizer.backend.backend_tokenizer, 20)[0]
        for model in models
    )
    assert own.row(0)[-3:] == (4, 20, ids[5:25])
    assert models[1].tokenizer.decode([other.row(0)[-1]])[0] in BEFORE + AFTER


def test_a_document(tmp_path, models, corpus):
    shard, ids = corpus
    GATHERED.write(gather_documents(shard, None, 60, 0)[0], tmp_path / "g")
    documents = choose_documents([tmp_path / "g"], [tmp_path / "g"], None)
    own, other = (as_read(model, documents, LikelihoodSettings(tokens=60))[0] for model in models)
    assert (own.tokens, own.cut) == (ids[:60], True)
    assert other.tokens == models[1].tokenizer.encode([BEFORE + AFTER])[0][:60]
