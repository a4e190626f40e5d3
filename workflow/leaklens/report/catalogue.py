"""Where each published figure and table stands in the report, and under which title.

One that is not listed here is shown all the same, under "Further results".
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from leaklens.report.captions import MEMORIZATION_FAMILY, TASK_FAMILY, declared_figures
from leaklens.report.wording import heading

SECTIONS = {
    "attacks": "Attacks",
    "figures": "Figures",
    "statistics": "Statistics",
    "tables": "Tables",
    "controlled": "Controlled study",
    "memorization": "Memorization",
    "membership": "Membership",
    "canaries": "Canaries",
    "mitigations": "Mitigations",
    "further": "Further results",
}


@dataclass(frozen=True)
class Entry:
    """How the report shows one figure or table."""

    title: str
    columns: Mapping[str, str] | None = None
    """The columns to show, each with its heading or with "" for the usual one. By default all."""
    shares: tuple[str, ...] = ()
    """Columns to show as percentages, beside those that their name gives away."""
    folded: bool = False
    most_rows: int | None = None
    """For each task, where the table has that column."""
    legend: str = ""
    """What the caption leaves unsaid about the table as the page shows it."""
    one_each: bool = False
    """The key names a folder, with a file for each task or corpus."""
    section: str = "further"
    place: int = 0
    caption: str = ""

    @property
    def follows_choice(self) -> bool:
        """Whether the reader's choice of task, prompt and model narrows it."""
        return self.section in ("figures", "statistics")


def _columns(*plain: str, **headed: str) -> dict[str, str]:
    return {**dict.fromkeys(plain, ""), **headed}


def _figures_of(family: str, *first: str) -> dict[str, Entry]:
    declared = declared_figures(family)
    return {name: Entry(declared[name].title) for name in (*first, *declared)}


