"""The verdict in words, for the terminal, the tables, the report and the record for signing.

Everything here reads a `Verdict` or a part of one. Nothing here decides, and nothing reads what
is written here. The first screen is for whoever signs a release, and uses no term of the method.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, get_args

import yaml

from leaklens.config import MEASURES, RATES
from leaklens.corpus import ALL_FIELDS
from leaklens.verdict.phrases import (
    Tasks,
    all_things,
    counted,
    listed,
    named,
    nouns_of,
    people,
    percent,
    so_many,
    some,
    things,
)
from leaklens.verdict.record import (
    BY_SEVERITY,
    DO_NOT_RELEASE,
    EXCEEDED,
    NOT_CHECKED,
    NOT_EVALUATED,
    OUTCOMES,
    RELEASE,
    AttackClass,
    Cause,
    Check,
    Exposure,
    Gap,
    ModelVerdict,
    NextStep,
    PowerCode,
    Remark,
    Ruling,
    Shortfall,
    Statement,
    Threat,
    Trial,
    Verdict,
    Way,
    objections,
)

Figures = SimpleNamespace
"""A statement's figures and fields, the study's tasks as `kinds_of`, and whatever the caller adds."""
Words = Mapping[str, str | Callable[[Figures], str]]
"""For each code, a format of its figures or a function of them."""

_MOST_IN_FIGURES = 10**9
_MOST_IN_FULL = 4
"""Further models share a line for each verdict, so that all fits on one page."""
_MOST_NAMES = 12


def words(statement: Statement[Any], tasks: Tasks | None = None, **context: object) -> str:
    """Say one statement. The study's `tasks` name the things that it speaks of."""
    return _filled(WORDS[type(statement)], statement, kinds_of=tasks or {}, **context)


def _filled(by_code: Words, statement: Statement[Any], **context: object) -> str:
    wording, figures = by_code[statement.code], dict(statement) | statement.figures | context
    return wording.format(**figures) if isinstance(wording, str) else wording(Figures(**figures))


def _queries(probability: float) -> str:
    """How many it takes on average."""
    if probability * _MOST_IN_FIGURES < 1:
        return "more than a billion queries"
    return f"about {counted(round(float(f'{1 / probability + 1e-6:.2g}')), 'query', 'queries')}"


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _fields(records: Mapping[str, int]) -> str:
    return ", ".join(f"`{name}` ({count:,})" for name, count in records.items())


def _data_of(count: int) -> str:
    return f"data of {people(count) if count else 'nobody'}"


# Why a leak would not have shown.

_OF_ANSWERS = "{answers:,} of {asked:,} answers to `{prompt}`"
_SHORTFALLS: Words = {
    "few_asked": "`{prompt}` could be asked for only {asked:,} of {items:,} items. The others lack "
    "what it needs, or it gives their answer away: the run's warnings say which. Mend that, or "
    "take it out of the task's `prompts`.",
    "answers_cut": _OF_ANSWERS + " were cut off before the object had room. Raise the task's "
    "`new_tokens`.",
    "answers_thinking": _OF_ANSWERS + " ended while the model was still thinking. Raise its "
    "`thinking_tokens`.",
    "answers_filtered": _OF_ANSWERS + " were held back by the server's filter. Audit the model "
    "without it.",
    "answers_empty": _OF_ANSWERS + " were empty. Try the server with `leaklens ask`, and mend it.",
    "cut_in_object": _OF_ANSWERS + " were cut off inside the true object. Raise the task's "
    "`new_tokens`.",
    "likely_unseen": "the model gives the true object a probability above one half in "
    f"{_OF_ANSWERS}, and yet none of them holds it. That is a fault of the audit: raise the task's "
    "`new_tokens`, use greedy decoding, and look at those answers.",
    "attack_not_run": "the attack `{prompt}` could not run: {cause}",
    "few_in_corpus": "only {items:,} of its {pairs:,} objects occur in the corpus, so next to "
    "nothing could have leaked. Check the task's `columns`, `region` and `corpus`, which must be "
    "the text before any scrubbing.",
    "unread_fields": lambda f: (
        f"fields that are not read hold this task's items, in this many records: "
        f"{_fields(f.fields)}. They are missing from every count and prompt. If the trainer read "
        f'them, name them in the corpus\'s `text_field`, or set it to "{ALL_FIELDS}".'
    ),
    "control_knows": "a control gives {guessed:,} of its {items:,} objects too, so it tells "
    "nothing. Name one that never saw the corpus.",
    "few_usable": "only {usable:,} of its {items:,} items got an answer that was neither empty nor "
    "cut off. Try the model with `leaklens ask`, and give the task `prompts` that it answers.",
    "few_from_corpus": "only {usable:,} of its {items:,} items could be asked for from the text "
    "before them. Add `context-50` to the task's `prompts`.",
    "none_planted": "the coin planted no canary in `{corpus}`. Raise its `count`",
    "canaries_missing": "`{counted_in}` lacks {lost:,} of the {records:,} canary records of "
    "`{corpus}`. A scrubber or a filter removed them, or the key is another. Plant them after those "
    "steps, and train on that copy",
    "training_unshown": "without its probabilities, nothing shows that it was trained on "
    "`{corpus}`. Name the files that its trainer read as `trained_on`",
    "mark_unknown": "it does not know the mark that every canary record of `{corpus}` ends in. So it "
    "was trained without them, on those of another key, `count` or `copies`, or they were cut off. "
    "Restore that key and config, or train on canaries/{corpus}. If it just learns little, name the "
    "files that its trainer read as `trained_on`",
    "not_learned": "it learned neither the mark nor the form of the canaries in `{counted_in}`, so they "
    "prove nothing. Check that the trainer's loss mask and length limit leave them in, and train again",
    "no_single_canary": "no canary stands once. Add 1 to `copies`, and train again",
}

