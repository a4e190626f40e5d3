import re
import subprocess
import sys
from pathlib import Path

import pytest

from leaklens.base.validation import validate
from leaklens.base.yaml_file import read_yaml
from leaklens.config.references import broken_references
from leaklens.config.study import Config
from studies import ROOT


def test_the_readme_and_the_schemas_are_what_make_docs_writes(tmp_path):
    (tmp_path / "workflow/schemas").mkdir(parents=True)
    make = ["make", "--file", ROOT / "Makefile", "--old-file=.venv/installed"]
    subprocess.run([*make, f"BIN={Path(sys.executable).parent}", "docs"], cwd=tmp_path, check=True)
    written = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert len(written) == 3
    for path in written:
        is_current = (ROOT / path).read_text() == (tmp_path / path).read_text()
        assert is_current, f"{path} is out of date; run `make docs`"


def test_every_key_is_described():
    assert not re.findall(r"^\| (`\w+`) \|.*\|  \|$", (ROOT / "config/README.md").read_text(), re.M)


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    assert not list(broken_references(validate(Config, read_yaml(path), path.name)))
