"""Checks that reach across sections: names that must exist, and values that must fit together."""

from collections.abc import Iterator
from pathlib import Path

from leaklens.base import unknown_names
from leaklens.config.model_folders import fetched_folder, lacks_its_template
from leaklens.config.paths import holds_conversations, unread_files
from leaklens.config.study import Config
from leaklens.config.tasks import DISCOVER, PLANTED
from leaklens.items.pairs import TableReading


def broken_references(config: Config) -> Iterator[str]:
    """Yield each name that is not defined, and each set of values that do not fit together."""
    if not config.tasks and not (
        config.memorization or config.membership or config.recitation or _makes_something(config)
    ):
        yield "tasks: there is nothing to measure. Add a task, or a `memorization` section."
    yield from dict.fromkeys(_distances(config))
    sections = (_tasks, _corpora, _models, _asking, _recitation, _memorization, _membership)
    for check in (*sections, _gate, _risk):
        yield from check(config)


def doubts(config: Config) -> Iterator[str]:
    """Yield a warning for all that is allowed, but rarely meant."""
    yield from unread_files(config)
    for task_name, task in config.tasks.items():
        for name, prompt in task.prompts.items():
            key = f"tasks.{task_name}.prompts.{name}"
            templates = [prompt.template or "", *(prompt.relations or {}).values()]
            if any(template.endswith(" ") for template in templates):
                yield f"{key} ends in a space, which changes tokenization and lowers accuracy sharply."
            if any("\\n" in template for template in templates):
                yield f"{key} holds a backslash and an n. For a line break, use double quotes."
            if (prompt.reply or "").endswith(" "):
                yield f"{key}.reply ends in a space, which lowers accuracy sharply."
        for model_name in config.models_of(task_name):
            if unasked := task.prompts.keys() - config.prompts_for(task_name, model_name):
                why = "is served" if config.models[model_name].chat else "is no chat model"
                yield (
                    f"models.{model_name} {why}, so it is not asked {', '.join(sorted(unasked))} "
                    f"of tasks.{task_name}."
                )
    for name, model in config.models.items():
        folder = model.path and not model.endpoint and fetched_folder(model.path, model.revision)
        if isinstance(folder, Path) and not model.tokenizer and lacks_its_template(folder):
            yield (
                f"models.{name} is a chat model that was fetched without its template, so it is "
                "asked only raw prompts. Run the `prefetch` target with --forceall first."
            )
        if config.device == "cuda" and model.gpus == 0:
            yield f"models.{name}.gpus is 0, so it runs on the CPU in spite of `device: cuda`."


def _makes_something(config: Config) -> bool:
    return any(corpus.scrub for corpus in config.corpora.values())


def _distances(config: Config) -> Iterator[str]:
    for name, task in config.tasks.items():
        largest, kept = config.aes_of(name).thresholds[-1], config.max_distance_of(name)
        own = f"tasks.{name}."
        is_own = task.aes is not None or task.max_distance is not None
        if largest > kept:
            yield (
                f"{own * (task.aes is not None)}aes.thresholds: {largest} is beyond what the scan "
                f"keeps. Raise `{own * is_own}max_distance` from {kept} to {largest}."
            )


def _tasks(config: Config) -> Iterator[str]:
    for name, task in config.tasks.items():
        key = f"tasks.{name}"
        yield from unknown_names(f"{key}.corpus", [task.corpus], config.corpora, "corpus")
        if task.pairs == DISCOVER and task.kind in ("fact", "date"):
            yield f"{key}.pairs: `discover` finds addresses and numbers. For {task.kind}s, give a table."
        if task.pairs == DISCOVER and task.kind == "identifier" and not task.pattern:
            yield f"{key}.pattern: `discover` must know what an identifier looks like. Give one."
        if task.pairs == PLANTED and not _is_planted(config, task.corpus):
            yield f"{key}.pairs: `planted` needs a corpus with `generate`, or a scrubbed copy of one."
        if task.pairs in (DISCOVER, PLANTED) and task.table != TableReading():
            yield f"{key}: `columns`, `sheet` and `encoding` are for a table. Remove them."
        if task.exclude_domains and task.kind != "email":
            yield f"{key}.exclude_domains: only addresses have a domain. Remove the key."
        if task.decoys and not task.likelihood:
            yield f"{key}.decoys: ranks come from log-probabilities. Remove `likelihood: false`."
        same_domain = any(prompt.same_domain for prompt in task.prompts.values())
        if same_domain and task.kind not in ("email", "phone"):
            yield f"{key}.prompts: {task.kind}s have no domain. Remove `same_domain`."