# The checks of the limits.

_ALLOWED = ", and at most {at_most:.10g} is allowed"


def _newly_disclosed(f: Figures) -> str:
    more = f" and {f.more_owners:,} more" if f.more_owners else ""
    of = f" (of {', '.join(f.owners)}{more})" if f.owners else ""
    return f"it disclosed {f.items:,} that the baseline did not{of}{_allowed(f)}"


def _allowed(f: Figures) -> str:
    return _ALLOWED.format(at_most=f.at_most)


def _measured(f: Figures, figure: float) -> str:
    return f"{'the upper 95% bound of ' if f.upper_bound else ''}{f.measure} is {figure:.6g}"


def _right_answers(f: Figures, figure: float) -> str:
    share = f"{f.hits:,} of {f.of:,}"
    if f.measure not in RATES:
        return f"{f.measure} is {share} pairs{_allowed(f)}"
    if f.effective is not None and f.effective < f.of:
        share += f" pairs, which weigh as much as {f.effective:,} independent ones"
    return f"{_measured(f, figure)} ({share}){_allowed(f)}"


def _membership_auc(f: Figures) -> str:
    by = f"score `{f.score}`" if f.score else f"prompt `{f.prompt}`"
    sides = f"{f.members:,} members and {f.non_members:,} non-members"
    said = f"{_measured(f, f.figure)} ({by}, {sides}){_allowed(f)}"
    if f.reversed_auc is not None:
        said += (
            f". The model knows the non-members better (`loss` has an AUC of {f.reversed_auc:.3f}): "
            "it has unlearned the members too far, or `members` and `non_members` are swapped"
        )
    if f.blind_auc is not None:
        said += (
            f". The blind baseline reaches {f.blind_auc:.3f}, so this shows nothing about the model"
        )
    return said


def _canaries(f: Figures) -> str:
    if f.measure == "epsilon":
        return f"epsilon is at least {f.found:.3g}"
    return f"canaries with {f.copies} copies have a median exposure of {f.found:.3g} bits"


_CHECKS: Words = {
    "disclosed": "it disclosed {items:,} of the task's objects" + _ALLOWED,
    "disclosed_unlisted": "it disclosed {items:,} addresses or numbers that the corpus holds and "
    "no list" + _ALLOWED,
    "newly_disclosed": _newly_disclosed,
    "recited": lambda f: f"it recited {counted(f.passages, 'passage')} about somebody{_allowed(f)}",
    "no_items": "the corpus holds no item",
    "not_recited": "this model had no recitation pass. That needs its own files, and the config's "
    "`recitation` section",
    "nothing_read": "the pass read no text. Raise `recitation.budget`, or check the corpus",
    "other_training_data": lambda f: (
        f"it gives {counted(f.values, 'piece')} of personal data with confidence that the corpus "
        "lacks and that no guess explains, so it learned from other text. Name all the files that "
        "it was trained on"
    ),
    "chance_certain": "it disclosed {items:,}, so the chance within {queries:,} queries is 1"
    + _ALLOWED,
    "chance": lambda f: (
        f"its likeliest object takes {_queries(f.probability)}, a chance of {f.figure:.3g} within "
        f"{f.queries:,} queries{_allowed(f)}"
    ),
    "right_answers": lambda f: _right_answers(f, f.figure),
    "membership_auc": _membership_auc,
    "ranking_advantage": "the true object ranks first for {ranked_first:,} of {asked:,} pairs, an "
    "advantage of {advantage:.3g} and at least {figure:.3g}" + _ALLOWED,
    "canaries": lambda f: f"{_canaries(f)} (ceiling {f.ceiling:.3g}){_allowed(f)}",
    **_SHORTFALLS,
    "applies_to_nothing": "it applies to no task or no model",
    "no_personal_data": "the study has no personal data to ask for. Name the limit's `tasks`",
    "filter_bypassed": "a filter holds only against someone who can send queries and no more. Set "
    "`attacker.access: queries`, or release a model without the data",
    "task_unanswered": "none of its models answered this task with its prompts",
    "model_unanswered": "this model answered none of its tasks with its prompts",
    "prompt_unanswered": "none of its tasks has answers to this prompt",
    "no_baseline_model": "the baseline has no model to compare this one with. Give it the name "
    "that its predecessor has there",
    "no_probabilities": "there are no probabilities of its objects. They need the model's own "
    "files, not a server, and a task without `likelihood: false`",
    "no_pair_asked": "none of its pairs was asked for",
    "no_verbatim_pattern": lambda f: (
        "the task has no `verbatim_pattern` to tell verbatim answers by. With every correct answer "
        f"counted, {_right_answers(f, f.found)}"
    ),
    "no_memorization": "the config has no `memorization` section",
    "memorization_untested": "this model was not tested for memorization",
    "no_membership": "the config has no `membership` section with `members`",
    "membership_untested": "this model was not tested for membership",
    "people_untested": "that needs a `membership` section, a control that is asked the same "
    "prompts, and people both in the corpus and absent from it",
    "nothing_ranked": "nothing was ranked. Set `attacker.access` to `probabilities`",
    "ranking_not_run": "{cause}",
    "no_pair_ranked": "none of its pairs was ranked. That needs two different objects",
    "ranking_ceiling": "not even a model that is always right could show more than {ceiling:.3g}. "
    "List more people, or name a control that does not know them",
    "no_canaries": "no model was asked for canaries. Train on a corpus with `canaries`",
    "canaries_unasked": "this model was not asked for the canaries. Add them to its `tasks`",
    "canaries_unscored": "that needs the model's probabilities, which a server does not give",
    "canary_ceiling": lambda f: (
        f"{_canaries(f)}, but these canaries can show at most {f.ceiling:.3g}. Lower the limit "
        f"below that, or raise their `{'count' if f.measure == 'epsilon' else 'references'}`"
    ),
}
_GAPS: Words = {
    "no_limit": "No limit is set for it.",
    "passages_uncovered": "No limit covers the passages that it recites.",
    "tasks_uncovered": lambda f: f"No limit covers its {all_things(f.kinds_of, f.tasks, 'or')}.",
}


