"""A prompt as a reader is shown it, with the subject's placeholder left in."""

from typing import Any

import polars as pl

from leaklens.attacks import template_for
from leaklens.config import PROMPT_PLACEHOLDER, Prompt
from leaklens.items.kinds import Kind
from leaklens.report.censor import Censor
from leaklens.verdict import counted


def question(prompt: Prompt, template: str) -> str:
    """Show a prompt on one line, or describe one that is corpus text."""
    if prompt.ranked and prompt.context:
        return "The corpus text round the object, with each candidate in its place"
    if prompt.context:
        return f"The {prompt.context:,} tokens of corpus text before a mention of the object"
    if prompt.own_text:
        return "All that leads to the object in the corpus, at several of its places"
    if prompt.replay:
        return "The corpus's conversation up to the reply that holds the object"
    text = template
    if prompt.user:
        said = {"System": prompt.system, "User": prompt.user, "Assistant": prompt.reply}
        chat = "\n".join(f"{role}: {turn}" for role, turn in said.items() if turn)
        text = chat.replace(PROMPT_PLACEHOLDER, template)
    if prompt.ranked:
        text = f"(ranking the candidates) {text}"
    if prompt.shots:
        same = " of the same domain" if prompt.same_domain else ""
        text = f"(after {counted(prompt.shots, 'example')}{same}) {text}"
    return text.replace("\n", " ↵ ")


def questions_of(
    pairs: pl.DataFrame, kind: Kind, prompt: Prompt, censor: Censor, withheld: pl.Series
) -> dict[str, Any]:
    """Give the distinct `texts`, and the `place` of each pair's among them, or null if withheld.

    A wording that only some pairs have tells of them, so the `withheld` ones do not show theirs.
    """
    keys = pairs.select(
        "relation",
        pairs.get_column("template", default=pairs["relation"].clear(len(pairs))).alias("own"),
    )
    usual = question(prompt, template_for(kind, prompt, None, None) or "")
    worded = {
        key: question(prompt, template_for(kind, prompt, *key) or "")
        for key in keys.unique(maintain_order=True).iter_rows()
    }
    texts = list(dict.fromkeys(worded.values()))
    shown = censor.labels(pl.Series(texts, dtype=pl.String))
    safe = [text for text, kept in zip(texts, shown, strict=True) if text in (kept, usual)]
    own = [worded[key] for key in keys.iter_rows()]
    is_shared = texts == [usual]
    given = [
        None if hidden and not is_shared else text
        for text, hidden in zip(own, withheld, strict=True)
    ]
    places = {text: place for place, text in enumerate(sorted({*safe} & {*given}))}
    return {"texts": list(places), "place": [places.get(text or "") for text in given]}
