import os
import shutil

import pytest

from leaklens.config.load import load_config
from leaklens.errors import InputError
from leaklens.plan import counting, inference
from leaklens.plan.corpora import shards
from leaklens.plan.ledger import ALWAYS_HASHED_BYTES, Ledger, record_sha256
from leaklens.plan.step import Step
from leaklens.plan.study import Study
from leaklens.storage.files import sha256_of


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
    """These names may change only with a number in plan/versions.py. Anything else loses work."""
    generations = study.keyed_file(
        inference.GENERATIONS, inference.generate, task="t", model="m", prompt="D"
    )
    assert [str(counting.scan_files(study, "t")["a/00.jsonl"]), str(generations)] == [
        "results/work/scan/t/a2cdfe35bc4f2291d1dc-63b1e7339ec74fe39051.parquet",
        "results/work/generate/t/m/D/93af4244f21c7ea79e86.parquet",
    ]


def test_a_file_that_two_entries_match_is_one_shard(study):
    assert [shard.name for shard in shards(study, "c")] == ["a/00.jsonl", "b/00.jsonl"]


def test_a_job_never_writes_under_a_key_that_the_config_no_longer_gives(study):
    wildcards = {"task": "t", "model": "m", "prompt": "D", "key": "0" * 20}
    with pytest.raises(InputError, match="has changed since this job was planned"):
        Step(study, inference.generate).inputs(wildcards)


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
