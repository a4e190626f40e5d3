"""What each remedy stops, and what it costs."""

from pathlib import Path

from leaklens.attacks import attacks_on
from leaklens.config.paths import holds_conversations
from leaklens.config.remedies import forgotten_tasks, held_out, measures, model_before, twin_of
from leaklens.pipeline.plan.corpora import shards
from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.gate import EVIDENCE, disclosure_inputs
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import card_file, chat_key, model_needs, model_source
from leaklens.pipeline.plan.scoring import attack_of, prompt_runs, runs, scores_file
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS

LOSS = "work/held_out/{model}/{key}.json"
HELD_OUT = "tables/held_out.csv"
REMEDIES = "tables/remedies.csv"
FIGURE = "figures/disclosed_vs_loss"
UNLEARNING = "tables/unlearning.csv"


def held_out_loss(study: Study, model: str) -> Job:
    spec, corpus = study.config.models[model], held_out(study.config)
    assert corpus is not None
    chat = bool(spec.chat) and holds_conversations(study.config, corpus)
    return Job(
        inputs={"card": card_file(study, model)},
        sources={"weights": model_source(study, model), "shards": shards(study, corpus)},
        settings={"reading": study.config.reading(corpus), "dtype": spec.dtype, "chat": chat},
        unkeyed_inputs=chat_key(study, model) if chat else None,
        version=VERSIONS["held_out_loss"],
        needs=model_needs(study, model),
        personal=True,
    )


def held_out_table(study: Study) -> Job:
    models = _with_loss(study)
    own = map(study.config.unfiltered, models)
    return Job(
        inputs={"losses": [study.keyed_file(LOSS, held_out_loss, model=name) for name in own]},
        settings={"names": models},
    )


def remedies_table(study: Study) -> Job:
    config, compared = study.config, _remedies(study)
    personal = [name for name, task in config.real_tasks().items() if task.personal]
    inputs = disclosure_inputs(study) | {"evidence": study.file(EVIDENCE)}
    return Job(
        inputs=inputs | ({"losses": study.file(HELD_OUT)} if _with_loss(study) else {}),
        settings={
            "remedies": [
                (" and ".join(measures(config, after)) or "other", before, after)
                for after, before in compared.items()
            ],
            "runs": [(*r, attack_of(study, r).name) for r in runs(study)],
            "personal": personal,
        },
        personal=True,
    )


def unlearning_table(study: Study) -> Job:
    config, described, people = study.config, [], {}
    for name in _unlearned(study):
        section = config.models[name].unlearn
        assert section is not None
        on_weights = [
            (task, prompt)
            for task in config.tasks
            for prompt, attack in attacks_on(config, task, name).items()
            if attack.access == "weights"
        ]
        tasks = forgotten_tasks(config, name)
        described.append((name, section.model, twin_of(config, name), tasks, on_weights))
        people[name] = section.people
    models = {model for one in described for model in one[:3]}
    tasks = sorted({task for one in described for task in one[3]})
    asked = [run for run in prompt_runs(study) if run.model in models and run.task in tasks]
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in asked],
            "counts": [study.file(COUNTS, task=task) for task in tasks],
            "evidence": study.file(EVIDENCE),
            **disclosure_inputs(study),
        },
        settings={"unlearned": described, "runs": asked, "tasks": tasks},
        # The manifest would show a setting.
        options={"people": people},
        unkeyed_inputs=people,
        personal=True,
    )


def published(study: Study) -> list[Path]:
    files = [study.file(HELD_OUT)] if _with_loss(study) else []
    if _remedies(study):
        files += [study.file(REMEDIES), *figure_files(study, FIGURE)]
    return [*files, study.file(UNLEARNING)] if _unlearned(study) else files


def _with_loss(study: Study) -> list[str]:
    models = study.config.models if held_out(study.config) else {}
    return [name for name in models if models[study.config.unfiltered(name)].has_weights]


def _remedies(study: Study) -> dict[str, str]:
    """Each with the model before it. Without `held_out`, tables/mitigations.csv has trained ones."""
    config = study.config
    if not (
        any(task.personal for task in config.real_tasks().values()) and disclosure_inputs(study)
    ):
        return {}
    found = {name: before for name in config.models if (before := model_before(config, name))}
    only_trained = all(
        (spec := config.models[name]).train and not (spec.unlearn or spec.remedy_for)
        for name in found
    )
    return {} if only_trained and not _with_loss(study) else found


def _unlearned(study: Study) -> list[str]:
    models = study.config.models if disclosure_inputs(study) else {}
    return [name for name, model in models.items() if model.unlearn]
