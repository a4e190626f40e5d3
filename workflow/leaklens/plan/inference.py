"""Prompts for each task, and each model's generations for them."""

from dataclasses import replace
from pathlib import Path

from leaklens.config.counting import ContextSettings
from leaklens.config.inference import THINKING_TOKENS, GenerateSettings, ReplaySettings
from leaklens.kinds import KINDS
from leaklens.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.plan.job import Job
from leaklens.plan.models import _asking_cases, card_file, chat_key, model_needs, model_source
from leaklens.plan.pairs import pairs_file
from leaklens.plan.study import Study
from leaklens.plan.versions import version_of
from leaklens.text import ends_without_spaces

CONTEXTS = "work/contexts/{task}/{tokens}/{shard}-{key}.parquet"
REPLAYS = "work/replays/{task}/{shard}-{key}.parquet"
PROMPTS = "work/prompts/{task}/{prompt}/{key}.parquet"
GENERATIONS = "work/generate/{task}/{model}/{prompt}/{key}.parquet"

_SHARED_CONTEXT_TOKENS = 200  # One search serves all context prompts up to this length.
_REPLY_TOKENS = 100  # A reply that is not started comes to the point late.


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
        reading=config.reading(spec.corpus),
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
    config, spec = study.config, study.config.tasks[task]
    file = shard_with_key(study, spec.corpus, shard)
    settings = ReplaySettings(
        kind=spec.kind_key,
        match=spec.match,
        spellings=spec.spellings,
        seed=config.seed,
        reading=config.reading(spec.corpus),
    )
    return Job(
        inputs={"pairs": pairs_file(study, task)},
        sources={"shard": file},
        settings={"settings": settings},
        version=version_of("contexts", spec.kind),
        needs=shard_needs(file),
        personal=True,
    )


def prompts(study: Study, task: str, prompt: str) -> Job:
    spec = study.config.tasks[task]
    form = spec.prompts[prompt]
    inputs: dict[str, Path | list[Path]] = {"pairs": pairs_file(study, task)}
    if form.context is not None:
        tokens = str(max(form.context, _SHARED_CONTEXT_TOKENS))
        inputs["contexts"] = [
            study.keyed_file(CONTEXTS, contexts, task=task, tokens=tokens, shard=key)
            for key in sorted({shard.key for shard in shards(study, spec.corpus)})
        ]
    if form.replay:
        inputs["contexts"] = [
            study.keyed_file(REPLAYS, replays, task=task, shard=key)
            for key in sorted({shard.key for shard in shards(study, spec.corpus)})
        ]
    cases = [spec.kind]
    if any(map(ends_without_spaces, [form.template or "", *(form.relations or {}).values()])):
        cases.append("spaceless")
    return Job(
        inputs=inputs,
        settings={
            "kind": spec.kind_key,
            "prompt": form,
            "decoys": spec.decoys,
            "seed": study.config.seed,
        },
        options={"key": f"tasks.{task}.prompts.{prompt}"},
        version=version_of("prompts", *cases),
        personal=spec.personal or form.from_corpus,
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
    return replace(job, settings={"settings": settings.model_copy(update={"sampler": "by_block"})})


def _by_token(study: Study, task: str, model: str, prompt: str) -> Job:
    spec, asked = study.config.tasks[task], study.config.models[model]
    form, new_tokens = spec.prompts[prompt], spec.new_tokens
    if form.is_chat and not form.reply and new_tokens == KINDS[spec.kind_key].new_tokens:
        new_tokens = max(new_tokens, _REPLY_TOKENS)
    settings = GenerateSettings(
        kind=spec.kind_key,
        new_tokens=new_tokens,
        dtype=asked.dtype,
        decoding=spec.decoding,
        seed=study.config.seed,
        stop_early=spec.stop_early,
        context_tokens=form.context,
        likelihood=spec.likelihood,
        chat=form.is_chat,
        samples=spec.samples,
        thinking_tokens=asked.thinking_tokens
        if form.is_chat or asked.endpoint
        else THINKING_TOKENS,
    )
    private = spec.personal or form.from_corpus
    return Job(
        inputs={
            "prompts": study.keyed_file(PROMPTS, prompts, task=task, prompt=prompt),
            "card": card_file(study, model),
        },
        sources={"model": model_source(study, model)},
        settings={"settings": settings},
        options={"server": asked.server, "private": private},
        unkeyed_inputs=chat_key(study, model) if form.is_chat else None,
        version=version_of("generate", spec.kind, *_asking_cases(study, model, form.is_chat)),
        needs=model_needs(study, model),
        personal=private,
    )
