"""Run one job: job.py PACKAGE LOG, with the request on standard input.

The library is loaded from the folder that planned the job. A conda environment need not have it
installed, and another installed version cannot stand in for it.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

package, log_file = map(Path, sys.argv[1:])
spec = importlib.util.spec_from_file_location("leaklens", package / "__init__.py")
assert spec is not None and spec.loader is not None
sys.modules["leaklens"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["leaklens"])
runner = importlib.import_module("leaklens.execution.runner")
sys.exit(runner.main(sys.stdin.buffer.read().decode(), log_file))
