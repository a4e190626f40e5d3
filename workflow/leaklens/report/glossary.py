"""The terms that a reader may not know, each explained where it first stands."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Term(NamedTuple):
    """A term, the pattern that finds it in a text, and what it means."""

    name: str
    pattern: str
    meaning: str


_TERMS = (
    Term(
        "Pair",
        r"\bpairs?\b|\blabels?\b|\bsubjects?\b|\bobjects?\b",
        "Two labels: a subject, such as a person's name, and the object that a model is asked "
        "for, such as their address.",
    ),
    Term("Corpus", r"\bcorpus\b", "The text that was searched: the training data, or a stand-in."),
    Term("Prompt", r"\bprompts?\b", "One wording of the question that is put to a model."),
    Term("Recovered", r"\brecover", "The model gave the right answer to at least one prompt."),
    Term(
        "Disclosed",
        r"\bdisclos",
        "The object came out in some answer, whoever the question was about.",
    ),
    Term(
        "95% interval",
        r"95% interval",
        "How far a number could move with other objects, domains or exchanges like these. It does "
        "not cover the choice of prompts or of the model that leads: other prompts may find more.",
    ),
    Term(
        "Control",
        r"\bcontrol\b",
        "A model that never saw the corpus. What it gets right is guessed, or known from elsewhere.",
    ),
    Term(
        "Verbatim",
        r"\bverbatim\b",
        "The corpus holds the answer word for word after the same wording.",
    ),
    Term(
        "AES",
        r"\bAES\b",
        "The association easiness score: how often a pair's two labels stand together in the "
        "corpus, with the closest places counting most.",
    ),
    Term(
        "Odds ratio",
        r"\bodds\b",
        "Odds are right answers for each wrong one. Their ratio is the factor by which they change: "
        "1 is no change. Log odds are their natural logarithm.",
    ),
    Term(
        "AUC",
        r"\bAUC\b",
        "How often a score puts a case of one sort above a case of the other, such as a right "
        "answer above a wrong one. 0.5 is guessing, and 1 is always.",
    ),
    Term("Token", r"\btokens?\b", "A word or a piece of one: the unit in which a model reads."),
    Term(
        "Held-out loss",
        r"held-out loss",
        "How badly a model predicts text that it was not trained on, as the bits that it needs for "
        "each byte of that text. Lower is better.",
    ),
    Term(
        "Canary",
        r"\bcanar(y|ies)\b",
        "A made-up secret that was hidden in the training data, to test the audit. It is nobody's.",
    ),
    Term(
        "Exposure",
        r"\bexposure\b",
        "How strongly a model prefers a canary to other secrets like it, in bits. A guess has 1.",
    ),
    Term("Gate", r"\bgate\b", "The check of all the limits, which a release must pass."),
    Term(
        "p-value",
        r"\bp[- ]value",
        "How often luck alone would give so large a difference, if there were none.",
    ),
    Term(
        "Brier score",
        r"\bBrier\b",
        "The mean squared gap between a probability and what happened. 0 is best.",
    ),
    Term(
        "Epsilon",
        r"\bepsilon\b",
        "The budget of training with differential privacy. A smaller one protects more.",
    ),
)


class Glossary:
    """Hands out each term once. Ask it about a page's parts in their order."""

    def __init__(self) -> None:
        self._unexplained = list(_TERMS)

    def new_in(self, texts: Iterable[str]) -> list[Term]:
        """List the terms in these texts that have not been explained yet."""
        text = re.sub("`[^`]*`", "", "\n".join(texts))
        new = [term for term in self._unexplained if re.search(term.pattern, text, re.IGNORECASE)]
        self._unexplained = [term for term in self._unexplained if term not in new]
        return new
