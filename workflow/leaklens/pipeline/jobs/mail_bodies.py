from pathlib import Path
from typing import Any

from leaklens.corpus.mail.bodies import write_bodies


def run(mail: Path, shard: Path) -> dict[str, Any]:
    return write_bodies(mail, [shard])
