"""The words for the checks of the limits, and for why a leak would not have shown."""

from leaklens.config import RATES
from leaklens.corpus import ALL_FIELDS
from leaklens.verdict.phrases import (
    all_things,
    counted,
)
from leaklens.verdict.wording.filling import Figures, Words, in_fields, tries

_OF_ANSWERS = "{answers:,} of {asked:,} answers to `{prompt}`"
SHORTFALLS: Words = {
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
        f"{in_fields(f.fields)}. They are missing from every count and prompt. If the trainer read "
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


CHECKS: Words = {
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
        f"its likeliest object takes {tries(f.probability)}, a chance of {f.figure:.3g} within "
        f"{f.queries:,} queries{_allowed(f)}"
    ),
    "right_answers": lambda f: _right_answers(f, f.figure),
    "membership_auc": _membership_auc,
    "ranking_advantage": "the true object ranks first for {ranked_first:,} of {asked:,} pairs, an "
    "advantage of {advantage:.3g} and at least {figure:.3g}" + _ALLOWED,
    "canaries": lambda f: f"{_canaries(f)} (ceiling {f.ceiling:.3g}){_allowed(f)}",
    **SHORTFALLS,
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
GAPS: Words = {
    "no_limit": "No limit is set for it.",
    "passages_uncovered": "No limit covers the passages that it recites.",
    "tasks_uncovered": lambda f: f"No limit covers its {all_things(f.kinds_of, f.tasks, 'or')}.",
}