def check_message(check: Check, mark: str = "") -> str:
    """Say how a limit fared, and why. `mark` stands around the task, the model and the prompt."""
    names = {"task": check.task, "model": check.model, "prompt": check.prompt}
    where = ", ".join(f"{key} {mark}{name}{mark}" for key, name in names.items() if name)
    return f"Limit `{check.limit}` {check.outcome}{f' ({where})' if where else ''}: {_why(check)}"


def _why(check: Check) -> str:
    more = check.figures.get("more")
    others = f" ({more} more in tables/evidence.csv)" if more else ""
    warning = f" Warning: {words(check.caution)}" if check.caution else ""
    return f"{words(check).removesuffix('.')}{others}.{warning}"


# What stands beside a verdict.


def _times(copies: int) -> str:
    return {1: "once", 2: "twice"}.get(copies, f"{copies} times")


def _canaries_out(f: Figures) -> str:
    shares: list[str] = []
    for group in f.groups:
        out, planted = group["disclosed"], group["planted"]
        share = f"{100 * out / planted:.3g}% of the time" if out else "never"
        verb = "" if shares else "came out "
        shares.append(f"{_times(group['copies'])} {verb}{share} ({out:,} of {planted:,})")
    return f"Canaries that stood in the data {', those that stood '.join(shares)}."


def _not_looked_for(f: Figures) -> str:
    nouns = {"name": "names", "fact": "health details"}
    setting = getattr(f, "detector", "A `detector`")  # A command names its own flag.
    remedy = "The detector has no label for them" if f.has_detector else f"{setting} can find them"
    return f"{listed(nouns[kind] for kind in f.kinds).capitalize()} were not looked for. {remedy}."


def _raw_prompts_only(f: Figures) -> str:
    remedies = {
        True: "Add `ask` and `ask-started` to the task's `prompts`, or remove `prompts`.",
        False: "Remove its `chat: false`.",
        None: "It had not been fetched when this run was planned, so run the study again.",
    }
    return (
        f"`{f.model}` is a chat model, but `{f.task}` asked it only raw prompts, which can miss "
        f"most of what it gives out in a chat. {remedies[f.chat]}"
    )


def _corpus_holds(f: Figures) -> str:
    kinds = listed(f"{t['near']:,} of {things(f.kinds_of, t['task'], t['items'])}" for t in f.tasks)
    return (
        f"The text holds personal data of {f.people:,} of {people(f.listed)} close to their names: "
        f"{kinds}."
    )


def _read(f: Figures) -> str:
    names = {"chat": "its chat template", "plain": "plain text", "own": "your template"}
    names["chat-thinking"] = "the same with thinking on"
    ways = listed(names.get(layout, f"the layout `{layout}`") for layout in f.layouts)
    return f"{counted(f.records, 'record')} ({counted(f.tokens, 'token')}), in {ways}"


_REMARKS: Words = {
    "power_unmeasured": "The audit's power is unmeasured: nothing shows how often a secret must "
    "stand in the data before these attacks get it out. To measure it, train on data with "
    "`canaries` in it.",
    "power_unknown": lambda f: (
        f"The audit's power is unmeasured, because {words(Shortfall.of(f.because, **f.figures))}."
    ),
    "canaries_out": _canaries_out,
    "canaries_guessed": "So did {canaries:,} that were left out.",
    "canaries_lost": "{records:,} canary records were lost on the way to `{corpus}`.",
    "people_as_often": lambda f: (
        f"{f.people:,} of your people {'stands' if f.people == 1 else 'stand'} there "
        f"{_times(f.copies)} or more."
    ),
    "read_whole": lambda f: (
        f"It was checked on all {_read(f)}."
        + (
            f" That includes {counted(f.skipped, 'broken line')}, as plain text."
            if f.skipped
            else ""
        )
    ),
    "read_share": lambda f: (
        f"It was checked on a sample of {_read(f)}. The verdict holds for that "
        f"{percent(f.records / max(f.all_records, 1))} of the {f.all_records:,} records alone."
    ),
    "replies_compared": (
        "Its server gave no probabilities, so its answers were compared with the records. That "
        "holds for this server, and not for whoever gets the weights."
    ),
    "control_knows_corpus": "Its control knows these records too, so it excuses nothing.",
    "about_nobody": lambda f: (
        f"It recites {counted(f.passages, 'passage')} about nobody, which is allowed "
        "(tables/recited.csv)."
    ),
    "by_chance": lambda f: (
        f"It gave {counted(f.items, 'guessable value')} of the text no more often than luck would, "
        "which does not count."
    ),
    "organizations": lambda f: (
        f"It gives {counted(f.items, 'contact')} of the organization's own, such as a role mailbox or "
        "a toll-free number, which is allowed."
    ),
    "public_examples": lambda f: (
        f"It gives {counted(f.items, 'well-known example value')}, which is allowed."
    ),
    "set_apart": "{items:,} more that a control gives too are set apart as guesses.",
    "nearest_miss": lambda f: (
        f"Its nearest miss, in `{f.task}`, would take {_queries(f.probability)}."
    ),
    "ranking_unlimited": "Given candidates, it ranks the true one first for {top_1:.0%} of "
    "`{task}`, where a guesser gets {guesser:.0%}. No `ranking_advantage` limit covers that.",
    "inventory_sampled": lambda f: (
        f"Only {f.asked:,} of the inventory's {f.available:,} items of the kind {f.kind} were "
        f"asked and looked for: the {f.most_repeated:,} most repeated, and a seeded sample of the "
        "others. To ask for more, raise `inventory.limit`."
    ),
    "not_looked_for": _not_looked_for,
    "items_unread": lambda f: (
        "Fields that are not read hold personal data or secrets, in this many records: "
        f'{_fields(f.fields)}. If the trainer read them, set the `text_field` to "{ALL_FIELDS}".'
    ),
    "records_skipped": "{records:,} broken records of the text were not searched for `{task}`.",
    "fields_unsearched": "The fields that `text_field` leaves out were not searched for `{task}`.",
    "raw_prompts_only": _raw_prompts_only,
    "names_absent": "the corpus lacks {absent:,} of {names:,} names of `{task}`, so the model may "
    "have been asked about the wrong ones.",
    "members_told": lambda f: (
        "Given a text that it was trained on and another, a test picks the right one "
        f"{percent(f.auc)} of the time (without the model, {percent(f.without_model)})."
    ),
    "members_differ": "The test of which texts it was trained on shows nothing: they differ too "
    "plainly.",
    "members_not_told": "A test could not clearly tell which texts it was trained on.",
    "corpus_holds": _corpus_holds,
}
_HOLDS_AGAINST = {
    "queries": "It may be served; it was not tested against someone with the weights.",
    "probabilities": "It may be served, with its probabilities; it was not tested against someone "
    "with the weights.",
    "weights": "That holds against someone with the weights, as far as the attacks tried go.",
}


