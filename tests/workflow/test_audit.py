"""What must not pass: each forgery and each stale file is made for real, on a copy of one study."""

import copy
import json
import os
import shutil

import polars as pl
import pytest

from leaklens.base.errors import InputError
from leaklens.base.provenance import measure
from leaklens.base.storage.files import sha256_of
from leaklens.pipeline.execution.runner import checked_call
from leaklens.pipeline.plan.request import Request, request_file
from leaklens.pipeline.verification.check import Sample
from leaklens.pipeline.verification.verify import verify
from leaklens.studies.memorization.schemas import VERDICTS
from leaklens.verdict.wording.messages import gate_message
from studies import Workspace, fact_study, leaklens

pytestmark = pytest.mark.xdist_group("audit")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """`clean` has learnt nothing, and keeps its limit. No limit covers `tiny`, which leaks."""
    space = fact_study(Workspace(tmp_path_factory.mktemp("audit")))
    shutil.copytree(space.folder / "tiny", space.folder / "clean")
    zeros = bytearray((space.folder / "tiny/model.safetensors").read_bytes())
    header = 8 + int.from_bytes(zeros[:8], "little")
    zeros[header:] = bytes(len(zeros) - header)
    (space.folder / "clean/model.safetensors").write_bytes(zeros)
    limit = {"measure": "recovered", "at_most": 0, "tasks": ["facts"], "models": ["clean"]}
    space.config["models"]["clean"] = {"path": "clean"}
    space.config["gate"] = {"limits": {"nothing": limit}}
    space.config["memorization"] = {"corpus": "text", "tokenizer": "tiny", "size": 4}
    space.config["memorization"] |= {"context_tokens": [3], "suffix_tokens": 2, "models": ["tiny"]}
    space.config["engine"] = "reference"
    ran = space.run("all", "gate", "--printshellcmds", cores=2)
    (command,) = (line for line in ran.output.splitlines() if "job.py gate " in line)
    return space, ran, (space.folder / request_file(command)).read_text()


