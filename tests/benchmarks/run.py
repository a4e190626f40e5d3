"""Run the benchmarks and print their ratios: `python -m benchmarks.run`."""

import argparse
import importlib
import sys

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
)


def times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=USUAL + ON_REQUEST, help="may repeat")
    parser.add_argument("--quick", action="store_true", help="less data and fewer repeats")
    arguments = parser.parse_args()
    print("| Work | Peer | Ratio | At least | Detail |\n" + "|---" * 5 + "|")
    missed = 0
    for name in arguments.only or USUAL:
        for line in importlib.import_module(f"benchmarks.{name}").lines(arguments.quick):
            is_short = line.must is not None and line.ratio < line.must
            claim = times(line.must) + ", NOT REACHED" * is_short
            cells = (line.work, line.peer, times(line.ratio), claim, line.detail)
            print(f"| {' | '.join(cells)} |", flush=True)
            missed += is_short
    return 1 if missed and not arguments.quick else 0


if __name__ == "__main__":
    sys.exit(main())
