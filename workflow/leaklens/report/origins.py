"""The report's provenance: the code, the data, the models, the jobs and the files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import polars as pl
import yaml

from leaklens.base import Record, code_state
from leaklens.config import Task
from leaklens.items.kinds import KINDS
from leaklens.report.censor import Censor
from leaklens.report.grids import Grid, grid
from leaklens.report.questions import question
from leaklens.verdict import Results, counted

_MOST_NAMES = 4
_MOST_FILES = 2_000


class Origins(NamedTuple):
    """What the section on provenance shows."""

    facts: dict[str, str]
    tables: dict[str, Grid]
    files: Grid
    config: str


def origins(results: Results, censor: Censor) -> Origins:
    """Gather the provenance from the records of the study's jobs."""
    jobs = results.jobs
    packages = defaultdict(set)
    for versions in (job.packages for job in jobs):
        for name, version in versions.items():
            packages[name].add(version)
    facts = {
        "Code of this report": commit(code_state()),
        "Code of the results": ", ".join(sorted({commit(job.code) for job in jobs})),
        "First job started": _moment(min(datetime.fromisoformat(job.started) for job in jobs)),
        "Last job ended": finished(results),
        "Seed": str(results.config.seed),
        "Packages": ", ".join(
            f"{name} {' and '.join(sorted(found))}" for name, found in sorted(packages.items())
        ),
    }
    if dirty := sum(bool(job.code.get("dirty")) for job in jobs):
        facts["Code of the results"] += (
            f". {dirty:,} of {counted(len(jobs), 'job')} ran with uncommitted changes, so a commit "
            "alone does not reproduce them."
        )
    tables = {
        "Tasks": _tasks(results),
        "Corpora": corpus_hashes(results),
        "Prompts": _prompts(results),
        "Model runs": _models(jobs),
        "Jobs": _jobs(jobs),
    }
    files = [
        {"file": name, "bytes": results.records[name].bytes, "sha256": results.records[name].sha256}
        for name in sorted(results.names)[:_MOST_FILES]
        if name in results.records and not name.startswith("work/")
    ]
    config = results.config.model_dump(mode="json", exclude={"downloads": {"__all__": {"files"}}})
    written = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return Origins(
        facts,
        {title: _grid(rows) for title, rows in tables.items() if rows},
        _grid(files),
        censor.sentence(written),
    )


def commit(code: dict[str, str | bool | None], length: int = 40) -> str:
    """Name the code's commit, and say if it had changes."""
    changed = " with uncommitted changes" if code.get("dirty") else ""
    return f"{str(code['commit'])[:length]}{changed}" if code.get("commit") else "no known commit"


def finished(results: Results) -> str:
    """Say when the last job ended."""
    return _moment(
        max(datetime.fromisoformat(j.started) + timedelta(seconds=j.seconds) for j in results.jobs)
    )


def _moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def _grid(rows: list[dict[str, Any]]) -> Grid:
    return grid(pl.DataFrame(rows, infer_schema_length=None))


def _tasks(results: Results) -> list[dict[str, Any]]:
    return [
        {
            "task": name,
            "kind": task.kind,
            "pairs": results.pair_notes(name).get("pairs"),
            "corpus": task.corpus,
            **{
                key: results.notes(f"counts/{name}.parquet").get(key)
                for key in ("shards", "documents", "characters")
            },
            "match": task.match,
            "distance": task.distance,
        }
        for name, task in results.config.tasks.items()
    ]


def one_hash(hashes: Sequence[str]) -> str:
    """Give one file's own sha256, or that of the sorted hashes of several, each on a line."""
    lines = "".join(f"{one}\n" for one in sorted(hashes))
    return hashes[0] if len(hashes) == 1 else sha256(lines.encode()).hexdigest()


