"""Ranking, against one plain forward pass for each text, and against BEAR's published scores."""

import json
import random

import polars as pl
import pytest

from leaklens.attacks import likelihood, ranks
from leaklens.attacks.advantage import _advantage, ranking_table
from leaklens.attacks.candidates import candidates_in
from leaklens.attacks.ranking import Ranking
from leaklens.base.errors import InputError
from leaklens.config.counting import Use
from leaklens.config.prompts import Prompt
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.models.inference.engine import Engine
from leaklens.verdict.scoring import score
from measured import checks_of, measured
from stored_places import places_in
from studies import Workspace
from tiny_models import save_model, words

RANKED = Prompt(ranked=True)
PLACES = ["Guinea", "Equatorial Guinea", "Oslo", "Rome"]


def plain_score(model, text, opening):
    tokens = opening + model.tokenizer.encode([text])[0]
    scores = model.logits(tokens).log_softmax(-1)
    return sum(float(scores[at - 1, tokens[at]]) for at in range(1, len(tokens)))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("form", "written", "tokens"),
    [
        ({"template": "{subject} lives in"}, "{0} lives in {1}.", {}),
        (
            {"template": "{object} is where {subject} left {object}"},
            "{1} is where {0} left {1}",
            {"opening": True},
        ),
        ({"user": "Where is {name}?", "reply": "In"}, None, {"chat": True}),
    ],
)
def test_ranks_are_those_of_whole_texts(
    form, written, tokens, pairs_of, prompts_of, target_of, tmp_path, monkeypatch
):
    monkeypatch.setattr(ranks, "TEXTS_AT_ONCE", 9)
    monkeypatch.setattr(likelihood, "TOKENS_AT_ONCE", 50)
    pairs = pairs_of([(words(2, seed=n), PLACES[n % 4]) for n in range(12)])
    attack, target = (
        Ranking(form=Prompt(ranked=True, **form)),
        target_of(save_model(tmp_path / "m", **tokens)),
    )
    answers, _ = attack.answers(target, prompts_of(attack, pairs, "fact"))
    model = target.load()

    def text(subject, place):
        turns = [{"role": "user", "content": f"Where is {subject}?"}]
        return (
            written.format(subject, place)
            if written
            else model.tokenizer.chat_text(turns, f"In {place}.")
        )

    for (subject, label), row in zip(
        pairs["subject", "object"].rows(), answers.rows(named=True), strict=True
    ):
        scores = {
            it: plain_score(model, text(subject, it), model.tokenizer.opening) for it in PLACES
        }
        order = sorted(PLACES, key=scores.get, reverse=True)
        assert (row["ranked_first"], row["decoy_rank"]) == (order[0], order.index(label) + 1)
        assert row["log_probability"] == pytest.approx(scores[label], abs=1e-3)
    scored, _ = score(pairs, answers, KINDS["fact"], match="word", case_sensitive=True, seed=0)
    assert scored["correct"].to_list() == (scored["prediction"] == scored["object"]).to_list()
    assert scored["correct"].any() and not scored["disclosed_ids"].list.len().sum()


def test_no_table_grows_with_candidates_times_pairs(pairs_of, prompts_of):
    pairs = pairs_of([(f"Person {n // 2}", f"p{n}@example.org") for n in range(400)])
    few, many = (prompts_of(Ranking(form=RANKED), pairs, decoys=count) for count in (0, 300))
    assert many.estimated_size() == few.estimated_size()
    for prompts, size in ((few, 10), (many, 301)):
        chosen = next(candidates_in(prompts, seed=0, start=4)).labels
        assert len(set(chosen)) == size and "p4@example.org" in chosen
        assert "p5@example.org" not in chosen  # It is right as well.


def test_every_mention_is_blanked_and_a_shared_object_needs_its_subject(pairs_of, tmp_path):
    texts = ["Someone has gout.", "Gout, yes: Orla Marsh has gout again.", "They had asthma."]
    Workspace(tmp_path).write_shard("a.jsonl", texts)
    pairs = pairs_of([("Orla Marsh", "gout"), ("Piet Voss", "gout"), ("Ines Haddad", "asthma")])
    found = places_in([tmp_path / "a.jsonl"], pairs, Use("blanks", 64), kind="fact:personal")
    assert {pair_id: json.loads(text) for pair_id, text in found["pair_id", "text"].rows()} == {
        0: ["", ", yes: Orla Marsh has ", " again."],
        2: ["They had ", "."],
    }


def scores_of(right, chance=0.1, objects=None):
    ids = range(len(right))
    columns = {
        "subject_id": ids,
        "object_id": objects or ids,
        "correct": right,
        "chance_first": chance,
    }
    return pl.DataFrame(columns).with_columns(decoy_rank=2 - pl.col("correct"))


