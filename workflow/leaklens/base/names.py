"""Names and paths that become part of file names, and so of Snakemake's patterns."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

NAME_PATTERN = r"\w[\w.+-]*"
MAX_NAME_LENGTH = 80
DOWNLOAD_PREFIX = "download:"


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name) or len(name) > MAX_NAME_LENGTH:
        suggestion = re.sub(r"[^\w.+-]+", "-", name).strip(".+-")[:MAX_NAME_LENGTH] or "main"
        raise ValueError(
            f"a name becomes a file's name, so it holds up to {MAX_NAME_LENGTH} letters, digits "
            f"and . _ + - only. Call it `{suggestion}`, say"
        )
    return name


def _check_written_path(path: str) -> str:
    if "{" in path or "}" in path:
        raise ValueError("Snakemake takes braces for wildcards. Choose a path without them")
    return path


Name = Annotated[str, AfterValidator(_check_name)]
WrittenPath = Annotated[str, Field(min_length=1), AfterValidator(_check_written_path)]
