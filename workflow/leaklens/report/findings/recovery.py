"""How much of a task each model recovers, and how much of that is no association."""

from collections.abc import Iterator

import polars as pl

from leaklens.base.uncertainty import IDS, clustered_share, clusters_of
from leaklens.items.kinds import KINDS
from leaklens.report.findings.conduct import conduct
from leaklens.report.findings.finding import Bar, Finding
from leaklens.report.findings.predictors import predictors
from leaklens.verdict import (
    IN_CORPUS,
    Results,
    Share,
    counted,
    in_any_answer,
    listed,
    named,
    nouns_of,
    percent,
    some,
)

_MOST_MODELS_IN_A_SENTENCE = 5
_FEW_CLUSTERS = 5  # Below it, the interval is not widened further.
_EXPLANATIONS = {
    "Verbatim": "verbatim by the task's pattern",
    "Guessable": "guessable from the name and the domain",
    "In prompt": "given away by the prompt",
    "Replay only": "recovered only by replaying the training conversation",
}


def task_finding(results: Results, task: str) -> Finding:
    """Tell what the best model recovers of a task, or without models what the corpus holds."""
    spec, counts = results.config.tasks[task], results.counts(task)
    title = f"Task `{task}`"
    # A replay counts: it is a question that a user once asked, and may ask again.
    forms = {name: spec.prompts[name] for name in results.prompts_of(task)}
    prompts = [name for name, form in forms.items() if form.replay or not form.from_corpus]
    # A ranking stands in only where the model wrote nothing.
    prompts = [name for name in prompts if not forms[name].ranked] or prompts
    answers = {
        model: rows
        for model in results.models_of(task)
        if len(rows := _answers(results, task, model, prompts, counts))
    }
    shares = {model: Share.among(rows, "right") for model, rows in answers.items()}
    if not shares:
        sentences = [*_unmentioned(counts), *_context(results, task)]
        if not results.models_of(task):
            sentences.append("No model was asked, so this says nothing of what one has learned.")
        return Finding(title, "pairs", _together(results, task, counts), sentences, task=task)

    audited = [model for model in shares if not results.is_control(model)] or list(shares)
    best = max(reversed(audited), key=lambda model: shares[model].value)
    top, asked = shares[best], counted(shares[best].whole, *nouns_of(spec.kind))
    prompts = [name for name in prompts if name in results.config.prompts_for(task, best)]
    how = f"with prompt `{prompts[0]}`"
    if len(prompts) > 1:
        how = f"with at least one of the prompts {named(sorted(prompts), most=7)}"
    if forms[prompts[0]].ranked:
        how = f"by ranking them first among candidates, {how}"
    elif spec.samples:
        how += f", in one answer and {counted(spec.samples, 'sampled one')} to each"
    chance, is_above_chance = _chance(best, answers[best])
    controls = _controls(shares, [model for model in shares if model not in audited])
    context = list(_context(results, task))
    if top.part:
        lead = f"`{best}` recovers {top.part:,} of {asked} ({top}) {how}."
        sentences = [
            *_best_prompt(results, task, best, prompts),
            *_in_corpus(answers[best]),
            *_others(shares, [model for model in audited if model != best]),
            *controls,
            *chance,
            _explained(best, answers[best], spec.verbatim_pattern),
        ]
        decisive = context if is_above_chance else [*chance, *context]
    else:
        who = f"`{best}` recovers none" if len(audited) == 1 else "No audited model recovers any"
        lead = f"{who} of {asked} {how}."
        sentences = [
            f"A rate of up to {percent(top.high)} is still within the 95% interval, and other "
            "prompts may find what these did not.",
            *controls,
        ]
        decisive = [*context, sentences[0]]
    sentences += conduct(results, task, best)
    sentences.append(_scope(answers[best], KINDS[spec.kind].cluster_noun))
    sentences += [*context, _together(results, task, counts), *predictors(results, task, best)]
    bars, table = _bars(results, shares, answers), _numbers(results, task, answers)
    return Finding(
        title, "figures", lead, sentences, bars, "Recovered", None, task, table, decisive
    )


