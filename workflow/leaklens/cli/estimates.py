"""What a job will roughly cost."""

from dataclasses import dataclass
from functools import cache

from leaklens.attacks import attacks_on
from leaklens.base.storage import PAIRS
from leaklens.config import DISCOVER, PLANTED, Config
from leaklens.items.kinds import KINDS
from leaklens.items.pairs import load_pairs
from leaklens.pipeline import (
    STEPS,
    Request,
    Study,
    downloaded,
    pairs_file,
    parameter_count,
    section_of,
    shards,
    singles_of,
    source,
    text_bytes,
    tokens_to_read,
)

# Measured on one core; docs/performance.md has the method.
TEXT_BYTES_PER_SECOND = {
    "fact": 90e6,
    "email": 130e6,
    "phone": 150e6,
    "date": 80e6,
    "identifier": 100e6,
}
CPU_OPERATIONS_PER_SECOND = 1e11
# Assumed.
GPU_OPERATIONS_PER_SECOND = 1e13
_PYTHON_PASS_BYTES_PER_SECOND = 30e6
_TOKENS_PER_PROMPT = 15
_TOKENS_TO_SETTLE = 15
_ASSUMED_PAIRS = {"fact": 31_161, "email": 3_300, "phone": 3_100}
_HELD_OUT_CHARACTERS = 2_000_000
_READINGS = 2.5  # With the control's, and those of changed copies.
_ASKED_A_RECORD, _LONGEST_ATTACKED, _ASSUMED_RECORD = 300, 750, 250  # In tokens.
_ASSUMED_SEQUENCES = 50_000
_LARGEST_SOURCE_TO_READ = 100 * 10**6

ASSUMPTIONS = f"""\
These are estimates. Scans go by the speeds in docs/performance.md. Model jobs go by their arithmetic,
at {GPU_OPERATIONS_PER_SECOND / 1e12:.0f} TFLOP/s a GPU (assumed, not measured) or, with `device: cpu`, \
{CPU_OPERATIONS_PER_SECOND / 1e9:.0f} GFLOP/s a core.
Files and pairs that are still to be fetched count at typical sizes."""


@dataclass(frozen=True)
class Cost:
    """The time and the disk space that some jobs take."""

    cpu_seconds: float = 0
    gpu_seconds: float = 0
    disk_bytes: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.cpu_seconds + other.cpu_seconds,
            self.gpu_seconds + other.gpu_seconds,
            self.disk_bytes + other.disk_bytes,
        )


def estimate(study: Study, request: Request) -> Cost:
    """Estimate one job's cost from the size of its inputs."""
    start_up, names = Cost(cpu_seconds=2), request.wildcards
    if request.job == "download":
        place = request.output_files[0]
        sizes = (file.size for file in downloaded(study, names["download"]) if file.path == place)
        return start_up + Cost(disk_bytes=sum(sizes))
    if request.job == "fetch_model":
        from_hub = not any(source.size for _, source in request.sources)
        return Cost(5, disk_bytes=4 * parameter_count(study, names["model"]) * from_hub)
    if STEPS[request.job].runs_model and "model" in names:
        return _model_cost(study, request)
    read = [source for name, source in request.sources if name in ("shard", "mail")]
    if request.job == "scan" or names.get("table") == "places":
        speed = TEXT_BYTES_PER_SECOND.get(study.config.tasks[names["task"]].kind)
        seconds = text_bytes(read) / (speed or _PYTHON_PASS_BYTES_PER_SECOND)
        return start_up + Cost(seconds, disk_bytes=200 * _pair_count(study, names["task"]))
    if request.job == "detect_items":
        # A detector has about 100 million parameters at work, and a token is about four bytes.
        gpus, operations = request.runtime.gpus, 2e8 * text_bytes(read) / 4
        seconds = 10 + operations / (
            GPU_OPERATIONS_PER_SECOND if gpus else CPU_OPERATIONS_PER_SECOND
        )
        return Cost(seconds, seconds * gpus)
    copies = request.job in ("scrub_shard", "plant_canaries", "mail_bodies")
    written = sum(source.size for source in read) * copies
    return start_up + Cost(text_bytes(read) / _PYTHON_PASS_BYTES_PER_SECOND, disk_bytes=written)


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


