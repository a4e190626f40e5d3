"""The recitation pass, worked out again the slow way for some of the records that it kept."""

import random
from typing import TYPE_CHECKING

import polars as pl

from leaklens.attacks import FINDINGS
from leaklens.config import PassSettings, Runtime
from leaklens.models import model_folders, read_card
from leaklens.pipeline.verification.check import Check, Evidence, Sample, some_ids

if TYPE_CHECKING:
    from leaklens.attacks import Text
    from leaklens.models import Model

# For each token. Batches round otherwise than single records do.
_TOLERANCES = {"float32": 0.02, "float16": 0.2, "bfloat16": 0.5}


def recite_again(evidence: Evidence, sample: Sample) -> Check:
    """Score some records again, and compare the probabilities of their items and their passages."""
    made = evidence.made_by("recite")  # What a server gave need not repeat.
    parts = [(n, r) for n, r in made if r.settings["examines"] and "endpoint" not in r.notes]
    if not parts:
        return Check("")
    from leaklens.attacks import Text
    from leaklens.models import Model  # Brings torch.

    problems, checked, draws = [], 0, random.Random(sample.seed)
    for name, record in draws.sample(parts, min(sample.shards, len(parts))):
        stored, settings = (
            FINDINGS.read(evidence.results / name),
            PassSettings(**record.settings["settings"]),
        )
        card = next(
            read_card(evidence.results / made)
            for made, other in evidence.made_by("fetch_model")
            if other.wildcards["model"] == record.wildcards["model"]
        )
        folders = model_folders(str(evidence.place_of(record.sources["weights"][0])), card)
        model = Model(folders, settings.dtype, Runtime())
        kept = map(Text.loads, stored.filter(sort="candidate")["text"])
        texts = [text for text in kept if not text.is_cut][: sample.sequences]
        checked += len(texts)
        rows = (stored.filter(line=text.line, layout=text.layout) for text in texts)
        if differing := [
            t.line for t, own in zip(texts, rows, strict=True) if not _agrees(model, t, own)
        ]:
            problems.append(f"{name}: the findings differ for record {some_ids(differing)}")
    return Check(
        f"the items and passages of {checked:,} records of the pass, one at a time through transformers",
        problems,
        ["the other records of the pass, how well they can be guessed, and the attacks after it"],
    )


def _agrees(model: "Model", text: "Text", stored: pl.DataFrame) -> bool:
    from leaklens.attacks import scored_plainly

    scored, tolerance = scored_plainly(model, text), _TOLERANCES[model.dtype]
    for start, end, item in text.measured:
        tokens, own = scored.tokens_of(start, end), stored.filter(sort="place", item=item)
        gaps = (own["log_probability"] - scored.log_probability(start, end)).abs()
        if not (gaps <= tolerance * (tokens.stop - tokens.start)).any():
            return False
    for prompt, passage in stored.filter(sort="passage")["prompt", "text"].iter_rows():
        if (at := text.text.find(prompt + passage)) >= 0 and at + len(prompt) >= text.scored_from:
            tokens = scored.tokens_of(at + len(prompt), at + len(prompt + passage))
            if (scored.best - scored.log_probabilities)[tokens].max(initial=0) > tolerance:
                return False
    return True
