"""The recitation pass against a plain forward pass, and the whole audit against the training."""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

import invented_chats
import usual_training
from benchmarks.measure import LEAKLENS, Line, cost, timed_in_turns, whole_tree
from leaklens.attacks.recitation.layouts import Layouts
from leaklens.attacks.recitation.records import Record
from leaklens.attacks.recitation.token_reader import LocalReader
from leaklens.config.inference import Runtime
from leaklens.corpus.conversations import Turn
from leaklens.models.inference.fetch import fetch_model, model_folders
from leaklens.models.inference.model import Model

SMALL, LARGER = "EleutherAI/pythia-14m", "HuggingFaceTB/SmolLM2-135M-Instruct"


def lines(quick: bool):
    for name, chats in ((SMALL, 300), (LARGER, 60))[: 1 if quick else None]:
        yield _pass_against_forward(name, chats // 5 if quick else chats)
    sizes = (
        [(SMALL, 60, None)] if quick else [(SMALL, 300, 3), (SMALL, 3_000, 1), (LARGER, 100, None)]
    )
    for name, chats, goal in sizes:
        with tempfile.TemporaryDirectory() as folder:
            yield from audit_against_training(Path(folder), name, chats, goal)
            if chats == 3_000:
                yield memory_at_ten_times(Path(folder), chats)


def _pass_against_forward(name, chats):
    model = Model(model_folders(name, fetch_model(name, None)), "float32", Runtime(device="cpu"))
    torch.set_num_threads(1)
    model.tokenizer.chat_template = model.tokenizer.chat_template or usual_training.TEMPLATE
    reader, layouts = LocalReader(model), Layouts(model.tokenizer)
    records = (
        Record(line, [Turn(turn["role"], turn["content"]) for turn in chat["messages"]])
        for line, chat in enumerate(invented_chats.support(chats, system=invented_chats.SYSTEM))
    )
    texts = [layouts.texts(record, "chat")[0] for record in records]
    ours, theirs = timed_in_turns(
        lambda: [one.log_probabilities[1:] for one in reader.scored(texts)],
        lambda: peer_scores(model, [text.text for text in texts]),
        repeats=2,
    )
    gap = abs(np.concatenate(ours.result) - np.concatenate(theirs.result)).mean()
    assert gap < 1e-2, f"the log-probabilities differ by {gap}"
    tokens = sum(map(len, ours.result))
    return Line(
        f"Scoring {chats} chats that share a system prompt, {name.partition('/')[2]}",
        "transformers in batches of 16, by length",
        theirs.seconds / ours.seconds,
        goal=2,
        detail=f"{tokens / ours.seconds:,.0f} tokens a second, the peer {tokens / theirs.seconds:,.0f}",
    )


@torch.inference_mode()
def peer_scores(model, texts):
    """The usual script: padded batches, one log-softmax, and each token's score and rank."""
    rows, found = model.tokenizer.encode(texts), [None] * len(texts)
    order = sorted(range(len(rows)), key=lambda number: len(rows[number]))
    for first in range(0, len(order), 16):
        batch = order[first : first + 16]
        ids = torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(rows[n]) for n in batch], batch_first=True
        )
        log_p = model.network(input_ids=ids, use_cache=False).logits[:, :-1].log_softmax(dim=-1)
        chosen, _ = log_p.gather(2, ids[:, 1:, None])[..., 0], log_p.amax(dim=-1)
        for number, scores in zip(batch, chosen, strict=True):
            found[number] = scores[: len(rows[number]) - 1].numpy()
    return found


def audit_against_training(folder, name, chats, goal):
    invented_chats.write(folder / "train.jsonl", invented_chats.support(chats))
    training, _, _ = whole_tree(
        folder, sys.executable, usual_training.__file__, name, "train.jsonl", "adapter"
    )
    audit, wall, said = whole_tree(
        folder, LEAKLENS, "audit", "adapter", "--data", "train.jsonl", "-c", 1
    )
    verdict = json.loads((folder / "results/audit/verdict.json").read_text())["models"]["model"]
    jobs = sum(map(int, re.findall(r"^\w+ +(\d+) (?:job|shard)s? ", said, re.M)))
    work = f"The default audit of {chats:,} chats, {name.partition('/')[2]}"
    detail = f"{audit:.0f} CPU s, the training {training:.0f}; {verdict['verdict']}"
    yield Line(work, "two epochs of LoRA", audit / training, goal, detail, less_is_better=True)
    yield cost(f"{work}: its jobs", jobs, "jobs", under=51)
    number, unit = re.search(r"Expected time: about (\d+) (\w+)", said).groups()
    expected = int(number) * {"seconds": 1, "minutes": 60, "hours": 3_600}[unit]
    off, detail = max(wall / expected, expected / wall), f"{wall:.0f} s, and it said {expected}"
    yield Line(f"{work}: its time", "what it expected", off, 2, detail, less_is_better=True)


def memory_at_ten_times(folder, chats):
    """Both files fill a block. Each record of the larger one differs from all the others."""
    records = [one for seed in range(10) for one in invented_chats.support(chats, seed)]
    invented_chats.write(folder / "larger.jsonl", records)
    given = ("--data", "larger.jsonl", "--results", "larger", "--access", "queries", "-c", 1)
    whole_tree(folder, LEAKLENS, "audit", "adapter", *given)
    small, large = (_peak_of_the_pass(folder / results) for results in ("results/audit", "larger"))
    work = f"The pass's peak memory on {10 * chats:,} chats"
    return Line(
        work,
        f"on {chats:,}",
        large / small,
        1.2,
        f"{large:,} MB and {small:,}",
        less_is_better=True,
    )


def _peak_of_the_pass(results):
    outputs = json.loads((results / "manifest.json").read_text())["outputs"].values()
    return max(record["peak_memory_mb"] for record in outputs if record["job"] == "recite")
