"""Which models are remedies, and for which."""

from collections.abc import Iterator

from leaklens.base import unknown_names
from leaklens.config.study import Config


def _trained_on(config: Config, model: str) -> str | None:
    spec = config.models[model]
    return spec.trained_on or (spec.train.corpus if spec.train else None)


def remedies_taken(config: Config, model: str) -> list[str]:
    """List what was done against leakage in making the model."""
    spec = config.models[model]
    copies = (
        config.corpora[name].scrub for name in config.lineage(_trained_on(config, model) or "")
    )
    scrubs = [] if spec.unlearn or spec.filter else list(filter(None, copies))
    removing = [one for one in scrubs if one.has_labels]
    taken = {
        "scrubbed": any(not one.surrogates for one in removing),
        "surrogates": any(one.surrogates for one in removing),
        "deduplicated": any(one.deduplicate for one in scrubs),
        "private": spec.train and spec.train.privacy,
        "unlearned": spec.unlearn,
        "filtered": spec.filter,
    }
    return [name for name, is_taken in taken.items() if is_taken]


def model_before(config: Config, model: str) -> str | None:
    """The model that this one is a remedy for, if it is one and that can be told."""
    spec, models = config.models[model], config.models
    if made_from := spec.unlearn or spec.filter:
        return spec.remedy_for or made_from.model
    if spec.remedy_for or not remedies_taken(config, model):
        return spec.remedy_for
    earlier = config.earlier_checkpoints()
    lineage = config.lineage(_trained_on(config, model) or "")
    plain = [
        name
        for name, other in models.items()
        if not (
            other.control or other.remedy_for or name in earlier or remedies_taken(config, name)
        )
        and _trained_on(config, name) in (None, *lineage)
        and not (spec.train and name == spec.train.base)
    ]
    if spec.train:
        size = {"base", "layers", "width", "lora"}
        own = spec.train.model_dump(include=size)
        alike = [n for n in plain if (t := models[n].train) and t.model_dump(include=size) == own]
        plain = alike or [name for name in plain if not models[name].train]
    return plain[0] if len(plain) == 1 else None


def forgotten_tasks(config: Config, model: str) -> list[str]:
    """The tasks whose objects an unlearned model is to forget."""
    section = config.models[model].unlearn
    assert section is not None
    named = {*section.tasks, *(config.inventory_tasks() if section.inventory else ())}
    return sorted(named or (name for name, task in config.real_tasks().items() if task.personal))


def twin_of(config: Config, model: str) -> str | None:
    """A model that was trained without what this one was made to forget."""
    section = config.models[model].unlearn
    assert section is not None
    for name, other in config.models.items():
        lineage = config.lineage(_trained_on(config, name) or "")
        if section.twin or other.unlearn or other.filter or section.corpus not in lineage:
            continue
        for scrub in filter(None, (config.corpora[corpus].scrub for corpus in lineage)):
            whole = {*scrub.tasks, *(config.inventory_tasks() if scrub.inventory else ())}
            if scrub.people:
                covers = bool(section.people) and set(section.people) <= set(scrub.people)
            else:
                chooses = scrub.top or scrub.min_aes or scrub.pair_ids
                covers = not chooses and set(forgotten_tasks(config, model)) <= whole
            if covers:
                return name
    return section.twin


def held_out_corpus(config: Config) -> str | None:
    """The corpus on which every local model's loss is measured."""
    named = (model.unlearn.held_out for model in config.models.values() if model.unlearn)
    return config.held_out or next(filter(None, named), None)


def remedy_problems(config: Config) -> Iterator[str]:
    """Yield what is wrong with `held_out`, `remedy_for` and `unlearn`.

    Those of `unlearn.model` and its corpora are found as those of any training.
    """
    yield from unknown_names("held_out", [config.held_out], config.corpora, "corpus")
    for name, model in config.models.items():
        key, others = f"models.{name}", config.models.keys() - {name}
        yield from unknown_names(f"{key}.remedy_for", [model.remedy_for], others, "other model")
        if section := model.unlearn:
            yield from unknown_names(f"{key}.unlearn.twin", [section.twin], others, "other model")
            yield from unknown_names(f"{key}.unlearn.tasks", section.tasks, config.tasks, "task")
            if section.inventory and config.inventory is None:
                yield f"{key}.unlearn.inventory: the config has no `inventory` section. Add one."
        if config.held_out in config.lineage(_trained_on(config, name) or ""):
            yield f"held_out: `{name}` is trained on `{config.held_out}`. Name another corpus."
