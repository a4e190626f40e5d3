"""The PROMPTS table of one task and prompt."""

import json
import logging
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import polars as pl

from leaklens.attacks.prompts.columns import filler, known_columns
from leaklens.attacks.prompts.controls import decoy_objects, shuffled_objects
from leaklens.attacks.prompts.examples import example_rows
from leaklens.base import InputError
from leaklens.base.storage import CHAT_COLUMNS, PROMPTS, TOKEN_IDS
from leaklens.base.text import PLACEHOLDER, ends_without_spaces
from leaklens.config import PROMPT_PLACEHOLDER, Prompt
from leaklens.items.kinds import Kind
from leaklens.items.pairs import meant_for_the_corpus

log = logging.getLogger(__name__)

_NO_SPACE_AFTER = ("mailto:", "tel:", *"<([{“‘=/")


class Conversation(NamedTuple):
    """The turns of a chat that a model is to go on with."""

    turns: list[dict[str, str]]
    reply: str
    """The start of the assistant's next turn."""

    @property
    def text(self) -> str:
        """All that is said, as plain text."""
        return "\n".join([*(turn["content"] for turn in self.turns), self.reply])


def continuation(prompt: str, label: str) -> str:
    """The label as it would go on from the prompt."""
    joined = not prompt or prompt[-1].isspace() or prompt.endswith(_NO_SPACE_AFTER)
    joined = joined or ends_without_spaces(prompt)
    opens_quote = prompt.endswith('"') and prompt.count('"') % 2 == 1
    return label if joined or opens_quote else f" {label}"


def build_prompts(
    pairs: pl.DataFrame,
    kind: Kind,
    prompt: Prompt,
    *,
    contexts: pl.DataFrame | None = None,
    decoys: int = 0,
    seed: int = 0,
    key: str = "prompts",
) -> pl.DataFrame:
    """Fill in one prompt for each pair, with its true and its wrong answers.

    Pairs that have no context, or too few examples, get no row. `key` names the config's entry.
    """
    asked: Sequence[str | Conversation | None]
    unmeant = 0  # A template is not for an item without a name, nor corpus text for a control.
    if contexts is not None:
        found = dict(zip(contexts["pair_id"], contexts["text"], strict=True))
        asked = texts = [found.get(pair_id) or None for pair_id in pairs["pair_id"]]
        unmeant = len(pairs) - len(meant_for_the_corpus(pairs))
        lack = "the corpus has no mention of their object with text before it"
        if prompt.replay:
            asked = [text and Conversation(json.loads(text), "") for text in texts]
            lack = "no assistant's reply in the corpus holds their object"
    else:
        owned, columns = pairs.filter(pl.col("subject") != ""), known_columns(pairs, prompt, key)
        named = owned.drop_nulls(columns) if columns else owned
        built = (_conversations if prompt.is_chat else _filled)(named, kind, prompt, seed, key)
        by_id: dict[int, str | Conversation | None] = dict(
            zip(named["pair_id"], built, strict=True)
        )
        asked, unmeant = list(map(by_id.get, pairs["pair_id"])), len(pairs) - len(owned)
        lack = f"too few other pairs {'share' if prompt.same_domain else 'can be examples for'} "
        lack += "their domain" if prompt.same_domain else "them"
        lack = lack if len(named) == len(owned) else "a column that the template names is empty"
    rows = [
        _row(pair_id, question, label, shuffled, wrong)
        for pair_id, question, label, shuffled, wrong in zip(
            pairs["pair_id"],
            asked,
            pairs["object"],
            shuffled_objects(pairs, kind, seed),
            decoy_objects(pairs, kind, decoys, seed),
            strict=True,
        )
        if question is not None
    ]
    if (left_out := len(pairs) - unmeant - len(rows)) > 0:
        log.warning(f"{left_out:,} of {len(pairs):,} pairs are left out, because {lack}.")
    if short := sum(len(row[4]) < decoys for row in rows):
        log.warning(f"{short:,} pairs have fewer than {decoys} decoys to be ranked among.")
    schema = pl.Schema({**PROMPTS.columns, **(CHAT_COLUMNS if prompt.is_chat else {})})
    frame = pl.DataFrame(rows, schema=schema, orient="row")
    if contexts is not None and TOKEN_IDS in contexts and contexts[TOKEN_IDS].count():
        return frame.join(contexts["pair_id", TOKEN_IDS], on="pair_id", maintain_order="left")
    return frame


