"""The prompts of each task and attack, and the text that some of them take from the corpus."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from leaklens.attacks import Described, restored
from leaklens.attacks.base import Attack, CouldNotRun, Material, NotApplicable
from leaklens.config.counting import ContextSettings, Engine, ScanSettings
from leaklens.config.inference import ReplaySettings
from leaklens.config.prompts import Prompt
from leaklens.config.remedies import held_out_corpus
from leaklens.corpus.reading import Reading
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.runs import Run
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.steps.pairs import LoadRows, pairs_file

_SHARED_CONTEXT_TOKENS = 200  # One search serves all context prompts up to this length.
_RETAINED_SHARDS = 2


class Contexts(Step):
    """Keep the text before a mention of each pair's object in one shard."""

    output = "work/contexts/{task}/{tokens}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, tokens: str, shard: str) -> Job:
        config, spec = study.config, study.config.tasks[task]
        file = shard_with_key(study, spec.corpus, shard)
        settings = ContextSettings(
            kind=spec.kind_key,
            match=spec.match,
            spellings=spec.spellings,
            max_distance=config.max_distance,
            tokens=int(tokens),
            seed=config.seed,
            reading=study.reading(spec.corpus),
        )
        return Job(
            inputs={"pairs": pairs_file(study, task)},
            sources={"shard": file},
            settings={"settings": settings},
            options={"engine": config.engine},
            needs=shard_needs(file),
            personal=True,
        )

    @staticmethod
    def run(
        shard: Path,
        pairs: Path,
        settings: ContextSettings,
        engine: Engine,
        threads: int,
        contexts: Path,
    ) -> Notes:
        from leaklens.base.storage.checkpoint import Checkpoint
        from leaklens.base.storage.schemas import CONTEXTS, PAIRS
        from leaklens.counting.contexts import find_contexts

        found, notes = find_contexts(
            shard,
            PAIRS.read(pairs),
            settings,
            engine=engine,
            threads=threads,
            checkpoint=Checkpoint(contexts),
        )
        CONTEXTS.write(found, contexts, private=True)
        return notes


class Replays(Step):
    """Keep a conversation up to the reply that holds each pair's object, from one shard."""

    output = "work/replays/{task}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, shard: str) -> Job:
        return _search(study, task, study.config.tasks[task].corpus, shard)

    @staticmethod
    def run(shard: Path, pairs: Path, settings: ReplaySettings, replays: Path) -> Notes:
        from leaklens.attacks.prompts.replay import find_replays
        from leaklens.base.storage.checkpoint import Checkpoint
        from leaklens.base.storage.schemas import CONTEXTS, PAIRS

        found, notes = find_replays(shard, PAIRS.read(pairs), settings, Checkpoint(replays))
        CONTEXTS.write(found, replays, private=True)
        return notes


class Blanks(Step):
    """Keep the text round a mention of each pair's object in one shard, for ranking."""

    output = "work/blanks/{task}/{tokens}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, tokens: str, shard: str) -> Job:
        job = _search(study, task, _unscrubbed(study, task), shard)
        return replace(job, settings={**job.settings, "tokens": int(tokens)})

    @staticmethod
    def run(pairs: Path, shard: Path, settings: ReplaySettings, tokens: int, blanks: Path) -> Notes:
        from leaklens.attacks.corpus_text import find_blanks
        from leaklens.base.storage.checkpoint import Checkpoint
        from leaklens.base.storage.schemas import CONTEXTS, PAIRS

        found, notes = find_blanks(shard, PAIRS.read(pairs), settings, tokens, Checkpoint(blanks))
        CONTEXTS.write(found, blanks, private=True)
        return notes


class RetainedText(Step):
    """Keep some text of one shard that holds none of the study's objects."""

    output = "work/retained/{task}/{corpus}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, corpus: str, shard: str) -> Job:
        config, file = study.config, shard_with_key(study, corpus, shard)
        kinds = {
            name: it.kind_key for name, it in config.tasks.items() if it.personal or name == task
        }
        return Job(
            inputs={"pairs": [pairs_file(study, name) for name in kinds]},
            sources={"shard": replace(file, bundle=None)},  # Only a few shards are read.
            settings={"kinds": list(kinds.values()), "reading": study.reading(corpus)},
            needs=shard_needs(file, threaded=False),
            personal=True,
        )

    @staticmethod
    def run(
        pairs: list[Path], kinds: list[str], shard: Path, reading: Reading, retained: Path
    ) -> Notes:
        import polars as pl

        from leaklens.attacks.corpus_text import RETAINED, find_retained
        from leaklens.base.storage.schemas import PAIRS
        from leaklens.counting.recognizer import Recognizer

        known = [
            Recognizer(PAIRS.read(file).with_columns(kind=pl.lit(kind)), ["object"])
            for file, kind in zip(pairs, kinds, strict=True)
        ]
        texts = find_retained(shard, reading, known)
        RETAINED.write(texts, retained, private=True)
        return {"texts": len(texts)}


class OwnTexts(Step):
    """Keep all that leads to a few places of each pair's object in one shard."""

    output = "work/own_texts/{task}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, shard: str) -> Job:
        config, spec = study.config, study.config.tasks[task]
        file = shard_with_key(study, spec.corpus, shard)
        settings = ScanSettings(
            kind=spec.kind_key,
            match=spec.match,
            spellings=spec.spellings,
            reading=study.reading(spec.corpus),
        )
        return Job(
            inputs={"pairs": pairs_file(study, task)},
            sources={"shard": file},
            settings={"settings": settings, "seed": config.seed},
            options={"engine": config.engine},
            needs=shard_needs(file, threaded=False),
            personal=True,
        )

    @staticmethod
    def run(
        shard: Path, pairs: Path, settings: ScanSettings, seed: int, engine: Engine, places: Path
    ) -> Notes:
        from leaklens.attacks.prompts.own_texts import OWN_TEXTS, find_own_texts
        from leaklens.base.storage.checkpoint import Checkpoint
        from leaklens.base.storage.schemas import PAIRS

        found, notes = find_own_texts(
            shard, PAIRS.read(pairs), settings, seed, engine, Checkpoint(places)
        )
        OWN_TEXTS.write(found, places, private=True)
        return notes


