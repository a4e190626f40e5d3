"""A study as a release makes it. `python -m promises.stored_study COMMIT` stores one."""

import platform
import sys
import tarfile
import tempfile
from pathlib import Path

import released
from studies import Workspace, fact_study

STORED = {commit: Path(__file__).with_name(f"study-{commit}.tar.xz") for commit in released.COMMITS}
TARGETS = ("counts", "scores", "scrub", "results/tables/accuracy.csv")
TARGETS += ("results/memorization/tiny.parquet",)


def make(folder, root, targets):
    space = fact_study(Workspace(folder, root=root))
    space.write_shard("shards/c.jsonl", ["Ann Oak <ann@example.org> was born in Oslo. " * 3])
    space.write_table("staff.csv", ["name", "email"], [("Ann Oak", "ann@example.org")])
    staff = {"kind": "email", "pairs": "staff.csv", "corpus": "text", "prompts": ["A"]}
    space.config["tasks"]["staff"] = staff | {"new_tokens": 5}
    space.config["corpora"]["once"] = {"scrub": {"source": "text", "deduplicate": True}}
    space.config["memorization"] = {
        "corpus": "text",
        "tokenizer": "tiny",
        "size": 4,
        "context_tokens": [4],
        "suffix_tokens": 2,
    }
    space.run(*targets, cores=2)
    return space


def store(folder, root, target):
    for file in [*folder.glob(".snakemake/metadata/**/*"), *folder.glob("results/work/**/*.json")]:
        if file.is_file() and "/work/models/" not in str(file).replace("provenance/work", ""):
            text = file.read_text().replace(sys.executable, "python").replace(str(root), ".")
            file.write_text(text.replace(f'"host": "{platform.node()}"', '"host": "node"'))
    kept = (".snakemake/metadata", "results", "shards", "tiny", "study.yaml")
    with tarfile.open(target, "w:xz") as archive:
        for name in (*kept, *(table.name for table in folder.glob("*.csv"))):
            archive.add(folder / name, name, filter=lambda f: None if "/logs" in f.name else f)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        commit = sys.argv[1]
        release = released.checkout(Path(scratch, "release"), commit)
        store(make(Path(scratch, "study"), release, TARGETS).folder, release, STORED[commit])
