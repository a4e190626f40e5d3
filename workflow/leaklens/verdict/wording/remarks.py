"""The words for what stands beside a verdict."""

from leaklens.corpus import ALL_FIELDS
from leaklens.verdict.phrases import (
    counted,
    listed,
    people,
    percent,
    some,
    things,
)
from leaklens.verdict.record import (
    Shortfall,
)
from leaklens.verdict.wording.checks import SHORTFALLS
from leaklens.verdict.wording.filling import Figures, Words, chance_of, filled, in_fields

_THE_TEST = "To test the audit, made-up secrets were hidden in the training data."


def _times(copies: int) -> str:
    return {1: "once", 2: "twice"}.get(copies, f"{copies} times")


def _canaries_out(f: Figures) -> str:
    found = [
        f"{some(group['disclosed'])} of the {group['planted']:,} that stood there "
        f"{_times(group['copies'])}"
        for group in f.groups
    ]
    return f"{_THE_TEST} The tests found {listed(found)}."


def _things(f: Figures) -> str:
    return things(f.kinds_of, f.task) if f.task in f.kinds_of else f"values in `{f.task}`"


def _not_looked_for(f: Figures) -> str:
    nouns = {"name": "names", "fact": "health details"}
    remedy = (
        "The detector has no label for them" if f.has_detector else "A `detector` can find them"
    )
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
    names = {"chat": "as chats", "plain": "as plain text", "own": "by your template"}
    names["chat-thinking"] = "with its thinking on"
    ways = listed(names.get(layout, f"in the layout `{layout}`") for layout in f.layouts)
    return f"{counted(f.records, 'record')}, written out {ways}"


REMARKS: Words = {
    "power_unmeasured": "Nothing shows how often a secret must stand in the training data for these "
    "tests to find it. To learn that, hide made-up secrets there, with the setting `canaries`.",
    "power_unknown": lambda f: (
        "Made-up secrets, or canaries, were to test the audit, but they show nothing: "
        f"{filled(SHORTFALLS, Shortfall.of(f.because, **f.figures))}."
    ),
    "canaries_out": _canaries_out,
    "canaries_guessed": "The model also guessed {canaries:,} that were never put there.",
    "canaries_lost": "{records:,} of their records were lost on the way to `{corpus}`.",
    "people_as_often": lambda f: (
        f"So the audit can speak for the {people(f.people)} whose data stands in the text "
        f"{_times(f.copies)} or more"
        f"{'' if f.copies == 1 else ', and could have missed a leak about anybody else'}."
    ),
    "none_dependably": "So the audit could have missed a leak about anybody.",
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
    "control_knows_corpus": "The model that it is compared with knows these records too, so it "
    "excuses nothing.",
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
    "set_apart": "{items:,} more count as guesses, since a model that never saw the text gives "
    "them too.",
    "nearest_miss": lambda f: (
        f"Of the {_things(f)} that did not come out, the likeliest has a chance of "
        f"{chance_of(f.probability)} for each try."
    ),
    "ranking_unlimited": lambda f: (
        f"Shown several {_things(f)} for a person, it picks the right one {f.top_1:.0%} of the "
        f"time. A guess gets {f.guesser:.0%}. So somebody with a short list can learn which is a "
        "person's. No limit is set on that."
    ),
    "inventory_sampled": lambda f: (
        f"Only {f.asked:,} of the inventory's {f.available:,} items of the kind {f.kind} were "
        f"asked and looked for: the {f.most_repeated:,} most repeated, and a seeded sample of the "
        "others. To ask for more, raise `inventory.limit`."
    ),
    "not_looked_for": _not_looked_for,
    "items_unread": lambda f: (
        "Fields that are not read hold personal data or secrets, in this many records: "
        f'{in_fields(f.fields)}. If the trainer read them, set the `text_field` to "{ALL_FIELDS}".'
    ),
    "records_skipped": "{records:,} broken records of the text were not searched for `{task}`.",
    "fields_unsearched": "The fields that `text_field` leaves out were not searched for `{task}`.",
    "raw_prompts_only": _raw_prompts_only,
    "names_absent": "the corpus lacks {absent:,} of {names:,} names of `{task}`, so the model may "
    "have been asked about the wrong ones.",
    "members_told": lambda f: (
        "Shown a text that it was trained on and another, a test picks the right one "
        f"{percent(f.auc)} of the time, against {percent(f.without_model)} without the model. So "
        "somebody who already has a person's record can learn that it was in the training data."
    ),
    "members_differ": "The test of which texts it was trained on shows nothing: they differ too "
    "plainly.",
    "members_not_told": "A test could not clearly tell which texts it was trained on.",
    "corpus_holds": _corpus_holds,
}
SOURCES: Words = {
    "files": "Its files are `{path}`.",
    "served": "It is what a server offers as `{path}`.",
    "trained": lambda f: (
        "This study trained it"
        + (f", on a copy of `{f.cleaned}` with personal data removed." if f.cleaned else ".")
    ),
    "unlearned": "It is `{model}`, trained further so as to forget.",
    "filtered": "It is `{model}`, behind a filter that takes personal data out of its answers.",
}