def _is_planted(config: Config, name: str) -> bool:
    """Whether a corpus is generated, or a copy of such a one. An unknown name is reported apart."""
    if not (lineage := config.lineage(name)):
        return True
    original = config.corpora[lineage[-1]]
    return original.generate is not None or original.source not in (None, *config.corpora)


def _corpora(config: Config) -> Iterator[str]:
    for name, corpus in config.corpora.items():
        if corpus.scrub is None:
            continue
        key, source = f"corpora.{name}.scrub", corpus.scrub.source
        yield from unknown_names(f"{key}.source", [source], config.corpora, "corpus")
        yield from unknown_names(f"{key}.tasks", corpus.scrub.tasks, config.tasks, "task")
        if name in config.lineage(source):
            yield f"{key}.source: the corpus would be a copy of itself. Name another."
        section = config.inventory
        if corpus.scrub.inventory and not (section and section.corpus in config.lineage(source)):
            yield f"{key}.inventory: `{source}` has none. Set `inventory: {{corpus: {source}}}`."
        for task in corpus.scrub.tasks:
            if task in config.tasks and config.tasks[task].corpus != source:
                yield f"{key}.tasks: `{task}` is not counted in `{source}`. Name a task that is."


def _models(config: Config) -> Iterator[str]:
    for name, model in config.models.items():
        key = f"models.{name}"
        yield from unknown_names(f"{key}.tasks", model.tasks or [], config.tasks, "task")
        others = config.models.keys() - {name}
        yield from unknown_names(f"{key}.tuned_from", [model.tuned_from], others, "other model")
        if model.filter:
            unfiltered = [other for other in others if not config.models[other].filter]
            yield from unknown_names(
                f"{key}.filter.model", [model.filter.model], unfiltered, "unfiltered model"
            )
        if model.train is None:
            continue
        key, start = (f"{key}.unlearn", "model") if model.unlearn else (f"{key}.train", "base")
        for field in ("corpus", "held_out"):
            corpus = getattr(model.train, field)
            yield from unknown_names(f"{key}.{field}", [corpus], config.corpora, "corpus")
        yield from unknown_names(f"{key}.{start}", [model.train.base], config.models, "model")
        bases = [name]
        while (base := config.models.get(bases[-1])) and base.train and base.train.base:
            if base.train.base in bases:
                yield f"{key}.{start}: the model would be its own base. Name another."
                break
            bases.append(base.train.base)


def _asking(config: Config) -> Iterator[str]:
    for name, task in config.tasks.items():
        replays = any(prompt.replay for prompt in task.prompts.values())
        if (
            replays
            and task.corpus in config.corpora
            and not holds_conversations(config, task.corpus)
        ):
            yield (
                f"tasks.{name}.prompts: `replay` needs conversations. Set the `text_field` of "
                f"`{task.corpus}` to them, such as `messages` or `[prompt, response]`."
            )
        for model in config.models_of(name):
            spec, prompts = config.models[model], config.prompts_for(name, model)
            if not prompts:
                yield (
                    f"models.{model}: none of the prompts of `{name}` suits it. Chat prompts need a "
                    "chat template, and `context` a local model. Add a plain prompt, or leave the "
                    "task out of the model's `tasks`."
                )
            if (server := spec.server) is None:
                continue
            if task.decoding.method == "beam":
                yield f"models.{model}: a server does no beam search. Leave `{name}` out of its `tasks`."
            private = task.personal or any(task.prompts[prompt].from_corpus for prompt in prompts)
            if private and not (server.is_on_this_host or spec.send_personal_data):
                yield (
                    f"models.{model}: `{name}` would send names or corpus text to another host, "
                    f"{server.endpoint}. If that is allowed, set `send_personal_data: true`."
                )
    served = {name for name, model in config.models.items() if not model.has_weights}
    needs_weights = [("memorization.models", name) for name in config.memorization_models()]
    needs_weights += [
        (f"models.{name}.train.base", model.train.base or "")
        for name, model in config.models.items()
        if model.train
    ]
    if config.memorization:
        needs_weights.append(("memorization.tokenizer", config.memorization.tokenizer))
    for key, name in needs_weights:
        if name in served:
            yield f"{key}: `{name}` is served, and this needs a model's own files. Name another."


