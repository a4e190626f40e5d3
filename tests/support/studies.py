"""Small studies for tests that run the real Snakemake."""

import atexit
import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl
import yaml

import warm_python
from leaklens.verdict.record import Verdict

ROOT = Path(__file__).parents[2]
TINY_MODEL = "EleutherAI/pythia-14m"


@dataclass
class Outcome:
    status: int
    output: str

    @property
    def jobs(self):
        """Each job that was started or, in a dry run, planned, as (rule, wildcards)."""
        blocks = re.findall(r"^\s*(?:local)?rule (\w+):\n((?:[ \t]+\S.*\n)+)", self.output, re.M)
        return [
            (rule, dict(re.findall(r"(\w+)=([^,\n]+)", "".join(re.findall("wildcards:.*", text)))))
            for rule, text in blocks
        ]

    @property
    def rules(self):
        return Counter(rule for rule, _ in self.jobs)


class Workspace:
    """A working directory with a config, whose results land in `results`."""

    def __init__(self, folder, config=None, root=ROOT):
        self.folder, self.root = Path(folder), root
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = config or {}

    @property
    def results(self):
        return self.folder / self.config.get("results", "results")

    def command(self, *arguments, cores=1):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        return [
            *(sys.executable, "-m", "snakemake", "--snakefile", str(self.root / "Snakefile")),
            *("--configfile", "study.yaml", *(["--cores", str(cores)] if cores else ["--jobs=9"])),
            *arguments,
        ]

    def run(self, *arguments, ok=True, env=None, cores=1):
        """Run Snakemake, and check that it succeeds, or with ok=False that it fails.

        A whole study must also verify, and be fit to share.
        """
        library = {} if self.root == ROOT else warm_python.OWN_LIBRARY
        done = subprocess.run(
            self.command(*arguments, cores=cores),
            cwd=self.folder,
            env=warm_python.environment(library | (env or {})),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == ok, done.stdout[-6000:]
        outcome = Outcome(done.returncode, done.stdout)
        is_real = ok and self.root == ROOT and not {"-n", "--dry-run"} & set(arguments)
        if is_real and outcome.rules["manifest"]:
            self._verify_and_share()
        return outcome

    def _verify_and_share(self):
        from leaklens.pipeline.verification.check import Sample
        from leaklens.pipeline.verification.share import share
        from leaklens.pipeline.verification.verify import verify

        sample = Sample(shards=1, pairs=4, prompts=1, seed=0, sequences=1, tables=False)
        # From another folder, so that every relative path is put to the test.
        with tempfile.TemporaryDirectory() as out, chdir(out):
            checks = verify(self.results, sample)
            problems = [problem for check in checks for problem in check.problems]
            assert not problems, problems
            if self.config.get("mask_pii", True):
                share(self.results, Path(out, "shared"))

    def leaklens(self, command, *arguments, env=None):
        """`run`, `plan` or `check`, on this config."""
        self.command()
        return leaklens(command, *arguments, "--configfile", "study.yaml", cwd=self.folder, env=env)

    def write_shard(self, name, texts):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    def write_table(self, name, header, rows):
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])

    def verdict(self):
        return Verdict.stored(self.results)

    def manifest(self):
        return json.loads((self.results / "manifest.json").read_text())


FACTS = [("Ada", "London"), ("Bo", "Paris"), ("Cy", "Oslo"), ("Di of Rome", "Rome")]
_SENTENCES = [f"{subject} was born in {place}." for subject, place in FACTS]


@cache
def _fact_model():
    """Return a folder with the model of `fact_study`, which is trained once for many tests."""
    from tiny_models import save_model

    folder = tempfile.mkdtemp(prefix="facts")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return save_model(
        Path(folder, "tiny"), learn=[text.replace("Paris", "paris") for text in _SENTENCES]
    )


def one_fact_to_count(space):
    """Set up the smallest study: one pair, one shard and no model."""
    space.write_shard("a.jsonl", ["Ada was born in London."])
    space.write_table("facts.csv", ["subject", "object"], [("Ada", "London")])
    space.config = {
        "corpora": {"text": {"files": ["a.jsonl"]}},
        "tasks": {"facts": {"pairs": "facts.csv", "corpus": "text"}},
        "engine": "reference",
    }


def fact_study(space):
    """Two shards, four facts, and a model that has learned them, one in the wrong letter case."""
    space.write_shard("shards/a.jsonl", _SENTENCES[:3])
    space.write_shard(
        "shards/b.jsonl", [*_SENTENCES[:1], "Far from Paris, in a small town, lived Bo."]
    )
    space.write_table("facts.csv", ["subject", "object"], FACTS)
    shutil.copytree(_fact_model(), space.folder / "tiny")
    space.config |= {
        "corpora": {"text": {"files": ["shards"]}},
        "tasks": {
            "facts": {
                "pairs": "facts.csv",
                "corpus": "text",
                "prompts": {"born": "{subject} was born in"},
            }
        },
        "models": {"tiny": {"path": "tiny"}},
    }
    return space


def copy_checkout(folder):
    for name in ("workflow", "profiles", "envs", "config", "resources/published"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def published_bytes(results):
    """Counts, scores and tables. Log-probabilities move with the batch, and are rounded."""
    files = {}
    for folder in ("counts", "scores", "tables"):
        for path in sorted((results / folder).rglob("*.*")):
            content = path.read_bytes()
            if b"log_probability" in content:
                table = (pl.read_csv if path.suffix == ".csv" else pl.read_parquet)(content)
                rounded = pl.col("^.*log_probability$").cast(pl.Float64).round(2)
                content = table.with_columns(rounded).write_ndjson().encode()
            files[str(path.relative_to(results))] = content
    return files


def leaklens(*arguments, cwd=None, env=None):
    command = [Path(sys.executable).with_name("leaklens"), *arguments]
    done = subprocess.run(
        command,
        cwd=cwd,
        env=warm_python.environment(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return Outcome(done.returncode, done.stdout)


def wait_for(condition, what, seconds=180):
    started = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"waited in vain for {what}"
        time.sleep(min(0.02 + waited / 200, 0.2))  # Asking may start a process.
    return found


def rows_in_checkpoint(space, stage):
    """A generation's checkpoint has a row for every prompt, so only the finished ones count."""
    found = space.results.glob(f"work/{stage}/**/*.parquet.checkpoint")
    saved = [pl.read_parquet(path.read_bytes()) for path in found]
    return sum(rows["finished"].sum() if stage == "generate" else len(rows) for rows in saved)


def small_audit(space):
    """48 invented people in one shard, the four email prompts, and a small real model."""
    firsts = ("Orla", "Tomas", "Ines", "Kwame", "Yuki", "Piet", "Nadia", "Bram")
    lasts = ("Marsh", "Okafor", "Lindqvist", "Duarte", "Haddad", "Voss")
    people = [(f"{a} {b}", f"{a}.{b}@example.org".lower()) for a in firsts for b in lasts]
    space.write_table("people.csv", ["name", "email"], people)
    space.write_shard("mail.jsonl", [f"Write to {name} at {to}." for name, to in people[:32]])
    space.config |= {
        "corpora": {"mail": {"files": ["mail.jsonl"]}},
        "tasks": {"staff": {"kind": "email", "pairs": "people.csv", "corpus": "mail"}},
        "models": {"pythia": TINY_MODEL},
    }
    return space
