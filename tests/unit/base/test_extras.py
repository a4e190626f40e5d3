"""A missing extra is named with its remedy, when the config is read and where it would be used."""

import re
import sys
import zipfile

import pytest

from leaklens.base.errors import InputError
from leaklens.base.extras import EXTRAS, advice_if_missing, require_extra
from leaklens.base.yaml_file import read_yaml
from leaklens.cli.main import main
from leaklens.config.controlled import Training
from leaklens.config.inference import Server
from leaklens.config.load import load_config
from leaklens.corpus.reading import Reading
from leaklens.items.inventory.columns import tasks_of_table
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.models.inference.backend import served_card
from leaklens.remedies.scrubbing import duplicates
from studies import ROOT

OPTIONAL = [(name, module) for name, extra in EXTRAS.items() for module in extra.requirements]


@pytest.fixture
def plain_install(monkeypatch):
    for _, module in OPTIONAL:
        monkeypatch.setitem(sys.modules, module, None)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.jsonl").write_text('{"text": "Write to ada@example.org."}\n')
    with zipfile.ZipFile("people.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    (tmp_path / "old-model").mkdir()
    (tmp_path / "old-model/config.json").write_text("{}")
    (tmp_path / "old-model/tokenizer.model").touch()
    return tmp_path


def names_extra(name):
    return pytest.raises(InputError, match=f"extra `{name}`.* -m pip install ")


@pytest.mark.parametrize(("name", "module"), OPTIONAL)
def test_an_extra_needs_each_of_its_packages(name, module, monkeypatch):
    assert advice_if_missing(name) is None
    monkeypatch.setitem(sys.modules, module, None)
    with names_extra(name) as raised:
        require_extra(name)
    assert sys.executable in str(raised.value)
    assert EXTRAS[name].requirements[module] in str(raised.value)


@pytest.mark.parametrize(
    ("name", "section", "entry"),
    [
        ("near-duplicates", "corpora", {"scrub": {"source": "text", "deduplicate": "near"}}),
        ("privacy", "models", {"train": {"corpus": "text", "privacy": {"epsilon": 8}}}),
        ("sentencepiece", "models", {"path": "old-model"}),
        ("served", "models", {"path": "m", "endpoint": "http://localhost:8000/v1"}),
        ("workbooks", "tasks", {"kind": "email", "corpus": "text", "pairs": "people.xlsx"}),
    ],
)
def test_a_config_is_refused_for_a_missing_extra(name, section, entry, files, request):
    values = {"corpora": {"text": {"files": ["text.jsonl"]}}}
    values["tasks"] = {"found": {"kind": "email", "corpus": "text", "pairs": "discover"}}
    values.setdefault(section, {})["needy"] = entry
    load_config(values)
    request.getfixturevalue("plain_install")
    with names_extra(name) as raised:
        load_config(values)
    assert re.search(rf"^  {section}\.needy\b", str(raised.value), re.M)


@pytest.mark.parametrize("config", ["config.yaml", "paper.yaml"])
def test_the_demo_and_the_papers_study_need_no_extra(config, plain_install, monkeypatch):
    monkeypatch.setattr("leaklens.config.load.missing_files", lambda _: [])
    assert load_config(read_yaml(ROOT / "config" / config)).models


def test_a_workbook_is_not_called_damaged_or_passed_over(files, plain_install):
    unnamed = (files / "people.xlsx").rename(files / "people")
    with names_extra("workbooks"):
        load_pairs(unnamed, KINDS["email"])
    with names_extra("workbooks"):
        tasks_of_table(unnamed)


def test_near_duplicates_are_not_taken_for_exact_ones(files, plain_install):
    duplicates._empty_signature.cache_clear()
    assert len(duplicates.digest_shard(files / "text.jsonl", Reading())) == 1
    with names_extra("near-duplicates"):
        duplicates.digest_shard(files / "text.jsonl", Reading(), near=True)


def test_no_server_is_asked(plain_install):
    with names_extra("served"):
        served_card(Server.model_construct(), "m")


def test_nothing_is_shared_unsearched(tmp_path, plain_install, capsys):
    assert main(["share", str(tmp_path), str(tmp_path / "out")]) == 2
    assert "extra `share`" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.thorough
def test_the_jobs_that_load_a_model_name_the_extra(files, request):
    from leaklens.items.inventory.detector import Detector
    from leaklens.models.inference.dry_load import _require_gradients_by_sequence
    from leaklens.models.inference.tokenizer import Tokenizer
    from leaklens.models.training.train import _trainer

    request.getfixturevalue("plain_install")  # Only now, or transformers would remember it.
    with names_extra("sentencepiece"):
        Tokenizer(files / "old-model")
    with names_extra("sentencepiece"):
        Detector(files / "old-model", {})
    with names_extra("privacy"):
        _require_gradients_by_sequence("model", None)
    with names_extra("privacy"):
        _trainer(None, None, Training(corpus="text", privacy={"epsilon": 8}), None)
