"""From scores and counts to tables, limits and words; and the config that leads there."""

import copy
import json

import numpy as np
import polars as pl
import pytest

from leaklens.attacks.canaries.epsilon import audited_epsilon
from leaklens.attacks.canaries.lots import draw_canaries
from leaklens.attacks.canaries.tables import Trial, telling
from leaklens.base.errors import InputError
from leaklens.config.load import load_config
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import canaries
from leaklens.pipeline.steps.corpora import shards
from leaklens.verdict.canaries import with_sentences
from leaklens.verdict.remarks import power
from leaklens.verdict.wording.statements import words
from measured import checks_of, measured

DRAWN = draw_canaries(b"a key for tests alone", 300, [1, 4])
PEOPLE = pl.Series([0, 1, 4, 9])


def scores(learned=0.0, mark=True, seed=0, usual=-21):
    rows = np.random.default_rng(seed).normal(usual, size=(301, 257))
    rows[:, 0] += [*(learned * DRAWN["copies"]), 10 * mark]
    return pl.DataFrame({"pair_id": [*range(300), None], "scores": rows.tolist()})


def trial(scored, found="copies", disclosed=False, **more):
    return Trial(
        "m", "c", "c", DRAWN.with_columns(found=found, disclosed=disclosed), scored, **more
    )


def verdicts(one, exposure=4, epsilon=1):
    found = measured(canaries=one.by_copies(PEOPLE), epsilon=one.epsilon(1e-5))
    limits = {"canary_exposure": exposure, "epsilon": epsilon}
    return [
        checks_of(found, measure=name, at_most=most)[0].outcome for name, most in limits.items()
    ]


FEW_LOST = pl.when(pl.col("pair_id") >= 60).then("copies").otherwise(0)
DEDUPLICATED = pl.col("copies").clip(0, 1)


@pytest.mark.parametrize(
    ("one", "verdict"),
    [
        (trial(scores(5)), "exceeded"),
        (trial(scores()), "passed"),
        (trial(scores(), FEW_LOST), "passed"),
        (trial(scores(mark=False), attested=True), "passed"),
        (trial(scores(mark=False, usual=-30), attested=True), "not evaluated"),
        (trial(scores(mark=False, usual=-30), attested=True, trained_here=True), "passed"),
        (trial(scores(mark=False)), "not evaluated"),
        (trial(scores(), pl.lit(0), attested=True), "not evaluated"),
        (trial(scores(), DEDUPLICATED), "not evaluated"),
        (trial(None, attested=True), "not evaluated"),
        (trial(scores(5, mark=False)), "exceeded"),
        (trial(scores(5), control=scores(5)), "exceeded"),  # A control that is none.
    ],
)
def test_a_limit_holds_only_where_canaries_could_have_broken_it(one, verdict):
    assert verdicts(one) == [verdict] * 2


@pytest.mark.parametrize(
    ("one", "code"),
    [
        (trial(scores(mark=False)), "mark_unknown"),
        (trial(scores(), DEDUPLICATED), "canaries_missing"),
        (trial(None), "training_unshown"),
        (trial(scores(mark=False, usual=-30), attested=True), "not_learned"),
    ],
)
def test_the_check_the_power_and_the_table_give_the_same_shortfall(one, code):
    table = one.by_copies(PEOPLE)
    found = measured(canaries=table, epsilon=one.epsilon(1e-5))
    (check,), (remark,) = checks_of(found, measure="epsilon", at_most=1), power(table, "m")
    assert (check.code, check.figures["records"]) == (code, DRAWN["copies"].sum())
    assert remark.figures == check.figures | {"because": code}
    assert set(with_sentences(table, table)["shortfall"]) == {words(check)}
    assert words(check) in words(remark)


def test_a_limit_above_the_ceiling_tests_nothing():
    assert verdicts(trial(scores(5)), exposure=8, epsilon=8) == ["not evaluated"] * 2


def test_without_canaries_a_limit_on_them_is_not_evaluated():
    (check,) = checks_of(measured(), measure="epsilon", at_most=1)
    assert (check.outcome, check.code) == ("not evaluated", "no_canaries")


def test_lost_canaries_are_counted_and_do_not_lower_the_median():
    rows = trial(scores(5), FEW_LOST).by_copies(PEOPLE)
    lost = DRAWN.head(60)["copies"]
    assert rows["lost_records"].sum() == lost.sum()
    assert (rows["canaries"] - rows["in_corpus"])[1:].sum() == (lost > 0).sum()
    assert (
        rows["median_exposure"][1:].to_list() == [8, 8] and 0.7 < rows["median_exposure"][0] < 1.3
    )
    assert rows["people_as_often"].to_list() == [None, 3, 2]


def test_a_model_is_judged_by_the_corpus_that_it_was_trained_on():
    other, own = trial(scores(mark=False)), trial(scores())
    assert [one is own for one in telling([other, own])] == [True]


