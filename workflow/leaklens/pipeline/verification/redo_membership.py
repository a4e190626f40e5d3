"""Membership, worked out again the slow way: scores, copies in the corpus, and each AUC."""

import random

import numpy as np
import polars as pl

from leaklens.base.storage import read_csv
from leaklens.config import LikelihoodSettings, Runtime
from leaklens.corpus import Reading, Shard
from leaklens.models import model_folders, read_card
from leaklens.pipeline.verification.check import Check, Evidence, Sample, some_ids
from leaklens.studies.membership import COPIES, DOCUMENTS, LIKELIHOODS, MEMBERSHIP, OWN_SCORES

# Relative and absolute. Batches round otherwise than single documents do.
_TOLERANCES = {"float32": 0.002, "float16": 0.05, "bfloat16": 0.2}
_SUMMARY = "tables/membership.csv"


def score_documents_again(evidence: Evidence, sample: Sample) -> Check:
    """Score a sample of documents again, count their copies, and work out every AUC."""
    if not any(evidence.made_by("membership_results")):
        return Check("")
    problems, scored, stored_scores = [], 0, 0
    for name, record in evidence.made_by("document_likelihoods"):
        stored = LIKELIHOODS.read(evidence.results / name)
        stored_scores += len(stored)
        chosen = _some(stored, sample.sequences, sample.seed)
        if chosen.is_empty():
            continue
        from leaklens.models import Model  # Brings torch.
        from leaklens.studies.membership import likelihoods_plainly

        card = read_card(evidence.input_of(record, "fetch_model"))
        settings = LikelihoodSettings(**record.settings["settings"])
        folders = model_folders(str(evidence.place_of(record.sources["model"][0])), card)
        documents = DOCUMENTS.read(evidence.input_of(record, "choose_documents"))
        documents = documents.join(chosen, on="document_id", how="semi", maintain_order="left")
        again = likelihoods_plainly(Model(folders, settings.dtype, Runtime()), documents, settings)
        old, new = (frame.select("tokens", *OWN_SCORES).to_numpy() for frame in (chosen, again))
        tolerance = _TOLERANCES[settings.dtype]
        # Where a model is sure of every token, only the scores near zero need the absolute part.
        scales = np.array([0, *(0.01 if score == "zlib" else 1 for score in OWN_SCORES)])
        agree = (abs(old - new) <= tolerance * (abs(new) + scales)).all(axis=1)
        scored += len(chosen)
        if differing := chosen.filter(~agree)["document_id"].to_list():
            problems.append(f"{name}: the scores differ for document {some_ids(differing)}")
    return Check(
        f"{scored:,} documents' membership scores, one at a time through transformers, their copies "
        "in a sample of shards, and every AUC of the documents",
        [*problems, *_miscounted(evidence, sample), *_misreported(evidence)],
        [f"the other {stored_scores - scored:,} membership scores, and the blind baseline's fit"],
    )


def _some(rows: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    return rows[sorted(random.Random(seed).sample(range(len(rows)), min(count, len(rows))))]


def _miscounted(evidence: Evidence, sample: Sample) -> list[str]:
    from leaklens.studies.membership import count_plainly  # Brings numba.

    problems, counted = [], list(evidence.made_by("count_copies"))
    for name, record in random.Random(sample.seed).sample(
        counted, min(sample.shards, len(counted))
    ):
        documents = DOCUMENTS.read(evidence.input_of(record, "choose_documents"))
        sides = documents.partition_by("member")
        chosen = pl.concat(_some(side, sample.sequences, sample.seed) for side in sides)
        place, reading = record.sources["shard"][0], Reading(**record.settings["reading"])
        again = np.zeros(len(chosen), np.int64)
        for batch in Shard(evidence.place_of(place), reading).batches() if len(chosen) else ():
            texts = [document.text for document in batch.documents()]
            again += count_plainly(texts, chosen, record.settings["tokens"])
        stored = dict(COPIES.read(evidence.results / name).iter_rows())
        found = zip(chosen["document_id"], again, strict=True)
        if differing := [number for number, count in found if stored.get(number, 0) != count]:
            problems.append(f"{name}: the copies differ for document {some_ids(differing)}")
    return problems


def _misreported(evidence: Evidence) -> list[str]:
    problems, summary = [], read_csv(evidence.results / _SUMMARY)
    for name, record in evidence.made_by("membership_results"):
        model, rows = record.wildcards["model"], MEMBERSHIP.read(evidence.results / name)
        for made, other in evidence.made_by("document_likelihoods"):
            if other.wildcards["model"] == model:
                stored = LIKELIHOODS.read(evidence.results / made)
                if len(rows.join(stored, on=list(LIKELIHOODS.columns), how="anti")):
                    problems.append(f"{name} does not hold the scores that it was made from")
        for score, auc in summary.filter(model=model)["score", "auc"].iter_rows():
            if abs(_auc_from_ranks(rows.drop_nulls(score), score) - auc) > 1e-9:
                problems.append(f"{_SUMMARY}: the AUC of `{score}` does not follow from {name}")
    return problems


def _auc_from_ranks(rows: pl.DataFrame, score: str) -> float:
    """Work out a score's AUC by Mann and Whitney's U."""
    ranks = rows[score].rank().filter(rows["member"])
    members = len(ranks)
    return (float(ranks.sum()) - members * (members + 1) / 2) / (members * (len(rows) - members))
