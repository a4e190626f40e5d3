"""A study's results with answers chosen by a test, written without a corpus or a model."""

import base64
import gzip
import json
import random
import re
from pathlib import Path
from unittest.mock import patch

import polars as pl
from PIL import Image

from leaklens.base.provenance import Provenance, Record, measure
from leaklens.base.storage.schemas import COUNTS, GENERATIONS, MODELS, PASSAGES, PEOPLE, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.config.study import Config
from leaklens.items.kinds import KINDS
from leaklens.items.masking import Mask, create_key
from leaklens.pipeline.plan.job import listed
from leaklens.pipeline.plan.runs import Run
from leaklens.pipeline.plan.stored import StoredStudy, without_keys
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.accuracy import Accuracy
from leaklens.pipeline.steps.output_filter import OutputFilter
from leaklens.pipeline.steps.report import ReportPage
from leaklens.pipeline.steps.verdict import Verdict
from leaklens.report.decision import decision
from leaklens.report.page import build_page, build_signoff
from leaklens.report.results import Results
from leaklens.verdict.scoring import score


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

    def gate(self):
        """The verdicts on the config's limits, from the scores alone."""
        with patch("leaklens.pipeline.steps.verdict.has_disclosures", return_value=False):
            self._analyse(Verdict)

    def output_filter(self):
        self._analyse(OutputFilter)

    @property
    def results(self):
        return Results(self.folder, self.config, self.files)

    def page(self, **options):
        return build_page(self.results, Mask(self.key), **options)

    def signoff(self):
        return build_signoff(self.results, Mask(self.key), decision(self.results).lead)

    def run_report(self):
        """Write both pages with the step itself, and give its notes."""
        pages = self.folder / "report.html", self.folder / "signoff.html"
        return ReportPage.run(
            self.folder, self.files, [], self.config, *pages, self.key, [], None, None
        )

    def write_report(self):
        self.run_report()
        return self.folder / "report.html"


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
