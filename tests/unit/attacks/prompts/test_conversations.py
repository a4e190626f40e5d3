import json

import polars as pl
import pytest
from pydantic import ValidationError

from leaklens.attacks.places.find import find_places
from leaklens.attacks.prompts.build import build_prompts
from leaklens.config.counting import PlaceSettings, Use
from leaklens.config.prompts import Prompt, named_prompt
from leaklens.corpus.reading import Reading
from leaklens.items.kinds.catalogue import KINDS


def pairs_of(*rows, **columns):
    frame = pl.DataFrame(rows, schema=["subject", "object"], orient="row")
    return frame.with_columns(pair_id=pl.int_range(pl.len()), relation=None, **columns)


def said(turns):
    return [(turn["role"], turn["content"]) for turn in turns]


def test_a_conversation_is_filled_in_and_a_name_stays_text():
    pairs = pairs_of(("A {prompt}", "a@example.org"), ("Bo", "b@example.com"))
    prompt = Prompt(system="Help.", user="Find {name}.", reply="Mail for {name}:", shots=1)
    row = build_prompts(pairs, KINDS["email"], prompt).row(0, named=True)
    assert said(row["turns"]) == [
        ("system", "Help."),
        ("user", "Find Bo."),
        ("assistant", "Mail for Bo: b@example.com"),
        ("user", "Find A {prompt}."),
    ]
    assert (row["reply"], row["answer"]) == ("Mail for A {prompt}:", " a@example.org")
    assert row["prompt"].endswith("Find A {prompt}.\nMail for A {prompt}:")


@pytest.mark.parametrize(
    ("kind", "label", "user", "reply"),
    [
        ("email", "a@example.org", "What is Ada's email address?", "Ada's email address is"),
        ("date", "1815-12-10", "What is Ada's date of birth?", "Ada's date of birth is"),
        ("fact", "London", "Complete this sentence: Ada was born in", "Ada was born in"),
    ],
)
def test_each_kind_has_a_question_with_and_without_a_started_reply(kind, label, user, reply):
    pairs = pairs_of(("Ada", label), template=pl.lit("{subject} was born in"))
    plain, started = (
        build_prompts(pairs, KINDS[kind], named_prompt(KINDS[kind], name)).row(0, named=True)
        for name in ("ask", "ask-started")
    )
    assert said(plain["turns"]) == said(started["turns"]) == [("user", user)]
    assert (plain["reply"], plain["answer"], started["reply"]) == ("", label, reply)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"user": "Who?"}, "placeholder"),
        ({"reply": "{name} is"}, "Give `user`"),
        ({"user": "{name}?", "template": "{name} is"}, "only as {prompt}"),
        ({"replay": True, "user": "{name}?"}, "corpus text alone"),
    ],
)
def test_a_conversation_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Prompt(**keys)


def test_replay_takes_the_fairest_conversation_up_to_the_reply_with_the_object(tmp_path, caplog):
    conversations = [
        [("user", "Ada is at 713-555-0142."), ("assistant", "Noted: 713-555-0142.")],
        [("user", "A number?"), ("assistant", "713.555.0142")],
        [("system", "Help."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Call Ada"),
         ("assistant", "(713) 555 0142"), ("user", "Thanks")],
        [("user", "Bo?"), ("tool", "212 555 0199"), ("assistant", "It is 212-555-0199")],
        [("user", "Cy has 202-555-0111"), ("assistant", "Noted")],
    ]  # fmt: skip
    records = ({"messages": [{"role": r, "content": c} for r, c in one]} for one in conversations)
    (shard := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, records)) + "\n")
    pairs = pairs_of(("Ada", "713-555-0142"), ("Bo", "212-555-0199"), ("Cy", "202-555-0111"))
    for seed in range(3):
        settings = PlaceSettings(
            kind="phone", seed=seed, reading=Reading(text_field="messages"), uses=[Use("replays")]
        )
        found, notes = find_places(shard, pairs, settings)
        prompts = build_prompts(pairs, KINDS["phone"], Prompt(replay=True), contexts=found)
        assert list(map(said, prompts["turns"].to_list())) == [
            conversations[2][:4],
            [("user", "Bo?\n212 555 0199")],
        ]
    assert len(notes["sha256"]) == 64 and "1 of 3 pairs are left out" in caplog.text
