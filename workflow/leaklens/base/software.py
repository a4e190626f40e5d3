"""Which code is running."""

import json
import os
import platform
import subprocess
import sys
from importlib import metadata

from leaklens.base.locations import ROOT

VERSION = "0.2.0"
"""Not from the installed metadata, which a `git pull` leaves behind and a conda job lacks."""

# The distributions that can move a result, by the names that they are imported under.
_SAME_NAME = (
    *("accelerate", "matplotlib", "msgspec", "numba", "numpy", "opacus", "polars", "pyarrow"),
    *("pydantic", "safetensors", "scipy", "seaborn", "tokenizers", "torch", "transformers"),
    "zstandard",
)
_DISTRIBUTIONS = {"ahocorasick": "pyahocorasick", **{name: name for name in _SAME_NAME}}
BUILT_FROM = ROOT / "built_from.json"
"""Written into a wheel as it is built."""


def package_versions(*, only_imported: bool) -> dict[str, str]:
    """The versions of Python and of the packages that can move a result."""
    names = [
        name
        for module, name in _DISTRIBUTIONS.items()
        if module in sys.modules or not only_imported
    ]
    versions = {"python": platform.python_version(), "leaklens": VERSION}
    if image := os.environ.get("APPTAINER_NAME"):
        versions["container"] = image
    for name in sorted([*names, *([] if only_imported else ["snakemake"])]):
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions


def code_state() -> dict[str, str | bool | None]:
    """The commit, and whether the files differ from it. Null where that cannot be known."""
    if (ROOT / ".git").exists():
        changes = _git("status", "--porcelain", "--", "Snakefile", "workflow", "envs", "resources")
        dirty = None if changes is None else bool(changes)
        return {"commit": _git("rev-parse", "HEAD"), "dirty": dirty}
    if BUILT_FROM.exists():
        return dict(json.loads(BUILT_FROM.read_text()))
    return {"commit": None, "dirty": None}


def _git(*arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-C", str(ROOT), *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
