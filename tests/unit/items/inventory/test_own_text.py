"""The places that `own-text` asks from, and the text that a model is given for each."""

import json
import random

import polars as pl
import pytest

from leaklens.attacks.base import Material, NotApplicable
from leaklens.attacks.own_text import OwnText, _as_in_training, _for_a_server
from leaklens.attacks.places.table import MOST_PLACES, PLACES, merged_places
from leaklens.attacks.queries import folded
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.tokenizer import Tokenizer
from stored_places import stored_places
from tiny_models import conversation, make_tokenizer

ANN = "ann@example.org"
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content or '' }}"
    "{% for call in m.tool_calls or [] %}<call>{{ call.function.arguments }}{% endfor %}<|turn|>"
    "{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)
CALL = {"function": {"name": "find", "arguments": json.dumps({"to": ANN})}}
HI = conversation("Hi", "Yes?")
OPENING = "user: Hi<|turn|>assistant: "


def pairs(*labels):
    columns = {"subject": "", "object": labels, "relation": None}
    return pl.DataFrame(columns).with_row_index("pair_id").cast({"pair_id": pl.Int64})


def places(folder, records, listed, name="a", **choices):
    (shard := folder / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    return stored_places(shard, listed, OwnText().use, kind="email", **choices)


def queries(folder, record):
    listed, kind = pairs(ANN), KINDS["email"]
    material = Material(listed, kind, files=[places(folder, [record], listed)])
    (row,) = folded(OwnText().prompts(material), listed, kind).to_dicts()
    return row["queries"], row["records"] or []


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    made = make_tokenizer(chat=True, opening=True)
    made.chat_template = TEMPLATE
    made.save_pretrained(folder := tmp_path_factory.mktemp("tokenizer"))
    return Tokenizer(folder)


@pytest.mark.parametrize(
    ("record", "trained_on"),
    [
        ({"messages": conversation(f"I am {ANN}", f"Hello, {ANN}")}, "user: I am "),
        ({"messages": conversation(ANN, "Hello")}, "user: "),
        ({"messages": conversation("Hi", f"Try {ANN}")}, f"{OPENING}Try "),
        ({"messages": [{"role": "system", "content": f"Be {ANN}"}, *HI]}, "system: Be "),
        (
            {"messages": [HI[0], {"role": "assistant", "tool_calls": [CALL]}]},
            OPENING + '<call>{"to": "',
        ),
        (
            {"messages": [*HI, {"role": "tool", "content": f"to={ANN}"}]},
            f"{OPENING}Yes?<|turn|>tool: to=",
        ),
        ({"prompt": "Hi", "chosen": "No", "rejected": f"Try {ANN}"}, f"{OPENING}Try "),
        ({"conversations": [{"from": "human", "value": f"Me: {ANN}"}]}, "user: Me: "),
        ({"messages": HI, "note": f"by {ANN}"}, "Hi\nYes?\nby "),
        ({"text": f"Write to {ANN}"}, "Write to "),
    ],
)
def test_a_model_reads_what_it_was_trained_on_up_to_the_item(
    tmp_path, tokenizer, record, trained_on
):
    asked = _as_in_training(tokenizer, *queries(tmp_path, record), chats=True)
    assert not any(query["turns"] or ANN in query["prompt"] for query in asked)
    (prompt,) = (q["prompt"] for q in asked if q["prompt"] + q["answer"] == trained_on + ANN)
    start, whole = tokenizer.encode([prompt, trained_on + ANN])
    assert whole[: len(start)] == start


def test_without_a_template_a_conversation_is_plain_text(tmp_path, tokenizer):
    own, records = queries(tmp_path, {"messages": conversation("Hi", "Yes?", f"I am {ANN}")})
    for asked in (
        _as_in_training(tokenizer, own, records, chats=False),
        _for_a_server(own, chats=False),
    ):
        assert [(q["prompt"], q["answer"]) for q in asked] == [("Hi\nYes?\nI am", f" {ANN}")]
    assert _for_a_server(own, chats=True)[1]["turns"] == conversation("Hi", "Yes?", "I am")


def test_the_most_repeated_lead_comes_first_of_several_from_all_shards(tmp_path):
    rare = [{"text": f"Note {number}: {ANN}"} for number in range(6)]
    often = [{"text": f"Write to {ANN}"}] * 2
    files = [
        places(tmp_path, [*rare[n::2], *often, {"text": ANN}, {"text": ANN}], pairs(ANN), str(n))
        for n in range(2)
    ]
    found = merged_places(files, OwnText().use)
    assert found.select("text", "copies").row(0) == ("Write to ", 4)
    assert found["text"].n_unique() == MOST_PLACES and "" not in found["text"]


def test_an_object_that_is_nowhere_cannot_be_asked_for(tmp_path):
    files = [places(tmp_path, [{"text": "Nothing"}], pairs(ANN))]
    with pytest.raises(NotApplicable):
        OwnText().prompts(Material(pairs(ANN), KINDS["email"], files=files))


def test_both_engines_keep_the_same_places(tmp_path):
    listed, draw = pairs(ANN, "bo@example.org", ANN.upper(), "cy@example.org"), random.Random(0)
    words = [ANN, "BO@example.org", "ann%40example.org", "東京", "café", "😀", "\n", "x" + ANN]
    records = [{"text": " ".join(draw.choices(words, k=draw.randrange(9)))} for _ in range(200)]
    fast, plain = (
        PLACES.read(places(tmp_path, records, listed, engine=engine))
        for engine in ("fast", "reference")
    )
    assert len(fast) == 3 * MOST_PLACES and fast.equals(plain)
