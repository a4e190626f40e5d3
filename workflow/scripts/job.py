"""Run one job: job.py PACKAGE LOG, with the request on standard input.

The library is loaded from the folder that planned the job. A conda environment need not have it
installed, and another installed version cannot stand in for it.
"""

import gc
import importlib
import importlib.util
import sys
from pathlib import Path

# Searching torch's and transformers' objects for cycles takes a third of a short job's time, while
# they are imported and again at exit.
gc.set_threshold(50_000)

package, log_file = map(Path, sys.argv[1:])
spec = importlib.util.spec_from_file_location("leaklens", package / "__init__.py")
assert spec is not None and spec.loader is not None
sys.modules["leaklens"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["leaklens"])
runner = importlib.import_module("leaklens.execution.runner")
status = runner.main(sys.stdin.buffer.read().decode(), log_file)
gc.freeze()
sys.exit(status)
