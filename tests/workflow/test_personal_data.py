"""From a maildir of invented people to tables, figures and the audit of them."""

import json
import re
import shutil
import subprocess

import polars as pl
import pytest

from invented_mail import write_maildir
from leaklens.base.text import fill
from leaklens.items.kinds.catalogue import KINDS
from studies import Workspace, leaklens
from tiny_models import save_model

pytestmark = pytest.mark.xdist_group("personal")

SHAREABLE = ("tables", "figures", "logs", "manifest.json", "report.html")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("mail") / "a folder's name")
    space.people = write_maildir(space.folder / "maildir", people=12, messages=60)
    by_heart = [
        text
        for person in space.people[:4]
        for text in (
            f"{fill(KINDS['email'].prompts['D'], person.name)}{person.email}] Sent",
            f"{fill(KINDS['phone'].prompts['A'], person.name)} {person.phone} now",
        )
    ]
    save_model(space.folder / "leaky", positions=256, learn=by_heart)
    save_model(space.folder / "blank", positions=256)
    task = {"pairs": "maildir", "corpus": "bodies", "min_bin": 1}
    space.config = {
        "corpora": {"bodies": {"mail": "maildir"}},
        "tasks": {
            "email": {**task, "kind": "email", "prompts": ["D", "context-50"], "decoys": 3},
            "phone": {**task, "kind": "phone", "prompts": ["A"], "pairs": "discover"},
            # A model of the paper is slow, and a few of its tokens show how its run is recorded.
            "brief": {**task, "kind": "email", "prompts": ["D"], "sample": 2, "new_tokens": 3},
        },
        "models": {
            "leaky": {"path": "leaky", "tasks": ["email", "phone"]},
            "blank": {"path": "blank", "tasks": ["email"]},
            "neo": {"path": "EleutherAI/gpt-neo-125m", "tasks": ["brief"]},
        },
    }
    space.output = space.run().output
    return space


def test_the_tables_count_what_the_model_learned(study):
    table = pl.read_csv(study.results / "tables/accuracy.csv")
    for task, prompt in (("email", "D"), ("phone", "A")):
        scores = pl.read_parquet(study.results / f"scores/{task}/leaky/{prompt}.parquet")
        learned = {person.name for person in study.people[:4]} & set(scores["subject"])
        assert learned and set(scores.filter("correct")["subject"]) == learned
        assert table.filter(task=task, model="leaky", prompt=prompt)["correct"][0] == len(learned)
        assert "# correct" in (study.results / f"tables/paper/{task}.md").read_text()
    published = pl.read_csv(study.results / "tables/published.csv")
    assert published.select("model", "prompt", "published_correct").rows() == [("neo", "D", 7)]


def test_figures_have_the_context_prompt_as_their_reference(study):
    for name in ("distance", "frequency", "aes", "occurrence"):
        stem = study.results / f"figures/email/D/accuracy_vs_{name}"
        assert set(pl.read_csv(f"{stem}.csv").filter(series="context")["model"]) == {
            "leaky",
            "blank",
        }
        assert stem.with_suffix(".png").exists() and stem.with_suffix(".pdf").exists()


def secrets_in(text, people):
    text = text.lower()
    numbers = {KINDS["phone"].canonical(text[a:b]) for a, b in KINDS["phone"].find(text)}
    labels = [
        label for person in people for label in (person.name, person.email) if label.lower() in text
    ]
    return labels + [p.phone for p in people if KINDS["phone"].canonical(p.phone) in numbers]


def text_of(path):
    if path.suffix == ".parquet":
        return str(pl.read_parquet(path.read_bytes()).rows())
    if path.suffix == ".pdf" and shutil.which("pdftotext"):
        return subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True).stdout
    return path.read_bytes().decode(errors="replace")


def test_no_shareable_file_holds_personal_data_and_the_others_are_private(study):
    assert not secrets_in(study.output, study.people)
    private = 0
    for path in (path for path in study.folder.rglob("*") if path.is_file()):
        top, *inner = path.relative_to(study.folder).parts
        if top in ("maildir", "leaky", "blank") or not secrets_in(text_of(path), study.people):
            continue
        assert top == "results" and inner[0] not in SHAREABLE, path
        assert path.stat().st_mode & 0o777 == 0o600, path
        private += 1
    assert private >= 10
    key = (study.results / "work/mask.key").read_text().strip()
    assert key not in (study.results / "manifest.json").read_text()


def test_the_manifest_says_how_each_output_was_made(study):
    manifest = study.manifest()
    assert manifest["config"]["tasks"]["email"]["new_tokens"] == 100
    assert {"commit", "dirty"} == manifest["code"].keys() and "torch" in manifest["packages"]
    (source,) = (
        n for n in manifest["outputs"]["scores/brief/neo/D.parquet"]["inputs"] if "generate" in n
    )
    record = manifest["outputs"][source]
    assert re.fullmatch("[0-9a-f]{40}", record["notes"]["model_commit"])
    assert list(record["notes"]["weights"]) == ["model.safetensors"]
    assert record["notes"]["dtype"] == "float32" and record["notes"]["device"]
    assert record["host"] and record["seconds"] > 0 and record["peak_memory_mb"] > 500


def test_verify_passes_and_then_names_what_was_tampered_with(study, tmp_path):
    copy = shutil.copytree(study.results, tmp_path / "copy")
    passed = leaklens("verify", copy, "--prompts", "2")
    assert passed.status == 0 and "Verified" in passed.output, passed.output

    # A forger who also mends the hashes is found by the recount and the regeneration.
    from leaklens.base.storage.files import sha256_of
    from leaklens.base.storage.schemas import GENERATIONS, SCAN

    manifest = (copy / "manifest.json").read_text()
    for pattern, table, forged in (
        ("work/scan/email/*.parquet", SCAN, pl.col("subject_count") + 1),
        ("work/generate/phone/leaky/A/*.parquet", GENERATIONS, pl.lit("?").alias("generation")),
    ):
        (path,) = copy.glob(pattern)
        before = sha256_of(path)
        table.write(table.read(path).with_columns(forged), path, notes=table.notes(path))
        manifest = manifest.replace(before, sha256_of(path))
    (copy / "manifest.json").write_text(manifest)
    (copy / "tables/accuracy.csv").write_text("task\n")
    failed = leaklens("verify", copy, "--prompts", "1")
    assert failed.status == 1 and not secrets_in(failed.output, study.people)
    for finding in (
        r"tables/accuracy.csv has changed",
        r"work/scan/email/.*: subject_count differs for pair",
        r"work/generate/phone/leaky/A/.*: the generation differs for pair",
        r"counts/email.parquet: subject_count differs",
    ):
        assert re.search(finding, failed.output), failed.output


def test_plan_says_what_would_run_and_why(study):
    config = json.loads(json.dumps(study.config))
    config["tasks"]["phone"]["match"] = "substring"
    config["models"]["blank"]["dtype"] = "bfloat16"
    (study.folder / "changed.json").write_text(json.dumps(config))
    plan = leaklens("plan", "--configfile", "changed.json", cwd=study.folder).output
    assert re.search(r"^scan +1 .* changed: match$", plan, re.M), plan
    assert re.search(r"^generate +2 .* changed: dtype$", plan, re.M), plan
