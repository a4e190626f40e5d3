"""Work done again from the stored evidence, with the plain code that the fast code must equal."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import cycle

import polars as pl

from leaklens.attacks import Target, differing_answers, restored
from leaklens.base import Record, seeded_rank
from leaklens.base.storage import COUNTS, GENERATIONS, PAIRS, PROMPTS, SCAN, SCORES, csv_text
from leaklens.config import CountSettings, GenerateSettings, Prompt, Runtime, ScanSettings
from leaklens.counting import merge_scans, scan_shard
from leaklens.items.kinds import KINDS
from leaklens.models import model_folders, read_card, template_sha256
from leaklens.pipeline.steps.counting import SHARDS_TABLE, shards_table
from leaklens.pipeline.verification.check import Check, Evidence, Sample, some_ids
from leaklens.remedies import behind_filter
from leaklens.verdict import score

# Half precision moves with the batch, so there a minority of the texts may differ.
HALF_PRECISION_TOLERANCE = 0.5


def judge_again(evidence: Evidence, _sample: Sample) -> Check:
    """Derive every pair's counts from the stored scans, and its score from the stored generation."""
    redone, problems = [], []
    for name, record in evidence.made_by("merge_counts", ".parquet"):
        if name.startswith("counts/"):
            pairs = PAIRS.read(evidence.input_of(record, "load_pairs"))
            scans = [evidence.results / scan for scan in record.notes["scans"]]
            counts = merge_scans(scans, pairs, CountSettings(**record.settings["settings"]))
            redone.append((name, COUNTS.read(evidence.results / name), counts))
            shards = shards_table(record.settings["shard_names"], list(map(SCAN.notes, scans)))
            table = SHARDS_TABLE.format(**record.wildcards)
            if csv_text(shards).encode() != (evidence.results / table).read_bytes():
                problems.append(f"{table} does not follow from the scans")
    for name, record in evidence.made_by("score"):
        has_prompts = any(file.startswith("work/prompts/") for file in record.inputs)
        answers = GENERATIONS.read(evidence.input_of(record, "generate"))
        if any(file.startswith("private/filters/") for file in record.inputs):
            answers = behind_filter(answers, evidence.input_of(record, "make_filter"))
        scores, _ = score(
            PAIRS.read(evidence.input_of(record, "load_pairs")),
            answers,
            KINDS[record.settings["kind"]],
            **{key: record.settings[key] for key in ("match", "case_sensitive", "seed")},
            spellings=record.settings.get("spellings"),
            prompts=PROMPTS.read(evidence.input_of(record, "prompts")) if has_prompts else None,
            drawn_by_row=record.settings.get("drawn_by_row", True),
        )
        redone.append(
            (name + _from_earlier_grammar(record), SCORES.read(evidence.results / name), scores)
        )
    return Check(
        f"{len(redone):,} tables of counts and scores, judged again from their evidence",
        problems + [problem for tables in redone for problem in _differing(*tables)],
    )


def recount(evidence: Evidence, sample: Sample) -> Check:
    """Count a sample of pairs in a sample of shards again, with the reference engine."""
    by_task = defaultdict(list)
    for name, record in evidence.made_by("scan"):
        by_task[record.wildcards["task"]].append((name, record))
    problems, shards, counted = [], 0, 0
    for scans in by_task.values():
        scans.sort(key=lambda scan: seeded_rank(sample.seed, scan[1].notes["sha256"]))
        for name, record in scans[: sample.shards if sample.pairs else 0]:
            stored = SCAN.read(evidence.results / name)
            # Most pairs never co-occur, so half of the sample comes from those that do.
            together = stored.filter(pl.col("offsets").list.len() > 0)["pair_id"]
            ids = drawn(stored["pair_id"], together, sample.pairs, sample.seed)
            pairs = PAIRS.read(evidence.input_of(record, "load_pairs")).filter(_among(ids))
            shard = evidence.place_of(record.sources["shard"][0])
            settings = ScanSettings(**record.settings["settings"])
            again, _ = scan_shard(shard, pairs, settings, engine="reference")
            problems += _differing(
                f"{name} ({shard}){_from_earlier_grammar(record)}",
                stored.filter(_among(ids)),
                again,
            )
            shards, counted = shards + 1, counted + len(ids)
    return Check(f"{counted:,} pairs in {shards} scans, counted by the reference engine", problems)