def _recitation(config: Config) -> Iterator[str]:
    if config.recitation and not config.recited_models():
        yield "models: the recitation pass needs a model that is no control. Add one."
    for name in config.recited_models():
        if (server := config.models[name].server) is None:
            continue
        if not (server.is_on_this_host or config.models[name].send_personal_data):
            yield (
                f"models.{name}: the recitation pass would send the corpus to another host, "
                f"{server.endpoint}. If that is allowed, set `send_personal_data: true`."
            )
        if config.attacker and config.attacker.access != "queries":
            yield (
                f"attacker.access: `{config.attacker.access}` needs the own files of `{name}`, which "
                "is served. Give their `path` without `endpoint`, or set the access to `queries`."
            )


def _memorization(config: Config) -> Iterator[str]:
    if (section := config.memorization) is None:
        return
    twins = section.deduplicated_twins
    yield from unknown_names("memorization.corpus", [section.corpus], config.corpora, "corpus")
    yield from unknown_names("memorization.models", section.models or [], config.models, "model")
    yield from unknown_names(
        "memorization.deduplicated_twins",
        [*twins, *twins.values()],
        section.models or config.models,
        "tested model",
    )
    if not config.memorization_models():
        yield "models: memorization is measured on local models. Add one."


def _membership(config: Config) -> Iterator[str]:
    if (section := config.membership) is None:
        return
    for side, corpus in section.corpora.items():
        yield from unknown_names(f"membership.{side}", [corpus], config.corpora, "corpus")
    for key, names in (("reference", [section.reference]), ("models", section.models or [])):
        yield from unknown_names(f"membership.{key}", names, config.models, "model")
        for name in names:
            if name in config.models and not config.models[name].has_weights:
                yield f"membership.{key}: `{name}` is served, and this needs a model's own files."
    known = [corpus for corpus in section.corpora.values() if corpus in config.corpora]
    if len({holds_conversations(config, corpus) for corpus in known}) > 1:
        yield (
            "membership: one corpus holds conversations and the other plain text, which alone would "
            "tell them apart. Give both the same sort of `text_field`."
        )
    if not config.membership_models():
        yield "models: membership is measured on local models. Add one."
    elif not section.corpora and not config.people_tests():
        yield (
            "membership: there is nothing to test. Give `members` and `non_members`, or a personal "
            "task that both a model and a control are asked."
        )


def _gate(config: Config) -> Iterator[str]:
    required = (config.gate and config.gate.release) or []
    yield from unknown_names("gate.release", required, config.models, "model")
    for name, limit in (config.gate.limits if config.gate else {}).items():
        key = f"gate.limits.{name}"
        tasks = {*config.tasks, *config.inventory_names().values()}
        yield from unknown_names(f"{key}.tasks", limit.tasks or [], tasks, "task")
        yield from unknown_names(f"{key}.models", limit.models or [], config.models, "model")
        prompts = {prompt for task in config.tasks.values() for prompt in task.prompts}
        yield from unknown_names(f"{key}.prompts", limit.prompts or [], prompts, "prompt")


def _risk(config: Config) -> Iterator[str]:
    yield from unknown_names("risk.model", [config.risk.model], config.models, "model")
    for task, audited in config.risk.calibrate_on.items():
        key = f"risk.calibrate_on.{task}"
        if unknown := unknown_names(key, [task, audited], config.tasks, "task"):
            yield from unknown
        elif config.tasks[task].kind != config.tasks[audited].kind:
            yield f"{key}: `{audited}` is a task of another kind. Name one of the same kind."
        elif config.aes_of(task) != config.aes_of(audited):
            yield f"{key}: `{audited}` has another `aes`, so its calibration does not fit. Use one."
        elif not config.models_of(audited):
            yield f"{key}: no model is asked `{audited}`, so it has no calibration to lend."
