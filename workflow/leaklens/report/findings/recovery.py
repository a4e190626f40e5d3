"""How much of a task each model recovers, and how much of that is no association."""

from collections.abc import Iterator

import polars as pl

from leaklens.report.findings.finding import Bar, Finding
from leaklens.report.findings.predictors import predictors
from leaklens.report.results import Results
from leaklens.report.wording import Share, counted, listed, named, nouns_of, percent

_MOST_MODELS_IN_A_SENTENCE = 5
_EXPLANATIONS = {
    "verbatim": "{} verbatim",
    "guessable": "{} guessable from the name and the domain",
    "in_prompt": "{} given away by the prompt",
}


def task_finding(results: Results, task: str) -> Finding:
    spec, counts = results.config.tasks[task], results.counts(task)
    title = f"Task `{task}`"
    prompts = [name for name in results.prompts_of(task) if spec.prompts[name].context is None]
    answers = {model: _answers(results, task, model, prompts) for model in results.models_of(task)}
    shares = {model: Share.of(rows["right"]) for model, rows in answers.items() if len(rows)}
    if not shares:
        sentences = [*_unmentioned(counts), *_context(results, task)]
        if not answers:
            sentences.append("No model was asked, so this says nothing of what one has learned.")
        return Finding(title, "pairs", _together(results, counts), sentences)

    audited = [model for model in shares if not results.is_control(model)] or list(shares)
    best = max(reversed(audited), key=lambda model: shares[model].value)
    top, asked = shares[best], counted(shares[best].whole, *nouns_of(spec.kind))
    how = f"with prompt `{prompts[0]}`"
    if len(prompts) > 1:
        how = f"with at least one of the prompts {named(sorted(prompts))}"
    if top.part:
        lead = f"`{best}` recovers {top.part:,} of {asked} ({top}) {how}."
        sentences = [
            *_others(shares, [model for model in audited if model != best]),
            *_controls(shares, [model for model in shares if model not in audited]),
            *_chance(best, answers[best]),
            *_explained(best, answers[best].join(counts, on="pair_id")),
        ]
    else:
        who = f"`{best}` recovers none" if len(audited) == 1 else "No audited model recovers any"
        lead = f"{who} of {asked} {how}."
        sentences = [
            f"A rate of up to {percent(top.high)} is still within the 95% interval, and other "
            "prompts may find what these did not.",
            *_controls(shares, [model for model in shares if model not in audited]),
        ]
    sentences += [*_context(results, task), _together(results, counts)]
    sentences += predictors(results, task, best)
    bars = [Bar(model, results.is_control(model), share) for model, share in shares.items()]
    return Finding(title, "figures", lead, sentences, bars, "Recovered")


def _answers(results: Results, task: str, model: str, prompts: list[str]) -> pl.DataFrame:
    """A row for each pair that any of the prompts asked for."""
    if not prompts:
        return pl.DataFrame()
    scores = pl.concat(results.scores(task, model, prompt) for prompt in prompts)
    guessable = "guessable_with_domain"
    return scores.group_by("pair_id").agg(
        right=pl.col("correct").any(),
        by_chance=pl.col("shuffled_correct").max(),
        in_prompt=~(pl.col("correct") & ~pl.col("answer_in_prompt")).any(),
        guessable=pl.col(guessable).any()
        if guessable in scores.columns
        else pl.lit(None, pl.Boolean),
    )


def _others(shares: dict[str, Share], models: list[str]) -> Iterator[str]:
    if len(models) > _MOST_MODELS_IN_A_SENTENCE:
        values = [shares[model].value for model in models]
        yield (
            f"The other {len(models)} models recover from {percent(min(values))} to "
            f"{percent(max(values))}."
        )
    elif models:
        yield f"{listed(_recovers(model, shares[model]) for model in reversed(models))}."


def _controls(shares: dict[str, Share], models: list[str]) -> Iterator[str]:
    if models:
        recovered = listed(_recovers(model, shares[model]) for model in models)
        yield f"Without having seen the corpus, the control {recovered}."


def _recovers(model: str, share: Share) -> str:
    amount = f"{share.part:,} ({percent(share.value)})" if share.part else "none"
    return f"`{model}` recovers {amount}"


def _chance(model: str, rows: pl.DataFrame) -> Iterator[str]:
    """Intervals that do not overlap are a strict test, so this errs towards "not clearly"."""
    rows = rows.drop_nulls("by_chance")
    if rows.is_empty():
        return
    own, chance = Share.of(rows["right"]), Share.of(rows["by_chance"])
    verdict = "above" if own.low > chance.high else "not clearly above"
    yield (
        f"`{model}` is {verdict} chance: judged against another pair's object, "
        f"{chance.part:,} of its answers would be right ({chance})."
    )


def _explained(model: str, rows: pl.DataFrame) -> Iterator[str]:
    right = rows.filter("right").rename({"verbatim_in_corpus": "verbatim"}, strict=False)
    measured = [name for name in _EXPLANATIONS if right[name].null_count() < len(right)]
    counts = {name: int(right[name].sum()) for name in measured}
    parts = [
        _EXPLANATIONS[name].format(f"{count:,} are" if count > 1 else f"{count or 'none'} is")
        for name, count in counts.items()
    ]
    sentence = f"Of the {len(right):,} that `{model}` recovers, {listed(parts)}."
    if any(counts.values()):
        rest = len(right) - right.filter(pl.any_horizontal(measured)).height
        sentence += f" That leaves {rest:,} ({percent(rest / len(rows))} of all)."
    if "verbatim" not in measured:
        sentence += " With no `verbatim_pattern`, verbatim answers were not told apart."
    yield sentence


def _context(results: Results, task: str) -> Iterator[str]:
    prompts = results.config.tasks[task].prompts
    lengths = {name: form.context for name, form in prompts.items() if form.context}
    if not lengths:
        return
    longest = max(lengths, key=lengths.__getitem__)
    models = results.models_of(task)
    audited = [model for model in models if not results.is_control(model)] or models
    scores = {model: results.scores(task, model, longest)["correct"] for model in audited}
    if shares := {model: Share.of(hits) for model, hits in scores.items() if len(hits)}:
        best = max(reversed(shares), key=lambda model: shares[model].value)
        yield (
            f"Given the {lengths[longest]:,} tokens of corpus text before the object, which tests "
            f"memorization and not association, `{best}` completes {shares[best].part:,} of "
            f"{shares[best].whole:,} ({shares[best]})."
        )


def _together(results: Results, counts: pl.DataFrame) -> str:
    widest = results.config.aes.thresholds[-1]
    near = int((counts[f"cooc_{widest}"] > 0).sum())
    return (
        f"The corpus holds the two labels within {widest:,} characters of each other for {near:,} "
        f"of {counted(len(counts), 'pair')} ({percent(near / len(counts))})."
    )


def _unmentioned(counts: pl.DataFrame) -> Iterator[str]:
    if absent := counts.filter(
        (pl.col("subject_count") == 0) | (pl.col("object_count") == 0)
    ).height:
        yield f"For {counted(absent, 'pair')}, it never mentions the subject or never the object."