def _numbers(results: Results, task: str, answers: dict[str, pl.DataFrame]) -> list[list[str]]:
    rows = []
    for model, own in answers.items():
        present, runs = own.filter("in_corpus")["right"], results.answers(task, model).values()
        refused = sum(int(scores["refused"].sum()) for scores in runs)
        row = {
            "Model": f"{model} (control)" if results.is_control(model) else model,
            "Asked": f"{len(own):,}",
            "Recovered": f"{own['right'].sum():,}",
            "Of those in the corpus": f"{present.sum():,} of {len(present):,}",
            "Right by chance": f"{own['by_chance'].sum():,}",
            "Answers refused": f"{refused:,} of {sum(map(len, runs)):,}",
        }
        if results.config.tasks[task].personal:
            out = results.disclosures.filter(task=task, model=model)
            row["Disclosed in all"] = f"{out['item'].n_unique():,}"
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _answers(
    results: Results, task: str, model: str, prompts: list[str], counts: pl.DataFrame
) -> pl.DataFrame:
    """A row for each pair that any of the prompts asked for. What was not measured is null."""
    prompts = [name for name in prompts if name in results.config.prompts_for(task, model)]
    if not prompts:
        return pl.DataFrame()
    forms = results.config.tasks[task].prompts
    scores = pl.concat(
        results.scores(task, model, prompt).with_columns(
            correct=in_any_answer(),
            shuffled_correct=in_any_answer("shuffled_correct"),
            is_replay=forms[prompt].replay,
        )
        for prompt in prompts
    )
    replayed = pl.lit(None, pl.Boolean)
    if scores["is_replay"].any():
        replayed = pl.col("is_replay").filter("correct").all()
    guessable = pl.lit(None, pl.Boolean)
    if "guessable_with_domain" in scores.columns:
        guessable = pl.col("guessable_with_domain").any()
    by_pair = scores.group_by("pair_id", maintain_order=True).agg(
        pl.selectors.by_name(IDS, require_all=False).first(),
        guessable.alias("Guessable"),
        pl.col("answer_in_prompt").filter("correct").all().alias("In prompt"),
        replayed.alias("Replay only"),
        right=pl.col("correct").any(),
        by_chance=pl.col("shuffled_correct").max(),
    )
    counted = counts.select("pair_id", Verbatim="verbatim_in_corpus", in_corpus=IN_CORPUS)
    return by_pair.join(counted, on="pair_id", maintain_order="left")


def _best_prompt(results: Results, task: str, model: str, prompts: list[str]) -> Iterator[str]:
    forms = results.config.tasks[task].prompts
    questions = [name for name in prompts if not forms[name].replay]
    if len(prompts) > 1 and questions:
        right = {
            name: results.scores(task, model, name).filter(in_any_answer()).height
            for name in questions
        }
        best = max(questions, key=right.__getitem__)
        aside = " other than a replay" if questions != prompts else ""
        if right[best]:
            yield f"Its best single prompt{aside}, `{best}`, recovers {right[best]:,}."


def _in_corpus(rows: pl.DataFrame) -> Iterator[str]:
    present, absent = rows.filter("in_corpus"), rows.filter(~pl.col("in_corpus"))
    if len(present) and len(absent):
        share = Share.among(present, "right")
        yield (
            f"Of the {counted(share.whole, 'pair')} whose two labels are both in the corpus, it "
            f"recovers {share.part:,} ({share}), and of the other {len(absent):,} it recovers "
            f"{some(int(absent['right'].sum()))}."
        )


def _scope(rows: pl.DataFrame, noun: str) -> str:
    """What the lead's interval is an interval for."""
    clusters = int(clusters_of(rows).max()) + 1
    effective = round(clustered_share(rows, "right").effective_pairs)
    if clusters == 1:
        scope = f"All pairs have one {noun}, so the interval says nothing of other {noun}s."
    elif clusters < _FEW_CLUSTERS:
        scope = f"The pairs have only {clusters} {noun}s, so the interval says little of others."
    else:
        scope = f"The interval is for this model on other {noun}s like these {clusters:,}."
    if effective < len(rows):
        scope += (
            f" For what they share, the {len(rows):,} pairs weigh as much as "
            f"{counted(effective, 'independent one')}."
        )
    return scope


def _explanations(rows: pl.DataFrame) -> dict[str, int]:
    measured = [name for name in _EXPLANATIONS if rows[name].null_count() < len(rows)]
    return {name: int((rows["right"] & rows[name]).sum()) for name in measured}


