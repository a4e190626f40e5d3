"""All that it takes to go on from the results that an earlier release stored.

A stored result is found by its content key, so an upgrade needs nothing while keys stay the same.
But some releases got a result wrong for some inputs alone: one kind of task, one sort of file or one
sort of model. Such a correction raises the version of just those jobs. They get new keys and run
again, with all that follows them, and every other result is kept.
"""

import json
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from leaklens.attacks import Attack
from leaklens.base import InputError, content_key, open_decompressed
from leaklens.base.storage import write_json
from leaklens.base.text import ends_without_spaces, without_surrogates
from leaklens.config import (
    DISCOVER,
    Config,
    GenerateSettings,
    Use,
    holds_conversations,
    tokenizer_folder,
)
from leaklens.config.model_folders import (
    ADAPTER_CONFIG,
    chat_template,
    is_adapter,
    json_in,
    longest_batched,
)
from leaklens.corpus import ALL_FIELDS, Reading, Shard, is_mail_file
from leaklens.items.kinds import KINDS
from leaklens.models import thinks_regardless
from leaklens.pipeline.plan.asking import usual_settings
from leaklens.pipeline.plan.job import Job, Source, listed
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.network import network_config, own_folder
from leaklens.pipeline.plan.step import Step

_GRAMMARS = {
    "email": "a corrected grammar finds more spellings of names and addresses",
    "phone": "a corrected grammar finds more spellings of names and phone numbers",
}
_OWNERS = "corrected rules find the owners of addresses and numbers"
_NO_AGENCY = "no news agency is taken for the owner of a number"
_EVERY_FIELD = "personal data goes from every field, in every disguise"
_ALWAYS_TESTED_BYTES = 2**23
_TEMPLATE_TOKENS = 1_500  # More than a template and its examples come to.
_MAIL_SUFFIXES = frozenset({".tar", ".tgz", ".tbz2", ".txz", ".mbox", ".mbx", ".eml"})
_SHARED_ENDS = (
    *("lm_head", "embed_out", "model.embed_tokens", "model.language_model.embed_tokens"),
    *("transformer.wte", "transformer.word_embeddings", "gpt_neox.embed_in", "backbone.embeddings"),
)


