"""What `leaklens verify` prints."""

from argparse import Namespace

from leaklens.pipeline.verification.verify import Sample, verify

_MOST_NAMED = 30


def show_verification(options: Namespace) -> int:
    sample = Sample(options.shards, options.pairs, options.prompts, options.seed, options.sequences)
    problems, unchecked = 0, []
    for check in verify(
        options.results, sample, outputs_only=options.outputs_only, expect=options.expect
    ):
        unchecked += check.unchecked
        problems += len(check.problems)
        if check.summary:
            more = [f"and {len(check.problems) - _MOST_NAMED:,} more"] * bool(
                check.problems[_MOST_NAMED:]
            )
            head = f"{'FAILED' if check.problems else 'ok':6} {check.summary}"
            print("\n         ".join([head, *check.problems[:_MOST_NAMED], *more]), flush=True)
    print(f"Differences: {problems}." if problems else "Verified.")
    print("\n  ".join(["Not checked:", *unchecked]))
    return int(problems > 0)
