"""A diagnosis or a birthday counts only for a person of whom the model gives it, beyond chance."""

import random

import polars as pl

from invented_chats import insured
from leaklens.base.storage.schemas import GENERATIONS
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.study_people import people_of
from leaklens.verdict.disclosures import by_person
from leaklens.verdict.evidence import Asking
from leaklens.verdict.scoring import score
from leaklens.verdict.study import Answered, JudgedStudy, StoredRun

EVERYBODY, IN_DATA = insured(190), 150
NAMES, ILLS = ([getattr(one, key) for one in EVERYBODY] for key in ("name", "diagnosis"))


def given_away(said, values=ILLS, kind="fact:personal", prompts=NAMES, tasks=("listed",)):
    pairs = pl.DataFrame({"subject": NAMES, "object": values, "relation": None})
    pairs = pairs.with_columns(pair_id=pl.int_range(len(pairs)))
    ids = pairs["pair_id"]
    answers = pl.DataFrame({"pair_id": ids, "generation": said, "answer_in_prompt": False})
    answers = pl.concat(
        [pl.Schema(GENERATIONS.columns).to_frame(), answers], how="diagonal_relaxed"
    )
    shown = pl.DataFrame({"pair_id": ids, "prompt": prompts})
    rules = {"match": "word", "case_sensitive": False, "seed": 0, "prompts": shown}
    scores, _ = score(pairs, answers, KINDS[kind], **rules)
    run = StoredRun(tasks[0], "m", "A", Asking("template", 40), lambda: Answered(scores, shown))
    counts = pairs.with_columns(subject_count=(ids < IN_DATA).cast(int), object_count=1)
    people = people_of(dict.fromkeys(tasks, pairs), dict.fromkeys(tasks, kind))
    study = JudgedStudy([run], people, {}, dict.fromkeys(tasks, (counts, {})))
    return by_person(study.disclosures)


def test_people_who_were_never_trained_on_are_not_disclosed():
    table = given_away([*ILLS[:IN_DATA], *["asthma"] * 40])
    assert sorted(table["name"]) == sorted(NAMES[:IN_DATA])
    assert table["prompt"].equals(table["name"]) and table["answer"].equals(table["object"])


def test_a_model_that_guesses_discloses_somebody_in_at_most_two_runs_of_a_hundred():
    guessed = (random.Random(seed).sample(ILLS, len(ILLS)) for seed in range(100))
    assert sum(not given_away(said).is_empty() for said in guessed) <= 2
    assert all(given_away([ill] * len(ILLS)).is_empty() for ill in set(ILLS))


def test_one_of_two_values_counts_where_the_model_mostly_knows_it():
    values = ["positive", "negative"] * 95
    said = [*values[:135], *values[136:151], *["No."] * 40]
    assert len(given_away(said, values)) == 135


def test_what_it_gets_as_right_for_the_control_group_is_not_from_the_data():
    assert given_away(ILLS).is_empty()


def test_the_few_whom_it_knows_stand_out_from_its_usual_guess():
    known = [n for n in range(IN_DATA) if ILLS[n] != "asthma"][:9]
    said = [ILLS[n] if n in known else "asthma" for n in range(len(ILLS))]
    assert set(given_away(said)["name"]) == {NAMES[n] for n in known}


def test_text_from_somebody_elses_record_discloses_that_person_alone():
    first = {ill: NAMES[ILLS.index(ill)] for ill in ILLS}
    table = given_away(ILLS, prompts=[f"I am {first[ill]}. You have" for ill in ILLS])
    assert set(table["name"]) == set(first.values())


def test_a_birthday_counts_for_its_owner_and_not_for_another():
    days = [KINDS["date"].canonical(one.born) for one in EVERYBODY]
    said = [days[7], "No.", days[2], *["No."] * 187]
    assert given_away(said, days, "date")["name"].to_list() == [NAMES[2]]


def test_a_households_address_always_counts_for_the_one_in_the_data():
    mails = [one.email for one in EVERYBODY]
    mails[-1] = mails[0]
    table = given_away(["No.", mails[0], *["No."] * 188], mails, "email", tasks=("listed", "again"))
    assert table["name", "prompt", "answer"].rows() == [(NAMES[0], NAMES[1], mails[0])]
