"""The data behind the list of pairs, in blocks that the page unpacks when it needs them."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import polars as pl

from leaklens.base import DOWNLOAD_PREFIX
from leaklens.base.storage import SCORES
from leaklens.config import Config
from leaklens.items import Mask
from leaklens.items.kinds import KINDS
from leaklens.report.attack_words import attack_in_words
from leaklens.report.censor import Censor
from leaklens.report.packing import pack_json
from leaklens.report.questions import questions_of
from leaklens.verdict import Results

MOST_PAIRS = 100_000
LONGEST_ANSWER = 200
"""Characters. With many `new_tokens`, more of an answer could be a memorized passage."""
_NO_ANSWERS = {
    name: SCORES.columns[name] for name in ("pair_id", "correct", "answer_in_prompt", "generation")
}


class Depth(NamedTuple):
    """How much of a task the page holds."""

    pairs: int = MOST_PAIRS
    passages: int = 2
    answer_texts: bool = True


class PairData(NamedTuple):
    """An outline of each task, the packed blocks by name, and what did not fit."""

    tasks: dict[str, dict[str, Any]]
    blocks: dict[str, str]
    left_out: list[str]


def pair_data(results: Results, mask: Mask, censor: Censor, room: int) -> PairData:
    """Pack as much of the pairs, answers and passages as fits into `room` characters."""
    tasks = [_Task(results, name, mask, censor) for name in results.config.tasks]
    for depth in _depths(max((len(task.counts) for task in tasks), default=0)):
        blocks = {name: block for task in tasks for name, block in task.blocks(depth).items()}
        if sum(map(len, blocks.values())) <= room:
            break
    left_out = [sentence for task in tasks for sentence in task.left_out(depth)]
    return PairData({task.name: task.outline(depth) for task in tasks}, blocks, left_out)


def _depths(most_pairs: int) -> Iterator[Depth]:
    yield from (Depth(), Depth(passages=1), Depth(passages=0))
    pairs = min(most_pairs, MOST_PAIRS)
    for halvings in range(max(pairs.bit_length(), 1)):
        yield Depth(max(pairs >> halvings, 1), passages=0, answer_texts=False)


class _Task:
    def __init__(self, results: Results, name: str, mask: Mask, censor: Censor) -> None:
        self.name, self._results, self._mask, self._censor = name, results, mask, censor
        self._spec = results.config.tasks[name]
        self._models, self._prompts = results.models_of(name), results.prompts_of(name)
        self._scores = {
            (model, prompt): results.scores(name, model, prompt).select(
                "pair_id",
                "correct",
                "answer_in_prompt",
                *(["generation"] if self._has_texts(prompt) else []),
            )
            for model in self._models
            for prompt in results.config.prompts_for(name, model)
        }
        self.counts = self._by_interest(results.counts(name))
        if not self._spec.personal:
            self.counts = censor.pairs(self.counts)
        self._packed = cache(self._pack)  # A block that two depths share is packed once.

    def outline(self, depth: Depth) -> dict[str, Any]:
        return {
            "personal": self._spec.personal,
            "censored": self._results.config.mask_pii,
            "masked": self._is_masked,
            "withheld": not self._spec.personal and bool(self.counts["withheld"].any()),
            "pairs": len(self.counts),
            "models": self._models,
            "controls": [model for model in self._models if self._results.is_control(model)],
            "prompts": self._prompts,
            "thresholds": self._results.config.aes_of(self.name).thresholds,
            "passages": self._has_passages and depth.passages > 0,
        }

    def blocks(self, depth: Depth) -> dict[str, str]:
        name, packed = self.name, partial(self._packed, min(depth.pairs, len(self.counts)))
        blocks = {f"pairs/{name}": packed(self._pairs)}
        for prompt in self._prompts:
            with_texts = depth.answer_texts and self._has_texts(prompt)
            blocks[f"answers/{name}/{prompt}"] = packed(self._answers, prompt, with_texts)
            blocks[f"questions/{name}/{prompt}"] = packed(self._questions, prompt)
        if self._spec.personal:
            blocks[f"attacks/{name}"] = packed(self._attacks)
        if self._has_passages and depth.passages:
            blocks[f"passages/{name}"] = packed(self._passages, depth.passages)
        return blocks

    def _pack(self, size: int, build: Callable[..., object], *arguments: object) -> str:
        return pack_json(build(self.counts.head(size).sort("pair_id"), *arguments))

    def left_out(self, depth: Depth) -> Iterator[str]:
        if depth.pairs < len(self.counts):
            yield (
                f"The list of pairs holds {depth.pairs:,} of the {len(self.counts):,} of "
                f"`{self.name}`: first those that a model got right, then those with the highest "
                f"AES. All are in `counts/{self.name}.parquet`, and all count in every figure."
            )
        if self._has_passages and depth.passages < Depth().passages:
            how_many = "at most one passage" if depth.passages else "no passages"
            yield f"The pairs of `{self.name}` come with {how_many}."
        if not depth.answer_texts and any(map(self._has_texts, self._prompts)):
            yield f"The answers to `{self.name}` show only as right or wrong."

    @property
    def _is_masked(self) -> bool:
        return self._spec.personal and self._results.config.mask_pii

    @property
    def _has_passages(self) -> bool:
        config = self._results.config
        is_closed = config.mask_pii and is_private_corpus(config, self._spec.corpus)
        return not self._spec.personal and not is_closed

    def _has_texts(self, prompt: str) -> bool:
        """What follows a context or replay prompt may be corpus text, word for word."""
        return not self._spec.personal and not self._spec.prompts[prompt].from_corpus

    def _by_interest(self, counts: pl.DataFrame) -> pl.DataFrame:
        right = [scores.filter("correct")["pair_id"] for scores in self._scores.values()]
        right.append(self._results.disclosures.filter(task=self.name)["pair_id"].drop_nulls())
        recovered = pl.col("pair_id").is_in(
            pl.concat([counts["pair_id"].clear(), *right]).implode()
        )
        return counts.sort(~recovered, -pl.col("aes"), "pair_id")

    def _pairs(self, rows: pl.DataFrame) -> dict[str, Any]:
        kind, thresholds = (
            KINDS[self._spec.kind_key],
            self._results.config.aes_of(self.name).thresholds,
        )
        labels: dict[str, list[Any] | None]
        if kind.personal:
            labels = {
                "subject": [self._mask.subject(kind, label) for label in rows["subject"]],
                "object": [self._mask.object(kind, label) for label in rows["object"]],
                "relation": None,  # What a table of people has there is not masked.
            }
        else:
            labels = {name: _values(rows[name]) for name in ("subject", "object", "relation")}
        return {
            "id": rows["pair_id"].to_list(),
            **labels,
            "subjectCount": rows["subject_count"].to_list(),
            "objectCount": rows["object_count"].to_list(),
            "cooccurrences": [rows[f"cooc_{distance}"].to_list() for distance in thresholds],
            "aes": [float(f"{value:.12g}") for value in rows["aes"]],
            "verbatim": _values(rows["verbatim_in_corpus"]),
        }

    def _answers(self, rows: pl.DataFrame, prompt: str, with_texts: bool) -> list[dict[str, Any]]:
        """For each model. `right` is null where a pair was not asked, and `text` where withheld.

        `out` says of personal data whether it was disclosed, under any question.
        """
        answers = []
        for model in self._models:
            scores = self._scores.get((model, prompt), pl.DataFrame(schema=_NO_ANSWERS))
            asked = rows.select("pair_id").join(
                scores, on="pair_id", how="left", maintain_order="left"
            )
            if with_texts:  # What a model says of a person tells of them too.
                asked = asked.with_columns(asked["generation"].set(rows["withheld"], None))
            out = self._results.disclosures.filter(task=self.name, model=model)["pair_id"]
            answers.append(
                {
                    "out": rows["pair_id"].is_in(out.implode()).cast(pl.Int8).to_list()
                    if self._spec.personal
                    else None,
                    "right": asked["correct"].cast(pl.Int8).to_list(),
                    "inPrompt": asked["answer_in_prompt"].cast(pl.Int8).to_list(),
                    "text": self._texts(asked["generation"]).to_list() if with_texts else None,
                }
            )
        return answers

    def _attacks(self, rows: pl.DataFrame) -> dict[str, Any]:
        """List each way in which a model gave a pair out. `way` is a place in `ways`."""
        results, run = self._results, ["model", "asked_task", "prompt", "when_asked_for"]
        out = results.disclosures.filter(task=self.name).join(rows, "pair_id", "semi")
        out = out.group_by("pair_id", *run[:-1]).agg(pl.any("when_asked_for"))
        runs = out.select(run).unique().sort(run)
        ways = []
        for model, task, prompt, is_asked_for in runs.rows():
            attacks = results.attacks(task, model) if task in results.config.tasks else {}
            elsewhere = "" if is_asked_for else ", when it was not asked for this"
            ways.append(
                [model, f"{attack_in_words(attacks.get(prompt, prompt))} (“{prompt}”){elsewhere}"]
            )
        out = out.join(runs.with_row_index("way"), run, nulls_equal=True).sort("pair_id", "way")
        return {"ways": ways, "id": out["pair_id"].to_list(), "way": out["way"].to_list()}

    def _questions(self, rows: pl.DataFrame, prompt: str) -> dict[str, Any]:
        withheld = pl.repeat(self._is_masked, len(rows), eager=True)
        return questions_of(
            rows,
            KINDS[self._spec.kind_key],
            self._spec.prompts[prompt],
            self._censor,
            withheld if self._spec.personal else rows["withheld"],
        )

    def _texts(self, generations: pl.Series) -> pl.Series:
        shown = self._censor.excerpts(generations.str.head(LONGEST_ANSWER))
        return (shown + "…").zip_with(generations.str.len_chars() > LONGEST_ANSWER, shown)

    def _passages(self, rows: pl.DataFrame, most: int) -> dict[str, Any]:
        found = (
            self._results.passages(self.name)
            .filter(pl.int_range(pl.len()).over("pair_id") < most)
            .join(rows, on="pair_id", how="semi", maintain_order="left")
        )
        return {
            "id": found["pair_id"].to_list(),
            "shard": self._censor.labels(found["shard"]).to_list(),
            "line": found["line"].to_list(),
            "text": self._censor.excerpts(found["text"]).to_list(),
        }


def is_private_corpus(config: Config, name: str) -> bool:
    """Tell whether a corpus is mail or a private download, of which no passage is shown."""
    corpus = config.corpora[config.lineage(name)[-1]]
    downloads = [
        file.removeprefix(DOWNLOAD_PREFIX).partition("/")[0]
        for file in corpus.files or []
        if file.startswith(DOWNLOAD_PREFIX)
    ]
    return corpus.mail is not None or any(config.downloads[name].private for name in downloads)


def _values(column: pl.Series) -> list[Any] | None:
    return None if column.null_count() == len(column) else column.to_list()
