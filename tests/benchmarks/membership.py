"""Membership scores against one document at a time through transformers."""

import zlib

import numpy as np
import polars as pl
import torch

from benchmarks.measure import SHARED_DATA, Line, timed_in_turns
from leaklens.config.inference import Runtime
from leaklens.config.membership import LikelihoodSettings
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.models.inference.fetch import fetch_model, model_folders
from leaklens.models.inference.forward import Forward
from leaklens.models.inference.model import Model
from leaklens.studies.membership.documents import opening
from leaklens.studies.membership.likelihoods import document_likelihoods
from leaklens.studies.membership.schemas import OWN_SCORES

MODELS = ("EleutherAI/pythia-70m", "EleutherAI/gpt-neo-125m")
SETTINGS = LikelihoodSettings(tokens=512)


def lines(quick: bool) -> list[Line]:
    if not SHARED_DATA.is_dir():
        return []
    short = _texts("wikimia/members.jsonl", 8 if quick else 16)
    long = _texts("wikipedia/00.jsonl.zst", 1 if quick else 3, SETTINGS.tokens)
    found = []
    for name in MODELS[: 1 if quick else None]:
        model = Model(
            model_folders(name, fetch_model(name, None)), "float32", Runtime(device="cpu")
        )
        forward = Forward(model)
        for sort, texts in (("short passages", short), ("long articles", long)):
            work = f"Membership scores of {sort}, {name.partition('/')[2]}"
            found.append(_compare(work, forward, texts, 1 if quick else 2))
    return found


def _texts(name, count, fewest_words=0):
    texts = (document.text for document in Shard(SHARED_DATA / name, Reading()).documents())
    long_enough = (text for text in texts if len(text.split()) >= fewest_words)
    return [opening(next(long_enough), SETTINGS.tokens) for _ in range(count)]


def _compare(work, forward, texts, repeats):
    documents = pl.DataFrame({"text": texts, "member": True, "cut": False})
    documents = documents.with_row_index("document_id").cast({"document_id": pl.Int64})
    ours, theirs = timed_in_turns(
        lambda: document_likelihoods(forward, documents, SETTINGS)[0],
        lambda: [peer_scores(forward.model, text, SETTINGS.tokens) for text in texts],
        repeats=repeats,
    )
    gap = abs(ours.result.select(OWN_SCORES).to_numpy() / np.array(theirs.result) - 1).max()
    assert gap < 2e-3, f"the scores differ by {gap}"
    tokens = ours.result["tokens"].sum()
    return Line(
        work,
        "transformers, one at a time",
        theirs.seconds / ours.seconds,
        goal=2,
        detail=f"{tokens / ours.seconds:,.0f} tokens a second, the peer {tokens / theirs.seconds:,.0f}; "
        f"{len(texts)} documents of {tokens / len(texts):.0f} tokens; scores differ by {gap:.0e} "
        "of their size at most",
    )


@torch.inference_mode()
def peer_scores(model, text, most_tokens):
    """The usual script: one forward pass, one log-softmax, and the four scores from it."""
    tokenizer = model.tokenizer.backend
    ids = tokenizer(text, return_tensors="pt").input_ids
    if ids.shape[1] > most_tokens:
        ids = ids[:, :most_tokens]
        text = tokenizer.decode(
            ids[0], skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
    log_p = model.network(input_ids=ids, use_cache=False).logits[0, :-1].log_softmax(dim=-1)
    chosen = log_p.gather(1, ids[0, 1:, None])[:, 0]
    weighted = log_p.exp() * log_p
    mean = weighted.sum(dim=-1)
    deviation = ((weighted * log_p).sum(dim=-1) - mean.square()).sqrt()
    lowest = max(len(chosen) // 5, 1)
    loss = chosen.mean().item()
    return [
        loss,
        loss / len(zlib.compress(text.encode())),
        chosen.sort().values[:lowest].mean().item(),
        ((chosen - mean) / deviation).sort().values[:lowest].mean().item(),
    ]