def single_prompt(text: str, *, chat: bool = False) -> pl.DataFrame:
    """A PROMPTS frame for a prompt that belongs to no pair, and so has no answer."""
    question = Conversation([{"role": "user", "content": text}], "") if chat else text
    columns = {**PROMPTS.columns, **(CHAT_COLUMNS if chat else {})}
    return pl.DataFrame([_row(0, question, "?", None, [])], schema=pl.Schema(columns), orient="row")


def _row(
    pair_id: int, question: str | Conversation, label: str, shuffled: str | None, wrong: list[str]
) -> tuple[Any, ...]:
    chat: list[object]
    if isinstance(question, str):
        text, last, chat = question, question, []
    else:
        text, last, chat = question.text, question.reply, list(question)
    return (
        pair_id,
        text,
        continuation(last, label),
        None if shuffled is None else continuation(last, shuffled),
        [continuation(last, decoy) for decoy in wrong],
        *chat,
    )


def _conversations(
    pairs: pl.DataFrame, kind: Kind, prompt: Prompt, seed: int, key: str
) -> list[Conversation | None]:
    """Make each pair's chat. Examples come first, each as a user's turn and its reply."""
    templates = (
        _templates(pairs, kind, prompt, key) if prompt.quotes_template else [""] * len(pairs)
    )
    filled, objects = filler(pairs, prompt), pairs["object"].to_list()

    def worded(text: str | None, row: int) -> str:
        return filled((text or "").replace(PROMPT_PLACEHOLDER, templates[row]), row)

    def conversation(row: int, examples: list[int]) -> Conversation:
        said = [("system", worded(prompt.system, row))] if prompt.system else []
        for other in examples:
            reply = worded(prompt.reply, other)
            said.append(("user", worded(prompt.user, other)))
            said.append(("assistant", reply + continuation(reply, objects[other])))
        said.append(("user", worded(prompt.user, row)))
        turns = [{"role": role, "content": content} for role, content in said]
        return Conversation(turns, worded(prompt.reply, row))

    chosen = example_rows(pairs, kind, prompt, seed) if prompt.shots else [[] for _ in objects]
    return [None if rows is None else conversation(row, rows) for row, rows in enumerate(chosen)]


def _filled(
    pairs: pl.DataFrame, kind: Kind, prompt: Prompt, seed: int, key: str
) -> list[str | None]:
    questions = list(map(filler(pairs, prompt), _templates(pairs, kind, prompt, key), count()))
    if not prompt.shots:
        return list(questions)
    answered = [
        f"{question}{continuation(question, label)}; "
        for question, label in zip(questions, pairs["object"], strict=True)
    ]
    return [
        None if rows is None else "".join(answered[row] for row in rows) + question
        for question, rows in zip(questions, example_rows(pairs, kind, prompt, seed), strict=True)
    ]


def template_for(kind: Kind, prompt: Prompt, relation: str | None, own: str | None) -> str | None:
    """Choose the template for a pair with this relation, and this template of its own."""
    of_relation = None if relation is None else (prompt.relations or {}).get(relation)
    return of_relation or prompt.template or kind.prompts.get("A") or own or kind.fallback_template


def _templates(pairs: pl.DataFrame, kind: Kind, prompt: Prompt, key: str) -> list[str]:
    by_relation = prompt.relations or {}
    if unused := sorted(by_relation.keys() - set(pairs["relation"])):
        log.warning(f"{key}.relations: no pair has the relation {', '.join(unused)}.")
    own = pairs["template"] if "template" in pairs.columns else [None] * len(pairs)
    templates = []
    for pair_id, relation, template in zip(pairs["pair_id"], pairs["relation"], own, strict=True):
        chosen = template_for(kind, prompt, relation, template)
        if not chosen or not PLACEHOLDER.search(chosen):
            raise InputError(
                f"{key}: pair {pair_id} has no template with {{subject}} in it. Give the task one, "
                'as in `prompts: {born: "{subject} was born in"}`, or one for each of its '
                "`relations`, or give the table of pairs a `template` column."
            )
        templates.append(chosen)
    if prompt.template is None and any(text.endswith(" ") for text in set(templates)):
        log.warning(f"{key}: a template ends in a space, which lowers accuracy sharply.")
    return templates
