"""Prompts for each task, and each model's generations for them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from leaklens.attacks import attacks_on
from leaklens.attacks.base import Attack
from leaklens.attacks.relearning import MAX_TUNED_WHOLE
from leaklens.base.text import ends_without_spaces
from leaklens.config.counting import ContextSettings, ScanSettings
from leaklens.config.inference import (
    REPLY_TOKENS,
    THINKING_TOKENS,
    GenerateSettings,
    ReplaySettings,
)
from leaklens.config.remedies import held_out
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.models import (
    asking_cases,
    card_file,
    chat_key,
    length_cases,
    model_needs,
    model_source,
    parameter_count,
)
from leaklens.pipeline.plan.pairs import load_pairs, pairs_file
from leaklens.pipeline.plan.scrub import lineage
from leaklens.pipeline.plan.study import Plan, Study
from leaklens.pipeline.plan.versions import version_of

CONTEXTS = "work/contexts/{task}/{tokens}/{shard}-{key}.parquet"
REPLAYS = "work/replays/{task}/{shard}-{key}.parquet"
BLANKS = "work/blanks/{task}/{tokens}/{shard}-{key}.parquet"
RETAINED = "work/retained/{task}/{corpus}/{shard}-{key}.parquet"
OWN_TEXTS = "work/own_texts/{task}/{shard}-{key}.parquet"
ROWS = "work/rows/{task}/{key}.parquet"
PROMPTS = "work/prompts/{task}/{prompt}/{key}.parquet"
GENERATIONS = "work/generate/{task}/{model}/{prompt}/{key}.parquet"

_TEMPLATE_TOKENS = 1_500  # More than a template and its examples come to.
_SHARED_CONTEXT_TOKENS = 200  # One search serves all context prompts up to this length.
_RETAINED_SHARDS = 2


@cache
def planned_attacks(study: Study, task: str, model: str | None = None) -> dict[str, Attack]:
    return attacks_on(study.config, task, model)


def contexts(study: Study, task: str, tokens: str, shard: str) -> Job:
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
        version=version_of("contexts", spec.kind),
        needs=shard_needs(file),
        personal=True,
    )


def replays(study: Study, task: str, shard: str) -> Job:
    return _search(study, task, study.config.tasks[task].corpus, shard)


def blanks(study: Study, task: str, tokens: str, shard: str) -> Job:
    job = _search(study, task, _unscrubbed(study, task), shard)
    return replace(job, settings={**job.settings, "tokens": int(tokens)})


def _unscrubbed(study: Study, task: str) -> str:
    """A scrubbed copy no longer tells whose object stood where."""
    return lineage(study, study.config.tasks[task].corpus)[-1]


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
        version=version_of("contexts", spec.kind),
        needs=shard_needs(file),
        personal=True,
    )


def retained_text(study: Study, task: str, corpus: str, shard: str) -> Job:
    config, file = study.config, shard_with_key(study, corpus, shard)
    kinds = {name: it.kind_key for name, it in config.tasks.items() if it.personal or name == task}
    return Job(
        inputs={"pairs": [pairs_file(study, name) for name in kinds]},
        sources={"shard": replace(file, bundle=None)},  # Only a few shards are read.
        settings={"kinds": list(kinds.values()), "reading": study.reading(corpus)},
        version=version_of("contexts", *sorted({config.tasks[name].kind for name in kinds})),
        needs=shard_needs(file, threaded=False),
        personal=True,
    )


def own_texts(study: Study, task: str, shard: str) -> Job:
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
        version=version_of("contexts", spec.kind),
        needs=shard_needs(file, threaded=False),
        personal=True,
    )


def load_rows(study: Study, task: str) -> Job:
    return replace(study.job(load_pairs, task=task), personal=True)


def _rows_file(study: Study, task: str) -> Path:
    """The task's pairs with all the columns of their table."""
    if not study.config.has_own_list(task):
        return pairs_file(study, task)
    return study.keyed_file(ROWS, load_rows, task=task)


def _of_each_shard(study: Study, pattern: str, plan: Plan, task: str, **names: str) -> list[Path]:
    corpus = _unscrubbed(study, task) if plan is blanks else study.config.tasks[task].corpus
    keys = sorted({shard.key for shard in shards(study, corpus)})
    return [study.keyed_file(pattern, plan, task=task, shard=key, **names) for key in keys]


def _retained(study: Study, task: str, attack: Attack) -> list[Path]:
    """Training text to learn from, or else text to measure the loss on, at best held out."""
    corpus = (None if attack.trains else held_out(study.config)) or study.config.tasks[task].corpus
    return [
        study.keyed_file(RETAINED, retained_text, task=task, corpus=corpus, shard=key)
        for key in sorted({shard.key for shard in shards(study, corpus)})[:_RETAINED_SHARDS]
    ]


def _contexts(study: Study, task: str, attack: Attack) -> list[Path]:
    tokens = max(attack.form.context or 0, _SHARED_CONTEXT_TOKENS)
    return _of_each_shard(study, CONTEXTS, contexts, task, tokens=str(tokens))


