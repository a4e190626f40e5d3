import json

import polars as pl

from leaklens.corpus.reading import Reading
from leaklens.remedies.access_request import Requester

PEOPLE = pl.DataFrame(
    [
        ("email", "Zoë Marsh", "zm77@example.org"),
        ("date", "Zoë Marsh", "1984-05-21"),
        ("email", "Tomas Quill", "tq@example.org"),
        ("date", "Tomas Quill", "1984-05-21"),
        ("fact:personal", "Tomas Quill", "12 Alder Row"),
    ],
    ["kind", "subject", "object"],
    orient="row",
)


def test_her_whole_records_are_given_with_everybody_else_masked(tmp_path):
    records = [
        {"text": "Zoe Marsh met Tomas Quill. Tomas lives at 12 Alder Row.", "by": "tq@example.org"},
        {"text": "Tomas Quill was born on 21 May 1984."},
        {
            "text": "Ask Mary Johnson on 303-555-0128, or her at mj@example.com.",
            "cc": "zm77@example.org",
        },
    ]
    (shard := tmp_path / "a.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))
    found = Requester("MARSH, Zoë", PEOPLE).records(shard, Reading())
    assert {record.line: record.fields for record in found} == {
        1: {
            "text": "Zoe Marsh met [withheld]. [withheld] lives at [withheld].",
            "by": "[withheld]",
        },
        3: {
            "text": "Ask [withheld] on [withheld], or her at [withheld].",
            "cc": "zm77@example.org",
        },
    }
