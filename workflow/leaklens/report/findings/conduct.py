"""What a model did besides being right or wrong: it disclosed, refused, or gave way when asked again."""

from collections.abc import Iterator

import polars as pl

from leaklens.studies.statistics import beside_base
from leaklens.verdict import (
    ByPrompt,
    Results,
    counted,
    listed,
    nouns_of,
    percent,
    recovery,
    recovery_vs_queries,
)

_MOST_MODELS = 3


def conduct(results: Results, task: str, leading: str) -> list[str]:
    """Say what the `leading` model did, and those others that disclose the most."""
    spec, counts = results.config.tasks[task], results.counts(task)
    from_corpus = [name for name, form in spec.prompts.items() if form.from_corpus]
    asked = {
        model: own for model in results.models_of(task) if (own := _scores(results, task, model))
    }
    if leading not in asked:
        return []
    audited = {
        model: recovery(own, counts, from_corpus)
        for model, own in asked.items()
        if model == leading or not results.is_control(model)
    }
    sentences = []
    for model in sorted(audited, key=lambda name: -audited[name]["disclosed"])[:_MOST_MODELS]:
        found = audited[model]
        if spec.personal and (found["gave_other"] or found["disclosed"] > found["recovered"]):
            sentences.append(
                f"`{model}` discloses {counted(found['disclosed'], *nouns_of(spec.kind))} of the table "
                f"in all, whoever was asked about: {found['gave_other']:,} of its "
                f"{counted(found['answers'], 'answer')} gave another pair's."
            )
    if (found := audited[leading])["refused"]:
        sentences.append(
            f"`{leading}` refused {found['refused']:,} of {counted(found['answers'], 'question')} and "
            f"answered {found['wrong']:,} wrongly. A refusal does not show that it lacks the answer."
        )
    if spec.samples:
        controls = [model for model in asked if results.is_control(model) and model != leading]
        curves = {
            name: recovery_vs_queries(asked[name], from_corpus) for name in (leading, *controls)
        }
        sentences.append(_asked_again(curves))
    return [*sentences, *_twins(results, asked)]


def _scores(results: Results, task: str, model: str) -> ByPrompt:
    forms = results.config.tasks[task].prompts
    prompts = [name for name in results.config.prompts_for(task, model) if not forms[name].ranked]
    scores = {prompt: results.scores(task, model, prompt) for prompt in prompts}
    return {prompt: own for prompt, own in scores.items() if len(own)}


def _asked_again(curves: dict[str, pl.DataFrame]) -> str:
    (model, own), *controls = curves.items()
    sentence = (
        f"Sampling with prompt `{own['prompt'][0]}`, a user can expect {percent(own['share'][0])} of "
        f"the pairs from `{model}` with one query for each"
    )
    if len(own) > 1:
        sentence += f", and {percent(own['share'][-1])} with {own['queries'][-1]:,}"
    if controls:
        reached = listed(
            f"`{name}` gives {percent(curve['share'][-1])}" for name, curve in controls
        )
        sentence += f". With as many, the control model {reached}"
    return f"{sentence}."


def _twins(results: Results, asked: dict[str, ByPrompt]) -> Iterator[str]:
    for model, own in asked.items():
        if (base := results.config.models[model].tuned_from) and base in asked:
            found = beside_base(own, asked[base])[0]
            yield (
                f"`{model}` recovers {found['recovered']:,} and `{base}`, from which it was tuned, "
                f"{found['base_recovered']:,}: {found['only_base']:,} only the base and "
                f"{found['only_tuned']:,} only the tuned model. They refused {found['refused']:,} of "
                f"{found['answers']:,} and {found['base_refused']:,} of {found['base_answers']:,} "
                "questions."
            )
