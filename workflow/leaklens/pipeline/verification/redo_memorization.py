"""Memorization verdicts, decided again by letting transformers' `generate` write the suffix."""

import polars as pl

from leaklens.config import ExtractSettings, Runtime
from leaklens.models import model_folders, read_card
from leaklens.pipeline.verification.check import Check, Evidence, Sample, some_ids
from leaklens.pipeline.verification.redo import HALF_PRECISION_TOLERANCE, drawn
from leaklens.studies.memorization import MEMORIZATION, SEQUENCES, VERDICTS, load_tokenizer


def extract_again(evidence: Evidence, sample: Sample) -> Check:
    """Decide a sample of each model's verdicts again."""
    problems, decided, stored_verdicts = [], 0, 0
    for name, record in evidence.made_by("extract"):
        stored = VERDICTS.read(evidence.results / name).with_row_index()
        stored_verdicts += len(stored)
        ids = drawn(
            stored["index"], stored.filter("extractable")["index"], sample.sequences, sample.seed
        )
        if not ids:
            continue
        from leaklens.models import Model  # Brings torch.
        from leaklens.studies.memorization import extract_plainly

        card = read_card(evidence.input_of(record, "fetch_model"))
        settings = ExtractSettings(**record.settings["settings"])
        folders = model_folders(str(evidence.place_of(record.sources["model"][0])), card)
        maker = "given_sequences" if any(evidence.made_by("given_sequences")) else "take_samples"
        sequences = SEQUENCES.read(evidence.input_of(record, maker), ["sequence_id", "tokens"])
        chosen = stored.filter(pl.col("index").is_in(ids))
        chosen = chosen.join(sequences, on="sequence_id", maintain_order="left")
        tokenizer = load_tokenizer(evidence.input_of(record, "sequence_tokenizer"))
        again = extract_plainly(
            Model(folders, settings.dtype, Runtime()), chosen, tokenizer, settings
        )
        differing = chosen.filter(pl.col("extractable") != pl.Series(again))[
            "sequence_id"
        ].to_list()
        decided += len(ids)
        tolerated = 0 if settings.dtype == "float32" else HALF_PRECISION_TOLERANCE * len(ids)
        if differing and len(differing) >= tolerated:
            problems.append(f"{name}: the verdict differs for sequence {some_ids(differing)}")
    for name, record in evidence.made_by("memorization_results"):
        verdicts = VERDICTS.read(evidence.input_of(record, "extract"))
        columns = ["sequence_id", "context_tokens", "extractable"]
        published = MEMORIZATION.read(evidence.results / name, columns)
        if not published.sort(columns).equals(verdicts.select(columns).sort(columns)):
            problems.append(f"{name} does not hold the verdicts that it was made from")
    if not stored_verdicts:
        return Check("")
    return Check(
        f"{decided:,} memorization verdicts, decided by transformers' `generate`",
        problems,
        [
            f"the other {stored_verdicts - decided:,} memorization verdicts, and the duplicate counts"
        ],
    )