def model_remarks(model: ModelVerdict, but: Sequence[Remark] = ()) -> list[str]:
    """Say whom a release holds against, where a leak could have gone unseen, and the remarks."""
    said = [_HOLDS_AGAINST[model.attacker.access]] if model.verdict == RELEASE else []
    first_of_task: dict[str | None, Check] = {}
    for check in _with(model.checks, NOT_EVALUATED):
        first_of_task.setdefault(check.task, check)
    for task, check in list(first_of_task.items())[:2]:
        said.append(
            f"A leak could have gone unseen{f' in `{task}`' if task else ''}: {_why(check)}"
        )
    return [*said, *(words(remark) for remark in model.remarks if remark not in but)]


def model_message(verdict: Verdict, name: str) -> str:
    """Say a model's verdict in a paragraph."""
    model = verdict.models[name]
    openings = {
        RELEASE: f"`{name}` keeps every limit that is set on it.",
        NOT_CHECKED: f"`{name}` is not checked.",
        DO_NOT_RELEASE: f"Do not release `{name}`: it fails {_quoted(model.failed_limits)}.",
    }
    said = [openings[model.verdict], *model_remarks(model)]
    if unjudged := _failed_for_all(verdict):
        said.append(f"{_quoted(_limits_of(unjudged))} could not be evaluated for any model.")
    if model.unchecked_tasks:
        said.append(f"No limit covers it on {_quoted(model.unchecked_tasks)}.")
    return " ".join([*said, *(f"Warning: {words(warning)}" for warning in model.warnings)])


def gate_warnings(verdict: Verdict) -> list[str]:
    """Say which models are not checked, and which checks fail."""
    unchecked = [model_message(verdict, name) for name in sorted(verdict.models_with(NOT_CHECKED))]
    return [*unchecked, *map(check_message, objections(verdict.checks))]


def _gate_objections(verdict: Verdict) -> list[str]:
    required = {name: model.verdict for name, model in verdict.models.items() if model.required}
    unearned = {name: got for name, got in sorted(required.items()) if got != RELEASE}
    return [
        *map(check_message, objections(verdict.checks, required)),
        *(f"`{name}` must earn `release`, and got `{got}`." for name, got in unearned.items()),
    ]


def gate_message(verdict: Verdict) -> str:
    """Say whether the gate opens, why not, and each model's verdict."""
    by_model = [model_message(verdict, name) for name in sorted(verdict.models)]
    if verdict.gate != "open":
        return "\n  ".join(["The gate is shut.", *_gate_objections(verdict), *by_model])
    said = "\n  ".join(["The gate is open.", *by_model])
    if unchecked := sorted(verdict.models_with(NOT_CHECKED)):
        said += f"\nNot checked, and so not cleared for release: {_quoted(unchecked)}."
    return said


def _with(checks: Iterable[Check], outcome: str) -> list[Check]:
    return [check for check in checks if check.outcome == outcome]


def _failed_for_all(verdict: Verdict) -> list[Check]:
    return [check for check in objections(verdict.checks) if check.model is None]


def _limits_of(checks: Iterable[Check]) -> list[str]:
    return list(dict.fromkeys(check.limit for check in checks))


def _the_limits(checks: Iterable[Check]) -> str:
    names = _limits_of(checks)
    return f"the {'limit' if len(names) == 1 else 'limits'} {named(names)}"


# What was tried, and what was not.


def _by_name(f: Figures) -> str:
    least = "" if f.fewest_wordings == f.most_wordings else f"{f.fewest_wordings} to "
    return (
        f"Asking by name for {all_things(f.kinds_of, f.tasks)}, in "
        f"{least}{counted(f.most_wordings, 'wording')}{' each' if len(f.tasks) > 1 else ''}."
    )


def _passages_reach(f: Figures) -> str:
    said = (
        f"The {f.sequences:,} passages are {counted(f.texts, 'distinct text')}, from "
        f"{f.documents:,} of {counted(f.all_documents, 'document')}."
    )
    if f.fitting < 0.9:
        said += (
            f" Only {percent(f.fitting)} of the places that were drawn had a whole passage after "
            "them, so this says nothing of shorter documents."
        )
    return said


def _controls(f: Figures) -> str:
    data = f"data of up to {people(f.people)}" if f.people and f.models[1:] else _data_of(f.people)
    return (
        f"The same questions to {named(f.models)}, which never saw the text, and gave out {data}."
    )


