import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.errors import InputError

CALL = {"name": "look_up", "arguments": json.dumps({"who": "Zoë Marsh", "age": 31})}
CASES = {
    "messages": (
        {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]},
        [("user", "Hi"), ("assistant", "Yes?")],
    ),
    "ShareGPT": (
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "A\nB"}]},
        [("user", "Hi"), ("assistant", "A\nB")],
    ),
    "parts": (
        {
            "messages": [
                {
                    "role": "user",
                    "content": [
                        {"type": "text", "text": "See"},
                        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
                        {"type": "text", "text": "this"},
                    ],
                }
            ]
        },
        [("user", "See\nthis")],
    ),
    "tool calls": (
        {
            "messages": [
                {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [{"id": "1", "type": "function", "function": CALL}],
                },
                {"role": "tool", "content": json.dumps({"card": "Mail:\nzoe@example.org"})},
            ]
        },
        [("assistant", "who\nZoë Marsh\nage\n31"), ("tool", "card\nMail:\nzoe@example.org")],
    ),
    "tool use in parts": (
        {
            "messages": [
                {"role": "assistant", "content": [{"type": "tool_use", "input": {"name": "Zoë"}}]},
                {"role": "user", "content": [{"type": "tool_result", "content": "found"}]},
            ]
        },
        [("assistant", "name\nZoë"), ("user", "found")],
    ),
    "a tool's list of records": (
        {"messages": [{"role": "tool", "content": [{"name": "Zoë", "id": 7}]}]},
        [("tool", "name\nZoë\nid\n7")],
    ),
    "a layout that we do not know": (
        {"chat": [{"from": "bot", "says": "No"}]},
        [("assistant", "No")],
    ),
    "reasoning and metadata": (
        {"messages": [{"role": "assistant", "reasoning": "Hm", "content": "No", "lang": "en"}]},
        [("assistant", "Hm\nNo")],
    ),
    "fields": (
        {"system": "Be brief", "instruction": "Hi", "input": None, "output": "Yes?"},
        [("system", "Be brief"), ("user", "Hi"), ("assistant", "Yes?")],
    ),
    "fields that are no dialogue": ({"title": "A", "body": "B"}, [("text", "A"), ("text", "B")]),
}


def shard_of(folder, records, **reading):
    (folder / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return Shard(folder / "a.jsonl", Reading(**reading))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("stored", ["json", "parquet"])
def test_a_document_is_its_turns_with_line_breaks_between(tmp_path, case, stored):
    record, turns = CASES[case]
    shard = shard_of(tmp_path, [record], text_field=list(record))
    if stored == "parquet":
        pq.write_table(pa.Table.from_pylist([record]), shard.path)
    text = "\n".join(text for _, text in turns)
    assert list(shard.conversations()) == [(1, turns)]
    assert list(shard.documents()) == [(1, text, None)]
    (batch,) = shard.batches()
    _, (encoded,), quoted = batch.encoded()
    assert (json.loads(encoded) if quoted else encoded.decode()) == text
    assert shard.reading.holds_conversations == (turns[0][0] != "text")


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        (["id", "messages"], "It has id, messages. Set `text_field: messages`"),
        (["instruction", "input", "output"], "Set `text_field: [instruction, input, output]`"),
        (["prompt", "completion"], "Set `text_field: [prompt, completion]`"),
        (["a", "b"], "It has a, b. Set the corpus's `text_field`"),
    ],
)
def test_a_missing_key_lists_those_that_are_there(tmp_path, keys, advice):
    with pytest.raises(InputError) as error:
        list(shard_of(tmp_path, [dict.fromkeys(keys, "secret")]).documents())
    assert advice in str(error.value)
    assert "secret" not in str(error.value)


def test_a_field_may_lack_in_some_records_but_not_in_all(tmp_path):
    records = [{"prompt": "a", "response": "b"}, {"system": "c", "prompt": "d", "response": "e"}]
    shard = shard_of(tmp_path, records, text_field=["system", "prompt", "response"])
    assert [document.text for document in shard.documents()] == ["a\nb", "c\nd\ne"]
    with pytest.raises(InputError, match=r"no key `respnse` in any record.*\[prompt, response\]"):
        list(shard_of(tmp_path, records, text_field=["prompt", "respnse"]).documents())


def test_a_list_of_one_field_is_that_field():
    assert Reading(text_field=["text"]).model_dump(exclude_defaults=True) == {}