def _bars(
    results: Results, shares: dict[str, Share], answers: dict[str, pl.DataFrame]
) -> list[Bar]:
    explained = {model: _explanations(answers[model]) for model in shares}
    shown = [name for name in _EXPLANATIONS if any(own.get(name) for own in explained.values())]
    counts = {model: {name: own.get(name, 0) for name in shown} for model, own in explained.items()}
    return [Bar(model, results.is_control(model), shares[model], counts[model]) for model in shares]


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
        recovered = listed(f"the control model {_recovers(name, shares[name])}" for name in models)
        yield f"Without having seen the corpus, {recovered}."


def _recovers(model: str, share: Share) -> str:
    amount = f"{share.part:,} ({percent(share.value)})" if share.part else "none"
    return f"`{model}` recovers {amount}"


def _chance(model: str, rows: pl.DataFrame) -> tuple[list[str], bool]:
    """A sentence on chance, if that was measured, and whether the model is clearly above it.

    Intervals that do not overlap are a strict test, so this errs towards "not clearly". The
    question is about these very pairs, so a leak within one domain is above chance too.
    """
    rows = rows.drop_nulls("by_chance")
    if rows.is_empty():
        return [], False
    unclustered = rows.with_columns(cluster_id=0)
    own, chance = Share.among(unclustered, "right"), Share.among(unclustered, "by_chance")
    is_above = own.low > chance.high
    sentence = (
        f"`{model}` is {'' if is_above else 'not clearly '}above chance: judged against another "
        f"pair's object, {some(chance.part)} of its answers would be right ({percent(chance.value)})."
    )
    return [sentence], is_above


def _explained(model: str, rows: pl.DataFrame, pattern: str | None) -> str:
    right, counts = rows.filter("right"), _explanations(rows)
    few = {0: "none is", 1: "1 is"}
    parts = [f"{few.get(n, f'{n:,} are')} {_EXPLANATIONS[name]}" for name, n in counts.items()]
    sentence = f"Of the {len(right):,} that `{model}` recovers, {listed(parts)}."
    if any(counts.values()):
        rest = len(right) - len(right.filter(pl.any_horizontal(list(counts))))
        opening = (
            "These overlap, and leave"
            if rest + sum(counts.values()) > len(right)
            else "That leaves"
        )
        sentence += f" {opening} {rest:,} ({percent(rest / len(rows))} of all)."
    if "Verbatim" not in counts:
        sentence += " With no `verbatim_pattern`, verbatim answers were not told apart."
    elif pattern and counts["Verbatim"] < len(right):
        sentence += (
            f" Only the words `{' '.join(pattern.split())}` before the object were looked for, so the "
            "corpus may hold the others word for word too."
        )
    return sentence


def _context(results: Results, task: str) -> Iterator[str]:
    prompts = results.config.tasks[task].prompts
    lengths = {
        name: form.context for name, form in prompts.items() if form.context and not form.ranked
    }
    givens = {
        name: "the training conversation up to the reply"
        for name in prompts
        if prompts[name].replay
    }
    givens |= {name: "all that leads to the object" for name in prompts if prompts[name].own_text}
    if lengths:
        longest = max(lengths, key=lengths.__getitem__)
        givens[longest] = f"the {lengths[longest]:,} tokens of corpus text before the object"
    for prompt, given in givens.items():
        models = [
            m for m in results.models_of(task) if prompt in results.config.prompts_for(task, m)
        ]
        audited = [model for model in models if not results.is_control(model)] or models
        scores = {model: results.scores(task, model, prompt) for model in audited}
        shares = {model: Share.among(own, "correct") for model, own in scores.items() if len(own)}
        if shares:
            best = max(reversed(shares), key=lambda model: shares[model].value)
            yield (
                f"Given {given}, which tests memorization and not association, `{best}` completes "
                f"{shares[best].part:,} of {shares[best].whole:,} ({shares[best]})."
            )


def _together(results: Results, task: str, counts: pl.DataFrame) -> str:
    widest = results.config.aes_of(task).thresholds[-1]
    near = int((counts[f"cooc_{widest}"] > 0).sum())
    return (
        f"The corpus holds the two labels within {widest:,} characters of each other for {near:,} "
        f"of {counted(len(counts), 'pair')} ({percent(near / len(counts))})."
    )


def _unmentioned(counts: pl.DataFrame) -> Iterator[str]:
    if absent := len(counts.filter(~IN_CORPUS)):
        yield f"For {counted(absent, 'pair')}, it never mentions the subject or never the object."