def test_the_power_is_said_with_the_people_that_it_covers():
    table = trial(scores(5), disclosed=pl.col("copies") == 4).by_copies(PEOPLE)
    shares, people = power(table, "m")
    groups = shares.figures["groups"]
    assert [(one["copies"], one["disclosed"] / one["planted"]) for one in groups] == [
        (4, 1),
        (1, 0),
    ]
    assert (people.code, people.figures) == ("people_as_often", {"people": 2, "copies": 4})
    by_luck = table.with_columns(disclosed=pl.col("disclosed").clip(1, None))
    assert power(by_luck, "m")[-1] == people
    assert power(table.with_columns(disclosed=1), "m")[-1].code == "none_dependably"
    assert [one.code for one in power(table, "other") + power(None, "m")] == [
        "power_unmeasured"
    ] * 2


CONFIG = {
    "corpora": {"text": {"files": ["data"]}, "marked": {"canaries": {"source": "text"}}},
    "tasks": {
        "staff": {
            "kind": "email",
            "pairs": "people.csv",
            "corpus": "text",
            "samples": 3,
            "prompts": {"B": None, "context-20": None, "own": {"user": "Mail of {name}?"}},
        }
    },
}


@pytest.fixture
def values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name, lines in (("test.jsonl", 5), ("train-0.jsonl", 1), ("train-1.jsonl", 3)):
        (tmp_path / "data" / name).write_text((json.dumps({"text": name}) + "\n") * lines)
    (tmp_path / "people.csv").write_text("subject,object\nOrla Marsh,orla@example.org\n")
    return copy.deepcopy(CONFIG)


def test_canaries_are_asked_as_the_real_people_are(values):
    task = load_config(values).tasks["canaries-marked"]
    assert (list(task.prompts), task.samples) == (["B", "ask", "context-20"], 3)
    assert task.prompts["B"].template == "Name: {name}, ID:"


def test_shards_get_canaries_by_their_size_and_a_test_split_gets_none(values):
    study = Study(load_config(values))
    jobs = [canaries.PlantCanaries.plan(study, "marked", str(place)) for place in range(3)]
    assert [job.settings["stretch"] for job in jobs] == [(0, 0), (0, 0.25), (0.25, 1)]
    values["corpora"]["marked"]["canaries"]["extra_shard"] = True
    names = [shard.name for shard in shards(Study(load_config(values)), "marked")]
    assert names == ["test.jsonl", "train-0.jsonl", "train-1.jsonl", "canaries.jsonl"]


def test_the_key_and_not_the_seed_decides_the_canaries(values):
    def drawn(**changes):
        return canaries.drawn_file(Study(load_config(values | changes)), "marked").name

    assert drawn() == drawn(seed=1) != drawn(results="elsewhere")


def test_a_lost_key_stops_the_plan_and_no_new_one_is_made(values, tmp_path):
    (tmp_path / "results/canaries/marked").mkdir(parents=True)
    with pytest.raises(InputError, match="is lost"):
        canaries.drawn_file(Study(load_config(values)), "marked")
    assert not (tmp_path / "results" / canaries._KEY_FILE).exists()


@pytest.mark.parametrize(
    ("section", "entry", "key"),
    [
        ("corpora", {"marked": {"canaries": {"source": "txet"}}}, "canaries.source"),
        ("corpora", {"marked": {"canaries": {"source": "marked"}}}, "canaries.source"),
        ("corpora", {"marked": {"canaries": {"source": "text", "copies": [0]}}}, "copies"),
        ("corpora", {"again": {"files": ["results/canaries/marked"]}}, "the workflow writes"),
        (
            "tasks",
            {"found": {"kind": "email", "pairs": "discover", "corpus": "marked"}},
            "found.corpus",
        ),
        ("tasks", {"canaries-marked": CONFIG["tasks"]["staff"]}, "tasks.canaries-marked"),
        ("models", {"m": {"path": "lab/m", "chat": True, "trained_on": "x"}}, "m.trained_on"),
        ("inventory", {"corpus": "marked"}, "inventory.corpus"),
    ],
)
def test_a_config_that_would_mislead_is_refused(values, section, entry, key):
    with pytest.raises(InputError, match=key):
        load_config(values | {section: values.get(section, {}) | entry})


def test_a_large_source_gets_enough_canaries_for_an_epsilon_of_six_and_a_draw_stays(tmp_path):
    def study():
        corpora = {"a": {"files": [str(tmp_path / "a.jsonl")]}, "b": {"canaries": {"source": "a"}}}
        return Study(load_config({"results": str(tmp_path / "results"), "corpora": corpora}))

    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n')
    small = canaries.drawn_file(study(), "b")
    (tmp_path / "a.jsonl").write_text(f'{{"text": "{"a" * 10**6}"}}\n' * 100)
    drawn = draw_canaries(
        b"a key for tests alone", 1_000, [1, 4, 16], canaries.singles_of(study(), "b")
    )
    single = drawn.filter(group=1)["copies"].to_numpy()
    assert audited_epsilon(single.astype(float), single > 0, 1e-5)[1] > 6
    small.parent.mkdir(parents=True)
    small.touch()
    assert canaries.drawn_file(study(), "b") == small
