"""signoff.html: a record of two or three printed pages, for whoever signs a release."""

from typing import Any

from leaklens.items import Mask
from leaklens.items.kinds import KINDS
from leaklens.report.findings.remedies import remedies
from leaklens.report.origins import corpus_hashes, one_hash
from leaklens.verdict import RELEASE, Person, Results, wording

_MOST_MODELS = 3


def signoff(results: Results, mask: Mask) -> dict[str, Any]:
    """Return what the template shows: the stored verdict in words, and the hashes behind it."""
    verdict, models = results.verdict, results.verdict.models
    # What may go out matters most to whoever signs.
    ranked = sorted(models, key=lambda n: (not models[n].required, models[n].verdict != RELEASE))
    rows: list[tuple[str, str, str]] = [
        (n, models[n].verdict, wording.outcomes_in_words(models[n])) for n in ranked
    ]
    rows += [(name, "control", "") for name in results.config.models if name not in models]
    audited = []
    for name in ranked[:_MOST_MODELS]:
        model = models[name]
        person = _name_of(model.exposure.most_exposed, results, mask)
        audited.append(
            {
                "name": name,
                "verdict": model.verdict,
                "tests": list(wording.tests_of(model)),
                "worst": wording.most_exposed_in_words(model, verdict.tasks, person),
                "power": wording.power_in_words(model),
            }
        )
    return {
        "lead": wording.first_screen(verdict).lead,
        "models": [(*row, _weights(results, row[0])) for row in rows],
        "corpora": corpus_hashes(results),
        "attacker": wording.attacker_in_words(verdict.attacker),
        "limits": wording.limits_in_words(verdict),
        "audited": audited,
        "others": ranked[_MOST_MODELS:],
        "remedies": remedies(results),
        "caveats": [wording.words(caveat) for caveat in verdict.caveats],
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
