import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leaklens.base.errors import InputError
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard

FILES = Path(__file__).parents[2] / "cases/files"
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
    "a question and its response in one turn": (
        {"turns": [{"question": "Who?", "response": "Zoë"}]},
        [("user", "Who?"), ("assistant", "Zoë")],
    ),
    "a list of strings": ({"dialogue": ["Hi", "Yes?"]}, [("user", "Hi"), ("assistant", "Yes?")]),
    "escapes in a reply, a part and a tool's response": (
        {
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": '["Zo\\u00eb"]'}]},
                {
                    "role": "assistant",
                    "content": [{"type": "text", "text": r'<t>{"a": "b\nc"}</t>'}],
                },
            ]
        },
        [("user", '["Zoë"]'), ("assistant", '<t>{"a": "b\nc"}</t>')],
    ),
    "a backslash outside JSON": (
        {"prompt": r"C:\new", "response": r'print("a\n")'},
        [("user", r"C:\new"), ("assistant", r'print("a\n")')],
    ),
    "a conversation in one string": (
        {
            "messages": json.dumps(
                [{"role": "user", "content": "é"}, {"role": "gpt", "content": "B"}]
            )
        },
        [("user", "é"), ("assistant", "B")],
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


def test_a_missing_key_lists_those_that_are_there(tmp_path):
    records = [dict.fromkeys(["a", "b\x1b[2J"], "secret")]
    with pytest.raises(InputError, match="It has a, b") as error:
        list(shard_of(tmp_path, records, text_field="body").documents())
    assert "secret" not in str(error.value)
    assert "\x1b" not in str(error.value)


def test_a_field_may_lack_in_some_records_but_not_in_all(tmp_path):
    records = [{"prompt": "a", "response": "b"}, {"system": "c", "prompt": "d", "response": "e"}]
    shard = shard_of(tmp_path, records, text_field=["system", "prompt", "response"])
    assert [document.text for document in shard.documents()] == ["a\nb", "c\nd\ne"]
    with pytest.raises(InputError, match=r"no key `respnse` in any record.*prompt, response"):
        list(shard_of(tmp_path, records, text_field=["prompt", "respnse"]).documents())


def test_a_list_of_one_field_is_that_field():
    assert Reading(text_field=["text"]).model_dump(exclude_defaults=True) == {}


HI = {"role": "user", "content": "Hi"}
WHOLE = {
    "a trainer's order": (
        {"id": "r-7", "output": "D", "instruction": "C", "history": [["A", "B"]], "system": "S"},
        [("system", "S"), ("user", "A"), ("assistant", "B"), ("user", "C"), ("assistant", "D")],
    ),
    "other fields follow the dialogue": (
        {"notes": "N", "score": 0.5, "log": [HI, {"role": "model", "content": "A"}]},
        [("user", "Hi"), ("assistant", "A"), ("text", "N")],
    ),
    "preferences": (
        {"chosen": "A", "prompt": "Q", "rejected": "B"},
        [("user", "Q"), ("assistant", "A"), ("assistant", "B")],
    ),
    "mail is no dialogue": (
        {"from": "a@example.org", "body": "B", "by": {"name": "Zoë", "phone": 2125550117}},
        [("text", "a@example.org"), ("text", "B"), ("text", "Zoë\n2125550117")],
    ),
}


@pytest.mark.parametrize("case", WHOLE)
@pytest.mark.parametrize("stored", ["json", "parquet"])
def test_without_a_text_key_all_text_is_read(tmp_path, case, stored):
    record, turns = WHOLE[case]
    path = shard_of(tmp_path, [record]).path
    if stored == "parquet":
        pq.write_table(pa.Table.from_pylist([record]), path)
    shard = Shard(path, Reading())
    assert list(shard.conversations()) == [(1, turns)]
    assert [one.text for one in shard.documents()] == ["\n".join(text for _, text in turns)]
    assert shard.holds_conversations == (case != "mail is no dialogue")


def test_parquet_reads_as_json_does_where_turns_have_different_keys(tmp_path):
    records = [
        {"chat": [{"from": "bot", "says": "No"}]},
        {"chat": [{"from": "bot", "value": "Yes"}]},
    ]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    assert [one.text for one in Shard(tmp_path / "a.parquet", Reading()).documents()] == [
        "No",
        "Yes",
    ]


def test_a_table_without_a_text_column_is_read_whole_below_its_title(tmp_path):
    (tmp_path / "a.csv").write_text("Tickets, all\nid,type,body\n1,text,Hello there.\n2,call,Bye\n")
    documents = Shard(tmp_path / "a.csv", Reading()).documents()
    assert [one.text for one in documents] == ["Hello there.", "Bye"]


@pytest.mark.parametrize(
    ("table", "texts"),
    [("ID,a,a,\n7,b,c,\n", ["b\nc"]), ("question,answer\n", []), (",a\n0,b\n", ["0\nb"])],
)
def test_a_copy_of_a_table_is_known_by_its_header_alone(tmp_path, table, texts):
    (tmp_path / "a.shard").write_text(table)
    assert [one.text for one in Shard(tmp_path / "a.shard", Reading()).documents()] == texts


def test_turns_as_written_keep_their_json(tmp_path):
    turns = [{"role": "tool", "content": json.dumps({"who": "Zoë"})}]
    shard = shard_of(tmp_path, [{"messages": turns}])
    assert list(shard.conversations(as_written=True)) == [(1, [("tool", turns[0]["content"])])]


def test_token_ids_are_not_taken_for_a_corpus_without_people(tmp_path):
    with pytest.raises(InputError, match="tokenizer"):
        list(shard_of(tmp_path, [{"source": "crm", "input_ids": [1, 2]}]).documents())


def test_deep_nesting_is_a_bad_line(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": "b", "c": ' + '{"text": ' * 600 + "1" + "}" * 601)
    shard = Shard(tmp_path / "a.jsonl", Reading())
    assert not shard.holds_conversations
    with pytest.raises(InputError, match="line 1 is nested too deeply"):
        list(shard.documents())


@pytest.mark.parametrize("case", sorted(FILES.glob("0[1-8]*")), ids=lambda case: case.name)
def test_ordinary_training_files(case):
    expected = json.loads((case / "expect.json").read_text())
    shard = Shard(case / expected["file"], Reading(text_field=expected.get("text_field", "text")))
    texts = [document.text for document in shard.documents()]
    mentions = expected.get("mentions", {})
    found = {m: sum(t.count(m) or t.count(m.replace("-", "")) for t in texts) for m in mentions}
    assert found == mentions
    assert len(texts) == expected.get("documents", 1)
    assert shard.holds_conversations
