from pathlib import Path
from typing import Any

from leaklens.remedies.scrubbing.duplicates import REPEATS, find_repeats


def run(digests: list[Path], repeats: Path) -> dict[str, Any]:
    found = find_repeats(digests)
    REPEATS.write(found, repeats)
    return {"repeated_documents": len(found)}