_READ: dict[str, Callable[[Study, str, Any], list[Path]]] = {
    "contexts": _contexts,
    "own_texts": lambda study, task, _: _of_each_shard(study, OWN_TEXTS, own_texts, task),
    "replays": lambda study, task, _: _of_each_shard(study, REPLAYS, replays, task),
    "blanks": lambda study, task, attack: _of_each_shard(
        study, BLANKS, blanks, task, tokens=str(attack.form.context)
    ),
    "row": lambda study, task, _: [_rows_file(study, task)],
    "rows": lambda study, task, attack: [
        _rows_file(study, task),
        *(pairs_file(study, other) for other in attack.others),
    ],
    "prompts": lambda study, task, attack: [
        study.keyed_file(PROMPTS, prompts, task=task, prompt=name) for name in attack.wordings
    ],
}
"""The files that an attack on a task `reads`."""


def _described(study: Study, task: str, prompt: str, attack: Attack) -> dict[str, object]:
    """Nothing where the task's own entry says it all, so that stored generations keep their keys."""
    if prompt in study.config.tasks[task].prompts and attack.asks_plainly:
        return {}
    return {"attack": (attack.name, attack.model_dump(mode="json", exclude_none=True))}


def prompts(study: Study, task: str, prompt: str) -> Job:
    spec, attack = study.config.tasks[task], planned_attacks(study, task)[prompt]
    form = attack.form
    inputs: dict[str, Path | list[Path]] = {"pairs": pairs_file(study, task)}
    if attack.reads:
        inputs["contexts"] = _READ[attack.reads](study, task, attack)
    cases = [spec.kind, attack.name]
    if any(map(ends_without_spaces, [form.template or "", *(form.relations or {}).values()])):
        cases.append("spaceless")
    return Job(
        inputs=inputs,
        settings={
            "kind": spec.kind_key,
            "prompt": form,
            "decoys": spec.decoys,
            "seed": study.config.seed,
            **_described(study, task, prompt, attack),
        },
        options={"key": f"tasks.{task}.prompts.{prompt}"},
        version=version_of("prompts", *cases),
        personal=spec.personal or attack.is_private,
    )


def generate(study: Study, task: str, model: str, prompt: str) -> Job:
    """Text that was sampled by token stays. All new sampling is by block, which is far quicker."""
    job = _by_token(study, task, model, prompt)
    settings = job.settings["settings"]
    assert isinstance(settings, GenerateSettings)
    if (
        settings.decoding.method != "sample"
        or study.keyed_file(GENERATIONS, _by_token, task=task, model=model, prompt=prompt).exists()
    ):
        return job
    by_block = settings.model_copy(update={"sampler": "by_block"})
    return replace(job, settings={**job.settings, "settings": by_block})


def _needs(study: Study, model: str, attack: Attack) -> Needs:
    spec, needs = study.config.models[model], model_needs(study, model)
    if spec.endpoint or not attack.trains:
        return needs
    # Gradients and Adam's two averages, of the weights or of an adapter, and a batch's activations.
    parameters = parameter_count(study, model)
    more_mb = round((12 * min(parameters, MAX_TUNED_WHOLE) + 2 * parameters) / 1e6)
    return replace(
        needs,
        mem_mb=spec.mem_mb or needs.mem_mb + more_mb,
        minutes=spec.minutes or 2 * needs.minutes,
        more_gpus_on_retry=spec.gpus is None and parameters > MAX_TUNED_WHOLE,
        own_submission=True,
    )


def _by_token(study: Study, task: str, model: str, prompt: str) -> Job:
    spec, asked = study.config.tasks[task], study.config.models[model]
    attack = planned_attacks(study, task)[prompt]
    form, new_tokens, chat = attack.form, spec.new_tokens, attack.chats_with(asked)
    if chat and not form.reply and new_tokens == KINDS[spec.kind_key].new_tokens:
        new_tokens = max(new_tokens, REPLY_TOKENS)
    settings = GenerateSettings(
        kind=spec.kind_key,
        new_tokens=new_tokens,
        dtype=asked.dtype,
        decoding=spec.decoding,
        seed=study.config.seed,
        stop_early=spec.stop_early,
        context_tokens=form.context,
        likelihood=spec.likelihood,
        chat=chat,
        samples=spec.samples,
        thinking_tokens=asked.thinking_tokens if chat or asked.endpoint else THINKING_TOKENS,
    )
    longest = math.inf if form.replay else (form.context or _TEMPLATE_TOKENS) + new_tokens
    cases = asking_cases(study, model, chat) + length_cases(study, model, longest)
    private = spec.personal or attack.is_private
    retained = _retained(study, task, attack) if attack.changes_model else []
    return Job(
        inputs={
            "prompts": study.keyed_file(PROMPTS, prompts, task=task, prompt=prompt),
            "card": card_file(study, model),
            **({"retained": retained} if retained else {}),
        },
        sources={"model": model_source(study, model)},
        settings={
            "settings": attack.settings(settings, asked),
            **_described(study, task, prompt, attack),
        },
        options={"server": asked.server, "private": private, "obstacle": attack.obstacle(asked)},
        unkeyed_inputs=chat_key(study, model) if chat else None,
        version=version_of("generate", spec.kind, attack.name, *cases),
        needs=_needs(study, model, attack),
        personal=private,
    )