class Upgrade:
    """Gives one study's jobs and shards the keys under which their right results are stored."""

    def __init__(
        self, config: Config, results: Path, attacks: Callable[[str], Mapping[str, Attack]]
    ) -> None:
        self._config, self._results, self._attacks = config, results, attacks
        self._network = cache(partial(network_config, config))
        self._holds_conversations = cache(partial(holds_conversations, config))

    def job(self, step: type[Step], job: Job, wildcards: Mapping[str, str]) -> Job:
        """Give a content-keyed job its version: the step's own, and one more for each correction."""
        assert step.version is not None
        causes = list(self._corrections(step.name, job, wildcards))
        last = causes[-1] if causes else None
        job = replace(job, version=step.version + len(causes), correction=last)
        if (former := _with_other_draws(step, job)) is None:
            return job
        stored = self._results / step.output.format(key=former.key(self._results), **wildcards)
        return replace(former, is_former=True) if stored.exists() else job

    def shards(self, shards: list[Source], reading: Reading) -> list[Source]:
        """Give a new key to each shard of conversations that an earlier release read only in part.

        Every job on a shard has the shard's key in its own, so all of them run again.
        """
        self._has_earlier_results()
        # A download is judged by the config alone, or its key would change once it is fetched.
        first = next((shard for shard in shards if not shard.made), None)
        if _has_plain_texts(Shard(first.path, reading)) if first else reading.is_one_text:
            return shards
        cause = "all of a turn's text is read, with JSON escapes undone"
        return [
            replace(shard, key=content_key(shard.key, 2), correction=cause)
            if self._is_affected(shard, partial(_was_read_otherwise, reading), reading)
            else shard
            for shard in shards
        ]

    def token_shard(self, shard: Source, reading: Reading) -> Source:
        """Give a new key to a raw token file that an earlier release cut at the end of each turn."""

        def is_chat(path: Path) -> bool:
            from leaklens.corpus import joins_turns  # Brings numba.

            return joins_turns(reading.tokenizer or "", reading.token_bytes, path)

        if not (self._has_earlier_results() and self._is_affected(shard, is_chat, "turns")):
            return shard
        cause = "a conversation's turns stay in one document"
        return replace(shard, key=content_key(shard.key, 2), correction=cause)

    def _corrections(self, step: str, job: Job, wildcards: Mapping[str, str]) -> Iterator[str]:
        """Say what was corrected since the first release for a job like this, the oldest first."""
        config = self._config
        task, model = wildcards.get("task", ""), wildcards.get("model", "")
        match step:
            case "places" if wildcards["table"] == "retained":
                personal = (name for name, spec in config.tasks.items() if spec.personal)
                yield from self._of_grammars([task, *personal])
            case "scan" | "recount_canaries" | "places":
                yield from self._of_grammars([task])
            case "find_items" if wildcards["search"] == DISCOVER:
                if (kind := config.tasks[wildcards["name"]].kind) in _GRAMMARS:
                    yield from _of_owners(kind)
            case "find_items" | "detect_items":
                yield "the inventory finds names, streets and more, and gives a record one owner"
            case "load_pairs" if config.has_own_list(task):
                yield from self._of_table(job.all_sources[0][1], config.tasks[task].kind)
            case "mail_bodies":
                yield from self._of_mail(job.all_sources[0][1])
            case "prompts":
                form = self._attacks(task)[wildcards["prompt"]].form
                templates = [form.template or "", *(form.relations or {}).values()]
                if any(map(ends_without_spaces, templates)):
                    yield "no space comes before the object in a script without spaces"
            case "fetch_model" if self._was_misloaded(model):
                # All that a model's jobs store is keyed by its card.
                yield "this sort of adapter is now loaded as peft loads it"
            case "generate":
                attack = self._attacks(task)[wildcards["prompt"]]
                usual = usual_settings(config, task, model, attack)
                yield from self._of_answers(model, chat=usual.chat)
                if config.models[model].endpoint and (attack.form.reply or attack.form.own_text):
                    yield "a server that ignores a started reply gets room for the whole reply"
                longest = (attack.form.context or _TEMPLATE_TOKENS) + usual.new_tokens
                yield from self._of_length(model, math.inf if attack.form.replay else longest)
            case "extract" if section := config.memorization:
                yield from self._of_length(
                    model, max(section.context_tokens) + section.suffix_tokens
                )
            case "gather_documents" | "count_copies" if config.membership:
                corpus = config.membership.corpora[wildcards.get("side", "members")]
                reading: Any = job.settings["reading"]
                if not reading.holds_conversations and self._holds_conversations(corpus):
                    yield "conversations are known by their shape"
            case "choose_pairs":
                yield from self._of_grammars([task])
                if "people" in job.options:
                    yield _EVERY_FIELD
            case "scrub_shard":
                tasks = [chosen.parent.name for chosen in listed(job.inputs["chosen"])]
                yield from self._of_grammars(tasks)
                if "people" in job.options or any(config.tasks[name].personal for name in tasks):
                    yield _EVERY_FIELD

    def _of_grammars(self, tasks: Iterable[str]) -> list[str]:
        kinds = {self._config.tasks[task].kind for task in tasks}
        return [cause for kind, cause in _GRAMMARS.items() if kind in kinds]

    def _of_table(self, table: Source, kind: str) -> Iterator[str]:
        if kind in _GRAMMARS and _is_mail(table):
            yield from _of_owners(kind)
            yield from self._of_mail(table)
        elif not table.made and table.path.is_file():
            pattern = rb"<mergeCell |number-rows-spanned|</f>(?!<v>[^0<])| ::: "
            if kind == "identifier":
                pattern += rb'|\dE\+\d\d|\d{3}\.0+\b|\d[;,] \w*\d{3}|numFmtId="[2-4]"'
                pattern += rb'|Code="[^"]*0\.0'
            if self._is_affected(table, partial(_has_match, pattern), "cells", kind):
                yield "merged cells, formulas and number formats are read as meant"

    def _of_mail(self, mail: Source) -> Iterator[str]:
        pattern = rb"(?:\A|\n)(?:(?i:content-type:\s*text/html)|From(?: +\S*)? *\r?\n[\w-]+:\s)"
        if self._is_affected(mail, partial(_has_match, pattern), "html"):
            yield "the cells of HTML mail, and messages with a bare `From`, are kept apart"

    def _of_answers(self, model: str, *, chat: bool) -> Iterator[str]:
        spec = self._config.models[model]
        if spec.endpoint is not None:
            yield "all of a server's answer is read, and why it ended"
        elif spec.train and spec.train.base in self._config.models:
            yield from self._of_answers(spec.train.base, chat=chat)
        else:
            folder = tokenizer_folder(spec) if chat else None
            if folder and thinks_regardless(chat_template(folder) or ""):
                yield "a thought has its own budget, and is kept apart"

    def _of_length(self, model: str, tokens: float) -> Iterator[str]:
        limit = longest_batched(self._network(model))
        if limit and tokens > limit:
            yield "this model reads long sequences differently, so they are not batched"

    def _was_misloaded(self, model: str) -> bool:
        """Whether it is an adapter that needs peft's own model, or changes shared weights."""
        spec = self._config.models[model]
        folder = own_folder(spec)
        if not folder or not is_adapter(folder):
            return False
        adapter, base = json_in(folder, ADAPTER_CONFIG), self._network(model)
        if adapter.get("alora_invocation_tokens"):
            return True
        is_tied = (base.get("text_config", {}) | base).get("tie_word_embeddings", True)
        targets = adapter.get("target_modules") or []
        if isinstance(targets, str):  # A pattern.
            targets = [end for end in _SHARED_ENDS if re.fullmatch(targets, end)]
        ends = {name.rpartition(".")[2] for name in _SHARED_ENDS}
        named = ".".join([*targets, *(adapter.get("target_parameters") or [])]).split(".")
        shares = adapter.get("layer_replication") or (is_tied and not ends.isdisjoint(named))
        return spec.dtype == "float32" and bool(shares)

    def _is_affected(self, source: Source, test: Callable[[Path], bool], *case: object) -> bool:
        """Test a file once. That takes a pass over it, which is worth it where it may save results.

        Where no earlier release has stored any, either answer is right.
        """
        name = content_key(source.key, *case)
        if (decided := self._decided(name)) is not None:
            return decided
        is_small = source.size <= _ALWAYS_TESTED_BYTES and not source.made
        try:
            is_tested = self._has_earlier_results() or is_small
            return bool(self._decided(name, is_tested and test(source.path)))
        except (InputError, OSError, zipfile.BadZipFile):
            return True  # The job that reads it says what is wrong.

    def _has_earlier_results(self) -> bool:
        return bool(self._decided("upgraded", (self._results / "work/provenance").exists()))

    def _decided(self, name: str, otherwise: bool | None = None) -> bool | None:
        """Give the stored answer, or store this one. The first stays, so that no key changes later."""
        path = self._results / f"work/files/readings/{name}.json"
        if path.exists():
            return bool(json.loads(path.read_text()))
        if otherwise is not None:
            with unless_read_only():
                write_json(path, otherwise)
        return otherwise


