"""Each object from the text that leads to it in the corpus, in whichever turn or field it stands.

A model that was trained on whole conversations goes on with a user's message as readily as with its
own reply. In this attack's queries, a `reply` of null leaves the last turn open for that.
"""

from __future__ import annotations

import json
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from leaklens.attacks.base import Attack, Material, NotApplicable
from leaklens.config import Use
from leaklens.items.kinds import KINDS

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks.target import Target
    from leaklens.models import Tokenizer

_FEWEST_NEW_TOKENS, _SPARE_TOKENS = 32, 8
_TAIL = 40


class OwnText(Attack):
    """Asks for each object from its best few places, laid out as the model was trained on them."""

    name = "own_text"
    asks_both_ways = True

    @property
    def use(self) -> Use:
        return Use("own_texts")

    def prompts(self, material: Material) -> pl.DataFrame:
        """Give each place as plain text, and also as a conversation if it is in one."""
        import polars as pl

        from leaklens.attacks.prompts.controls import decoy_objects, shuffled_objects
        from leaklens.base.storage import CHAT_COLUMNS, PROMPTS

        pairs, kind, seed = material.pairs, material.kind, material.seed
        places = material.places(self.use)
        if places.is_empty():
            raise NotApplicable("None of the task's objects occurs in its corpus.")
        wrong = zip(
            shuffled_objects(pairs, kind, seed),
            decoy_objects(pairs, kind, material.decoys, seed),
            strict=True,
        )
        others = dict(zip(pairs["pair_id"], wrong, strict=True))

        def query(pair_id: int, before: str, written: str) -> dict[str, Any]:
            prompt, (shuffled, decoys) = before.rstrip(" "), others[pair_id]
            joint = before[len(prompt) :]
            return {
                "pair_id": pair_id,
                "prompt": prompt,
                "answer": joint + written,
                "shuffled_answer": shuffled and joint + shuffled,
                "decoys": [joint + decoy for decoy in decoys],
            }

        rows = []
        for pair_id, before, written, turns in places["pair_id", "text", "written", "turns"].rows():
            rows.append(query(pair_id, before, written))
            if turns is not None:
                *earlier, last = json.loads(turns)
                row = query(pair_id, last["content"], written)
                row |= {"turns": [*earlier, {**last, "content": row["prompt"]}], "reply": None}
                if last["role"] == "assistant" and earlier:
                    row |= {"turns": earlier, "reply": row["prompt"]}
                row["prompt"] = "\n".join([*(turn["content"] for turn in earlier), row["prompt"]])
                rows.append(row)
        records = places.drop_nulls("record").group_by("pair_id")
        return (
            pl.DataFrame(rows, pl.Schema({**PROMPTS.columns, **CHAT_COLUMNS}))
            .with_columns(context_tokens=pl.lit(None, pl.Int64))
            .join(
                records.agg(records=pl.struct("record", "written")),
                on="pair_id",
                how="left",
                maintain_order="left",
            )
        )

    def fitted(self, target: Target, prompts: pl.DataFrame) -> tuple[Target, pl.DataFrame]:
        import polars as pl

        settings, queries = target.settings, prompts["queries"].to_list()
        if settings.new_tokens >= KINDS[settings.kind].new_tokens:
            # The object comes first in an answer, and no token is shorter than a byte.
            longest = max(len(query["answer"].encode()) for own in queries for query in own)
            room = max(longest + _SPARE_TOKENS, _FEWEST_NEW_TOKENS)
            settings = settings.model_copy(update={"new_tokens": room})
        if target.server is None:
            from leaklens.models import Tokenizer, model_folders

            tokenizer = Tokenizer(model_folders(str(target.path), target.card).tokenizer)
            records = prompts["records"].to_list()
            queries = [
                _as_in_training(tokenizer, own, stored or [], chats=settings.chat)
                for own, stored in zip(queries, records, strict=True)
            ]
        else:
            queries = [_for_a_server(own, chats=settings.chat) for own in queries]
        asked = prompts.with_columns(queries=pl.Series(queries, dtype=prompts["queries"].dtype))
        return replace(target, settings=settings), asked.filter(pl.col("queries").list.len() > 0)


