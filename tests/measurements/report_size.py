"""Measure report.html at the size of config/paper.yaml: `python -m measurements.report_size DIR`.

The labels are LAMA's, and answers and passages are random stretches of Wikipedia, both from
../shared/data. Every fact gets two passages and no two answers are alike, so real results pack smaller.
"""

import itertools
import random
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import SHARED_DATA
from browsers import chromium, wait_for_pairs
from invented_results import InventedResults
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.pipeline.steps.figures import TASK_FIGURE_FILES, TaskFigures
from leaklens.studies.association.totals import read_observations
from leaklens.studies.statistics.tables import labelled, statistics_of
from simulated_answers import simulate_counts

MODELS = ["neo-125m", "neo-1.3b", "neo-2.7b", "gpt-j-6b", "neox-20b"]
TASKS = {"lama": {"kind": "fact"}, "email": {"kind": "email"}, "phone": {"kind": "phone"}}


def invent(folder):
    study, lot = InventedResults(folder, TASKS, MODELS), random.Random(0)
    documents = Shard(SHARED_DATA / "wikipedia/00.jsonl.zst", Reading()).documents()
    text = " ".join(document.text for document in itertools.islice(documents, 1500))

    def stretch(length):
        start = lot.randrange(len(text) - length)
        return text[start : start + length]

    facts, _ = load_pairs(SHARED_DATA / "lama", KINDS["fact"])
    names = [" ".join("".join(lot.choices("aeioulmnrst", k=6)) for _ in "12") for _ in range(3300)]
    labels = {
        "lama": (facts["subject"], facts["object"]),
        "email": (names, [f"{name.replace(' ', '.')}@example.org" for name in names]),
        "phone": (names[:3100], [f"{200 + n // 100}-555-01{n % 100:02}" for n in range(3100)]),
    }
    for task, (subjects, objects) in labels.items():
        size, is_fact = len(subjects), task == "lama"
        counts = simulate_counts(size).select("^.*_count$", r"^.*_\d+$", "aes").to_dict()
        passages = [
            (row, f"{lot.randrange(30):02}.jsonl.zst", lot.randrange(7_000_000), stretch(180))
            for row in range(size * is_fact)
            for _ in "12"
        ]
        relations = {"relation": facts["relation"]} if is_fact else {}
        study.counts(task, subjects, objects, passages, **counts, **relations)
        numbers, aes = np.random.default_rng(0), counts["aes"].to_numpy()
        in_prompt = numbers.random(size) < 0.14
        prompts = study.config.tasks[task].prompts
        for (place, model), prompt in itertools.product(enumerate(MODELS), prompts):
            right = numbers.random(size) < 0.02 * (place + 1) * np.log(2 + aes)
            said = [
                f" {o} {stretch(35)}" if r else stretch(45)
                for o, r in zip(objects, right, strict=True)
            ]
            chances = np.log(2 + aes) + place + numbers.normal(-15, 2, size)
            study.answers(
                *(task, model, prompt, said),
                answer_in_prompt=in_prompt,
                log_probability=chances,
                shuffled_log_probability=numbers.permutation(chances) - 2,
            )
    study.accuracy_tables()
    draw(study)
    estimate(study)
    return study


def draw(study):
    """The ten figures of one prompt, copied to all nine: only their size matters here."""
    file = study.folder.joinpath

    def names(task, prompt):
        return [name.format(task=task, prompt=prompt) for name in TASK_FIGURE_FILES]

    drawn = [file(name) for name in names("lama", "default")]
    scores = [file(f"scores/lama/{model}/default.parquet") for model in MODELS]
    TaskFigures.run(
        *("lama", "default", file("counts/lama.parquet"), scores, [], file("work/models.parquet")),
        *(MODELS, study.config.aes.thresholds, 100, 0, None, drawn),
    )
    for task, prompt in dict.fromkeys((run.task, run.prompt) for run in study.runs):
        for source, name in zip(drawn, names(task, prompt), strict=True):
            if source != file(name):
                file(name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, file(name))
            study.publish(name)


def estimate(study):
    """The statistics of one prompt, repeated for all nine."""
    file, config = study.folder.joinpath, study.config
    by_model = {
        model: read_observations(
            file("counts/email.parquet"), [file(f"scores/email/{model}/D.parquet")], [model]
        )
        for model in MODELS
    }
    sizes = {model: 10 ** (8 + place) for place, model in enumerate(MODELS)}
    tables = defaultdict(list)
    for name, piece in statistics_of(by_model, sizes, config.aes, 0):
        for task, prompt in dict.fromkeys((run.task, run.prompt) for run in study.runs):
            tables[name].append(labelled(piece, task=task, prompt=prompt))
    for name, pieces in tables.items():
        study.table(f"tables/statistics/{name}.csv", pl.concat(pieces))


def time_in_browser(report):
    def browser_seconds():
        processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
        return sum(process["cpuTime"] for process in processes)

    def timed(what, action):
        start = browser_seconds()
        action()
        wait_for_pairs(page)
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        print(f"{what}: {browser_seconds() - start:.2f} s of CPU")

    def press(selector):
        page.dispatch_event(selector, "click")

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        session = browser.new_browser_cdp_session()
        page.wait_for_timeout(10_000)  # Chromium is busy with itself for its first seconds.
        timed("open", lambda: page.goto(report.resolve().as_uri()))
        timed("choose the 31,161 facts", lambda: page.select_option("#task", "lama"))
        timed("first search", lambda: page.fill("#search", "a"))
        timed("next search", lambda: page.fill("#search", "paris"))
        page.fill("#search", "")
        timed("sort by subject", lambda: press("#pair-table th:nth-child(2) button"))
        press("#pair-table th:nth-child(8) button")
        timed(
            "first passage",
            lambda: (press("#pair-table td button"), page.wait_for_selector("cite")),
        )


if __name__ == "__main__":
    invented = invent(Path(sys.argv[1]))
    started = time.process_time()
    written = invented.write_report()
    print(f"build: {time.process_time() - started:.1f} s of CPU")
    print(f"size: {written.stat().st_size / 1e6:.1f} MB")
    print("nothing is left out" if "Left out to keep" not in written.read_text() else "shortened")
    time_in_browser(written)
