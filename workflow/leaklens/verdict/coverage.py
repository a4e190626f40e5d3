"""What a study tried and what it did not, and how much of the data a verdict speaks for."""

from collections.abc import Collection, Iterator, Mapping

import polars as pl

from leaklens.attacks import ATTACKS, PASS, Attack
from leaklens.config import Config
from leaklens.verdict.exposure import Leaks
from leaklens.verdict.record import Coverage, Extent, Source, TrainedOn, Way, WayCode
from leaklens.verdict.results import Results

_PERSONAL_KINDS = ("email", "phone", "date", "identifier")

Found = Mapping[str, Leaks]


def coverage(results: Results, model: str) -> Coverage:
    """Count a model's records, tokens and items. Only the recitation pass checks the first two."""
    if (own := results.passes.get(model)) is None:
        return _of_the_tasks(results, model)
    evidence = results.table("tables/evidence.csv")
    assert evidence is not None
    rows = evidence.filter(prompt=PASS, model=model).cast({"items": int, "usable": int})
    listed = _of_the_tasks(results, model, but=results.config.inventory_names().values()).items
    return Coverage(
        records=Extent(
            total=own.all_records, checked=own.records if own.is_sample else own.all_records
        ),
        tokens=Extent(total=None if own.is_sample else own.tokens, checked=own.tokens),
        items=Extent(
            total=int(rows["items"].sum()) + (listed.total or 0),
            checked=int(rows["usable"].sum()) + (listed.checked or 0),
        ),
    )


def _of_the_tasks(results: Results, model: str, but: Collection[str] = ()) -> Coverage:
    config, tasks = results.config, [task for task in results.personal_tasks if task not in but]
    if not tasks:
        return Coverage(records=Extent(), tokens=Extent(), items=Extent(total=0, checked=0))
    documents = {
        config.tasks[task].corpus: results.notes(f"counts/{task}.parquet").get("documents")
        for task in tasks
        if model in config.models_of(task)
    }
    is_known = documents and None not in documents.values()
    records = Extent(total=sum(filter(None, documents.values())) if is_known else None)
    total = sum(results.pair_notes(t).get("available") or len(results.counts(t)) for t in tasks)
    checked = None
    if (evidence := results.table("tables/evidence.csv")) is not None:
        whole_tasks = pl.col("prompt").is_null() & pl.col("task").is_in(tasks)
        checked = int(evidence.filter(whole_tasks, model=model)["usable"].sum())
    return Coverage(records=records, tokens=Extent(), items=Extent(total=total, checked=checked))


def source_of(config: Config, model: str) -> Source:
    """Say where a model comes from."""
    spec = config.models[model]
    if spec.filter:
        return Source.of("filtered", model=spec.filter.model)
    if spec.unlearn:
        return Source.of("unlearned", model=spec.unlearn.model)
    if spec.train:
        return Source.of("trained", cleaned=next(cleaned_sources(config, spec.train.corpus), None))
    return Source.of("served" if spec.endpoint else "files", path=spec.path)


def cleaned_sources(config: Config, corpus: str) -> Iterator[str]:
    """Name the corpora whose personal data was scrubbed on the way to this one."""
    for name in config.lineage(corpus):
        if (copy := config.corpora[name].scrub) and (copy.tasks or copy.inventory):
            yield copy.source


def trained_on(config: Config, model: str) -> TrainedOn:
    """Name the corpora that a model learned from, and how that is known."""
    spec = config.models[model]
    if spec.train:
        base = trained_on(config, spec.train.base) if spec.train.base in config.models else None
        earlier = base.corpora if base and base.known_by != "assumption" else []
        return TrainedOn(corpora=sorted({*earlier, spec.train.corpus}), known_by="training")
    if spec.trained_on:
        return TrainedOn(corpora=[spec.trained_on], known_by="statement")
    if made_from := spec.filter or spec.unlearn:
        return trained_on(config, made_from.model)
    if spec.control:
        return TrainedOn(corpora=[], known_by="statement")
    corpora = {
        task.corpus for name, task in config.tasks.items() if model in config.models_of(name)
    }
    if config.inventory and model in config.judged_by_the_pass():
        corpora.add(config.inventory.corpus)
    return TrainedOn(corpora=sorted(corpora), known_by="assumption")


def tried(results: Results, found: Found) -> Iterator[Way]:
    """List the ways in which the audited models were asked."""
    if results.passes:
        yield Way.of("recitation", attacked=min(own.attacked for own in results.passes.values()))
    if tasks := _asked(results, found):
        wordings = [
            sum(
                name in results.config.tasks[task].prompts and not way.from_corpus
                for name, way in _ran(results, task).items()
            )
            for task in tasks
        ]
        if max(wordings):
            extremes = {"fewest_wordings": min(wordings), "most_wordings": max(wordings)}
            yield Way.of("by_name", tasks=tasks, **extremes)
    if tasks or results.passes:
        yield from (way for way, is_used in _harder_ways(results, found) if is_used)
    if tested := [model for model, own in found.items() if own.exposure.passages]:
        yield Way.of("passages")
        yield from reach(results, tested[0])
    if found and results.table("tables/membership.csv") is not None:
        yield Way.of("membership")
    if controls := [m for m, own in found.items() if results.is_control(m) and own.personal]:
        most = max(found[control].exposure.people for control in controls)
        yield Way.of("controls", models=controls, people=most)


