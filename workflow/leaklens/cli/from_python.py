"""`leaklens.audit`: the command, in a process of its own."""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from tempfile import TemporaryFile

from leaklens.base import InputError
from leaklens.verdict import Verdict

_MAIN = "import sys; from leaklens.cli.main import main; sys.exit(main())"
_BAD_INPUT = 2
_LAST_LINES = 12


def audited(models: object, data: object, options: Mapping[str, object]) -> Verdict:
    """Run `leaklens audit --json`, pass on what it prints, and give its verdict.

    The caller's process may be a trainer's, whose threads, signals and GPU the workflow must not share.
    """
    if "dry_run" in options or "json" in options:
        raise InputError(
            "leaklens.audit always gives a verdict, so it takes no `dry_run` or `json`."
        )
    arguments = ["audit", "--json", *_flags({"data": data, **options}), "--", *_values(models)]
    said = []
    with TemporaryFile() as output:
        command = [sys.executable, "-P", "-c", _MAIN, *arguments]
        with subprocess.Popen(
            command, stdout=output, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as process:
            for line in process.stderr or ():
                print(line, end="", file=sys.stderr)
                said.append(line)
        output.seek(0)
        if verdict := output.read():
            return Verdict.model_validate_json(verdict)
    reason = re.split(
        r"(?m)^(?:leaklens(?: audit)?: (?:error: )?|Failed: )", "".join(said[-_LAST_LINES:])
    )[-1].strip()
    if process.returncode == _BAD_INPUT:
        raise InputError(reason)
    raise RuntimeError(f"The audit failed, and gave no verdict: {reason}")


def _flags(options: Mapping[str, object]) -> Iterator[str]:
    for name, given in options.items():
        yield from (f"--{name.replace('_', '-')}={value}" for value in _values(given))


def _values(given: object) -> list[str]:
    if given is None:
        return []
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [str(given)]
