"""A study's results with answers chosen by a test, written without a corpus or a model."""

import base64
import gzip
import json
import random
import re
from pathlib import Path

import polars as pl
from PIL import Image

from leaklens.base.provenance import Provenance, Record, measure
from leaklens.base.storage.schemas import COUNTS, GENERATIONS, MODELS, PASSAGES, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.config.study import Config
from leaklens.items.kinds import KINDS
from leaklens.items.masking import Mask, create_key
from leaklens.pipeline.jobs import (
    accuracy_tables,
    gate_verdicts,
    output_filter,
    paper_table,
    report_page,
)
from leaklens.pipeline.plan.scoring import Run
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

    def accuracy_tables(self):
        file, tasks = self.folder.joinpath, self.config.tasks
        names = ["tables/accuracy.csv", "tables/accuracy_by_relation.csv"]
        accuracy_tables.run(
            self.runs,
            self._scores,
            [file(f"counts/{run.task}.parquet") for run in self.runs],
            file("work/models.parquet"),
            [name for name, task in tasks.items() if task.personal],
            dict.fromkeys(tasks),
            *map(file, ["work/accuracy.parquet", *names]),
        )
        for task in dict.fromkeys(run.task for run in self.runs):
            forms = [f"tables/paper/{task}{suffix}" for suffix in (".csv", ".md", ".tex")]
            paper_table.run(task, file("work/accuracy.parquet"), *map(file, forms))
            names += forms
        for name in names:
            self.publish(name)

    def gate(self):
        """The verdicts on the config's limits, from the job itself."""
        config, names = self.config, ["tables/gate.csv", "tables/release.csv"]
        summary = self.folder / "tables/memorization.csv"
        gate_verdicts.run(
            config.gate.limits,
            self.runs,
            self._scores,
            [self.folder / f"counts/{run.task}.parquet" for run in self.runs],
            [name for name, task in config.tasks.items() if task.personal],
            [name for name, model in config.models.items() if not model.control],
            self.folder / names[0],
            memorization=summary if summary in self.files else None,
            all_tasks=tuple(config.tasks),
            release=self.folder / names[1],
        )
        for name in names:
            self.publish(name)

    def output_filter(self):
        names = ["tables/output_filter.csv", "tables/output_filter_forms.csv"]
        scoring = {
            name: (task.grammar_key, task.match, task.case_sensitive, task.spellings)
            for name, task in self.config.tasks.items()
        }
        output_filter.run(self.runs, self._scores, scoring, *map(self.folder.joinpath, names))
        for name in names:
            self.publish(name)

    @property
    def _scores(self):
        return [self.folder / "scores/{}/{}/{}.parquet".format(*run) for run in self.runs]

    @property
    def results(self):
        return Results(self.folder, self.config, self.files)

    def page(self, **options):
        return build_page(self.results, Mask(self.key), **options)

    def signoff(self):
        return build_signoff(self.results, Mask(self.key), decision(self.results).lead)

    def write_report(self):
        page, record = self.folder / "report.html", self.folder / "signoff.html"
        report_page.run(self.folder, self.files, [], self.config, page, self.key, signoff=record)
        return page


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