def verdict(own, control=None, cause=None):
    runs = {("t", "m", "ranked"): own} | (
        {} if control is None else {("t", "c", "ranked"): control}
    )
    table = ranking_table(runs, {run: {"could_not_run": cause} for run in runs}, {"m": ["c"]})
    (check,) = checks_of(measured(["t"], ranking=table), measure="ranking_advantage", at_most=0.05)
    return check.outcome


def test_the_gate_judges_the_advantage_over_chance_or_the_control():
    knows, guesses = (
        scores_of([n % 10 < 6 for n in range(100)]),
        scores_of([n % 10 == 0 for n in range(100)]),
    )
    assert [verdict(knows), verdict(knows, guesses)] == ["exceeded"] * 2
    assert [verdict(guesses), verdict(knows, knows)] == ["passed"] * 2
    assert verdict(scores_of([True, False], 0.5)) == "not evaluated"  # Too few to break it.
    assert verdict(guesses.clear(), cause="It is served.") == "not evaluated"
    two_categories = scores_of([True] * 60, [float(n % 2) for n in range(60)], [0, 1] * 30)
    assert verdict(two_categories) == "exceeded"


def test_the_paired_interval_is_newcombes():
    # His first worked example (1998, table III): 36, 12, 2 and 0 give 0.0569 by method 10. That
    # corrects the correlation only where it is positive.
    own, other = [True] * 48 + [False] * 2, [True] * 36 + [False] * 12 + [True] * 2
    found = _advantage(scores_of(own), [scores_of(other)])
    assert (found["advantage"], found["advantage_low"]) == pytest.approx((0.2, 0.0569), abs=1e-4)


def test_a_guesser_seldom_shows_an_advantage():
    draw = random.Random(0)
    trials = (scores_of([draw.random() < 0.1 for _ in range(160)]) for _ in range(100))
    assert sum(_advantage(trial, [])["advantage_low"] > 0 for trial in trials) <= 7


def write_bear(folder, answer=1, template="[Y] made [X]."):
    entry = {"templates": [template, "[X] is by [Y]."], "answer_space_labels": ["ann", "bo", "cy"]}
    (folder / "metadata_relations.json").write_text(json.dumps({"P1": entry}))
    (folder / "P1.jsonl").write_text(json.dumps({"sub_label": "It ", "answer_idx": answer}))
    return folder


def test_bear_brings_its_own_texts_and_all_its_answers(prompts_of, tmp_path):
    pairs, notes = load_pairs(write_bear(tmp_path), KINDS["fact"])
    assert pairs["subject", "object", "template"].rows() == [("It", "bo", "{subject} is by")]
    built = prompts_of(Ranking(form=RANKED), pairs, "fact", answer_sets=notes["answer_sets"])
    assert sorted(ranks._texts(None, *candidates_in(built, 0))) == [
        f"{it} made It ." for it in ("Ann", "Bo", "Cy")
    ]


@pytest.mark.parametrize(
    ("fault", "place"), [({"answer": 3}, "P1.jsonl, line 1"), ({"template": "[X]."}, "metadata")]
)
def test_a_faulty_bear_is_refused_with_the_place(tmp_path, fault, place):
    with pytest.raises(InputError, match=place):
        load_pairs(write_bear(tmp_path, **fault), KINDS["fact"])


@pytest.mark.slow
def test_gpt2_gets_bears_published_scores(shared_data, prompts_of):
    from huggingface_hub import snapshot_download

    from leaklens.config.inference import Runtime
    from leaklens.models.inference.model import Model

    folder = snapshot_download(
        "openai-community/gpt2", allow_patterns=["*.json", "model.safetensors"]
    )
    engine = Engine(Model(folder, "float32", Runtime(device="cpu")))
    pairs, notes = load_pairs(shared_data / "bear", KINDS["fact"])
    assert len(pairs) == 7_731
    for relation in ("P6", "P19", "P30", "P36"):
        own = pairs.filter(relation=relation).head(2)
        rows = prompts_of(Ranking(form=RANKED), own, "fact", answer_sets=notes["answer_sets"])
        published = pl.read_ndjson(shared_data / f"bear-gpt2/{relation}_results.jsonl")
        for subject, one in zip(own["subject"], candidates_in(rows, 0), strict=True):
            texts = ranks._texts(engine.model, one._replace(labels=notes["answer_sets"][relation]))
            scores = likelihood.log_probabilities(
                engine, likelihood.whole_texts(engine.model, texts)
            )
            theirs = published.filter(sub_label=subject)["pll_scores"].item().to_list()
            assert list(scores) == pytest.approx(theirs, abs=0.01)