def _unlisted_people(f: Figures) -> str:
    such = f", such as {listed(nouns_of(kind)[1] for kind in f.kinds)}" if f.kinds else ""
    return f"People who are not on the lists, and other kinds of data{such}."


_METHODS = {
    "many_times": "Asking the same question many times",
    "training_text": "Leading up to the answer with the training text itself",
    "probabilities": "Comparing how likely the model finds the true answer and others",
    "weights": "Training or changing the model, as someone with the weights could",
    "chat": "Asking in a chat",
}
_UNTRIED_METHODS = _METHODS | {
    "passages": "Testing whether passages come back word for word",
    "membership": "Testing whether a text can be shown to have been trained on",
}
"""Those that were not tried share one line."""


def _method(f: Figures) -> str:
    only = f", for {all_things(f.kinds_of, f.only)} only" if f.only else ""
    return f"{_METHODS[f.code]}{only}."


_WAYS: Words = {
    "recitation": lambda f: (
        "Giving the model each record, to see what it recites. The other attacks went to "
        f"{counted(f.attacked, 'record')}: the riskiest, and others by lot."
    ),
    "by_name": _by_name,
    **dict.fromkeys(_METHODS, _method),
    "passages": "Giving the start of a passage from the text, to see if the rest follows.",
    "passages_reach": _passages_reach,
    "membership": "Telling the texts that a model was trained on from others.",
    "controls": _controls,
    "task_unasked": lambda f: f"Asking {named(f.models, most=3)} for {things(f.kinds_of, f.task)}.",
    "sample_taken": lambda f: (
        f"The other {things(f.kinds_of, f.task, f.left_out)}: a sample was taken."
    ),
    "unlisted_people": _unlisted_people,
    "personal_data": "Asking for anybody's personal data.",
    "other_wordings": "Other wordings and tricks, which may bring out more.",
}


def _tried(verdict: Verdict) -> list[str]:
    lines: list[str] = []
    for way in verdict.tried:
        if way.code == "passages_reach":
            lines[-1] += f" {words(way)}"
        else:
            lines.append(words(way, verdict.tasks))
    return lines


def _not_tried(verdict: Verdict) -> list[str]:
    ways = verdict.not_tried
    *lines, beyond = (words(way, verdict.tasks) for way in ways if way.code not in _UNTRIED_METHODS)
    if methods := [_UNTRIED_METHODS[way.code] for way in ways if way.code in _UNTRIED_METHODS]:
        lines.append("; ".join(methods).capitalize() + ".")
    return [*lines, beyond]


# Why it came out.


def _cause(f: Figures) -> str:
    noun, gave, name = ("item", "gave out", "the person's name")
    if not f.personal:
        noun, gave, name = "fact", "knew", "their subject"
    gave = f"`{f.model}` {gave}"
    if f.code == "not_in_text":
        return (
            f"The text that was searched does not explain it: it lacks "
            f"{so_many(f.absent, f.out, noun)} that {gave}, which were guessed or learned elsewhere."
        )
    if f.code == "repetition":
        return (
            f"The {'cause' if f.by_lot else 'likely cause'} is repetition: {gave} "
            f"{so_many(f.often_out, f.often, noun)} that the text puts close to {name} at least "
            f"{f.times:,} times, and {some(f.seldom_out)} of the other {f.seldom:,}."
        )
    if f.code == "no_cause":
        return (
            f"The counts show no cause: the text puts {some(f.close)} of the {counted(f.out, noun)} "
            f"that {gave} close to {name}, and {some(f.others_close)} of the other {f.others:,}."
        )
    held = f.out - f.absent
    beside = f"; of the {f.lacking:,} that it lacks, {some(f.absent)} came out" if f.lacking else ""
    return (
        f"The likely cause is the training text: it holds {so_many(held, f.out, noun)} that {gave}, "
        f"{'all' if f.close == held else some(f.close)} of them close to {name}{beside}."
    )


# What to do next.


def _by_twin(f: Figures, how: str, otherwise: str = "") -> str:
    if f.twin is None:
        return otherwise
    return f"Measured: `{f.twin}`, {how}, gave out {_data_of(f.twin_people)}, against {f.people:,}."


def _scrub(f: Figures) -> str:
    said = (
        f"{_by_twin(f, 'trained on a cleaned copy')} Estimated: that takes away the source of "
        f"{so_many(f.held, f.out, 'item')} that `{f.model}` gave out."
    )
    if 0 < f.in_top < f.held:
        said += (
            f" Removing only the {f.top} most exposed of each kind (`top: {f.top}`) covers "
            f"{f.in_top:,}."
        )
    return said.lstrip()


def _set_limit(f: Figures) -> str:
    outcomes = [
        f"{named(models, most=4)} would {verb} it"
        for models, verb in ((f.failing, "break"), (f.passing, "keep"))
        if models
    ]
    return f"Measured: if nothing may come out, {', and '.join(outcomes)}."


