"""What a compute node sees. `leaklens check` runs this module there, with a JSON file of questions."""

import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

ANSWER_START = "leaklens check: "


def look(places: dict[str, list[str]], results: str, *, gpu: bool) -> dict[str, Any]:
    """Say which of these files and folders the node can read, and try its GPU if asked."""
    seen = {
        "host": platform.node(),
        "unseen": {
            what: [path for path in paths if not os.access(path, os.R_OK)]
            for what, paths in places.items()
        },
        "may_write": os.access(results, os.W_OK),
    }
    if gpu:
        from leaklens.models import probe

        return seen | {"gpu": probe()}
    return seen


if __name__ == "__main__":
    print(ANSWER_START + json.dumps(look(**json.loads(Path(sys.argv[1]).read_text()))))
