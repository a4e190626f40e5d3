"""What `leaklens verify` prints."""

from argparse import Namespace

from leaklens.pipeline import Sample, verify

_MOST_NAMED = 30


def show_verification(options: Namespace) -> int:
    """Print each check as it ends, and return 1 if any found a difference."""
    sample = Sample(options.shards, options.pairs, options.prompts, options.seed, options.sequences)
    problems, unchecked = 0, []
    for check in verify(
        options.results, sample, outputs_only=options.outputs_only, expect=options.expect
    ):
        unchecked += check.unchecked
        problems += len(check.problems)
        if check.summary:
            head = f"{'FAILED' if check.problems else 'ok':6} {check.summary}"
            lines = [head, *check.problems[:_MOST_NAMED]]
            if more := check.problems[_MOST_NAMED:]:
                lines.append(f"and {len(more):,} more")
            print("\n         ".join(lines), flush=True)
    print(f"Differences: {problems}." if problems else "Verified.")
    print("\n  ".join(["Not checked:", *unchecked]))
    return int(problems > 0)