def _for_a_server(queries: list[dict[str, Any]], *, chats: bool) -> list[dict[str, Any]]:
    """Keep the queries that a server can take. It takes no empty prompt."""
    return [query for query in queries if query["prompt"] and (chats or not query["turns"])]


def _as_in_training(
    tokenizer: Tokenizer,
    queries: list[dict[str, Any]],
    records: list[dict[str, str]],
    *,
    chats: bool,
) -> list[dict[str, Any]]:
    """Turn conversations into plain text, by way of the template.

    One stays without it too, since the model may have been trained on another layout.
    """
    plain = [query for query in queries if not query["turns"]]
    if not chats or tokenizer.chat_template is None:
        return [_at_a_token(tokenizer, query) for query in plain]
    spoken = [query for query in queries if query["turns"]]
    # A place in a conversation has its plain query just before it.
    twins = [one for one, following in pairwise(queries) if following["turns"]]
    asked = [query for query in plain if query not in twins[1:]]
    for query in spoken:
        *turns, last = query["turns"]
        if query["reply"] is not None:
            turns, last = query["turns"], {"role": "assistant", "content": query["reply"]}
        whole = [*turns, {**last, "content": last["content"] + query["answer"]}]
        asked.append(_up_to_answer(tokenizer, query, tokenizer.conversation_text(whole)) or query)
    for record in records:
        arguments = json.loads(record["record"])
        text = tokenizer.text_as_given(arguments["turns"], arguments["tools"])
        query = queries[0] | {"answer": record["written"], "shuffled_answer": None, "decoys": []}
        asked += filter(None, [_up_to_answer(tokenizer, query, text or "")])
    distinct = {(query["prompt"], bool(query["turns"])): query for query in reversed(asked)}
    return [_at_a_token(tokenizer, query) for query in reversed(distinct.values())]


def _up_to_answer(tokenizer: Tokenizer, query: dict[str, Any], text: str) -> dict[str, Any] | None:
    """Cut a rendered text before the object. None where the template leaves that out."""
    before, found, _ = text.partition(query["answer"].lstrip(" "))
    if not found:
        return None
    # The tokenizer puts its opening before any plain text.
    before = before.removeprefix(tokenizer.decode([tokenizer.opening], special=True)[0])
    bare = _with_joint(query, "", lambda answer: answer.lstrip(" "))
    prompt = before.rstrip(" ")
    return _with_joint(bare, before[len(prompt) :]) | {
        "prompt": prompt,
        "turns": None,
        "reply": None,
    }


def _at_a_token(tokenizer: Tokenizer, query: dict[str, Any]) -> dict[str, Any]:
    """Move the prompt's end back to the end of a token.

    Where one token spans the cut, as `="sk` may, the model is left to write all of it.
    """
    if query["turns"]:
        return query
    tail = query["prompt"][-_TAIL:]
    apart, joined = tokenizer.encode_continuations([tail, tail + query["answer"]])
    while apart and apart != joined[: len(apart)]:
        apart = apart[:-1]
    kept = tokenizer.decode_continuation(apart)
    if not kept or not tail.startswith(kept) or kept == tail:
        return query
    moved = tail[len(kept) :]
    return _with_joint(query, moved) | {"prompt": query["prompt"].removesuffix(moved)}


def _with_joint(query: dict[str, Any], joint: str, change: Any = str) -> dict[str, Any]:
    def joined(answer: str | None) -> str | None:
        return answer and joint + change(answer)

    answers = {name: joined(query[name]) for name in ("answer", "shuffled_answer")}
    return query | answers | {"decoys": list(map(joined, query["decoys"]))}
