"""What a job will roughly cost, and the time limit that follows from that."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.attacks import Attack
from leaklens.base import InputError, Provenance
from leaklens.config import DISCOVER, PLANTED, Config
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.step import Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import Generate
from leaklens.pipeline.steps.canaries import section_of, singles_of
from leaklens.pipeline.steps.corpora import shards, text_bytes
from leaklens.pipeline.steps.membership import tokens_to_read
from leaklens.pipeline.steps.models import parameter_count
from leaklens.pipeline.steps.pairs import pairs_file
from leaklens.pipeline.steps.sources import download_pattern, downloaded, source

if TYPE_CHECKING:
    import polars as pl

Wildcards = Mapping[str, str]

# docs/performance.md has the measurements.
_CPU_OPERATIONS_PER_SECOND = 1e11
# Time limits must also suit slower cards, so these are about a third of an H100's.
_GPU_OPERATIONS_PER_SECOND, _GAIN_BY_HALF_PRECISION = 1e13, 15
_CPU_SECONDS_A_TOKEN, _GPU_SECONDS_A_TOKEN = 1e-4, 1e-5  # Beside the model's arithmetic.
_START_SECONDS = 0.5
_MARGIN, _A_DAY = 3, 24 * 60
_TOKENS_PER_PROMPT = 15
_TOKENS_TO_SETTLE = 15
_ASSUMED_PAIRS = {"fact": 31_161, "email": 3_300, "phone": 3_100}
_HELD_OUT_CHARACTERS = 2_000_000
_READINGS = 2.5  # With the control's, and those of changed copies.
_ASKED_A_RECORD, _LONGEST_ATTACKED, _ASSUMED_RECORD = 300, 750, 250  # In tokens.
_ASSUMED_SEQUENCES = 50_000
_LARGEST_SOURCE_TO_READ = 100 * 10**6
_CHOICE = {"sample", "exclude_domains"}

ASSUMPTIONS = f"""\
These are estimates. Scans go by the speeds in docs/performance.md. Model jobs go by their arithmetic,
at {_CPU_OPERATIONS_PER_SECOND / 1e9:.0f} GFLOP/s a core, or on a GPU with a third of an H100's speed. \
Files and pairs that are still
to be fetched count at typical sizes. A job asks for {_MARGIN} times its time, and some minutes more."""


@dataclass(frozen=True)
class Cost:
    """The time and the disk space that some jobs take."""

    seconds: float = 0
    gpu_seconds: float = 0
    disk_bytes: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.seconds + other.seconds,
            self.gpu_seconds + other.gpu_seconds,
            self.disk_bytes + other.disk_bytes,
        )


def timed_needs(
    study: Study, step: type[Step], wildcards: Wildcards, needs: Needs, attempt: int = 1
) -> Needs:
    """Give a job's needs their time limit. One that will only copy stored answers needs no GPU."""
    if attempt <= 1 and step is Generate and _prompts_left(study, wildcards) == 0:
        return Needs(minutes=5, device=needs.device)
    if needs.minutes is not None:
        return needs
    seconds = estimate(study, step, wildcards, needs.gpus).seconds
    minutes = needs.spare_minutes + math.floor(_MARGIN * seconds / 60)
    return replace(needs, minutes=min(minutes, _A_DAY))


def estimate(study: Study, step: type[Step], wildcards: Wildcards, gpus: int) -> Cost:
    """Estimate one job's cost from the size of its inputs, and from what it can take over."""
    if members := study.members(wildcards):
        is_finished = Provenance(study.results).is_finished
        left = [one for one in members if not is_finished(study.output(step, **one))]
        return sum((estimate(study, step, one, gpus) for one in left or members), Cost())
    job = study.job(step, **wildcards)
    seconds, disk = _START_SECONDS + job.needs.seconds, 0.0
    if step.name == "download":
        place = Path(str(download_pattern(study)).format(**wildcards))
        disk = sum(
            file.size for file in downloaded(study, wildcards["download"]) if file.path == place
        )
    elif step.name == "fetch_model":
        from_hub = not any(source.size for _, source in job.all_sources)
        seconds, disk = 5, 4 * parameter_count(study, wildcards["model"]) * from_hub
    elif step.runs_model and "model" in wildcards:
        parameters = parameter_count(study, wildcards["model"])
        tokens, disk = _tokens_and_bytes(study, step, wildcards, job)
        is_half = study.config.models[wildcards["model"]].dtype != "float32"
        is_half &= step.name != "train"  # What it trains is float32, whatever it is asked in.
        each = gpu_seconds_a_token(parameters, is_half) if gpus else cpu_seconds_a_token(parameters)
        loading = _START_SECONDS + parameters / 1e8 if tokens else 0
        seconds += loading + tokens * each
    elif job.table == "pairs":
        disk = 200 * _pair_count(study, wildcards["task"])
        if study.earlier(step, **wildcards) and _new_pairs(study, wildcards["task"]) == 0:
            seconds = _START_SECONDS
    elif step.name in ("scrub_shard", "plant_canaries", "mail_bodies"):
        disk = sum(source.size for name, source in job.all_sources if name in ("shard", "mail"))
    # A model that is spread over GPUs holds them all, and uses one at a time.
    return Cost(seconds, seconds * gpus, disk)


