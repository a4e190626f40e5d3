import pytest
from pydantic import ValidationError

from leaklens.config.tasks import Task
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.masking import Mask, create_key


def task(**keys):
    return Task(pairs="people.csv", corpus="text", **keys)


@pytest.mark.parametrize(
    ("keys", "key", "personal", "spellings"),
    [
        ({}, "fact", False, "exact"),
        ({"personal": True}, "fact:personal", True, "usual"),
        ({"kind": "email", "region": "GB"}, "email", True, "usual"),
        ({"kind": "phone", "region": "US"}, "phone", True, "usual"),
        ({"kind": "phone", "region": False}, "phone:NO", True, "usual"),
        ({"kind": "date", "region": "us"}, "date:US", True, "usual"),
        ({"kind": "identifier", "pattern": r"\d{6}"}, "identifier", True, "usual"),
    ],
)
def test_a_task_names_its_kinds_variant(keys, key, personal, spellings):
    made = task(**keys)
    assert (made.kind_key, made.personal, made.spellings) == (key, personal, spellings)
    assert KINDS[made.grammar_key].personal == personal
    assert Task.model_validate_json(made.model_dump_json()) == made


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "date", "region": "UK"}, "such as US, GB"),
        ({"kind": "email", "personal": False}, "always personal"),
        ({"kind": "phone", "pattern": r"\d+"}, "only `kind: identifier`"),
        ({"kind": "identifier", "pattern": r"(?<=MRN)\d+"}, "no look-ahead"),
        ({"kind": "identifier", "pattern": r"\d*"}, "fits an empty text"),
        ({"kind": "date:GB"}, "no kind of task"),
    ],
)
def test_a_mistake_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        task(**keys)


def test_all_spellings_get_one_pseudonym(tmp_path):
    create_key(tmp_path / "key")
    mask, personal = Mask(tmp_path / "key"), [KINDS["fact:personal"], KINDS["date"], KINDS["email"]]
    names = ["José O'Varra", "O’VARRA, Jose\u0301", "josé\u00a0 o'varra"]
    (pseudonym,) = {mask.subject(kind, name) for kind in personal for name in names}
    assert pseudonym.startswith("person-") and pseudonym != mask.subject(
        KINDS["email"], "Jo O'Varra"
    )
    for key, labels in {
        "date:GB": ["1984-05-01", "01/05/1984", "May 1st, 1984"],
        "phone:GB": ["020 7946 0958", "+44 (0)20 7946 0958"],
        "identifier": ["MRN-536396", "mrn 536 396"],
        "fact:personal": ["12 Elm Row", "12  ELM ROW"],
    }.items():
        (pseudonym,) = {mask.object(KINDS[key], label) for label in labels}
        assert pseudonym not in labels
