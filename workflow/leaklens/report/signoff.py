"""signoff.html: a record of a few printed pages, for whoever signs a release."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from leaklens.items import Mask
from leaklens.items.kinds import KINDS
from leaklens.report.findings.remedies import HEADINGS, remedies
from leaklens.report.origins import corpus_hashes, one_hash
from leaklens.verdict import RELEASE, Person, Results, first_screen, named, paragraph_on, signing

_MOST_MODELS = 3


def signoff(results: Results, mask: Mask) -> dict[str, Any]:
    """Return what the template shows: the stored verdict in words, and the hashes behind it."""
    verdict, models = results.verdict, results.verdict.models
    # What may go out matters most to whoever signs.
    ranked = sorted(models, key=lambda n: (not models[n].required, models[n].verdict != RELEASE))
    rows: list[tuple[str, str, str]] = [
        (n, models[n].verdict, signing.outcomes_in_words(models[n])) for n in ranked
    ]
    rows += [(name, "control", "") for name in results.config.models if name not in models]
    audited = []
    for name in ranked[:_MOST_MODELS]:
        model = models[name]
        person = _name_of(model.exposure.most_exposed, results, mask)
        audited.append(
            {
                "paragraph": paragraph_on(verdict, name),
                "verdict": model.verdict,
                "tests": list(signing.tests_of(model)),
                "worst": signing.most_exposed_in_words(model, verdict.tasks, person),
            }
        )
    return {
        "hash": sha256(verdict.text.encode()).hexdigest(),
        "screen": first_screen(verdict),
        "has_limits": bool(verdict.checks),
        "models": [(verdict.titles.get(n, n), *row, _weights(results, n)) for n, *row in rows],
        "corpora": list(_data(results)),
        "attacker": signing.attacker_in_words(verdict.attacker),
        "limits": signing.limits_in_words(verdict),
        "audited": audited,
        "others": ranked[_MOST_MODELS:],
        "remedy_headings": HEADINGS,
        "remedies": remedies(results),
    }


def _data(results: Results) -> Iterator[dict[str, Any]]:
    """List each text that was searched or trained on, with the models that learned from it."""
    searched = {row["corpus"]: row for row in corpus_hashes(results)}
    learned = {name: model.trained_on.corpora for name, model in results.verdict.models.items()}
    for corpus in dict.fromkeys([*searched, *(one for own in learned.values() for one in own)]):
        models = [name for name, own in learned.items() if corpus in own]
        known = searched.get(corpus, {})
        yield {
            "corpus": corpus,
            "models": named(models) if models else "None of these models",
            "records": f"{known['documents']:,}" if known else "Not counted",
            "sha256": known.get("sha256", "Not known"),
        }


def _name_of(person: Person | None, results: Results, mask: Mask) -> str | None:
    if person is None:
        return None
    name = results.judged.filter(task=person.tasks[0], pair_id=person.pair_id)["subject"][0]
    return mask.subject(KINDS["fact:personal"], name) if name else None


def _weights(results: Results, model: str) -> str:
    inner = results.config.unfiltered(model)
    cards = (
        j.notes for j in results.jobs if j.job == "fetch_model" and j.wildcards["model"] == inner
    )
    hashes = [hashed for card in cards for hashed in card["weights"].values()]
    return one_hash(hashes) if hashes else "None: its files were not at hand"