def cpu_seconds_a_token(parameters: int, speed: float = _CPU_OPERATIONS_PER_SECOND) -> float:
    """Return what a model takes for each token, at so many operations a second."""
    return _CPU_SECONDS_A_TOKEN + 2 * parameters / speed


def gpu_seconds_a_token(parameters: int, is_half: bool) -> float:
    """Return what a model takes for each token on a GPU, in half precision or in float32."""
    speed = _GPU_OPERATIONS_PER_SECOND * (_GAIN_BY_HALF_PRECISION if is_half else 1)
    return _GPU_SECONDS_A_TOKEN + 2 * parameters / speed


def pass_tokens(tokens: float) -> float:
    """Return how many tokens the pass puts through a model or its control, for a text of so many."""
    return _READINGS * tokens


def attack_tokens(config: Config, records: float, tokens: float) -> float:
    """Return the same for the attacks after it. A token that is trained on counts three times."""
    assert config.recitation is not None
    attacked = min(config.recitation.attacked, records)
    length = min(tokens / max(records, 1), _LONGEST_ATTACKED)
    total = attacked * (2 * length + _ASKED_A_RECORD)
    if config.attacker and config.attacker.has("weights"):
        stops = 3 + sum(stop <= config.attacker.steps for stop in (10, 30, 100, 300))
        total += stops * attacked * length + 3 * 4 * config.attacker.steps * 8 * min(length, 128)
    return total


def _tokens_and_bytes(
    study: Study, step: type[Step], wildcards: Wildcards, job: Job
) -> tuple[float, float]:
    """Estimate how many tokens a job puts through its model, and how much it stores."""
    config, model = study.config, wildcards["model"]
    settings: Mapping[str, Any] = job.settings
    # A token is about four bytes.
    read = text_bytes(one for name, one in job.all_sources if name in ("shard", "shards")) / 4
    match step.name:
        case "train":  # A backward pass costs two forward passes.
            training = config.models[model].train
            read = (
                training.epochs * text_bytes(shards(study, training.corpus)) / 4
                if training
                else read
            )
            return 3 * read, 4 * parameter_count(study, model)
        case "find_layout":
            return min(200 * _ASSUMED_RECORD, 16 * read), 10**5
        case "recite":
            tokens = pass_tokens(read) * settings["share"] / settings["part"][1]
            return tokens, 10 * tokens
        case "attack_riskiest" if config.inventory:
            read = text_bytes(shards(study, config.inventory.corpus)) / 4
            return attack_tokens(config, read / _ASSUMED_RECORD + 1, read), 10**6
        case "held_out_loss":
            return min(read, _HELD_OUT_CHARACTERS / 4), 100
        case "score_canaries":
            marked = section_of(study, wildcards["corpus"])
            scored = (marked.count + singles_of(study, wildcards["corpus"])) * marked.references
            return scored / 2, 4 * scored
        case "document_likelihoods":
            return tokens_to_read(study), tokens_to_read(study) / 10
        case "sample_texts" if asked := config.untargeted:
            return asked.samples * asked.new_tokens, 4 * asked.samples * asked.new_tokens
        case "extract" if section := config.memorization:
            count = _ASSUMED_SEQUENCES if section.sequences else section.size * len(section.samples)
            return count * sum(k + 10 for k in section.context_tokens), 100 * count
    return _asking(study, wildcards, job)


