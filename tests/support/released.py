"""The releases, as makers of stored results."""

import io
import subprocess
import tarfile
from pathlib import Path

COMMITS = ("dd93d1f", "8c17e09", "b5b2e65")
COMMIT = COMMITS[0]
_ROOT = Path(__file__).parents[2]


def in_history():
    command = ["git", "-C", _ROOT, "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    return (_ROOT / ".git").exists() and not subprocess.run(command, capture_output=True).returncode


def checkout(folder, commit=COMMIT):
    """Unpack the release. Put `folder / "workflow"` on PYTHONPATH to import its library."""
    archive = subprocess.run(
        ["git", "-C", _ROOT, "archive", commit], capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return Path(folder)