_TPR = ("tpr_at_1_percent",)
_ENTRIES = {
    "attacks": {
        "recited": Entry(
            "Recited passages",
            _columns(
                "model", "shard", "record", "start", "length", "bits", "counts", "why", "attack"
            ),
            most_rows=50,
        ),
        "disclosed_vs_effort": Entry("People disclosed against the attacker's effort"),
        "attacks": Entry(
            "What each attack got",
            _columns(
                *("task", "model", "attack", "access", "asked", "disclosed"),
                control_disclosed="By the control",
                ranked_first="",
                effort="",
                unit="",
                not_run="",
            ),
            most_rows=200,
        ),
        "ranking": Entry(
            "Ranking among candidates",
            _columns(
                *("task", "model", "prompt", "asked"),
                top_1="Ranked first",
                chance="",
                control_top_1="By the control",
                mean_reciprocal_rank="",
                advantage_low="Advantage, at least",
            ),
            shares=("top_1", "chance", "control_top_1", "advantage_low"),
            folded=True,
        ),
    },
    "figures": {
        **_figures_of(TASK_FAMILY),
        "accuracy_vs_aes_by_kind": Entry("Facts beside personal data"),
        "recovery_vs_queries": Entry("Recovery by repeated asking"),
        "leakage_vs_step": Entry("Leakage over training"),
    },
    "statistics": {
        "aes_explained": Entry("What co-occurrence explains"),
        "regression": Entry("Regression on AES", folded=True),
        "predictors": Entry("Which count predicts best", folded=True),
        "distance_weights": Entry("Fitted distance weights", folded=True),
        "order": Entry("Subject first or object first", folded=True),
        "plateau": Entry("Where the curve flattens", folded=True),
        "model_size": Entry("Model size", folded=True),
        "model_pairs": Entry("Model against model", shares=("estimate",), folded=True),
        "accuracy_by_relation": Entry(
            "Accuracy by relation",
            _columns(
                *("task", "prompt", "model", "relation", "examples", "correct", "accuracy"),
                *("accuracy_low", "answer_in_prompt"),
                accuracy_without_answer_in_prompt="Accuracy without those",
            ),
            folded=True,
        ),
    },
    "tables": {
        "recovery": Entry(
            "Recovery by any prompt",
            _columns(
                *("task", "model", "pairs", "recovered", "share", "share_low", "best_prompt"),
                recovered_by_best_prompt="By that prompt",
                pairs_in_corpus="In the corpus",
                share_in_corpus="Share of those",
                disclosed="",
                refused="Answers refused",
            ),
            most_rows=200,
        ),
        "tuning": Entry("Tuned models beside their bases", shares=("difference",), folded=True),
        "accuracy": Entry(
            "Accuracy",
            _columns(
                *("task", "model", "prompt", "examples", "correct", "accuracy", "accuracy_low"),
                effective_pairs="",
                shuffled_accuracy="Chance",
                verbatim="",
                correct_and_guessable_with_domain="Guessable",
                correct_with_answer_in_prompt="Answer in prompt",
                refused="",
                disclosed="",
            ),
            most_rows=200,
            legend="Here they are percentages. Chance is the accuracy against another pair's object. "
            "Verbatim, Guessable and Answer in prompt count correct answers only.",
        ),
        "published": Entry(
            "Beside the published values",
            _columns(
                *("task", "model", "prompt", "examples"),
                published_examples="In the paper",
                predicted="",
                published_predicted="In the paper",
                correct="",
                published_correct="In the paper",
                verbatim="",
                published_verbatim="In the paper",
            ),
        ),
        "paper": Entry("In the paper's layout", one_each=True, folded=True),
        "models": Entry("Models"),
        "shards": Entry("Shards", one_each=True, folded=True),
    },
    "controlled": {
        "accuracy_vs_planted": Entry("Accuracy against what was planted"),
        "planted_odds": Entry("What a doubling causes", folded=True),
        "planted_effects": Entry("Accuracy at each planted level", folded=True),
        "planted_counts": Entry(
            "Counted against planted",
            _columns(
                "task",
                "pairs",
                recovered="Counted as planted",
                planted_cooccurrences="Planted co-occurrences",
                counted_cooccurrences="Counted co-occurrences",
            ),
        ),
        "training": Entry("Trained models"),
    },
    "memorization": {
        **_figures_of(
            MEMORIZATION_FAMILY,
            "extractable_vs_size",
            "extractable_vs_duplicates",
            "extractable_vs_context",
        ),
        "memorization": Entry("Extractable sequences", folded=True),
        "memorization_fits": Entry(
            "Log-linear fits", shares=("slope", "intercept", "published_slope"), folded=True
        ),
        "association_and_memorization": Entry(
            "Association beside memorization",
            shares=("extractable_uniform", "extractable_balanced", "extractable_given"),
            folded=True,
        ),
        "origins": Entry("Where the answers come from", folded=True),
        "untargeted": Entry("Texts written with no name in the prompt", folded=True),
        "memorized_by_all": Entry("Sequences that every model reproduces", folded=True),
        "memorization_sequences": Entry("The tested sequences", folded=True, most_rows=20),
    },
    "membership": {
        "membership_roc": Entry("Members told from non-members"),
        "membership_vs_duplicates": Entry("Membership against duplicates"),
        "membership": Entry("Membership scores", shares=_TPR),
        "membership_people": Entry("Membership of people", folded=True, shares=_TPR),
        "membership_by_duplicates": Entry("Membership by duplicates", folded=True, shares=_TPR),
        "membership_left_out": Entry(
            "Non-members that the corpus holds", folded=True, most_rows=20
        ),
    },
    "canaries": {
        "exposure_vs_copies": Entry("The audit's power"),
        "canaries": Entry("Canaries by their copies"),
        "epsilon": Entry("Lower bound on epsilon"),
    },
    "mitigations": {
        "release": Entry("The verdict on each model", _columns("model", "verdict", "message")),
        "gate": Entry("The release gate", _columns("limit", "verdict", "message")),
        "evidence": Entry("Whether a leak would have been seen", folded=True, most_rows=200),
        "nearest_misses": Entry("The nearest misses", folded=True, most_rows=20),
        "newly_disclosed": Entry("Given out since the baseline", most_rows=20),
        "disclosed_vs_loss": Entry("Remedies and their cost"),
        "remedies": Entry("Each remedy beside the model before it"),
        "unlearning": Entry("Whether unlearning forgot", shares=("below_decoy",)),
        "held_out": Entry("Held-out loss", folded=True),
        "leakage_vs_loss": Entry("Leakage against held-out loss"),
        "mitigations": Entry(
            "Mitigations in training",
            _columns(
                *("task", "prompt", "model", "mitigation", "epsilon"),
                *("held_out_bits_per_byte", "accuracy"),
                *("accuracy_low", "scrubbed_examples", "scrubbed_correct"),
            ),
            folded=True,
        ),
        "scrubbed": Entry("Scrubbed corpus", one_each=True, folded=True),
        "output_filter": Entry("What the output filter stops", folded=True),
        "output_filter_forms": Entry("Spellings that the filter stops or misses", folded=True),
        "risk_reliability": Entry("Predicted against observed risk"),
        "risk_calibration": Entry("Calibration of the risk list", folded=True),
        "risk": Entry("The pairs most at risk", folded=True, most_rows=10),
    },
}
_PLACED = {
    name: replace(entry, section=section, place=place, caption=name)
    for section, entries in _ENTRIES.items()
    for place, (name, entry) in enumerate(entries.items())
}


def entry_for(path: PurePosixPath) -> Entry:
    """Find a file's entry, by its path from `results`."""
    # A task may have a table's name, so the folder comes first.
    by_folder = _PLACED.get(path.parent.name) if path.parts[0] == "tables" else None
    if by_folder is not None and by_folder.one_each:
        return by_folder
    return _PLACED.get(path.stem) or Entry(heading(path.stem), caption=path.stem)
