import re

import pytest

from leaklens.base.validation import validate
from leaklens.base.yaml_file import read_yaml
from leaklens.config.manual import generated_files
from leaklens.config.references import broken_references
from leaklens.config.study import Config
from studies import ROOT


def test_the_readme_and_the_schema_are_those_of_the_model():
    for path, text in generated_files().items():
        assert (ROOT / path).read_text() == text, f"{path} is out of date; run `make docs`"


def test_every_key_is_described():
    assert not re.findall(r"^\| (`\w+`) \|.*\|  \|$", (ROOT / "config/README.md").read_text(), re.M)


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    assert not list(broken_references(validate(Config, read_yaml(path), path.name)))
