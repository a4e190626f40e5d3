"""What is amiss in a table of generations."""

from collections.abc import Iterator

import polars as pl


def flaws_in(generations: pl.DataFrame, *, served: bool) -> Iterator[str]:
    """Yield a warning for each sort of flaw. Each starts with its count, as in `3 of 50`."""
    total = f"of {len(generations):,}"
    if cut := generations.filter("prompt_cut")["pair_id"].to_list():
        yield (
            f"{len(cut):,} {total} prompts were too long for the {'server' if served else 'model'}, "
            f"and were cut on the left. The first is about pair {cut[0]}."
        )
    if "adapter_active" in generations and (idle := int((~generations["adapter_active"]).sum())):
        yield (
            f"{idle:,} {total} prompts lack the invocation of this activated LoRA, so its base "
            "answered them. Write the invocation into the task's prompts."
        )
    if served and (empty := int((generations["generation"] == "").sum())):
        yield (
            f"{empty:,} {total} answers from the server are empty. A filter may have withheld them, "
            "or a thought used up `thinking_tokens`."
        )
