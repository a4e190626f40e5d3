"""`leaklens check`: in a minute, what a study would say after a night in the queue."""

import json
import shlex
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from leaklens.base import InputError, suggest
from leaklens.cli.workflow import config_values, known_options, snakemake_options
from leaklens.corpus import Shard
from leaklens.models import pinned_files, read_card
from leaklens.pipeline import (
    Allocation,
    Needs,
    Study,
    card_file,
    cluster,
    from_profile,
    model_needs,
    model_source,
    node_check,
    open_study,
    resources_for,
    shard_needs,
    shards,
    visible_gpus,
)

_SHORT_JOB = Needs(mem_mb=4_000, minutes=5)


class Result(NamedTuple):
    """One line of what `leaklens check` prints."""

    verdict: Literal["ok", "note", "FAILED"]
    text: str


def run_check(options: Namespace) -> int:
    """Try the site and the models, print each result, and return 1 if any failed."""
    files = ["--configfile", *options.configfile] if options.configfile else []
    known, _ = known_options(["--directory", options.directory, *files])
    values, failures = config_values(known, []), 0
    profile = options.profile or ("slurm" if shutil.which("sbatch") else "local")
    given = snakemake_options(["--directory", options.directory, *files, "--profile", profile])
    on_slurm = given.executor == "slurm"
    with chdir(known.directory):
        study = open_study(values, [])
        study.site = from_profile(study.site, given.default_resources)
        for result in _checks(study, options.wait if on_slurm else None):
            print(f"{result.verdict:6} {result.text}".replace("\n", "\n       "), flush=True)
            failures += result.verdict == "FAILED"
    print(f"Problems: {failures}." if failures else "Nothing stands in the study's way.")
    return int(failures > 0)


def _checks(study: Study, seconds_to_wait: int | None) -> Iterator[Result]:
    """Yield every result. With no time to wait, the study is to run on this machine."""
    needs = {f"model `{name}`": model_needs(study, name) for name in study.config.models}
    all_shards = [shard for corpus in study.config.corpora for shard in shards(study, corpus)]
    if all_shards:
        needs["the largest shard"] = shard_needs(max(all_shards, key=lambda shard: shard.size))
    places = {"shards": [str(s.path) for s in all_shards if not s.made or s.path.exists()]}
    for name in study.config.corpora:
        if study.config.reading(name).tokenizer:
            yield _decoded_sample(study, name)
    for name in study.config.models:
        yield _model(study, name, places)
    wants_gpu = any(need.gpus for need in needs.values())
    study.results.mkdir(parents=True, exist_ok=True)
    questions = {"places": places, "results": str(study.results)}
    if seconds_to_wait is None:
        gpu = wants_gpu and (study.config.device == "cuda" or bool(visible_gpus()))
        yield from _judged(
            study, "this machine", node_check.look(places, str(study.results), gpu=gpu)
        )
        return
    try:
        study.partitions = cluster.partitions()
    except InputError as error:
        remedy = "Try again on a login node, or check this machine with `--profile local`."
        yield Result("FAILED", f"SLURM does not answer. {remedy}\n{error}")
        return
    site = [*_partitions(study, wants_gpu), *_requests(study, needs)]
    yield from site
    if all(result.verdict != "FAILED" for result in site):
        jobs = [_SHORT_JOB, replace(_SHORT_JOB, gpus=1)] if wants_gpu else [_SHORT_JOB]
        yield from _from_nodes(study, jobs, questions, seconds_to_wait)


def _decoded_sample(study: Study, corpus: str) -> Result:
    """Show the start of a token file, since another tokenizer's ids often decode, to nonsense."""
    path, reading = shards(study, corpus)[0].path, study.config.reading(corpus)
    if not path.exists():
        return Result("note", f"Corpus `{corpus}` is not fetched, so no sample can be shown.")
    try:
        text = Shard(path, reading).sample()
    except InputError as error:
        return Result("FAILED", str(error))
    return Result("note", f"If this is no text, `{corpus}` has the wrong tokenizer:\n{text!r}")


def _model(study: Study, name: str, places: dict[str, list[str]]) -> Result:
    source, card = model_source(study, name), card_file(study, name)
    if source.made:
        return Result("ok", f"Model `{name}` is trained by the study.")
    if not card.exists():
        places[f"files of `{name}`"] = list(source.watched)
        return Result(
            "note", f"Model `{name}` is not fetched. `leaklens run prefetch` fetches and tries it."
        )
    try:
        files = pinned_files(str(source.path), read_card(card))
    except InputError as error:
        return Result("FAILED", str(error))
    places[f"files of `{name}`"] = list(map(str, files))
    return Result("ok", f"Model `{name}` is fetched.")


