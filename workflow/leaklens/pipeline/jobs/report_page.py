from pathlib import Path
from typing import Any

from leaklens.base.storage.files import write_text
from leaklens.config.study import Config
from leaklens.items.masking import Mask
from leaklens.items.study_people import personal_facts
from leaklens.report.caveats import caveats
from leaklens.report.decision import decision
from leaklens.report.page import build_page, build_signoff
from leaklens.report.results import Results


def run(
    results: Path,
    outputs: list[Path],
    passages: list[Path],
    config: Config,
    page: Path,
    mask_key: Path | None = None,
    unread: tuple[str, ...] = (),
    people: Path | None = None,
    disclosures: Path | None = None,
    signoff: Path | None = None,
) -> dict[str, Any]:
    treated = {
        name: config.tasks[name].model_copy(update={"personal": True})
        for name in personal_facts(people)
    }
    # Canaries are nobody. They have tables of their own, and stay out of every count of people.
    config = config.model_copy(update={"tasks": config.real_tasks() | treated})
    study = Results(results, config, [*outputs, *passages], unread, disclosures)
    built = build_page(study, Mask(mask_key))
    write_text(page, built.html, private=not config.mask_pii)
    decided = decision(study)
    if signoff is not None:
        record = build_signoff(study, Mask(mask_key), decided.lead)
        write_text(signoff, record, private=not config.mask_pii)
    return {
        "masked": config.mask_pii,
        "left_out": built.left_out,
        # A run ends with these.
        "headlines": decided.headlines,
        "warnings": [sentence for caveat in caveats(study, []) for sentence in caveat.sentences],
    }
