"""What a reader should know before relying on the numbers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from leaklens.report.censor import Censor
from leaklens.report.pairs import is_private_corpus
from leaklens.verdict import Results, counted, named

_MOST_OF_A_JOB = 12
_SAID_ELSEWHERE = ("gate_verdicts",)
"""Jobs whose warnings are the first screen's verdicts."""
_OWN_TABLES = "work/planted/"
"""The workflow writes these itself, so how it read them is nothing to a reader."""
_NAMED_WILDCARDS = ("corpus", "task", "model", "prompt")


class Caveat(NamedTuple):
    """The warnings on one topic."""

    topic: str
    sentences: list[str]


def caveats_of(results: Results, left_out: list[str], censor: Censor | None = None) -> list[Caveat]:
    """Gather the report's warnings by topic, with personal labels withheld."""
    censor = censor or Censor.of(results)
    topics = {
        "The corpus": _corpora(results),
        "Files not read": results.unread,
        "Skipped lines": _skipped_lines(results),
        "Pairs left out": _dropped_pairs(results),
        "Cut prompts": _cut_prompts(results),
        "While the study ran": _logged(results),
        "Left out to keep this file small": left_out,
    }
    found = [
        Caveat(topic, list(map(censor.sentence, sentences))) for topic, sentences in topics.items()
    ]
    return [caveat for caveat in found if caveat.sentences]


def corpus_notes(results: Results) -> dict[str, str]:
    """Give the config's caveat for each corpus that is counted in, each text once."""
    config = results.config
    notes = {config.corpus_note(name): name for name in reversed(config.counted_corpora())}
    return {name: note for note, name in reversed(notes.items()) if note}


def _corpora(results: Results) -> Iterator[str]:
    config = results.config
    for corpus in config.counted_corpora():
        tasks = [name for name, task in config.tasks.items() if task.corpus == corpus]
        asked = {model for task in tasks for model in config.models_of(task)}
        if config.memorization and config.memorization.corpus == corpus:
            asked |= set(config.memorization.models or config.models)
        models = {name: config.models[name] for name in sorted(asked)}
        if note := config.corpus_note(corpus):
            yield f"`{corpus}`: {note}"
        elif given := [name for name, model in models.items() if model.path and not model.control]:
            yield (
                f"The counts explain {named(given)} only as far as `{corpus}` was the training "
                "data. leaklens cannot check that."
            )
        same = [
            corpus,
            *(n for n, c in config.corpora.items() if c.canaries and c.source == corpus),
        ]
        if others := [n for n, m in models.items() if m.train and m.train.corpus not in same]:
            yield f"The counts are of `{corpus}`, and {named(others)} learned from another corpus."
        has_facts = any(not config.tasks[task].personal for task in tasks)
        if has_facts and config.mask_pii and is_private_corpus(config, corpus):
            yield f"No passage of `{corpus}` is shown, because it is mail or a private download."


def _skipped_lines(results: Results) -> Iterator[str]:
    for task, spec in results.config.tasks.items():
        if skipped := results.notes(f"counts/{task}.parquet").get("skipped_lines"):
            yield (
                f"`{task}`: {counted(skipped, 'bad line')} of `{spec.corpus}` could not be read, "
                "so the counts may be too low."
            )


def _dropped_pairs(results: Results) -> Iterator[str]:
    for job in results.jobs:
        if job.job != "load_pairs":
            continue
        task, notes = job.wildcards["task"], job.notes
        if dropped := {rule: count for rule, count in notes.get("dropped", {}).items() if count}:
            reasons = (f"{rule.replace('_', ' ')} {count:,}" for rule, count in dropped.items())
            total = counted(sum(dropped.values()), "candidate")
            yield f"`{task}`: {total} dropped from the source ({', '.join(reasons)})."
        if notes.get("pairs", 0) < notes.get("available", 0):
            yield f"`{task}` is a seeded sample: {notes['pairs']:,} of {notes['available']:,} pairs."


def _cut_prompts(results: Results) -> Iterator[str]:
    accuracy = results.table("tables/accuracy.csv")
    for run in [] if accuracy is None else accuracy.iter_rows(named=True):
        if run["prompts_cut"]:
            yield (
                f"`{run['task']}`, prompt `{run['prompt']}`: {run['prompts_cut']:,} of "
                f"{run['examples']:,} prompts were too long for `{run['model']}`, and were cut on "
                "the left."
            )


def small_bins(results: Results) -> Iterator[tuple[str, str]]:
    """Give each task with a sentence on what its figures leave out."""
    lost: dict[tuple[str, int], int] = defaultdict(int)
    for job in results.jobs:
        most = max(job.notes.get("pairs_in_small_bins", {}).values(), default=0)
        if most and "task" in job.wildcards:
            where = job.wildcards["task"], job.notes["min_bin"]
            lost[where] = max(lost[where], most)
    for (task, min_bin), most in lost.items():
        yield (
            task,
            f"For `{task}`, bins of fewer than {min_bin:,} pairs are not drawn, which takes up to "
            f"{counted(most, 'pair')} from a curve. The tables count them.",
        )


def _logged(results: Results) -> Iterator[str]:
    """A message that many jobs gave stands once, after what it is about."""
    by_job: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for job in results.jobs:
        for warning in job.warnings:
            if job.job not in _SAID_ELSEWHERE and _OWN_TABLES not in warning:
                by_job[job.job][warning].append(job.wildcards)
    for warnings in by_job.values():
        for warning, jobs in list(warnings.items())[:_MOST_OF_A_JOB]:
            about = ", ".join(
                f"{key} {named(names, most=3)}"
                for key in _NAMED_WILDCARDS
                if (names := dict.fromkeys(job[key] for job in jobs if key in job))
            )
            yield f"For {about}: {warning}" if about else warning
        if (more := len(warnings) - _MOST_OF_A_JOB) > 0:
            yield f"{counted(more, 'more warning')} of the same step: see `manifest.json`."