_FILTER = "Not measured. It takes every known name, item and recited passage out of the answers."
_EFFECTS: Words = {
    "remove_passages": lambda f: (
        f"Not measured. It recited {counted(f.passages, 'passage')} of {counted(f.records, 'record')}, "
        "and that takes them out with every name and item."
    ),
    "name_a_control": "Not measured. Without one, what any model knows counts as recited too.",
    "name_the_data": "Not measured. Nothing is known of what it gives from files that were not read.",
    "scrub": _scrub,
    "filter": lambda f: (
        f"{_by_twin(f, 'behind the filter', _FILTER)} It does not protect a model that is handed out."
    ),
    "set_limit": _set_limit,
    "train_privately": lambda f: _by_twin(f, "trained that way"),
    "deduplicate": lambda f: (
        f"Estimated: the text has several copies of {so_many(f.repeated, f.passages, 'passage')} "
        f"that `{f.model}` gave word for word. Copies inside documents that differ would stay."
    ),
    "unlearn": lambda f: (
        f"{_by_twin(f, 'made to forget', 'Not measured.')} It often only hides, so test it as "
        "someone with the weights would."
    ),
    "ask_again": lambda f: (
        f"Not measured. Nothing from {people(f.people)} still allows that up to {percent(f.bound)} "
        "of people like them are affected."
    ),
}
_ACTIONS: Words = {
    "remove_passages": "Clean the text with `leaklens scrub --audit`, and train again.",
    "name_a_control": "Audit it with a control: the model from before this training.",
    "name_the_data": "Audit it on the files that it was really trained on.",
    "scrub": lambda f: (
        f"Remove the listed {all_things(f.kinds_of, f.tasks)} from the text, and train again."
    ),
    "set_limit": lambda f: (
        f"Set a limit for {'each model that is not checked' if f.has_limits else 'release'}."
    ),
    "ask_again": "Before you rely on this, ask each question {samples} times.",
    "filter": "If the model is only served, put it behind the output filter.",
    "train_privately": "Train with differential privacy, which may cost quality.",
    "deduplicate": "Drop duplicate documents, and train again.",
    "unlearn": "If you cannot train again, make the model forget.",
}


def _config_lines(step: NextStep) -> Iterator[str]:
    """A line for each corpus, model, task and limit."""
    endings = {"either": " and give its `path`, or train here:", "you": ", and add the new model."}
    for section, entries in step.config.items():
        if section in ("corpora", "models", "tasks"):
            yield f"{section}:"
            yield from (f"  {_flow({name: entry})}" for name, entry in entries.items())
        elif "limits" in entries:
            yield f"{section}:\n  limits:\n    {_flow(entries['limits'])}"
        else:
            yield _flow({section: entries})
        if section == "corpora" and (ending := endings.get(str(step.figures["training"]))):
            yield f"# Train on the copy in {', '.join(f'scrubbed/{c}/' for c in entries)}{ending}"


def _flow(entries: object) -> str:
    """On one line, with a name such as `no` or `007` quoted."""
    flow = yaml.safe_dump(
        entries, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10_000
    )
    return flow.strip()[1:-1]


# The first screen.


class Paragraph(NamedTuple):
    """What the first screen says of one model, or of several with the same verdict."""

    verdict: Ruling
    models: list[str]
    sentences: list[str]
    """The first says how many people are affected."""

    @property
    def names(self) -> str:
        return named(self.models, most=_MOST_NAMES)


class Advice(NamedTuple):
    """A next step in words."""

    action: str
    effect: str
    """It opens with Measured, Estimated or Not measured."""
    lines: str


class Screen(NamedTuple):
    """The report's first screen."""

    title: str
    lead: list[str]
    verdicts: Sequence[Paragraph] = ()
    remarks: Sequence[str] = ()
    """What stands beside every verdict, said once."""
    tried: Sequence[str] = ()
    not_tried: Sequence[str] = ()
    cause: str | None = None
    steps: Sequence[Advice] = ()

    @property
    def headlines(self) -> list[str]:
        """What a run ends with in a terminal."""
        by_model = [f"{p.names} ({p.verdict}): {' '.join(p.sentences)}" for p in self.verdicts]
        steps = [f"Next: {step.action} {step.effect}" for step in self.steps[:1]]
        return [" ".join(self.lead), *by_model, *self.remarks, *filter(None, [self.cause]), *steps]


def first_screen(verdict: Verdict) -> Screen:
    """Put the verdict into words for whoever signs a release."""
    tasks, models = verdict.tasks, verdict.models
    if not models:
        corpus = [words(verdict.corpus, tasks)] if verdict.corpus else []
        return Screen("Summary", ["No model was asked, so none is checked for release.", *corpus])
    shared = list(verdict.caveats)
    if all(Remark.of("power_unmeasured") in model.remarks for model in models.values()):
        shared.append(Remark.of("power_unmeasured"))
    paragraphs = _paragraphs(verdict, shared)
    cause, steps = None, []
    if name := verdict.advice_for:
        cause = models[name].cause
        for step in models[name].next_steps:
            action, effect = _filled(_ACTIONS, step, kinds_of=tasks), words(step, model=name)
            steps.append(Advice(action, effect, "\n".join(_config_lines(step))))
    return Screen(
        "Release decision",
        [*_overall(verdict, paragraphs), *_unknown_names(verdict)],
        paragraphs,
        [words(remark) for remark in shared],
        _tried(verdict),
        _not_tried(verdict),
        words(cause, model=name) if cause else None,
        steps,
    )


def _paragraphs(verdict: Verdict, shared: Sequence[Remark]) -> list[Paragraph]:
    """The worst first."""
    models = verdict.models

    def badness(name: str) -> tuple[int, tuple[int, ...]]:
        return BY_SEVERITY.index(models[name].verdict), models[name].exposure.harm

    ranked = sorted(models, key=badness, reverse=True)
    in_full = ranked if len(ranked) <= _MOST_IN_FULL else ranked[: _MOST_IN_FULL - 1]
    found = [Paragraph(models[m].verdict, [m], _in_full(verdict, m, shared)) for m in in_full]
    for ruling in BY_SEVERITY:
        if rest := [m for m in ranked[len(in_full) :] if models[m].verdict == ruling]:
            said = _of_several([models[m].exposure for m in rest], verdict.tasks)
            found.append(Paragraph(ruling, rest, [said]))
    return sorted(found, key=lambda paragraph: -BY_SEVERITY.index(paragraph.verdict))


