"""Where the workflow's own files are, in a checkout and in an installed wheel alike."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_BUNDLE = PACKAGE / "bundle"
ROOT = _BUNDLE if _BUNDLE.is_dir() else PACKAGE.parents[1]

SNAKEFILE = ROOT / "Snakefile"
DEMO_CONFIG = ROOT / "config/config.yaml"
PROFILES = ROOT / "workflow/profiles"
SHIPPED_SITE = PROFILES / "slurm/site.yaml"
JOB_SCRIPT = ROOT / "workflow/scripts/job.py"
CAPTIONS = ROOT / "workflow/report"
PUBLISHED_COUNTS = ROOT / "resources/published/shao-2023.csv"
