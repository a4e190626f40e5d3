from pathlib import Path
from typing import Any

from leaklens.base.downloads import download


def run(address: str, sha256: str | None, private: bool, target: Path) -> dict[str, Any]:
    return download(address, target, sha256=sha256, private=private)