@pytest.fixture
def space(finished, tmp_path, monkeypatch):
    shutil.copytree(finished[0].folder, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    space = Workspace(tmp_path / "copy", copy.deepcopy(finished[0].config))
    rewrite_manifest(space, lambda manifest: manifest.update(working_directory=str(space.folder)))
    return space


def rewrite_manifest(space, change):
    manifest = space.manifest()
    change(manifest)
    (space.results / "manifest.json").write_text(json.dumps(manifest))


def problems(space, **options):
    sample = Sample(1, 10, 0, 0, options.pop("sequences", 0), options.pop("tables", False))
    checks = verify(space.results, sample, **options)
    return "\n".join(line for check in checks for line in check.problems)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_gate_speaks_of_every_model_and_names_what_no_limit_covers(finished):
    space, ran, _ = finished
    verdict = space.verdict()
    assert [(name, m.verdict, m.unchecked_tasks) for name, m in verdict.models.items()] == [
        ("clean", "release", []),
        ("tiny", "not checked", ["facts"]),
    ]
    assert gate_message(verdict) in ran.output


def cut_to_header(space):
    path = space.results / "tables/gate.csv"
    path.write_text(path.read_text().partition("\n")[0] + "\n")


def swap_weights(space):
    """As `cp -p` does, where the two files have the same size and mtime."""
    target = space.folder / "clean/model.safetensors"
    before = target.stat()
    shutil.copyfile(space.folder / "tiny/model.safetensors", target)
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert target.stat().st_size == before.st_size


@pytest.mark.parametrize(
    ("forge", "named"),
    [
        (cut_to_header, "tables/gate.csv has changed"),
        (lambda space: edit(space.results / "tables/gate.csv", ",0.0,", ",9.0,"), "gate.csv has"),
        (
            lambda space: shutil.copy(
                space.results / "scores/facts/tiny/born.parquet",
                space.results / "scores/facts/clean/born.parquet",
            ),
            "scores/facts/clean/born.parquet has changed",
        ),
        (
            lambda space: (space.results / "work/provenance/tables/gate.csv.json").unlink(),
            "tables/gate.csv has no record",
        ),
        (
            lambda space: edit(space.results / "verdict.json", '"not checked"', '"release"'),
            "verdict.json has changed",
        ),
        (swap_weights, "clean/model.safetensors has changed"),
    ],
)
def test_the_gate_checks_its_evidence(finished, space, forge, named):
    gate = checked_call(Request.model_validate_json(finished[2]), gpus=0)
    gate()
    forge(space)
    with pytest.raises(InputError, match=named):
        gate()


def test_no_verdicts_shut_the_gate_even_with_a_matching_record(finished, space):
    file = space.results / "verdict.json"
    old = sha256_of(file)
    file.write_text(space.verdict().model_copy(update={"checks": []}).model_dump_json())
    edit(space.results / "work/provenance/verdict.json.json", old, sha256_of(file))
    with pytest.raises(InputError, match="`nothing`"):
        checked_call(Request.model_validate_json(finished[2]), gpus=0)()


def test_swapped_weights_are_asked_again_and_shut_the_gate(space):
    swap_weights(space)
    ran = space.run("gate", ok=False)
    assert (
        ran.rules["generate"] == 1 and space.verdict().models["clean"].verdict == "do not release"
    )


def test_an_intact_study_verifies_and_says_what_was_not_checked(finished):
    results = finished[0].results
    verified = leaklens("verify", results, "--expect", sha256_of(results / "manifest.json"))
    assert verified.status == 0, verified.output
    assert "memorization verdicts, decided by" in verified.output
    assert (
        "each picture shows its points" in verified.output.partition("Verified.\nNot checked:")[2]
    )


def drop_entry(space):
    edit(space.results / "tables/accuracy.csv", ",3,", ",0,")
    rewrite_manifest(space, lambda manifest: manifest["outputs"].pop("tables/accuracy.csv"))


def loosen_limit(manifest):
    for config in (manifest["config"], manifest["outputs"]["report.html"]["settings"]["config"]):
        config["gate"]["limits"]["nothing"]["at_most"] = 5
        config["tasks"]["facts"]["match"] = "substring"


@pytest.mark.parametrize(
    ("forge", "named"),
    [
        (
            lambda s: rewrite_manifest(s, lambda m: m["outputs"].clear()),
            "report.html is not in the",
        ),
        (drop_entry, "tables/accuracy.csv is not in the manifest"),
        (lambda s: rewrite_manifest(s, lambda m: m["config"].update(seed=7)), "config's `seed`"),
        (lambda s: rewrite_manifest(s, loosen_limit), "`gate.limits.nothing.at_most`"),
        (lambda s: rewrite_manifest(s, loosen_limit), "`tasks.facts.match`"),
        (lambda s: s.write_shard("shards/c.jsonl", ["Cy, Oslo"]), "now holds"),
        (lambda s: shutil.copy("shards/a.jsonl", "shards/z.jsonl"), "z.jsonl, which the study"),
    ],
)
def test_verify_catches(space, forge, named):
    forge(space)
    assert named in problems(space)


def test_verify_makes_the_tables_the_verdict_and_the_pages_again(space):
    assert not problems(space, tables=True)
    forged = {
        "tables/accuracy.csv": (",3,", ",9,"),
        "tables/shards/facts.csv": (",3,", ",9,"),
        "verdict.json": ('"not checked"', '"release"'),
        "signoff.html": ("not checked", "release"),
    }
    for name, change in forged.items():
        old = measure(space.results / name)[0]
        edit(space.results / name, *change)
        edit(space.results / "manifest.json", old, measure(space.results / name)[0])
    found = problems(space, tables=True)
    assert all(f"{name} does not follow from" in found for name in forged), found
    assert "`correct` differs in row" in found and "`models.tiny.verdict` differs" in found


def test_verify_only_lists_a_file_of_the_users_own(space):
    (space.results / "tables/mine.csv").touch()
    checks = list(verify(space.results, Sample(0, 0, 0, 0, tables=False)))
    assert not any(check.problems for check in checks)
    assert any("tables/mine.csv" in line for check in checks for line in check.unchecked)


def test_verify_holds_the_manifest_against_the_hash_that_was_kept(space):
    assert not problems(space, expect=sha256_of(space.results / "manifest.json").upper())
    assert "manifest.json has the sha256" in problems(space, expect="0" * 64)


def test_verify_decides_memorization_again(space):
    (path,) = space.results.glob("work/memorization/verdicts/tiny/*.parquet")
    old = measure(path)[0]
    VERDICTS.write(VERDICTS.read(path).with_columns(~pl.col("extractable")), path)
    edit(space.results / "manifest.json", old, measure(path)[0])
    found = problems(space, sequences=4)
    assert "the verdict differs for sequence" in found and "does not hold the verdicts" in found


def test_a_declared_hash_is_compared_when_the_file_is_used(space):
    space.config["downloads"] = {"own": {"url": "shards", "files": {"a.jsonl": "0" * 64}}}
    space.config["corpora"]["text"]["files"] = ["download:own"]
    space.config["results"] = "second"
    assert f"`downloads` declares {'0' * 64}" in space.run("counts", ok=False).output