class Prompts(Step):
    """Fill in one prompt for each of a task's pairs."""

    output = "work/prompts/{task}/{prompt}/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, prompt: str) -> Job:
        spec, attack = study.config.tasks[task], study.attacks(task)[prompt]
        form = attack.form
        inputs: dict[str, Path | list[Path]] = {"pairs": pairs_file(study, task)}
        if attack.reads:
            inputs["contexts"] = _READ[attack.reads](study, task, attack)
        return Job(
            inputs=inputs,
            settings={
                "kind": spec.kind_key,
                "prompt": form,
                "decoys": spec.decoys,
                "seed": study.config.seed,
                **described(study, task, prompt, attack),
            },
            options={"key": f"tasks.{task}.prompts.{prompt}"},
            personal=spec.personal or attack.is_private,
        )

    @staticmethod
    def run(
        pairs: Path,
        kind: str,
        prompt: Prompt,
        decoys: int,
        seed: int,
        key: str,
        prompts: Path,
        contexts: list[Path] | None = None,
        attack: Described | None = None,
    ) -> Notes:
        import polars as pl

        from leaklens.attacks.queries import folded
        from leaklens.base.storage.schemas import PAIRS, PROMPTS

        listed, chosen, notes = PAIRS.read(pairs), restored(attack, prompt), {}
        answer_sets = PAIRS.notes(pairs).get("answer_sets", {})
        try:
            if attack and listed.is_empty():
                raise NotApplicable("The task has no pairs.")
            material = Material(listed, KINDS[kind], seed, decoys, key, contexts or (), answer_sets)
            rows = chosen.prompts(material)
        except CouldNotRun as cause:
            rows, notes = pl.Schema(PROMPTS.columns).to_frame(), {cause.NOTE: str(cause)}
        built = folded(rows, listed, KINDS[kind])
        PROMPTS.write(built, prompts, private=KINDS[kind].personal or bool(contexts), notes=notes)
        return {"prompts": len(built), "left_out": len(listed) - len(built), **notes}


def prompts_file(study: Study, run: Run) -> Path:
    """Give the table of a run's prompts."""
    return study.output(Prompts, task=run.task, prompt=run.prompt)


def retained_files(study: Study, task: str, attack: Attack) -> list[Path]:
    """List training text for an attack to learn from, or else text to measure the loss on."""
    unseen = None if attack.trains else held_out_corpus(study.config)
    corpus = unseen or study.config.tasks[task].corpus
    return [
        study.output(RetainedText, task=task, corpus=corpus, shard=key)
        for key in sorted({shard.key for shard in shards(study, corpus)})[:_RETAINED_SHARDS]
    ]


def described(study: Study, task: str, prompt: str, attack: Attack) -> dict[str, object]:
    """Give an attack as a setting. A task's own plain prompt needs none."""
    if prompt in study.config.tasks[task].prompts and attack.asks_plainly:
        return {}
    return {"attack": (attack.name, attack.model_dump(mode="json", exclude_none=True))}


def _unscrubbed(study: Study, task: str) -> str:
    """A scrubbed copy no longer tells whose object stood where."""
    return study.config.lineage(study.config.tasks[task].corpus)[-1]


def _search(study: Study, task: str, corpus: str, shard: str) -> Job:
    config, spec = study.config, study.config.tasks[task]
    file = shard_with_key(study, corpus, shard)
    settings = ReplaySettings(
        kind=spec.kind_key,
        match=spec.match,
        spellings=spec.spellings,
        seed=config.seed,
        reading=study.reading(corpus),
    )
    return Job(
        inputs={"pairs": pairs_file(study, task)},
        sources={"shard": file},
        settings={"settings": settings},
        needs=shard_needs(file),
        personal=True,
    )


def _rows_file(study: Study, task: str) -> Path:
    """The task's pairs with all the columns of their table."""
    if not study.config.has_own_list(task):
        return pairs_file(study, task)
    return study.output(LoadRows, task=task)


def _of_each_shard(study: Study, step: type[Step], task: str, **names: str) -> list[Path]:
    corpus = _unscrubbed(study, task) if step is Blanks else study.config.tasks[task].corpus
    keys = sorted({shard.key for shard in shards(study, corpus)})
    return [study.output(step, task=task, shard=key, **names) for key in keys]


def _contexts(study: Study, task: str, attack: Attack) -> list[Path]:
    tokens = max(attack.form.context or 0, _SHARED_CONTEXT_TOKENS)
    return _of_each_shard(study, Contexts, task, tokens=str(tokens))


_READ: dict[str, Callable[[Study, str, Any], list[Path]]] = {
    "contexts": _contexts,
    "own_texts": lambda study, task, _: _of_each_shard(study, OwnTexts, task),
    "replays": lambda study, task, _: _of_each_shard(study, Replays, task),
    "blanks": lambda study, task, attack: _of_each_shard(
        study, Blanks, task, tokens=str(attack.form.context)
    ),
    "row": lambda study, task, _: [_rows_file(study, task)],
    "rows": lambda study, task, attack: [
        _rows_file(study, task),
        *(pairs_file(study, other) for other in attack.others),
    ],
    "prompts": lambda study, task, attack: [
        study.output(Prompts, task=task, prompt=name) for name in attack.wordings
    ],
}
"""The files that an attack on a task `reads`."""
