import json
import os
import shutil
import time
from dataclasses import replace

import pytest

from leaklens.base.errors import InputError
from leaklens.base.storage.files import sha256_of, write_text
from leaklens.config.load import load_config
from leaklens.config.study import Config
from leaklens.pipeline.plan.directives import Directives
from leaklens.pipeline.plan.ledger import ALWAYS_HASHED_BYTES, Ledger, record_sha256
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import counting
from leaklens.pipeline.steps.answers import Generate
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.pairs import LoadPairs
from leaklens.pipeline.steps.prompts import Prompts


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "00.jsonl").write_text(f'{{"text": "{folder}"}}\n')
    (tmp_path / "pairs.csv").write_text("name,email\nAnn,ann@example.org\n")
    config = {
        "corpora": {"c": {"files": ["b", "a/*.jsonl", "./a/../a/00.jsonl"]}},
        "tasks": {"t": {"kind": "email", "pairs": "pairs.csv", "corpus": "c"}},
        "models": {"m": "EleutherAI/pythia-14m"},
    }
    return Study(load_config(config))


def test_a_release_finds_the_scans_and_generations_of_the_last(study):
    """These names may change only with a step's version. Anything else loses work."""
    fresh = Study(study.config).output(Generate, task="t", model="m", prompt="D")
    assert fresh.name == "3f2c7301ac17fdd2873f.parquet"
    prompts = replace(Study(study.config).job(Prompts, task="t", prompt="D"), version=1)
    write_text(study.file(Prompts.output, task="t", prompt="D", key=prompts.key(study.results)), "")
    generations = study.output(Generate, task="t", model="m", prompt="D")
    assert [str(counting.scan_files(study, "t")["a/00.jsonl"]), str(generations)] == [
        "results/work/scan/t/a2cdfe35bc4f2291d1dc-63b1e7339ec74fe39051.parquet",
        "results/work/generate/t/m/D/93af4244f21c7ea79e86.parquet",
    ]


def test_a_file_that_two_entries_match_is_one_shard(study):
    assert [shard.name for shard in shards(study, "c")] == ["a/00.jsonl", "b/00.jsonl"]


def test_a_job_never_writes_under_a_key_that_the_config_no_longer_gives(study):
    wildcards = {"task": "t", "model": "m", "prompt": "D", "key": "0" * 20}
    with pytest.raises(InputError, match="has changed since this job was planned"):
        Directives(None, study, Generate).job(wildcards)


def test_a_large_shard_keeps_its_key_exactly_while_its_content_stays(tmp_path):
    def planned(path):
        return Ledger(tmp_path / "ledger").shard(path)

    shard = tmp_path / "00.jsonl"
    shard.write_bytes(b"a" * (ALWAYS_HASHED_BYTES + 1))
    first = planned(shard)
    assert first.sha256 is None  # Planning did not read it.
    record_sha256(first.entry, sha256_of(shard))
    os.utime(shard, ns=(1, 1))
    assert (
        planned(shard).key == planned(shutil.copy(shard, tmp_path / "copy.jsonl")).key == first.key
    )
    shard.write_bytes(b"b" * (ALWAYS_HASHED_BYTES + 1))
    assert planned(shard).key != first.key
    with pytest.raises(InputError, match="new content, but its old size and time stamp"):
        record_sha256(first.entry, sha256_of(shard))


@pytest.mark.parametrize("sort", ["shard", "file", "folder"])
def test_a_replaced_file_gets_a_new_key_in_spite_of_its_old_size_and_mtime(
    tmp_path, monkeypatch, sort
):
    monkeypatch.setattr("leaklens.pipeline.plan.ledger._TICK_NS", 0)
    file = tmp_path / "weights"

    def key_of(letter):
        time.sleep(0.02)  # A tick of the file system's clock.
        file.write_bytes(letter * (ALWAYS_HASHED_BYTES + 1))
        os.utime(file, ns=(1, 1))
        arguments = (tmp_path, [file]) if sort == "folder" else (file,)
        source = getattr(Ledger(tmp_path / "ledger"), sort)(*arguments)
        if source.entry:
            record_sha256(source.entry, sha256_of(file))
        return source.key

    first, same, other, again = map(key_of, (b"a", b"a", b"b", b"a"))
    assert first == same == again != other


def test_a_ledger_of_the_last_release_holds_without_reading_the_shard(tmp_path):
    shard = tmp_path / "00.jsonl"
    shard.write_bytes(b"a" * (ALWAYS_HASHED_BYTES + 1))
    entry = Ledger(tmp_path / "ledger").shard(shard).entry
    time.sleep(0.02)
    old = {"path": str(shard), "size": shard.stat().st_size, "key": "old", "sha256": "unread"}
    entry.write_text(json.dumps(old))
    assert Ledger(tmp_path / "ledger").shard(shard).key == "old"
    time.sleep(0.02)
    shard.chmod(0o640)
    assert Ledger(tmp_path / "ledger").shard(shard).key != "old"


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("reply", "is_kept"),
    [
        ({"content": "Zoë"}, True),
        ({"content": r'["Zo\u00eb"]'}, False),
        ({"text": "", "a": "b"}, False),
    ],
)
def test_a_shard_keeps_its_key_unless_the_corrected_reader_changes_its_text(
    tmp_path, monkeypatch, reply, is_kept, large
):
    monkeypatch.chdir(tmp_path)
    if large:
        monkeypatch.setattr("leaklens.pipeline.upgrade._ALWAYS_TESTED_BYTES", 0)
        (tmp_path / "results/work/provenance").mkdir(parents=True)
    turns = [{"role": "user", "content": "Hi", "id": "1"}, {"role": "assistant", **reply}]
    (file := tmp_path / "a.jsonl").write_text(json.dumps({"messages": turns, "notes": "unread"}))
    study = Study(Config(corpora={"c": {"files": "a.jsonl", "text_field": "messages"}}))
    (shard,) = shards(study, "c")
    assert (shard.key == study.ledger.file(file).key) == is_kept
    assert (shard.correction is None) == is_kept


@pytest.mark.parametrize(("cell", "is_kept"), [("A-123456", True), ("1.23457E+11", False)])
def test_only_a_table_that_was_misread_is_read_again(study, tmp_path, cell, is_kept):
    (tmp_path / "ids.csv").write_text(f"subject,object\nAnn Lee,{cell}\n")
    task = {"kind": "identifier", "pairs": "ids.csv", "corpus": "c"}
    study = Study(load_config({"corpora": {"c": {"files": "a"}}, "tasks": {"t": task}}))
    assert (study.job(LoadPairs, task="t").correction is None) == is_kept
