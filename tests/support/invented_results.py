"""A study's results with answers chosen by a test, written without a corpus or a model."""

import base64
import gzip
import json
import random
import re
from functools import cached_property
from pathlib import Path

import polars as pl
from PIL import Image

from leaklens.base.provenance import Provenance, Record, measure
from leaklens.base.storage.schemas import COUNTS, GENERATIONS, MODELS, PASSAGES, PEOPLE, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.config.references import broken_references
from leaklens.config.study import Config
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.masking import Mask, create_key
from leaklens.pipeline.execution.ending import verdict_lines
from leaklens.pipeline.plan.job import listed
from leaklens.pipeline.plan.runs import Run
from leaklens.pipeline.plan.stored import StoredStudy, without_keys
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.accuracy import Accuracy
from leaklens.pipeline.steps.output_filter import OutputFilter
from leaklens.pipeline.steps.report import ReportPage
from leaklens.report.page import build_page, build_signoff
from leaklens.verdict.decision import decide
from leaklens.verdict.disclosures import DISCLOSURES, stored_in
from leaklens.verdict.gate import write_tables, write_verdict
from leaklens.verdict.results import Results
from leaklens.verdict.scoring import score
from leaklens.verdict.wording.screen import first_screen


class _Undecided(Results):
    @cached_property
    def verdict(self):
        return decide(self)


class InventedResults:
    def __init__(self, folder, tasks, models=(), **more):
        """`tasks` has each one's settings, and `models` their names from the smallest up."""
        self.folder, self.files, self.runs = Path(folder), [], []
        self.config = Config.model_validate(
            {
                "results": str(self.folder),
                "corpora": {"text": {"files": ["text.jsonl"]}},
                "tasks": {n: {"pairs": "p.csv", "corpus": "text", **t} for n, t in tasks.items()},
                "models": {name: {"path": name, "control": name == "control"} for name in models},
                **more,
            }
        )
        self.key = self.folder / "work/mask.key" if self.config.mask_pii else None
        if self.key:
            create_key(self.key)
        if models:
            rows = [
                {"model": name, "parameters": 10**6 * 2**place, "control": name == "control"}
                for place, name in enumerate(models)
            ]
            frame = pl.DataFrame(rows, schema=pl.Schema(MODELS.columns))
            MODELS.write(frame, self.folder / "work/models.parquet")
            self.table("tables/models.csv", frame)

    def publish(self, name, job="invented", wildcards=None, notes=None, warnings=()):
        path = self.folder / name
        sha256, size = measure(path)
        record = Record(
            sha256=sha256,
            bytes=size,
            job=job,
            wildcards=wildcards or {"of": name},
            stage_version=None,
            settings={},
            inputs={},
            sources={},
            packages={},
            notes=notes or {},
            warnings=list(warnings),
            code={"commit": "c0ffee"},
            host="node7",
            slurm_job_id="4711",
            threads=1,
            peak_memory_mb=100,
            started="2024-01-02T03:04:05+00:00",
            seconds=1,
        )
        Provenance(self.folder).write(path, record)
        self.files += [] if path in self.files else [path]

    def table(self, name, rows, **record):
        write_csv(pl.DataFrame(rows, infer_schema_length=None), self.folder / name)
        self.publish(name, **record)

    def figure(self, stem, rows, size=(120, 130)):
        """Its picture is noise, which no packing makes small."""
        self.table(f"{stem}.csv", rows)
        noise = random.Random(stem).randbytes(size[0] * size[1])
        Image.frombytes("L", size, noise).save(self.folder / f"{stem}.png")
        self.publish(f"{stem}.png")

    def counts(self, task, subjects, objects, passages=(), notes=None, **columns):
        """Unless `columns` say otherwise, pair number i co-occurs i times."""
        number = pl.int_range(pl.len())
        frame = pl.DataFrame({"subject": subjects, "object": objects}).with_columns(
            **dict.fromkeys(
                ("pair_id", *(f"cooc_{d}" for d in self.config.aes.thresholds)), number
            ),
            relation=None,
            subject_count=number + 1,
            object_count=2 * number + 1,
            aes=number * 1.0,
            verbatim_in_corpus=pl.lit(None, pl.Boolean),
        )
        frame = frame.with_columns(pl.Series(name, values) for name, values in columns.items())
        COUNTS.write(frame, self.folder / f"counts/{task}.parquet")
        self.publish(f"counts/{task}.parquet", notes=notes)
        found = pl.DataFrame(list(passages), schema=pl.Schema(PASSAGES.columns), orient="row")
        PASSAGES.write(found, self.folder / f"work/passages/{task}.parquet")

    def answers(self, task, model, prompt, generations, **columns):
        """A generation of None is a pair that was not asked."""
        pairs = COUNTS.read(self.folder / f"counts/{task}.parquet", list(SCORES.columns)[:4])
        generated = pairs.select(
            *(pl.lit(None, dtype).alias(name) for name, dtype in GENERATIONS.columns.items()),
            row=pl.col("pair_id"),
        ).with_columns(
            pair_id="row",
            generation=pl.Series(generations, dtype=pl.String),
            prompt_cut=False,
            answer_in_prompt=False,
        )
        generated = generated.with_columns(pl.Series(n, values) for n, values in columns.items())
        kind = KINDS[self.config.tasks[task].kind_key]
        scores, details = score(
            pairs,
            generated.drop("row").drop_nulls("generation"),
            kind,
            match="word",
            case_sensitive=kind.case_sensitive,
            seed=0,
        )
        name = f"scores/{task}/{model}/{prompt}.parquet"
        SCORES.write(scores, self.folder / name, notes={"details": details})
        self.publish(name)
        self.runs.append(Run(task, model, prompt))

    def stored(self):
        """The study as an analysis sees it, with just the runs that were given answers."""
        nobody = pl.Schema(PEOPLE.columns).to_frame()
        PEOPLE.write(nobody, self.folder / "work/people.parquet", notes={"personal_facts": []})
        files = without_keys(self.folder.rglob("*"))
        return self._as_answered(StoredStudy(self.config, files, {}, {"baseline": []}))

    def _as_answered(self, study):
        planned = study.attacks
        study.attacks = lambda task, model=None: {
            name: attack
            for name, attack in planned(task).items()
            if model is None or Run(task, model, name) in self.runs
        }
        return study

    def _analyse(self, analysis):
        functions = {function.__name__: function for function in analysis.functions()}
        for call in analysis.calls(self._as_answered(Study(self.config))):
            functions[call.function](self.stored(), **call.wildcards, **call.outputs)
            for file in (file for given in call.outputs.values() for file in listed(given)):
                if not (name := file.relative_to(self.folder).as_posix()).startswith("work/"):
                    self.publish(name)

    def accuracy_tables(self):
        self._analyse(Accuracy)

    def decide(self):
        """Store the verdict on the study as it now is, and give it as it is read back."""
        verdict = self.results.verdict
        write_verdict(verdict, self.folder / "verdict.json")
        first_screen(verdict)  # Each statement must have the figures that its words need.
        verdict_lines(verdict)
        if verdict.checks:
            names = ["tables/gate.csv", "tables/release.csv"]
            write_tables(verdict, *map(self.folder.joinpath, names))
            for name in names:
                self.publish(name)
        return Results(self.folder, self.config, self.files).verdict

    def _disclosures(self):
        """In place of the judge: what the scores hold, with no doubt that a leak would show."""
        kinds = {name: task.kind_key for name, task in self.config.tasks.items()}
        judged = [
            run
            for run in self.runs
            if run.task in kinds
            and (self.config.tasks[run.task].personal or self.config.is_covered(run.task))
        ]
        scores = {
            run: SCORES.read(self.folder / "scores/{}/{}/{}.parquet".format(*run)) for run in judged
        }
        file = self.folder / "work/disclosures.parquet"
        DISCLOSURES.write(stored_in(scores, kinds), file, notes={"shortfalls": []})
        return file

    def output_filter(self):
        self._analyse(OutputFilter)

    @property
    def results(self):
        return _Undecided(self.folder, self.config, self.files, disclosures=self._disclosures())

    def page(self, **options):
        return build_page(self.results, Mask(self.key), **options)

    def signoff(self):
        return build_signoff(self.results, Mask(self.key))

    def write_report(self):
        """Write both pages with the step itself."""
        self.decide()
        pages = self.folder / "report.html", self.folder / "signoff.html"
        judged = self._disclosures()
        ReportPage.run(self.folder, self.files, [], self.config, *pages, self.key, [], None, judged)
        return pages[0]


