"""`leaklens init`: a folder from which `leaklens run` completes the demo."""

import shlex
from pathlib import Path

from leaklens.base import InputError
from leaklens.base.locations import DEMO_CONFIG, SHIPPED_SITE
from leaklens.base.storage import write_text

_SITE_KEY = "\n# Your cluster, for `leaklens run --profile slurm`.\nsite: site.yaml\n"
_IGNORED = "# These hold personal data in clear, or are large.\nresults/\nresources/\n.snakemake/\n"


def write_starter(folder: Path) -> str:
    """Write the starter's files into a folder, and give what to tell the user."""
    files = {
        folder / "config.yaml": DEMO_CONFIG.read_text(encoding="utf-8") + _SITE_KEY,
        folder / "site.yaml": SHIPPED_SITE.read_text(encoding="utf-8"),
    }
    for path in files:
        if path.exists():
            raise InputError(f"{path} is already there. Choose another folder, or move it away.")
    if not (folder / ".gitignore").exists():
        files[folder / ".gitignore"] = _IGNORED
    for path, text in files.items():
        write_text(path, text)
    go_there = f"cd {shlex.quote(str(folder))} && " if folder != Path() else ""
    return (
        f"Wrote {folder / 'config.yaml'}. As it stands it is the demo:\n"
        f"  {go_there}leaklens run\n"
        "To start from a model and its training file instead, let this write the config:\n"
        "  leaklens audit MODEL --data FILE\n"
        f"Every key is in {DEMO_CONFIG.with_name('README.md')}."
    )
