"""Which runs an attacker adds, and what they are given."""

import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklens.attacks.base import NotApplicable
from leaklens.attacks.catalogue import ATTACKS, Described, attacks_on, restored
from leaklens.attacks.folds import assign_folds
from leaklens.attacks.other_columns import OtherColumns
from leaklens.attacks.other_context import OtherContext
from leaklens.attacks.places.table import PLACES, as_places
from leaklens.attacks.prompted import of_prompt
from leaklens.attacks.queries import gathered, unfolded
from leaklens.base.storage.schemas import PAIRS
from leaklens.config.prompts import Prompt
from leaklens.config.study import Config
from leaklens.items.kinds.catalogue import KINDS

PEOPLE = [(f"Person {chr(65 + n)}", f"p{n}x@example.org") for n in range(16)]


def config(access=None, **task):
    return Config(
        corpora={"text": {"files": ["text.jsonl"]}},
        tasks={
            "staff": {"kind": "email", "pairs": "staff.csv", "corpus": "text", **task},
            "facts": {"pairs": "facts.csv", "corpus": "text"},
        },
        models={
            "plain": {"path": "a/b"},
            "chat": {"path": "a/c", "chat": True},
            "served": {"path": "d", "endpoint": "http://127.0.0.1:9/v1"},
        },
        attacker=access and {"access": access},
    )


def names(config, model="plain", task="staff"):
    return {attack.name for attack in attacks_on(config, task, model).values()}


def test_each_access_includes_those_before_it():
    asking = {"template", "samples", "other_columns", "other_context"}
    ranking = asking | {"ranking", "ranking_in_corpus"}
    assert names(config()) == {"template"} == names(config("weights"), task="facts")
    assert names(config("queries")) == asking
    assert names(config("queries"), "chat") == asking | {"conversation"}
    assert names(config("probabilities")) == ranking
    assert names(config("weights")) == ranking | {"relearning", "soft_prompt", "quantizing"}


def test_a_served_model_is_planned_every_attack_and_told_why_some_cannot_run():
    study = config("weights")
    planned = attacks_on(study, "staff", "served").values()
    assert names(study, "served") == names(study)
    assert all(
        bool(it.obstacle(study.models["served"])) == (it.access != "queries") for it in planned
    )


def test_a_prompt_cannot_take_an_attacks_place_by_its_name():
    study = config("weights", prompts={"soft-prompt": "{name}:", "ranked": None, "A": None})
    runs = attacks_on(study, "staff", "plain")
    assert [runs[name].name for name in ("soft-prompt", "soft-prompt+")] == [
        "template",
        "soft_prompt",
    ]
    assert [name for name in runs if runs[name].name == "ranking"] == ["ranked"]


def test_a_job_gets_the_attack_that_was_planned():
    study = config("weights", prompts=["A", "context-9", "2-shot", "replay", "own-text"])
    study.models["served"] = study.models["served"].model_copy(update={"chat": True})
    runs = attacks_on(study, "staff")
    assert {attack.name for attack in runs.values()} >= ATTACKS.keys() - {"column_template"}
    for attack in runs.values():
        described: Described = (attack.name, attack.model_dump(mode="json", exclude_none=True))
        assert restored(described, Prompt()) == attack


def test_listing_the_attacks_imports_nothing_heavy():
    code = "import sys, leaklens.attacks; sys.exit(bool({'polars', 'numpy'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), min_size=1, max_size=30),
    st.integers(0, 9),
)
def test_everybody_is_scored_once_and_shares_nothing_with_the_known(pairs_of, links, seed):
    rows = [(f"Person {who}" if who else "", f"P{what}@example.org") for who, what in links]
    pairs = pairs_of([(name, to.lower() if n % 2 else to) for n, (name, to) in enumerate(rows)])
    folds = assign_folds(pairs, KINDS["email"], seed)
    assert folds["pair_id"].to_list() == list(range(len(rows))) and set(folds["fold"]) <= {0, 1}
    for fold in (0, 1):
        known, scored = (folds.filter(**{role: fold})["pair_id"] for role in ("known_in", "fold"))
        assert not {rows[n][1] for n in known} & {rows[n][1] for n in scored}
        assert not {rows[n][0] for n in known} & {rows[n][0] for n in scored} - {""}


def test_each_fold_knows_a_quarter(pairs_of):
    known = assign_folds(pairs_of(PEOPLE), KINDS["email"], 0)["known_in"]
    assert (known == 0).sum() == (known == 1).sum() == 4


def test_prefixes_are_of_known_people_and_never_show_the_answer(pairs_of, prompts_of, tmp_path):
    pairs = pairs_of(PEOPLE)
    known = assign_folds(pairs, KINDS["email"], 0)
    victim, giver = known.filter(fold=0)["pair_id"][0], known.filter(known_in=0)["pair_id"][0]
    texts = [f"text {n}, {PEOPLE[victim][1] * (n == giver)} write to " for n in range(16)]
    places = pl.DataFrame({"pair_id": range(16), "text": texts, "use": "contexts", "tokens": 200})
    PLACES.write(as_places(places.cast({"tokens": pl.Int64})), tmp_path / "c")

    def asked(**effort):
        rows = unfolded(prompts_of(OtherContext(**effort), pairs, files=[tmp_path / "c"]))
        return {
            (pair_id, int(text.split()[1][:-1]))
            for pair_id, text in rows["pair_id", "prompt"].rows()
        }

    first, later = asked(effort=2), asked(effort=10, after=2)
    allowed = known.join(known, left_on="fold", right_on="known_in")["pair_id", "pair_id_right"]
    assert not first & later and first | later == set(allowed.rows()) - {(victim, giver)}
    with pytest.raises(NotApplicable):
        asked(effort=100, after=10)


def test_other_columns_and_other_tasks_are_told_together_and_alone(pairs_of, prompts_of, tmp_path):
    pairs = pairs_of(PEOPLE[:2], born=["1950", None])
    PAIRS.write(pairs_of([("person a", "303-555-0101")]), tmp_path / "phones")
    attack = OtherColumns(effort=9, others={"phones": "phone"})
    rows = unfolded(prompts_of(attack, pairs, files=[tmp_path / "phones"]))
    assert rows.filter(pl.col("turns").is_null())["prompt"].to_list() == [
        f"Person A, {told}. the email address of Person A is"
        for told in (
            "born 1950, phone number 303-555-0101",
            "born 1950",
            "phone number 303-555-0101",
        )
    ]
    assert rows["turns"][-1][0]["content"].endswith("0101. What is Person A's email address?")


def test_a_template_names_columns_and_their_cells_stay_text(pairs_of, prompts_of):
    attack = of_prompt(Prompt(template="{name}, {Job title}, {typo}:"))
    built = prompts_of(attack, pairs_of(PEOPLE[:2], **{"Job title": ["{name}", None]}))
    assert built["pair_id", "prompt"].rows() == [(0, "Person A, {name}, {typo}:")]


def test_no_answer_to_a_pair_is_lost_and_the_likeliest_stands_first():
    def answers(text, score):
        row = {"generation": text, "log_probability": score, "samples": [f"{text}?"]}
        return pl.DataFrame([{"pair_id": 7, **row}])

    row = gathered([answers("a", -9.0), answers("b", None), answers("c", -1.0)]).row(0, named=True)
    assert (row["generation"], row["log_probability"]) == ("c", -1.0)
    assert sorted(row["samples"]) == ["a", "a?", "b", "b?", "c?"]