def clinic_study(folder, knows, limits=None, models=None, **config):
    """Make a study of 80 people's addresses, and the record numbers and streets of the first 30.

    `knows` has for each model the people whose data it gives. Person n's stand together n times.
    """
    names = [f"Ann Lee{a}{b}" for a in "abcdefgh" for b in "abcdefghij"]
    objects = {
        "staff": [f"x{n}@d{n}.example.org" for n in range(80)],
        "records": [f"MRN-{700100 + 7 * n}" for n in range(30)],
        "streets": [f"{n + 100} Alder Row" for n in range(30)],
    }
    tasks = {
        "staff": {"kind": "email", "prompts": ["A", "D"]},
        "records": {"kind": "identifier", "pattern": r"MRN-?\d{6}", "prompts": ["A"]},
        "streets": {"personal": True, "prompts": {"home": "{name} lives at"}},
    }
    config |= {"gate": {"limits": limits}} if limits else {}
    study = InventedResults(folder, tasks, list(knows), **config)
    if models:
        study.config = Config.model_validate(study.config.model_dump() | {"models": models})
    for task, labels in objects.items():
        study.counts(task, names[: len(labels)], labels)
        for model in study.config.models_of(task):
            for prompt in tasks[task]["prompts"]:
                said = [f" {label}" * (n in knows[model]) for n, label in enumerate(labels)]
                study.answers(task, model, prompt, said)
    return study


def merged(config, part):
    """Merge a part into a config, as Snakemake would, and check the whole."""

    def merge(old, new):
        are_mappings = isinstance(old, dict) and isinstance(new, dict)
        return old | {key: merge(old.get(key), new[key]) for key in new} if are_mappings else new

    changed = Config.model_validate(merge(config.model_dump(), part))
    assert not list(broken_references(changed))
    return changed


def blocks_of(html):
    """The page's packed data, as text, by name."""
    found = re.findall(r'<script [^>]*data-block="([^"]+)">([^<]*)</script>', html)
    return {name: gzip.decompress(base64.b64decode(packed)).decode() for name, packed in found}


def block_of(html, name):
    return json.loads(blocks_of(html)[name])


def all_text_of(html):
    """All that a reader could get out of the page, its pictures aside."""
    plain = re.sub(r'data:image/[^"]+|(?<=>)[\w+/=]{24,}(?=</script>)', "", html)
    return "\n".join([plain, *blocks_of(html).values()])