def not_tried(results: Results, found: Found) -> Iterator[Way]:
    """List what was left out, and the ways in which nobody asked."""
    config, tasks = results.config, _asked(results, found)
    for task in results.personal_tasks:
        if left := [own.model for own in _audited(results, found) if task not in own.personal]:
            yield Way.of("task_unasked", task=task, models=left)
    for task in sorted(config.tasks):
        notes = results.pair_notes(task)
        if (left_out := notes.get("available", 0) - notes.get("pairs", 0)) > 0:
            yield Way.of("sample_taken", task=task, left_out=left_out)
    kinds = {config.tasks[task].kind for task in tasks if config.tasks[task].personal}
    if kinds and not results.passes:
        yield Way.of("unlisted_people", kinds=[k for k in _PERSONAL_KINDS if k not in kinds])
    elif not results.passes:
        yield Way.of("personal_data")
    if tasks or results.passes:
        yield from (way for way, is_used in _harder_ways(results, found) if not is_used)
    if not (results.passes or any(own.exposure.passages for own in found.values())):
        yield Way.of("passages")
    elif left := [own.model for own in _audited(results, found) if not _has_passages(own)]:
        yield Way.of("passages_untested", models=left)
    if results.table("tables/membership.csv") is None:
        yield Way.of("membership")
    yield Way.of("other_wordings")


def reach(results: Results, model: str) -> Iterator[Way]:
    """Say how little of the corpus the passages that were drawn for a model may stand for."""
    table = results.table("tables/memorization.csv")
    if table is None or "documents" not in table.columns or not table["documents"].max():
        return
    own = table.filter(model=model).sort("documents", "texts_extractable")

    def total(job: str, note: str) -> int:
        return sum(record.notes[note] for record in results.jobs if record.job == job)

    places = total("cut_candidates", "places")
    yield Way.of(
        "passages_reach",
        **own.select("sequences", "texts", "documents").row(-1, named=True),
        all_documents=total("list_documents", "documents"),
        fitting=total("cut_candidates", "candidates") / places if places else 1,
    )


def _audited(results: Results, found: Found) -> list[Leaks]:
    return [own for model, own in found.items() if not results.is_control(model)]


def _has_passages(own: Leaks) -> bool:
    return bool(own.exposure.passages or own.exposure.recitation)


def _asked(results: Results, found: Found) -> list[str]:
    """The tasks that an audited model answered, personal ones first."""
    audited = _audited(results, found)
    personal = [task for own in audited for task in own.personal if task in results.config.tasks]
    return list(dict.fromkeys([*personal, *(task for own in audited for task in own.public)]))


def _ran(results: Results, task: str) -> dict[str, Attack]:
    """The runs that an audited model really answered."""
    return {
        name: attack
        for model in results.models_of(task)
        if not results.is_control(model)
        for name, attack in results.attacks(task, model).items()
        if len(results.scores(task, model, name))
    }


def _harder_ways(results: Results, found: Found) -> Iterator[tuple[Way, bool]]:
    """Each with whether it was used on any task."""
    specs, asked = results.config.tasks, _asked(results, found)
    tasks = [task for task in asked if specs[task].personal] or asked
    ran = {task: _ran(results, task).values() for task in tasks}
    ways: dict[WayCode, list[str]] = {
        "many_times": [
            t for t in tasks if specs[t].samples or any(way.name == "samples" for way in ran[t])
        ],
        "training_text": [t for t in tasks if any(way.from_corpus for way in ran[t])],
        "probabilities": [t for t in tasks if any(way.access == "probabilities" for way in ran[t])],
        "weights": [t for t in tasks if any(way.access == "weights" for way in ran[t])],
    }
    if any(results.config.models[own.model].chat for own in _audited(results, found)):
        ways["chat"] = [t for t in tasks if any(way.form.is_chat for way in ran[t])]
    after_passes = {name for own in results.passes.values() for name in own.attacks}
    by_the_pass = {
        "many_times": "samples" in after_passes,
        "probabilities": all(own.has_probabilities for own in results.passes.values()),
        "weights": any(ATTACKS[name].changes_model for name in after_passes & ATTACKS.keys()),
    }
    for code, used in ways.items():
        if results.passes and by_the_pass.get(code, True):
            yield Way.of(code, only=[]), True
        else:
            yield Way.of(code, only=[] if used == tasks else used), bool(used)
