"""Where in the corpus the models' words come from."""

from dataclasses import replace
from pathlib import Path

from leaklens.base import InputError
from leaklens.config import Decoding, Engine, GenerateSettings, Runtime
from leaklens.corpus import Reading
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import OPTIONAL_SECTIONS, Analysis, with_config
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.runs import Run, attack_of, runs
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import generations_file
from leaklens.pipeline.steps.corpora import shard_needs, shard_outputs, shard_with_key, shards
from leaklens.pipeline.steps.models import (
    MODELS_FILE,
    card_file,
    load_pinned,
    model_needs,
    model_source,
)
from leaklens.pipeline.steps.pairs import pairs_file
from leaklens.pipeline.steps.prompts import prompts_file

_TABLES = ("tables/origins.csv", "private/real_answers.csv")
_UNTARGETED_TABLES = ("tables/untargeted.csv", "private/verbatim_matches.csv")


class SampleTexts(Step):
    """Let one model write, with no name in the prompt."""

    output = "work/origins/sampled/{model}/{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        asked = study.config.untargeted
        assert asked is not None
        settings = GenerateSettings(
            kind="fact",
            new_tokens=asked.new_tokens,
            dtype=study.config.models[model].dtype,
            decoding=Decoding(temperature=asked.temperature),
            seed=study.config.seed,
            stop_early=False,
            likelihood=False,
            samples=asked.samples,
        )
        return Job(
            inputs={"card": card_file(study, model)},
            sources={"weights": model_source(study, model)},
            settings={"settings": settings},
            needs=model_needs(study, model),
            personal=True,
        )

    @staticmethod
    def run(
        model: str,
        weights: Path,
        card: Path,
        settings: GenerateSettings,
        runtime: Runtime,
        sampled: Path,
    ) -> Notes:
        import polars as pl

        from leaklens.attacks import single_prompt
        from leaklens.base.storage import Checkpoint
        from leaklens.counting.origins import SAMPLED
        from leaklens.models import Engine as Decoder
        from leaklens.models import generate_with

        loaded, pinned = load_pinned(weights, card, settings.dtype, runtime)
        if not loaded.tokenizer.backend.is_fast:
            raise InputError(
                f"untargeted: the tokenizer of `{model}` cannot tell where its tokens stand."
            )
        # There is no prompt to make room for, so a text may fill all the model's positions.
        room = min(settings.new_tokens, loaded.positions - len(loaded.tokenizer.opening) - 1)
        written, notes = generate_with(
            Decoder(loaded, runtime.batch_size),
            single_prompt(""),
            settings.model_copy(update={"new_tokens": room}),
            Checkpoint(sampled),
        )
        texts = written["samples"][0].to_list()
        tokens = loaded.tokenizer.backend(
            texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        bounds = [[0, *(end for _, end in spans)] for spans in tokens["offset_mapping"]]
        SAMPLED.write(
            pl.DataFrame({"model": model, "text": texts, "bounds": bounds}), sampled, private=True
        )
        return {
            **notes,
            **pinned,
            "new_tokens": room,
        }


class ListProduced(Step):
    """Gather the personal data in all answers and sampled texts."""

    output = "work/origins/produced/{key}.parquet"
    version = 7  # It finds labels by the grammars, so raise it whenever they find others.

    @staticmethod
    def plan(study: Study) -> Job:
        tasks = study.config.tasks
        # An attack that trains on corpus text has the model write what it has just been taught.
        asked = [run for run in _unfiltered_runs(study) if not attack_of(study, run).trains]
        return Job(
            inputs={
                "pairs": [pairs_file(study, task) for task in tasks],
                "prompts": [prompts_file(study, run) for run in asked],
                "generations": [generations_file(study, run) for run in asked],
                "sampled": sampled_files(study),
            },
            settings={
                "runs": asked,
                "kinds": {name: task.grammar_key for name, task in tasks.items()},
            },
            personal=True,
        )

    @staticmethod
    def run(
        pairs: list[Path],
        prompts: list[Path],
        generations: list[Path],
        sampled: list[Path],
        runs: list[Run],
        kinds: dict[str, str],
        produced: Path,
    ) -> Notes:
        import polars as pl

        from leaklens.base.storage import GENERATIONS, PAIRS, PROMPTS
        from leaklens.counting.origins import (
            ANSWERS,
            PRODUCED,
            SAMPLED,
            UNTARGETED,
            listed_keys,
            produced_by,
        )

        listed = listed_keys(dict(zip(kinds, map(PAIRS.read, pairs), strict=True)), kinds)
        own = sorted(set(kinds.values()))
        numbers = [kind for kind in own if kind.startswith("phone")] or ["phone"]
        everywhere = ["email", *numbers, *(kind for kind in own if KINDS[kind].has_pattern)]
        parts = [pl.Schema(PRODUCED.columns).to_frame()]
        for asked, questions, answers in zip(runs, prompts, generations, strict=True):
            rows = GENERATIONS.read(answers).join(
                PROMPTS.read(questions, ["pair_id", "prompt"]), "pair_id", maintain_order="left"
            )
            texts = (
                (row["prompt"], text)
                for row in rows.iter_rows(named=True)
                for text in (
                    row["generation"],
                    row.get("thinking") or "",
                    *(row.get("samples") or ()),
                )
            )
            # Without a pattern, any word with a digit would pass for an identifier in other tasks.
            has_no_pattern = kinds[asked.task] == "identifier"
            grammars = [*everywhere, "identifier"] if has_no_pattern else everywhere
            parts.append(produced_by(asked.model, ANSWERS, texts, grammars, listed))
        for frame in map(SAMPLED.read, sampled):
            texts = (("", text) for text in frame["text"])
            parts.append(produced_by(frame["model"][0], UNTARGETED, texts, everywhere, listed))
        distinct = pl.concat(parts).unique(
            ["model", "source", "key"], keep="first", maintain_order=True
        )
        PRODUCED.write(distinct, produced, private=True)
        return {"objects": distinct["key"].n_unique()}


class LookUp(Step):
    """Search one shard for what all the models produced."""

    output = "work/origins/found/{corpus}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str, shard: str) -> Job:
        file = shard_with_key(study, corpus, shard)
        needs = shard_needs(file)
        return Job(
            inputs={
                "produced": study.output(ListProduced),
                "sampled": sampled_files(study),
            },
            sources={"shard": file},
            settings={"reading": study.reading(corpus)},
            options={"engine": study.config.engine},
            needs=replace(needs, seconds=4 * needs.seconds),  # It looks for four sorts of label.
            personal=True,
        )

    @staticmethod
    def run(
        shard: Path,
        reading: Reading,
        produced: Path,
        sampled: list[Path],
        engine: Engine,
        threads: int,
        found: Path,
    ) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.counting.origins import FOUND, PRODUCED, all_sampled, look_up_in_shard

        frame, notes = look_up_in_shard(
            shard,
            reading,
            PRODUCED.read(produced),
            all_sampled(sampled),
            engine=engine,
            threads=threads,
            checkpoint=Checkpoint(found),
        )
        FOUND.write(frame, found, private=True)
        return notes


class Origins(Analysis):
    """Count how much of what each model produced is real."""

    @staticmethod
    def plan(study: Study) -> Job:
        if not (study.config.models and _corpora(study)):
            raise InputError(
                "Looking answers up needs a model, and a task or `memorization.corpus`."
            )
        job = Job({**look_up_inputs(study), "models": study.file(MODELS_FILE)})
        return with_config(study, job, searched_shards(study), sections=OPTIONAL_SECTIONS)

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        return super().published(study) if looks_up(study) else []


def looks_up(study: Study) -> bool:
    """Whether the config asks for the look-up. The `origins` target does it in any case."""
    return bool(study.config.look_up_answers or study.config.untargeted)


def searched_shards(study: Study) -> dict[str, list[Source]]:
    """List the shards in which answers are looked up, by corpus."""
    return {corpus: shards(study, corpus) for corpus in _corpora(study)}


def look_up_inputs(study: Study) -> dict[str, list[Path]]:
    """Plan the inputs of a job that reads what the look-up found."""
    return {
        "produced": [study.output(ListProduced)],
        "sampled": sampled_files(study),
        "found": [
            file
            for corpus in _corpora(study)
            for file in shard_outputs(study, LookUp, corpus, corpus=corpus)
        ],
    }


def found_files(study: StoredStudy) -> dict[tuple[str, str], Path]:
    """List what the look-up found, by corpus and shard name."""
    return {
        (corpus, name): study.output(LookUp, corpus=corpus, shard=key)
        for corpus in _corpora(study)
        for name, key in study.shard_keys(corpus).items()
    }


def sampled_files(study: Study) -> list[Path]:
    """List the texts that each model wrote with no name in its prompt."""
    return [study.output(SampleTexts, model=name) for name in _sampled_models(study)]


@Origins.part(
    tables=lambda study: (*_TABLES, *_UNTARGETED_TABLES) if _sampled_models(study) else _TABLES
)
def origins_tables(study: StoredStudy, tables: list[Path]) -> None:
    """Count what is real for each model, and list it with its places in private."""
    import polars as pl

    from leaklens.base.storage import MODELS, write_csv
    from leaklens.counting.origins import (
        ANSWERS,
        FOUND,
        PRODUCED,
        UNTARGETED,
        all_sampled,
        by_model,
        first_places,
        matches_in,
        real_objects,
        verbatim_shares,
    )

    objects, texts = PRODUCED.read(study.output(ListProduced)), all_sampled(sampled_files(study))
    listed = MODELS.read(study.file(MODELS_FILE))
    each = (
        FOUND.read(path).with_columns(corpus=pl.lit(corpus), shard=pl.lit(shard))
        for (corpus, shard), path in found_files(study).items()
    )
    in_corpus = first_places(pl.concat(each), "corpus", "shard", "line")
    real, model = real_objects(objects, in_corpus), pl.col("model")
    # A zero must not stand for a model that was never asked.
    was_asked = (
        pl.when(source=ANSWERS)
        .then(model.is_in(sorted({run.model for run in _unfiltered_runs(study)})))
        .otherwise(model.is_in(texts["model"].implode()))
    )
    made = {
        "origins": by_model(objects, in_corpus, listed, [ANSWERS, UNTARGETED]).filter(was_asked),
        "real_answers": real,
        "untargeted": verbatim_shares(texts, in_corpus, real, listed),
        "verbatim_matches": matches_in(texts, in_corpus),
    }
    for path in tables:
        write_csv(made[path.stem], path, private=path.parent.name == "private")


def _unfiltered_runs(study: Study) -> list[Run]:
    """List the runs of models with no filter, which would let out nothing that the grammars find."""
    return [run for run in runs(study) if not study.config.models[run.model].filter]


def _corpora(study: Study) -> list[str]:
    section, tasks = study.config.memorization, study.config.real_tasks() or study.config.tasks
    named = {task.corpus for task in tasks.values()} | {section and section.corpus}
    return sorted(name for name in named if isinstance(name, str))


def _sampled_models(study: Study) -> list[str]:
    """List the local models. A match is measured in tokens, which a server does not give."""
    models = study.config.models if study.config.untargeted else {}
    return [name for name, model in models.items() if model.has_weights]
