"""A study as a release makes it. `python -m promises.stored_study COMMIT` stores
one, and lists that release's public names."""

import ast
import json
import platform
import sys
import tarfile
import tempfile
from pathlib import Path

import released
from studies import Workspace, fact_study

STORED = {commit: Path(__file__).with_name(f"study-{commit}.tar.xz") for commit in released.COMMITS}
NAMES = {commit: Path(__file__).with_name(f"names-{commit}.json") for commit in released.COMMITS}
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


def public_names(root):
    """Each module's public functions and classes, with their parameters or methods."""
    names = {}
    for file in sorted((root / "workflow/leaklens").rglob("*.py")):
        module = ".".join(file.relative_to(root / "workflow").with_suffix("").parts)
        if found := dict(_public(ast.parse(file.read_text()))):
            names[module.removesuffix(".__init__")] = found
    return names


def _public(scope, prefix=""):
    for node in scope.body:
        name = getattr(node, "name", "_")
        if isinstance(node, ast.ClassDef) and not name.startswith("_"):
            yield name, ""
            yield from _public(node, f"{name}.")
        elif isinstance(node, ast.FunctionDef) and (name == "__init__" or name[0] != "_"):
            keywords = [f"{argument.arg}=" for argument in node.args.kwonlyargs]
            places = ["_"] * len(node.args.posonlyargs) + [a.arg for a in node.args.args]
            yield prefix + name, " ".join(places + keywords)


def _store(folder, root, commit):
    for file in [*folder.glob(".snakemake/metadata/**/*"), *folder.glob("results/work/**/*.json")]:
        if file.is_file() and "/work/models/" not in str(file).replace("provenance/work", ""):
            text = file.read_text().replace(sys.executable, "python").replace(str(root), ".")
            file.write_text(text.replace(f'"host": "{platform.node()}"', '"host": "node"'))
    kept = (".snakemake/metadata", "results", "shards", "tiny", "facts.csv", "staff.csv")
    with tarfile.open(STORED[commit], "w:xz") as archive:
        for name in (*kept, "study.yaml"):
            archive.add(folder / name, name, filter=lambda f: None if "/logs" in f.name else f)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        commit = sys.argv[1]
        release = released.checkout(Path(scratch, "release"), commit)
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in public_names(release).items())
        NAMES[commit].write_text("{\n" + ",\n".join(lines) + "\n}\n")
        _store(make(Path(scratch, "study"), release, TARGETS).folder, release, commit)
