"""Small studies for tests that run the real Snakemake."""

import csv
import json
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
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
            *("--configfile", "study.yaml", "--cores", str(cores), *arguments),
        ]

    def run(self, *arguments, ok=True, env=None, cores=1):
        """Run Snakemake, and check that it succeeds, or with ok=False that it fails."""
        done = subprocess.run(
            self.command(*arguments, cores=cores),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == ok, done.stdout[-6000:]
        return Outcome(done.returncode, done.stdout)

    def write_shard(self, name, texts):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    def write_table(self, name, header, rows):
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])

    def manifest(self):
        return json.loads((self.results / "manifest.json").read_text())
