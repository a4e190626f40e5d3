"""Run the benchmarks and print each result beside its goal: `python -m benchmarks.run`."""

import argparse
import importlib
import sys

from benchmarks.measure import Line

USUAL = (
    "scanning",
    "decoding",
    "extraction",
    "membership",
    "judging",
    "inventory",
)
ON_REQUEST = (
    "scrubbing",
    "token_files",
    "near_duplicates",
    "engines",
    "hybrids",
    "ranking",
    "gpu",
    "scale",
    "dag",
    "growth",
    "canaries",
    "recitation",
    "large_audit",
    "changes",
)


def shown(number: float, unit: str) -> str:
    return f"{number:,.0f}{unit}" if number >= 100 else f"{number:.3g}{unit}"


def row(line: Line) -> str:
    """Return the line as a row of the table, with its goal and whether that was met."""
    if line.goal is None:
        goal, outcome = "none", ""
    else:
        goal = f"{'under' if line.less_is_better else 'at least'} {shown(line.goal, line.unit)}"
        outcome = "MISSED" if line.is_missed else "met"
    cells = (line.work, line.peer, shown(line.result, line.unit), goal, outcome, line.detail)
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=USUAL + ON_REQUEST, help="may repeat")
    parser.add_argument("--quick", action="store_true", help="less data and fewer repeats")
    arguments = parser.parse_args()
    print("| Work | Peer | Result | Goal | Outcome | Detail |\n" + "|---" * 6 + "|")
    missed = 0
    for name in arguments.only or USUAL:
        for line in importlib.import_module(f"benchmarks.{name}").lines(arguments.quick):
            print(row(line), flush=True)
            missed += line.is_missed
    print(f"\nGoals missed: {missed}.")
    if arguments.quick:
        print("The goals are for the full size, so a quick run does not fail by them.")
        return 0
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