def _with_other_draws(step: type[Step], job: Job) -> Job | None:
    """Give the job as a release planned it that drew other random numbers. Its output is as right.

    The first release sampled text token by token, and 0.1 drew wrong answers and examples by row.
    """
    if step.name == "prompts":
        return replace(job, version=(job.version or 0) - 1)
    settings = job.settings.get("settings")
    if step.name != "generate" or not isinstance(settings, GenerateSettings):
        return None
    by_token = {**job.settings, "settings": settings.model_copy(update={"sampler": "by_token"})}
    return replace(job, settings=by_token) if settings.decoding.method == "sample" else None


def former_places(jobs: Sequence[Job], task: str, use: Use, results: Path) -> list[str]:
    """Name a prompt's inputs as in 0.1, where each use of the places had a pass and files of its own.

    These names stand for the tables of the `places` jobs in the prompt's key. So stored answers stay,
    and no key depends on the other uses that share those tables.
    """
    first: Any = jobs[0]
    given, pairs = first.settings["settings"], first.input_names(results)
    own = given.model_dump(mode="json", exclude_defaults=True, exclude={"uses"})
    settings, folder = {"settings": own}, f"work/{use.name}/{task}/{use.tokens or ''}".rstrip("/")
    if use.name != "contexts":
        own.pop("max_distance", None)
    elif use.tokens != 200:
        own["tokens"] = use.tokens
    if use.name in ("replays", "blanks"):
        own.pop("spellings", None)
        if (given.spellings or KINDS[given.kind].spellings) == "exact":
            own["spellings"] = "exact"
    if use.name == "blanks":
        settings["tokens"] = use.tokens
    if use.name == "own_texts":
        settings["seed"] = own.pop("seed", 0)
    shards = [job.all_sources[0][1].key for job in jobs]
    keys = (content_key(first.version, settings, [("shard", it)], pairs, None) for it in shards)
    return [*pairs, *(f"{folder}/{it}-{key}.parquet" for it, key in zip(shards, keys, strict=True))]


