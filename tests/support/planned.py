"""What the plan of a small study says of its jobs."""

import tempfile
from contextlib import chdir
from pathlib import Path

from leaklens.config.load import load_config
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shards


def planned_version(step, kind, *, of="shard", pairs="pairs.csv", **wildcards):
    """The version of a step's job for a task of this kind, with the corrections that concern it.

    The job is `of` a `shard` of the task, of a shard's `search` for its pairs, of the `task` alone,
    or of its `scrubbed` copy.
    """
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("a.jsonl").write_text('{"text": "a"}\n')
        Path("pairs.csv").write_text("subject,object\n")
        corpora = {"text": {"files": ["a.jsonl"]}}
        if of == "scrubbed":
            corpora["clean"] = {"scrub": {"source": "text", "tasks": ["t"]}}
        task = {"kind": kind, "pairs": str(pairs), "corpus": "text"}
        study = Study(load_config({"corpora": corpora, "tasks": {"t": task}}))
        named = {
            "shard": {"task": "t", "shard": shards(study, "text")[0].key},
            "search": {"search": "discover", "name": "t", "shard": shards(study, "text")[0].key},
            "task": {"task": "t"},
            "scrubbed": {"corpus": "clean", "place": "0"},
        }
        return study.job(step, **named[of], **wildcards).version
