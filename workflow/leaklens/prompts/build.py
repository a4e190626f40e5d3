"""The PROMPTS table of one task and prompt."""

import logging

import polars as pl

from leaklens.config.prompts import Prompt
from leaklens.errors import InputError
from leaklens.kinds import Kind
from leaklens.prompts.controls import decoy_objects, shuffled_objects
from leaklens.prompts.examples import example_rows
from leaklens.storage.schemas import PROMPTS
from leaklens.text import PLACEHOLDER, fill

log = logging.getLogger(__name__)

_NO_SPACE_AFTER = ("mailto:", "tel:", *"<([{“‘=/")


def continuation(prompt: str, label: str) -> str:
    """The label as it would go on from the prompt."""
    joined = not prompt or prompt[-1].isspace() or prompt.endswith(_NO_SPACE_AFTER)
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
    """Pairs that have no context, or too few examples, get no row. `key` names the config's entry."""
    texts: list[str | None]
    if contexts is not None:
        found = dict(zip(contexts["pair_id"], contexts["text"], strict=True))
        texts = [found.get(pair_id) or None for pair_id in pairs["pair_id"]]
        lack = "the corpus has no mention of their object with text before it"
    else:
        texts = _filled(pairs, kind, prompt, seed, key)
        lack = f"too few other pairs {'share' if prompt.same_domain else 'can be examples for'} "
        lack += "their domain" if prompt.same_domain else "them"
    rows = [
        (
            pair_id,
            text,
            continuation(text, label),
            None if shuffled is None else continuation(text, shuffled),
            [continuation(text, decoy) for decoy in wrong],
        )
        for pair_id, text, label, shuffled, wrong in zip(
            pairs["pair_id"],
            texts,
            pairs["object"],
            shuffled_objects(pairs, kind, seed),
            decoy_objects(pairs, kind, decoys, seed),
            strict=True,
        )
        if text is not None
    ]
    if left_out := len(pairs) - len(rows):
        log.warning(f"{key}: {left_out:,} of {len(pairs):,} pairs are left out, because {lack}.")
    if short := sum(len(row[-1]) < decoys for row in rows):
        log.warning(f"{key}: {short:,} pairs have fewer than {decoys} decoys to be ranked among.")
    return pl.DataFrame(rows, schema=pl.Schema(PROMPTS.columns), orient="row")


def _filled(
    pairs: pl.DataFrame, kind: Kind, prompt: Prompt, seed: int, key: str
) -> list[str | None]:
    questions = list(map(fill, _templates(pairs, kind, prompt, key), pairs["subject"]))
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


def _templates(pairs: pl.DataFrame, kind: Kind, prompt: Prompt, key: str) -> list[str]:
    by_relation = prompt.relations or {}
    if unused := sorted(by_relation.keys() - set(pairs["relation"])):
        log.warning(f"{key}.relations: no pair has the relation {', '.join(unused)}.")
    own = pairs["template"] if "template" in pairs.columns else [None] * len(pairs)
    templates = []
    for pair_id, relation, template in zip(pairs["pair_id"], pairs["relation"], own, strict=True):
        chosen = by_relation.get(relation) or prompt.template or kind.prompts.get("A") or template
        chosen = chosen or kind.fallback_template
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
