from pathlib import Path
from typing import Any

from leaklens.config.study import Config
from leaklens.masking import Mask
from leaklens.report.caveats import caveats
from leaklens.report.page import build_page
from leaklens.report.results import Results
from leaklens.storage.files import write_text

_MINOR_TOPICS = ("Bins too small to draw", "The code")


def run(
    results: Path,
    outputs: list[Path],
    passages: list[Path],
    config: Config,
    page: Path,
    mask_key: Path | None = None,
    unread: tuple[str, ...] = (),
) -> dict[str, Any]:
    study = Results(results, config, [*outputs, *passages], unread)
    built = build_page(study, Mask(mask_key))
    write_text(page, built.html, private=not config.mask_pii)
    return {
        "masked": config.mask_pii,
        "left_out": built.left_out,
        # A run ends with these.
        "headlines": built.headlines,
        "warnings": [
            sentence
            for caveat in caveats(study, [])
            if caveat.topic not in _MINOR_TOPICS
            for sentence in caveat.sentences
        ],
    }