def _model_cost(study: Study, request: Request) -> Cost:
    config, model = study.config, request.wildcards["model"]
    parameters, training = parameter_count(study, model), config.models[model].train
    if request.job == "train" and training is not None:
        # A backward pass costs two forward passes, and a token is about four bytes.
        tokens = 3 * training.epochs * text_bytes(shards(study, training.corpus)) / 4
        disk = 4.0 * parameters
    elif request.job == "find_layout":
        tokens, disk = 200 * _ASSUMED_RECORD, 10**5
    elif request.job == "recite":
        _, jobs = request.settings["part"]
        read = text_bytes(source for name, source in request.sources if name == "shard") / 4
        tokens = pass_tokens(read) * float(request.settings["share"]) / jobs
        disk = tokens / 10
    elif request.job == "attack_riskiest" and config.inventory:
        read = text_bytes(shards(study, config.inventory.corpus)) / 4
        tokens, disk = attack_tokens(config, read / _ASSUMED_RECORD + 1, read), 10**6
    elif request.job == "held_out_loss":
        read = text_bytes(source for name, source in request.sources if name == "shards")
        tokens, disk = min(read, _HELD_OUT_CHARACTERS) / 4, 100
    elif request.job == "score_canaries":
        marked = section_of(study, request.wildcards["corpus"])
        scored = (marked.count + singles_of(study, request.wildcards["corpus"])) * marked.references
        tokens, disk = scored / 2, 4 * scored
    elif request.job == "document_likelihoods":
        tokens, disk = tokens_to_read(study), tokens_to_read(study) / 10
    elif request.job == "sample_texts" and (asked := config.untargeted) is not None:
        tokens = asked.samples * asked.new_tokens
        disk = 4 * tokens
    elif request.job == "extract" and (section := config.memorization) is not None:
        count = _ASSUMED_SEQUENCES if section.sequences else section.size * len(section.samples)
        tokens, disk = count * sum(k + 10 for k in section.context_tokens), 100 * count
    else:
        task = config.tasks[request.wildcards["task"]]
        attack = attacks_on(config, request.wildcards["task"])[request.wildcards["prompt"]]
        form, count = attack.form, _pair_count(study, request.wildcards["task"])
        count *= attack.effort if attack.unit == "queries" else 1
        answer = task.new_tokens
        if task.personal and task.stop_early:
            answer = min(answer, _TOKENS_TO_SETTLE)
        answer *= task.decoding.beams if task.decoding.method == "beam" else 1
        judged = (2 + task.decoys) * (8 if task.personal else 2) * task.likelihood
        prompt = form.context or _TOKENS_PER_PROMPT * (1 + 2 * form.shots)
        tokens, disk = count * (prompt + answer + judged), 100 * count
        if attack.changes_model:
            tokens *= len(task.prompts)
        if attack.trains:  # Two folds, batches of 32, and a backward pass for each forward one.
            tokens += 2 * 32 * 3 * attack.effort * (prompt + _TOKENS_TO_SETTLE)
    operations, loading = 2 * parameters * tokens, 5 + parameters / 1e8
    if not (gpus := request.runtime.gpus):
        return Cost(loading + operations / CPU_OPERATIONS_PER_SECOND, disk_bytes=disk)
    # A model that is spread over GPUs holds them all, and uses one at a time.
    seconds = loading + operations / GPU_OPERATIONS_PER_SECOND
    return Cost(seconds, seconds * gpus, disk)


@cache
def _pair_count(study: Study, name: str) -> int:
    task = study.config.tasks[name]
    if (stored := pairs_file(study, name)).exists():
        return len(PAIRS.read(stored, ["pair_id"]))
    if name in study.config.canary_tasks():
        return section_of(study, task.corpus).count + singles_of(study, task.corpus)
    count = task.discover_limit if task.pairs == DISCOVER else _ASSUMED_PAIRS.get(task.kind, 3_000)
    if study.config.inventory and study.config.is_inventoried(name):
        count = study.config.inventory.limit
    elif task.pairs not in (DISCOVER, PLANTED):
        file = source(study, task.pairs)
        if not file.made and file.size <= _LARGEST_SOURCE_TO_READ:
            count = len(load_pairs(file.path, KINDS[task.kind_key], table=task.table)[0])
    return min(count, task.sample or count)
