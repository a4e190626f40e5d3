"""A token-classification model as the inventory's detector."""

import json

import pytest

from leaklens.base.errors import InputError
from leaklens.base.storage.tables import read_csv
from leaklens.cli.main import main
from leaklens.items.inventory.detector import Detector
from leaklens.items.inventory.labels import covered_kinds, kinds_of_labels
from leaklens.items.inventory.selection import kinds_not_looked_for
from leaklens.pipeline.steps.inventory import fetched_detector
from tiny_detector import save_detector
from tiny_models import save_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_detector(tmp_path_factory.mktemp("detector"))


def test_items_are_placed_across_any_number_of_windows(folder):
    detector = Detector(folder, {})
    texts = [
        "",
        "Ask Orla.",
        *(f"{'東京 of ' * n}Orla Marsh, 555 London river." for n in range(40)),
    ]
    found = [
        [(text[start:end], kind) for start, end, kind in items]
        for text, items in zip(texts, detector.find(texts), strict=True)
    ]
    assert found == [[], [], *[[("Orla Marsh", "name"), ("555 London river", "address")]] * 40]


def test_the_command_adds_its_items_to_those_of_the_rules(folder, tmp_path):
    text = "Orla Marsh: 555 London river, ann@example.org"
    (shard := tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    arguments = ["--in", shard, "--out", tmp_path / "items.csv", "--detector", folder]
    assert main(["inventory", *map(str, arguments)]) == 0
    assert read_csv(tmp_path / "items.csv").select("kind", "object").rows() == [
        ("email", "ann@example.org"),
        ("name", "Orla Marsh"),
        ("address", "555 London river"),
    ]


@pytest.mark.parametrize(
    ("labels", "kinds"),
    [
        ("B-PER I-ORG B-LOC B-MISC", "name None None None"),
        (
            "S-account_number B-private_address E-private_date I-private_email B-private_person "
            "B-private_phone B-private_url B-secret",
            "identifier address date email name phone fact secret",
        ),
        (
            "I-GIVENNAME I-CITY I-SOCIALNUM I-CREDITCARDNUMBER DIAGNOSIS",
            "name None national_id card fact",
        ),
    ],
)
def test_the_labels_of_real_detectors_have_their_kinds(labels, kinds):
    found = kinds_of_labels(["O", *labels.split()], {})
    assert [str(found[label.split("-")[-1]]) for label in labels.split()] == kinds.split()
    lacking = [] if "DIAGNOSIS" in labels else ["fact"]
    assert kinds_not_looked_for(covered_kinds(found, [])) == lacking


def test_what_is_no_detector_is_refused_when_it_is_fetched(folder, tmp_path):
    for path, labels in ((save_model(tmp_path), {}), (folder, {"PERSON": "name"})):
        with pytest.raises(InputError):
            fetched_detector(str(path), labels)