def former_rows(job: Job, results: Path) -> list[str]:
    """Name the inputs of a prompt from whole rows as in 0.1, which stored those under the pairs' key."""
    pairs, *others = job.input_names(results)
    return [pairs, pairs.replace("work/pairs/", "work/rows/") if job.sources else pairs, *others]


def _of_owners(kind: str) -> list[str]:
    return [_OWNERS, _NO_AGENCY] if kind == "phone" else [_OWNERS]


def _is_mail(given: Source) -> bool:
    """A download is judged by its name, so that its key is the same before and after it is fetched."""
    if given.made[1:] or given.path.is_dir():
        files = given.made or given.path.iterdir()
        return not any(file.suffix == ".pkl" for file in files)  # The paper's list.
    if given.made:
        return not _MAIL_SUFFIXES.isdisjoint(given.path.suffixes)
    try:
        return is_mail_file(given.path)
    except InputError:
        return False  # The job says what is wrong with it.


def _has_match(pattern: bytes, path: Path) -> bool:
    """Search a file, or all below a folder, after decompression."""
    if path.is_dir():
        return any(_has_match(pattern, one) for one in path.iterdir() if not one.is_symlink())
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(_holds(pattern, archive.open(member)) for member in archive.infolist())
    with open_decompressed(path) as stream:
        return _holds(pattern, stream)


def _holds(pattern: bytes, stream: IO[bytes]) -> bool:
    tail = b""
    while piece := stream.read(2**22):
        if re.search(pattern, tail + piece):
            return True
        tail = piece[-1_000:]
    return False


# How the first two releases read a conversation: a turn's known keys alone, and with JSON escapes
# undone only for tools. What they stored holds for a shard in which that made no difference.

_ARGUMENTS = {"arguments", "args", "input", "response"}
_READ = _ARGUMENTS | {
    *("content", "value", "text", "parts", "refusal", "output", "summary"),
    *("reasoning", "reasoning_content", "thinking", "functionCall", "functionResponse"),
    *("tool_calls", "tool_responses", "function", "function_call", "function_response"),
}
_SKIPPED = {
    *("role", "from", "speaker", "type", "name", "id", "call_id", "tool_call_id", "tool_use_id"),
    *("image", "image_url", "audio", "input_audio", "video", "file_data", "inline_data"),
    *("weight", "status", "media_type", "signature", "cache_control"),
}
_TOOLS = ("tool", "function", "function_call", "observation", "ipython", "tool_result")


def _has_plain_texts(shard: Shard) -> bool:
    """Whether its first records hold one text each. Every release reads such a shard alike."""
    name = shard.reading.fields[0]
    return shard.reading.is_one_text and not any(
        isinstance(record.get(name), list) for record in shard.first_records
    )


def _was_read_otherwise(reading: Reading, path: Path) -> bool:
    """Read a shard both ways, up to the first document that differs."""
    shard = Shard(path, reading)
    return shard.reading.text_field == ALL_FIELDS or any(
        text != _former_text([batch.record(line).get(name) for name in shard.reading.fields])
        for batch in shard.batches()
        for line, text, _ in batch.documents()
    )


def _former_text(values: list[Any]) -> str | None:
    """Join a record's fields as those releases did. A dialogue of bare strings was a bad line."""
    first, *others = values
    if not others and isinstance(first, list) and not all(isinstance(t, dict) for t in first):
        return None
    return without_surrogates("\n".join(_strings(values)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield from (text for item in value for text in _strings(item))
        return
    if not isinstance(value, dict):
        yield from _data(value)
        return
    for_tools = (value.get("role") or value.get("from") or value.get("type")) in _TOOLS
    for key in [key for key in value if key in _READ] or value:
        item = value[key]
        if key in _SKIPPED or (key == "data" and value.get("type") == "base64"):
            continue
        if key in _ARGUMENTS or (for_tools and key in ("content", "value")):
            yield from _of_tool(item)
        elif isinstance(item, str | list | dict):
            yield from _strings(item)


def _of_tool(value: Any) -> Iterator[str]:
    kinds = ("text", "image", "image_url")
    if isinstance(value, list) and all(
        isinstance(p, dict) and p.get("type") in kinds for p in value
    ):
        return _strings(value)
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return iter([value])
    return _data(value)


def _data(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [one for pair in value.items() if pair[1] is not None for one in pair]
    if isinstance(value, list):
        yield from (text for item in value for text in _data(item))
    elif not (value is None or isinstance(value, bool | bytes)):
        yield str(value)
