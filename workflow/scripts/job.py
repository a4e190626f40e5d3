"""Run one job: job.py MODULE REQUEST [LOG], as `snakemake -n -p` shows it.

Under a debugger, as in `python -m pdb job.py ...`, an error stops there and not in the log.

The library is loaded from beside this script. A conda environment need not have it installed, and
another installed version cannot stand in for it.
"""

import gc
import importlib
import importlib.util
import sys
from pathlib import Path

# Searching torch's and transformers' objects for cycles takes a third of a short job's time, while
# they are imported and again at exit.
gc.set_threshold(50_000)

workflow = Path(__file__).resolve().parents[1]
# A wheel has the workflow inside the package, and a checkout the package inside the workflow.
package = workflow / "leaklens" if (workflow / "leaklens").is_dir() else workflow.parents[1]
spec = importlib.util.spec_from_file_location("leaklens", package / "__init__.py")
assert spec is not None and spec.loader is not None
sys.modules["leaklens"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["leaklens"])
status = importlib.import_module("leaklens.execution.runner").from_command_line(sys.argv[1:])
gc.freeze()
sys.exit(status)
