"""What the `membership:` section refuses."""

import pytest

from leaklens.config.references import broken_references
from leaklens.config.study import Config

STUDY = {
    "corpora": {
        "seen": {"files": ["a"]},
        "unseen": {"files": ["b"]},
        "chats": {"files": ["c"], "text_field": "messages"},
    },
    "models": {"tuned": {"path": "a/b"}, "served": {"path": "c", "endpoint": "http://127.0.0.1:1"}},
}
BOTH = {"members": "seen", "non_members": "unseen"}


def problems(section):
    try:
        return " ".join(broken_references(Config(**STUDY, membership=section)))
    except ValueError as error:
        return str(error)


def test_the_section_needs_no_task():
    assert problems(BOTH) == ""


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ({"members": "seen"}, "give both"),
        (BOTH | {"non_members": "seen"}, "another corpus"),
        (BOTH | {"non_members": "unsen"}, "membership.non_members: no corpus is called `unsen`"),
        (BOTH | {"non_members": "chats"}, "conversations and the other plain text"),
        (BOTH | {"reference": "base"}, "membership.reference: no model is called `base`"),
        (BOTH | {"models": ["served"]}, "`served` is served"),
        ({}, "nothing to test"),
    ],
)
def test_a_mistake_is_named(section, said):
    assert said in problems(section)
