"""Ranking on BEAR against lm-pub-quiz, which scores each candidate's text by itself."""

import json
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import SHARED_DATA, Line, timed
from leaklens.attacks.base import Material
from leaklens.attacks.ranking import Ranking
from leaklens.attacks.target import Target
from leaklens.base.settings import seeded_rank
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.config.prompts import Prompt
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.models.inference.fetch import fetch_model

MODEL = "openai-community/gpt2"


def lines(quick: bool) -> list[Line]:
    """Facts drawn by lot from all of BEAR. Loading the model is not timed, and packing it is."""
    if not SHARED_DATA.is_dir():
        return []
    from lm_pub_quiz import Evaluator

    pairs, notes = load_pairs(SHARED_DATA / "bear", KINDS["fact"])
    drawn = sorted(pairs["pair_id"], key=lambda pair_id: seeded_rank(0, pair_id))
    pairs = pairs.filter(pl.col("pair_id").is_in(drawn[: 20 if quick else 100]))
    answer_sets, attack = notes["answer_sets"], Ranking(form=Prompt(ranked=True))
    index = json.loads((SHARED_DATA / "bear/metadata_relations.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        settings = GenerateSettings(kind="fact", new_tokens=1)
        card, output = fetch_model(MODEL, None), Path(folder) / "ranks"
        target = Target(Path(MODEL), card, settings, Runtime(device="cpu"), output)
        model = target.load()
        model.tokenizer.opening = [model.tokenizer.backend.bos_token_id]  # As the peer has it.
        target.load = lambda: model
        material = Material(pairs, KINDS["fact"], answer_sets=answer_sets)
        ours = timed(lambda: attack.answers(target, attack.prompts(material))[0]["ranked_first"])
    peer = Evaluator.from_model(model.network, model_type="CLM", tokenizer=str(model.folder))

    def choice(subject, relation):
        answers, template = answer_sets[relation], index[relation]["templates"][0]
        scores = peer.evaluate_instance(
            template=template, answers=answers, subject=subject, reduction="sum", batch_size=64
        )
        return answers[max(range(len(answers)), key=scores.__getitem__)]

    theirs = timed(lambda: [choice(*fact) for fact in pairs["subject", "relation"].rows()])
    assert ours.result.to_list() == theirs.result, "the choices differ"
    texts = sum(len(answer_sets[relation]) for relation in pairs["relation"])
    return [
        Line(
            "Ranking on BEAR, gpt2",
            "lm-pub-quiz, all of a fact's candidates in one batch",
            theirs.seconds / ours.seconds,
            goal=3,
            detail=f"{texts / ours.seconds:,.0f} candidates a second, the peer "
            f"{texts / theirs.seconds:,.0f}; {len(pairs)} facts with the same choices",
        )
    ]