def _partitions(study: Study, wants_gpu: bool) -> Iterator[Result]:
    site, known = study.site, study.partitions
    for key in ("cpu_partition", "gpu_partition") if wants_gpu else ("cpu_partition",):
        if (name := getattr(site, key)) in known:
            yield Result("ok", f"The partition `{name}` exists.")
        else:
            yield Result("FAILED", f"{study.site_file}: {key}: no `{name}`. {suggest(name, known)}")
    if wants_gpu and site.gpu_model and (partition := known.get(site.gpu_partition)):
        if site.gpu_model in partition.gpus:
            yield Result("ok", f"`{site.gpu_partition}` has GPUs of the type `{site.gpu_model}`.")
        else:
            advice = suggest(site.gpu_model, filter(None, partition.gpus))
            yield Result("FAILED", f"{study.site_file}: gpu_model: no `{site.gpu_model}`. {advice}")


def _requests(study: Study, needs: dict[str, Needs]) -> Iterator[Result]:
    for what, need in needs.items():
        if reason := _allocation(study, need).refusal(study.site.gpus_per_node):
            yield Result("FAILED", f"SLURM refuses the job for {what}: {reason}")
        else:
            yield Result("ok", f"SLURM takes the account and the request for {what}.")


def _allocation(study: Study, needs: Needs) -> Allocation:
    asked = resources_for(needs, study.site, 1, study.partitions)
    asked["runtime"] = str(asked["runtime"]).removesuffix("m")
    return Allocation(asked, needs.threads)


def _from_nodes(
    study: Study, jobs: list[Needs], questions: dict[str, Any], seconds: int
) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(prefix=".check-", dir=study.results.resolve()) as folder:
        name, outputs = f"leaklens{Path(folder).name}", {}
        try:
            for needs in jobs:
                asked = Path(folder, f"{needs.gpus}.json")
                asked.write_text(json.dumps(questions | {"gpu": bool(needs.gpus)}))
                job, output = _allocation(study, needs), asked.with_suffix(".out")
                script = shlex.join([sys.executable, "-m", node_check.__name__, str(asked)])
                command = f"{job.command(name, output)} --wrap={shlex.quote(script)}"
                job_id = cluster.ask_slurm(*shlex.split(command)).strip().partition(";")[0]
                outputs[job_id] = job.resources.slurm_partition, output
            deadline = time.monotonic() + seconds
            while (late := cluster.live_jobs(name)) and time.monotonic() < deadline:
                time.sleep(2)
        finally:
            with suppress(InputError):
                cluster.ask_slurm("scancel", f"--name={name}")
        for job_id, (partition, output) in outputs.items():
            where = f"a node of `{partition}`"
            if job_id in late:
                advice = f"its job did not end in {seconds} s. Give `--wait` more."
                yield Result("FAILED", f"Nothing is known of {where}: {advice}")
            else:
                yield from _answer(study, where, output)


def _answer(study: Study, where: str, output: Path) -> Iterator[Result]:
    if output.name not in {file.name for file in output.parent.iterdir()}:
        advice = "Put `results` on a file system that the nodes share."
        yield Result("FAILED", f"The job on {where} wrote nothing in {study.results}. {advice}")
        return
    said, start, answer = output.read_text(errors="replace").rpartition(node_check.ANSWER_START)
    if start:
        yield from _judged(study, where, json.loads(answer.splitlines()[0]))
    else:
        last_lines = "\n".join((said + answer).splitlines()[-3:])
        yield Result("FAILED", f"leaklens does not start on {where}:\n{last_lines}")


def _judged(study: Study, where: str, seen: dict[str, Any]) -> Iterator[Result]:
    where = f"{where} ({seen['host']})"
    unseen = {what: paths for what, paths in seen["unseen"].items() if paths}
    for what, paths in unseen.items():
        advice = "Put them, and HF_HOME, on a file system that the nodes share."
        yield Result(
            "FAILED", f"{len(paths):,} {what} are not seen from {where}: {paths[0]}. {advice}"
        )
    if not seen["may_write"]:
        yield Result("FAILED", f"{study.results} cannot be written to from {where}.")
    elif not unseen:
        yield Result("ok", f"The results folder, the shards and the models are seen from {where}.")
    if (gpu := seen.get("gpu")) is None:
        return
    yield from (Result("FAILED", f"On {where}: {problem}") for problem in gpu["problems"])
    for card in gpu["cards"][:1]:
        found = f"{card['name']} with {card['memory_mb'] / 1024:.0f} GB, driver {gpu['driver']}"
        if card["memory_mb"] / 1_000 < 0.95 * study.cards.gb:
            yield Result("note", f"{found}. Set `gpu_memory_gb` in {study.site_file} to fit.")
        else:
            yield Result("ok", f"{found}.")
    if gpu["answers_equal"]:
        yield Result("ok", f"torch {gpu['torch']} gives the CPU's answers on it, for a tiny model.")