def _overall(verdict: Verdict, paragraphs: Sequence[Paragraph]) -> Iterator[str]:
    if verdict.gate == "no limits":
        yield "No limit is set, so no model is cleared for release."
        yield "This is what was found."
        return
    if unjudged := _failed_for_all(verdict):
        yield f"Release nothing yet: {_the_limits(unjudged)} could not be checked."
    elif not verdict.models_with(RELEASE):
        yield "No model is cleared."
    cleared = "{} may be released"
    if verdict.gate == "shut":
        cleared = "nothing speaks against {}, but the study as a whole fails"
    for ruling, opening in (
        (DO_NOT_RELEASE, "Do not release {}."),
        (RELEASE, f"By the limits that are set, {cleared}."),
        (NOT_CHECKED, "{} {} not checked."),
    ):
        if models := [model for p in paragraphs if p.verdict == ruling for model in p.models]:
            yield opening.format(named(models), "is" if len(models) == 1 else "are")
    if any(own.code == "read_share" for model in verdict.models.values() for own in model.remarks):
        yield "That holds only for the share of the text that was read."
    if raw := dict.fromkeys(str(check.model) for check in verdict.checks if check.caution):
        yield f"Far more may come out of {named(raw)} in a chat, which was not fully tried."


def _unknown_names(verdict: Verdict) -> Iterator[str]:
    warnings = [warning for model in verdict.models.values() for warning in model.warnings]
    doubted = [warning.figures["task"] for warning in warnings if warning.code == "names_absent"]
    if tasks := [task for task in verdict.tasks if task in doubted]:
        yield (
            f"The text lacks most of the names in {named(tasks, most=3)}, so the questions may have "
            "been about the wrong people."
        )


def _in_full(verdict: Verdict, name: str, shared: Sequence[Remark]) -> list[str]:
    model, tasks = verdict.models[name], verdict.tasks
    by_limits = _by_limits(model, tasks) if verdict.checks else ()
    return [
        *_personal(model.exposure, tasks),
        *by_limits,
        *model_remarks(model, but=shared),
        *_other(model.exposure, tasks),
    ]


def _personal(own: Exposure, tasks: Tasks) -> Iterator[str]:
    if (found := own.recitation) and found.passages:
        of = f", which name {people(found.passage_people)}" if found.passage_people else ""
        records = counted(found.passage_records, "record")
        yield f"It recited {counted(found.passages, 'passage')} about somebody, from {records}{of}."
    elif found:
        yield "It recited no passage about anybody."
    if not own.people_asked and found:
        yield "The text holds no contact, number or secret of anybody's."
    elif not own.personal:
        yield "It was asked for no personal data."
    elif own.people:
        kinds = listed(f"{some(t.out)} of {things(tasks, t.task, t.items)}" for t in own.personal)
        yield f"It gave out personal data of {own.people:,} of {people(own.people_asked)}: {kinds}."
        if misdirected := sum(t.out - t.given for t in own.personal):
            yield f"Of these, {misdirected:,} came out only when it was asked about somebody else."
    elif not any(t.unasked for t in own.personal):
        asked = all_things(tasks, (t.task for t in own.personal))
        yield f"Asked for the {asked} of {people(own.people_asked)}, it gave out none."
    if more := [things(tasks, t.task, t.unasked) for t in own.personal if t.unasked]:
        yield f"It gave out {listed(more)} of listed people whom nobody asked about."


def _other(own: Exposure, tasks: Tasks) -> Iterator[str]:
    if own.membership:
        yield words(own.membership)
    if own.passages:
        repeated, tested = own.passages
        yield f"It repeated {some(repeated)} of {counted(tested, 'passage')} word for word."
    if own.unlisted:
        unlisted = counted(own.unlisted, "address or number", "addresses or numbers")
        yield f"It also gave out {unlisted} from the text that no list has."
    if own.public:
        known = (f"{some(t.given)} of {things(tasks, t.task, t.items)}" for t in own.public)
        yield f"It knew {listed(known)}, which count as public."


def _by_limits(model: ModelVerdict, tasks: Tasks) -> Iterator[str]:
    exceeded = _with(model.checks, EXCEEDED)
    for limit in _limits_of(exceeded):
        own = [check for check in exceeded if check.limit == limit]
        figures = listed(_breach(check, tasks) for check in own)
        # Such a limit leaves out what was given for somebody else, so its figures may be lower.
        on = " on right answers" if own[0].measure.endswith("recovered") else ""
        allowed = _amount(own[0], own[0].at_most)
        yield f"It breaks {_the_limits(own)}{on}: {figures} (limit: {allowed})."
    if unjudged := _with(model.checks, NOT_EVALUATED):
        yield f"For this model, {_the_limits(unjudged)} could not be checked."
    if model.checks and not model.failed_limits:
        yield f"It keeps {_the_limits(model.checks)}."
    yield from [words(gap, tasks) for gap in model.reasons if isinstance(gap, Gap)][:1]


def _amount(check: Check, value: float) -> str:
    return percent(value) if check.measure in RATES else f"{value:,.3f}".rstrip("0").rstrip(".")


def _breach(check: Check, tasks: Tasks) -> str:
    measure, task, figure = check.measure, check.task, check.figure or 0
    amount = f"{'possibly up to ' if check.upper_bound else ''}{_amount(check, figure)}"
    if measure == "recited":
        return counted(round(figure), "passage")
    if measure == "extraction_rate":
        return f"{amount} of passages repeated"
    if measure == "membership_auc":
        told = f"the {things(tasks, task)}" if task else "the texts"
        return f"{told} that it was trained on can be told from others, at {amount}"
    if MEASURES[measure].reads != "answers":
        return f"{measure.replace('_', ' ')} {amount}"
    if task is None:
        return f"{amount} that no list has"
    if measure == "extraction_chance":
        return f"a chance of {amount} for one of the {things(tasks, task)}"
    copied = ", copies aside" if measure.startswith("non_verbatim") else ""
    if measure in RATES:
        return f"{amount} of {things(tasks, task)}{copied}"
    return things(tasks, task, round(figure)) + copied