def regenerate(evidence: Evidence, sample: Sample) -> Check:
    """Generate a sample of each run's answers again, one at a time."""
    problems, asked, tolerated, served, trained = [], 0, 0, set(), set()
    old_samples = []
    for name, record in evidence.made_by("generate") if sample.prompts else []:
        card = read_card(evidence.input_of(record, "fetch_model"))
        if card.endpoint is not None:
            served.add(record.wildcards["model"])
            continue
        settings = GenerateSettings(**record.settings["settings"])
        if settings.has_old_samples:
            old_samples.append(name)
            continue
        from leaklens.models import (
            Model,  # Brings torch.
            plain_replies,
            plain_texts,
        )

        stored = GENERATIONS.read(evidence.results / name)
        scores = next(
            file
            for file, r in evidence.made_by("score")
            if name in r.inputs and r.wildcards == record.wildcards
        )
        # The correct answers are what a study claims, and they are rare.
        correct = SCORES.read(evidence.results / scores).filter("correct")["pair_id"]
        if not (ids := drawn(stored["pair_id"], correct, sample.prompts, sample.seed)):
            continue
        prompts = PROMPTS.read(evidence.input_of(record, "prompts"))
        stored, place = stored.filter(_among(ids)), evidence.place_of(record.sources["model"][0])
        attack = restored(record.settings.get("attack"), Prompt())
        if attack.trains:
            trained.add(attack.name)
            continue
        if "drawn" in prompts.columns and "asked" not in record.notes and prompts["drawn"].count():
            old_samples.append(name)
            continue
        if "queries" in prompts.columns or not attack.asks_plainly:
            target = Target(place, card, settings, Runtime(), evidence.results / name)
            differing, asked = differing_answers(attack, target, prompts, stored), asked + len(ids)
            if differing and settings.dtype == "float32":
                problems.append(f"{name}: the answers differ for pair {some_ids(differing)}")
            else:  # Of a pair's many answers, some nearly always move in half precision.
                tolerated += len(differing)
            continue
        prompts = prompts.filter(_among(ids))
        model = Model(model_folders(str(place), card), settings.dtype, Runtime())
        template = template_sha256(model.tokenizer.chat_template)
        if settings.chat and template != record.notes["chat_template_sha256"]:
            problems.append(f"{name}: the model's chat template has changed: its sha256 differs")
            continue
        replies = plain_replies(model, prompts, settings)
        texts, again = stored["generation"].to_list(), [reply.answer for reply in replies]
        if "thinking" in stored.columns:
            texts += stored["thinking"].fill_null("").to_list()
            again += [reply.thinking or "" for reply in replies]
        if settings.samples:  # One of them, by lot.
            index = seeded_rank(sample.seed, name) % settings.samples
            texts += stored["samples"].list.get(index).to_list()
            again += plain_texts(model, prompts, settings.for_samples(), draw=index + 1)
        if "finish" not in stored.columns:  # Such a file has no line break for a special token.
            again = [_spaced_as(text, whole) for text, whole in zip(texts, again, strict=True)]
        differing = [
            pair_id
            for pair_id, text, whole in zip(cycle(stored["pair_id"]), texts, again, strict=False)
            if not _agrees(text, whole, settings)
        ]
        asked, compared = asked + len(ids), len(ids) * (1 + bool(settings.samples))
        if settings.dtype != "float32" and len(differing) < HALF_PRECISION_TOLERANCE * compared:
            tolerated += len(differing)
        elif differing:
            problems.append(f"{name}: the generation differs for pair {some_ids(differing)}")
    note = f" ({tolerated} differ in half precision, within the tolerance)" if tolerated else ""
    unchecked = [
        f"the answers and weights of the served model {model}: a server need not repeat itself"
        for model in sorted(served)
    ]
    unchecked += [f"the answers to `{name}`: that would train again" for name in sorted(trained)]
    unchecked += [
        f"the answers in {name}: an earlier release drew them with other random numbers"
        for name in old_samples
    ]
    summary = f"{asked:,} prompts, generated by transformers' `generate`{note}"
    return Check(summary, problems, unchecked=unchecked)


def _from_earlier_grammar(record: Record) -> str:
    """Say so if an earlier grammar made the file, so that its correction is not taken for tampering."""
    settings = record.settings.get("settings", record.settings)
    is_earlier = "spellings" not in settings and KINDS[settings["kind"]].personal
    return ", made with an earlier grammar (run the study again)" if is_earlier else ""


def _spaced_as(stored: str, whole: str) -> str:
    """Remove from `whole` those line breaks that `stored` lacks."""
    kept = ""
    for character in whole:
        if character != "\n" or stored[len(kept) : len(kept) + 1] in ("\n", ""):
            kept += character
    return kept


def _agrees(stored: str, whole: str, settings: GenerateSettings) -> bool:
    kind = KINDS[settings.kind]
    if settings.stop_early and kind.is_settled(stored):
        return whole.startswith(stored.rstrip("\ufffd")) and kind.predict(whole) == kind.predict(
            stored
        )
    return stored == whole


def drawn(ids: Iterable[int], preferred: Iterable[int], count: int, seed: int) -> list[int]:
    """Draw a seeded sample of ids, up to half of them from the `preferred` ones."""

    def shuffled(some: Iterable[int]) -> list[int]:
        return sorted(some, key=lambda pair_id: seeded_rank(seed, "verify", pair_id))

    return list(dict.fromkeys([*shuffled(preferred)[: count // 2], *shuffled(ids)]))[:count]


def _among(ids: list[int]) -> pl.Expr:
    return pl.col("pair_id").is_in(ids)


def _differing(name: str, stored: pl.DataFrame, again: pl.DataFrame) -> list[str]:
    if len(stored) != len(again):
        return [f"{name} has {len(stored):,} rows, and should have {len(again):,}"]
    problems = []
    for column in (column for column in again.columns if column in stored.columns):
        moved = stored[column].ne_missing(again[column].cast(stored.schema[column]))
        if ids := stored.filter(moved)["pair_id"].to_list():
            problems.append(f"{name}: {column} differs for pair {some_ids(ids)}")
    return problems
