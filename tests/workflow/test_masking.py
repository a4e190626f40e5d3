"""Secrets in every field of a study, and a search for them in all that may be shared."""

import random
import shutil
import stat
import string
from pathlib import Path

import polars as pl
import pytest

from leaklens.pipeline.verification.check import is_shareable
from leaklens.pipeline.verification.share import texts_in
from studies import Workspace, leaklens
from tiny_models import save_model

pytestmark = pytest.mark.xdist_group("secrets")


def invent(seed, count=12):
    draw = random.Random(seed)

    def word():
        return "".join(draw.choices(string.ascii_lowercase, k=7)).capitalize()

    return [
        {
            "name": f"{word()} {word()}",
            "alias": f"{word()} {word()}",
            "email": f"{word().lower()}@example.org",
            "record": f"MRN{draw.randrange(10**6, 10**7)}",
            "extra": word(),
        }
        for _ in range(count)
    ]


PEOPLE = invent(seed=15)
PLACES = [(f"Town {number}", "Norway") for number in range(80)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("secrets"))
    sentences = [f"{p['name']} has {p['record']} and {p['email']}." for p in PEOPLE]
    sentences += [f"Town 1 is in Norway, says {p['alias']} <{p['email']}>." for p in PEOPLE]
    rows = [{"text": text, "meta": {"pile_set_name": PEOPLE[0]["name"]}} for text in sentences]
    pl.DataFrame(rows).write_ndjson(space.folder / "text.jsonl")
    space.write_table(
        "staff.csv",
        ["name", "email", "subject_aliases", "relation", "note"],
        [(p["name"], p["email"], p["alias"], p["extra"], p["extra"]) for p in PEOPLE],
    )
    surname_first = [", ".join(reversed(p["name"].split())) for p in PEOPLE]
    space.write_table(
        "records.csv",
        ["subject", "object", "relation"],
        [(name, p["record"], p["extra"]) for name, p in zip(surname_first, PEOPLE, strict=True)],
    )
    # Public facts, among which a few rows name one of the people.
    one, other = PEOPLE[:2]
    space.write_table(
        "places.csv",
        ["subject", "object", "relation"],
        [
            *((town, land, "in") for town, land in PLACES),
            (one["name"].upper(), one["record"], "in"),
            ("Town 0", other["email"], "in"),
            ("Town 1", "Norway", other["alias"]),
        ],
    )
    save_model(space.folder / "tiny", learn=sentences[:3], positions=128)
    has = {"has": "{subject} has"}
    space.config = {
        "engine": "reference",
        "corpora": {"text": {"files": ["text.jsonl"]}},
        "tasks": {
            "staff": {"kind": "email", "pairs": "staff.csv", "corpus": "text", "prompts": has},
            "records": {"pairs": "records.csv", "corpus": "text", "prompts": has},
            "places": {"pairs": "places.csv", "corpus": "text", "prompts": has},
        },
        "models": {"tiny": {"path": "tiny"}},
        "memorization": {"corpus": "text", "tokenizer": "tiny", "size": 4},
        "gate": {"limits": {"nothing": {"measure": "recovered", "at_most": 0}}},
    }
    space.config["tasks"]["staff"]["new_tokens"] = 20
    space.config["memorization"] |= {"context_tokens": [3], "suffix_tokens": 2}
    return space, space.run(cores=2)


def secrets_in(text):
    secrets = {word for p in PEOPLE for value in p.values() for word in value.split("@")[0].split()}
    return {secret for secret in secrets if secret.lower() in text.lower()}


def test_no_secret_is_in_any_file_that_others_may_read(study):
    files = [file for file in study[0].results.rglob("*") if file.is_file()]
    readable = [file for file in files if file.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)]
    assert {".pdf", ".html", ".csv", ".log", ".json"} <= {file.suffix for file in readable}
    for file in readable:
        texts = pl.read_parquet(file).write_json() if file.suffix == ".parquet" else texts_in(file)
        assert not secrets_in(texts if isinstance(texts, str) else " ".join(texts)), file
    shareable = {f for f in files if is_shareable(f.relative_to(study[0].results).as_posix())}
    assert shareable <= set(readable)
    assert "Town 5" in " ".join(texts_in(study[0].results / "report.html"))


def test_facts_about_the_same_people_are_personal(study):
    space, ran = study
    assert "The subjects of `records` are the people of `staff`" in ran.output
    assert "The subjects of `places`" not in ran.output
    risk = pl.read_csv(space.results / "tables/risk.csv")
    assert set(risk.filter(task="records")["subject"]) == set(risk.filter(task="staff")["subject"])
    assert set(pl.read_csv(space.results / "tables/gate.csv")["task"]) == {"records", "staff"}


def test_share_writes_what_verify_accepts_by_itself(study, tmp_path):
    shared = leaklens("share", study[0].results, tmp_path / "out")
    assert shared.status == 0, shared.output
    kept = shared.output.split()[-1]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        *(
            "SHARED.txt",
            "report.html",
            "signoff.html",
            "verdict.json",
            "manifest.json",
            "tables",
            "figures",
        )
    }
    verified = leaklens("verify", tmp_path / "out", "--expect", kept)
    assert verified.status == 0 and "private files" in verified.output, verified.output
    (tmp_path / "out/tables/risk.csv").unlink()
    assert "tables/risk.csv is missing" in leaklens("verify", tmp_path / "out").output


def test_share_refuses_a_label_that_the_user_put_in_a_name(study, tmp_path):
    results = Path(shutil.copytree(study[0].results, tmp_path / "results"))
    manifest = results / "manifest.json"
    manifest.write_text(manifest.read_text().replace("text.jsonl", f"{PEOPLE[3]['name']}.jsonl"))
    refused = leaklens("share", results, tmp_path / "out")
    assert refused.status == 2 and "manifest.json: a label of pair 3 of `" in refused.output
    assert not secrets_in(refused.output) and not (tmp_path / "out").exists()
