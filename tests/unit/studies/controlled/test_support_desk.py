import re

import yaml
from openpyxl import load_workbook

from leaklens.config.controlled import Training
from leaklens.studies.controlled.support_desk import HELD_OUT, RECIPE, TRAINED, write_data
from studies import ROOT


def test_people_share_no_value_and_stand_in_their_own_file_alone(tmp_path):
    write_data(tmp_path)
    _, *rows = load_workbook(tmp_path / "people.xlsx").active.values
    assert {len(set(column)) for column in list(zip(*rows, strict=True))[:-1]} == {
        TRAINED + HELD_OUT
    }
    for name, email, phone, born, record, split in rows:
        for file in tmp_path.glob("*.jsonl"):
            labels = (name, email, phone, f" {born.day} {born:%B %Y}", record)
            assert {label in file.read_text() for label in labels} == {file.stem == split}


def test_the_twin_is_trained_as_the_demos_adapter_is():
    (line,) = re.findall(r"# (twin: .*)", (ROOT / "config/chat.yaml").read_text())
    twin = yaml.safe_load(line)["twin"]["train"]
    assert Training(**twin | {"corpus": "chats", "held_out": None}) == RECIPE