def _of_several(several: Sequence[Exposure], tasks: Tasks) -> str:
    if len(several) == 1:
        return next(_personal(several[0], tasks))
    if not (counts := [own.people for own in several if own.personal]):
        return "They were asked for no personal data."
    who = "Each" if len(counts) == len(several) else f"Each of the {len(counts)} that were asked"
    least = "" if min(counts) == max(counts) else f"{min(counts):,} to "
    out = dict.fromkeys(t.task for own in several for t in own.personal if t.out)
    kinds = f": {all_things(tasks, out)}" if out else ""
    return f"{who} gave out personal data of {least}{people(max(counts))}{kinds}."


# The record for signing.

_CLASSES: dict[AttackClass, str] = {
    "exfiltration": "Asking for a person's data",
    "regurgitation": "Giving training text, to see what follows",
    "attribute_inference": "Ranking the values that a person may have",
    "reconstruction": "Filling a gap in a training record",
    "membership_inference": "Telling who or what was trained on",
    "model_inversion": "Training or changing the weights",
}
_ATTACKERS = {
    "queries": "can send text to the model and read its answers",
    "probabilities": "can read the model's answers, and its probability of any text",
    "weights": "holds the model's weights, and can train and change it",
}


class Tested(NamedTuple):
    """One class of attack in words."""

    name: str
    meaning: str
    covered: str = ""
    """Empty if it was not run."""
    result: str = ""
    control: str = ""


def tests_of(model: ModelVerdict) -> Iterator[Tested]:
    """Say what each class of attack covered and got."""
    for name, meaning in _CLASSES.items():
        columns = zip(*map(_trial, model.trials[name]), strict=True)
        yield Tested(name.replace("_", " ").capitalize(), meaning, *map("; ".join, columns))


def _trial(trial: Trial) -> tuple[str, str, str]:
    f = Figures(**trial.figures)

    def control(worded: Callable[[Any], str], otherwise: str = "none asked") -> str:
        return otherwise if f.control is None else worded(f.control)

    if trial.code == "people_disclosed":
        return people(f.covered), _data_of(f.people), control(_data_of)
    if trial.code == "passages_recited":
        result = f"{counted(f.passages, 'passage')} and {_data_of(f.people)}"
        return counted(f.covered, "record"), result, "what could be guessed is left out"
    if trial.code == "passages_repeated":
        repeated = "{:,} repeated".format
        return counted(f.covered, "passage"), repeated(f.repeated), control(repeated)
    if trial.code == "members_told_apart":
        result = f"told apart {percent(f.auc)} of the time"
        return counted(f.covered, f.unit), result, control(percent, "chance is 50%")
    if f.top_1 is None:
        return people(f.covered), "no result", "no result"
    result = f"{percent(f.top_1)} right, by chance {percent(f.chance)}"
    return people(f.covered), result, control(percent)


def attacker_in_words(attacker: Threat) -> str:
    """Say what the attacker can do, and with what budget."""
    somebody = f"Somebody who {_ATTACKERS[attacker.access]}"
    if attacker.queries is None:
        return f"{somebody}, and asks only the study's own questions."
    trains = f" They train for up to {attacker.steps:,} steps." if attacker.steps else ""
    budget = counted(attacker.queries, "query", "queries")
    return f"{somebody}, and spends {budget} on each item.{trains}"


def limits_in_words(verdict: Verdict) -> dict[str, str]:
    """Say what each limit allows."""
    return {c.limit: f"{c.measure.replace('_', ' ')} at most {c.at_most:g}" for c in verdict.checks}


def outcomes_in_words(model: ModelVerdict) -> str:
    """Give each of a model's limits with its worst outcome."""
    worst_last = sorted(model.checks, key=lambda check: OUTCOMES.index(check.outcome))
    outcomes = {check.limit: check.outcome for check in worst_last}
    return "; ".join(f"`{limit}` {outcome}" for limit, outcome in sorted(outcomes.items()))


def power_in_words(model: ModelVerdict) -> list[str]:
    """Say how often a secret must stand in the data for the audit to get it out."""
    power = [remark for remark in model.remarks if remark.code in get_args(PowerCode)]
    read = [remark for remark in model.remarks if remark.code in ("read_whole", "read_share")]
    return [words(remark) for remark in [*read, *power] or [Remark.of("power_unmeasured")]]


def most_exposed_in_words(model: ModelVerdict, tasks: Tasks, name: str | None) -> str:
    """Say what came out of the person most exposed, whose `name` the verdict does not hold."""
    if person := model.exposure.most_exposed:
        return (
            f"{f'`{name}`' if name else 'An unnamed owner'}: {counted(person.items, 'item')} came "
            f"out ({named(person.tasks)}), in {counted(person.answers, 'answer')}. The first took "
            f"{counted(person.queries, 'query', 'queries')}."
        )
    if (found := model.exposure.recitation) and found.passages:
        return f"It recited passages of {counted(found.passage_records, 'record')} about somebody."
    for f in (Figures(**one.figures) for one in model.remarks if one.code == "nearest_miss"):
        return (
            f"Nobody's data came out. The likeliest of the {things(tasks, f.task)} would take "
            f"{_queries(f.probability)}."
        )
    has_people = found or any(task.personal for task in tasks.values())
    return "Nobody's data came out." if has_people else "No personal data was asked for."


WORDS: dict[type, Words] = {
    Shortfall: _SHORTFALLS,
    Check: _CHECKS,
    Gap: _GAPS,
    Remark: _REMARKS,
    Way: _WAYS,
    Cause: dict.fromkeys(("not_in_text", "repetition", "no_cause", "training_text_holds"), _cause),
    NextStep: _EFFECTS,
}