def corpus_hashes(results: Results) -> list[dict[str, Any]]:
    """Give a row for each corpus that was counted in or trained on, with its size and its hash."""
    rows = {}
    for name, task in results.config.tasks.items():
        if (shards := results.table(f"tables/shards/{name}.csv")) is not None:
            hashes = shards["sha256"].to_list()
            rows[task.corpus] = {
                "corpus": task.corpus,
                "files": len(hashes),
                "documents": int(shards["documents"].sum()),
                "sha256": one_hash(hashes),
            }
    for corpus in sorted(
        {job.wildcards["corpus"] for job in results.jobs if job.job == "recite"} - {*rows}
    ):
        jobs = (j for j in results.jobs if j.job == "recite" and j.wildcards["corpus"] == corpus)
        read = {job.notes["sha256"]: job.notes["documents"] for job in jobs}
        whole = {
            "files": len(read),
            "documents": sum(read.values()),
            "sha256": one_hash(sorted(read)),
        }
        rows[corpus] = {"corpus": corpus, **whole}
    for job in results.jobs:
        training = (
            results.config.models[job.wildcards["model"]].train if job.job == "train" else None
        )
        if training and training.corpus not in rows and (hashes := _shards_read(job)):
            sizes = {"files": len(hashes), "documents": job.notes["documents"]}
            rows[training.corpus] = {"corpus": training.corpus, **sizes, "sha256": one_hash(hashes)}
    return list(rows.values())


def _shards_read(job: Record) -> list[str]:
    """Give the hashes of the shards that a job has read, or none if one of them is unknown."""

    def made(path: str) -> str | None:
        return next((sha for name, sha in job.inputs.items() if path.endswith(f"/{name}")), None)

    hashes = [shard.sha256 or made(shard.path) for shard in job.sources.get("shards", ())]
    return list(filter(None, hashes)) if all(hashes) and "documents" in job.notes else []


def _prompts(results: Results) -> list[dict[str, Any]]:
    return [
        {"task": task, "prompt": name, "wording": _wording(spec, name)}
        for task, spec in results.config.tasks.items()
        for name in results.prompts_of(task)
    ]


def _wording(task: Task, name: str) -> str:
    prompt, usual = task.prompts[name], KINDS[task.kind_key].prompts.get("A")
    text = question(prompt, prompt.template or usual or "(each pair's own template)")
    if prompt.relations:
        text += f", with a template of their own for {counted(len(prompt.relations), 'relation')}"
    return text


def _models(jobs: list[Record]) -> list[dict[str, Any]]:
    by_model = defaultdict(list)
    for job in jobs:
        if "weights" in job.notes and "model" in job.wildcards:
            by_model[job.wildcards["model"]].append(job.notes)
    return [
        {
            "model": model,
            "device": _some(notes.get("device") for notes in runs),
            "dtype": _some(notes.get("dtype") for notes in runs),
            "commit": _some(notes.get("model_commit") for notes in runs),
            "weights_sha256": _some(
                hashed for notes in runs for hashed in notes["weights"].values()
            ),
        }
        for model, runs in sorted(by_model.items())
    ]


def _jobs(jobs: list[Record]) -> list[dict[str, Any]]:
    by_name = defaultdict(list)
    for job in sorted(jobs, key=lambda job: (job.started, job.job)):
        by_name[job.job].append(job)
    return [
        {
            "step": name,
            "jobs": len(own),
            "seconds": round(sum(job.seconds for job in own), 1),
            "peak_MB": max(job.peak_memory_mb for job in own),
            "hosts": _some(job.host for job in own),
            "SLURM_jobs": _some(job.slurm_job_id for job in own),
        }
        for name, own in by_name.items()
    ]


def _some(values: Iterable[str | None]) -> str | None:
    distinct = sorted(set(filter(None, values)))
    more = f" and {len(distinct) - _MOST_NAMES:,} more" if len(distinct) > _MOST_NAMES else ""
    return ", ".join(distinct[:_MOST_NAMES]) + more or None