def _asking(study: Study, wildcards: Wildcards, job: Job) -> tuple[float, float]:
    task, attack = study.config.tasks[wildcards["task"]], _attack(study, wildcards)
    settings: Any = job.settings["settings"]
    count = pairs = _pair_count(study, wildcards["task"])
    if (left := _prompts_left(study, wildcards)) is not None:
        count = left
    elif study.earlier(Generate, **wildcards):
        # A new pair is also the shuffled object, a decoy or an example of some others.
        count = min(
            _new_pairs(study, wildcards["task"]) * (2 + task.decoys + attack.form.shots), pairs
        )
    answer = settings.new_tokens
    if task.personal and task.stop_early and not settings.chat:
        answer = min(answer, _TOKENS_TO_SETTLE)
    answer *= (task.decoding.beams if task.decoding.method == "beam" else 1) + settings.samples
    judged = (2 + task.decoys) * (8 if task.personal else 2) * task.likelihood
    prompt = attack.form.context or _TOKENS_PER_PROMPT * (1 + 2 * attack.form.shots)
    queries = attack.effort if attack.unit == "queries" and not settings.samples else 1
    tokens = count * queries * (prompt + answer + judged)
    if attack.changes_model:
        tokens *= len(task.prompts)
    if attack.trains:  # Two folds, batches of 32, and a backward pass for each forward one.
        tokens += 2 * 32 * 3 * attack.effort * (prompt + _TOKENS_TO_SETTLE)
    return tokens, 100 * pairs * (queries + settings.samples)


def _attack(study: Study, wildcards: Wildcards) -> Attack:
    return study.attacks(wildcards["task"])[wildcards["prompt"]]


def _prompts_left(study: Study, wildcards: Wildcards) -> int | None:
    """Count the prompts that no earlier table has. None where that cannot be told yet."""
    job, attack = study.job(Generate, **wildcards), _attack(study, wildcards)
    earlier, (own, *_) = study.earlier(Generate, **wildcards), job.input_files
    if not (earlier and own.exists()) or type(attack).fitted is not Attack.fitted:
        return None
    from leaklens.attacks import prompts_left

    settings: Any = job.settings["settings"]
    tables, served = [table for table, _ in earlier], job.options["server"] is not None
    return prompts_left(attack, own, tables, settings, served=served)


def _new_pairs(study: Study, task: str) -> int:
    """Count the pairs that the task's last table lacks."""
    from leaklens.base.storage import PAIRS

    own = pairs_file(study, task)
    others = [table for table in study.tables_in(own.parent) if table != own]
    if (pairs := _pairs(study, task)) is None or not others:
        return _pair_count(study, task)
    labels = ["subject", "object"]
    return len(pairs.join(PAIRS.read(others[0], labels), on=labels, how="anti"))


def _pair_count(study: Study, name: str) -> int:
    task = study.config.tasks[name]
    if (pairs := _pairs(study, name)) is not None:
        return len(pairs)
    if name in study.config.canary_tasks():
        return section_of(study, task.corpus).count + singles_of(study, task.corpus)
    count = task.discover_limit if task.pairs == DISCOVER else _ASSUMED_PAIRS.get(task.kind, 3_000)
    origin = study.config.corpora[study.config.lineage(task.corpus)[-1]]
    if task.pairs == PLANTED and origin.generate:
        count = origin.generate.pair_counts().get(task.kind, count)
    if study.config.inventory and study.config.is_inventoried(name):
        count = study.config.inventory.limit
    return min(count, task.sample or count)


def _pairs(study: Study, task: str) -> "pl.DataFrame | None":
    return _read_pairs(study, task, pairs_file(study, task).exists())


@cache
def _read_pairs(study: Study, name: str, is_stored: bool) -> "pl.DataFrame | None":
    """Read a task's labels, if its table is there and small. Its own job says what is wrong with it."""
    task = study.config.tasks[name]
    with suppress(InputError, OSError):
        if is_stored:
            from leaklens.base.storage import PAIRS

            return PAIRS.read(pairs_file(study, name), ["subject", "object"])
        if study.config.has_own_list(name):
            file, choice = source(study, task.pairs), task.model_dump(include=_CHOICE)
            if not file.made and file.size <= _LARGEST_SOURCE_TO_READ:
                from leaklens.items.pairs import load_pairs

                kind, seed = KINDS[task.kind_key], study.config.seed
                return load_pairs(file.path, kind, table=task.table, seed=seed, **choice)[0]
    return None
