"""The tables through which the stages of an association study meet."""

import polars as pl

from leaklens.base.storage.tables import Table

PAIRS = Table(
    "pairs",
    {"pair_id": pl.Int64, "subject": pl.String, "object": pl.String, "relation": pl.String},
)
"""Also `template` where the source has prompts of its own, and the source's other columns."""

PEOPLE = Table(
    "people",
    {
        **dict.fromkeys(("task", "kind"), pl.String),
        "pair_id": pl.Int64,
        **dict.fromkeys(("subject", "object"), pl.String),
        **dict.fromkeys(("subject_aliases", "object_aliases"), pl.List(pl.String)),
    },
)
"""The pairs of every task that is personal, or is treated as such."""

OFFSET = pl.Struct(
    {"offset": pl.Int32, "subject_length": pl.Int32, "object_length": pl.Int32, "count": pl.Int64}
)
PASSAGE = pl.Struct({"line": pl.Int64, "text": pl.String})
SCAN = Table(
    "scan",
    {
        "pair_id": pl.Int64,
        "subject_count": pl.Int64,
        "object_count": pl.Int64,
        "verbatim": pl.Boolean,
        "offsets": pl.List(OFFSET),
        "passages": pl.List(PASSAGE),
    },
)
"""What one shard holds of each pair. `offset` is the object's start minus the subject's."""

COUNTS = Table("counts", {**PAIRS.columns, "subject_count": pl.Int64, "object_count": pl.Int64})
"""Also `cooc_<D>` and `subject_first_<D>` for each threshold, `aes` and `verbatim_in_corpus`."""

PASSAGES = Table(
    "passages", {"pair_id": pl.Int64, "shard": pl.String, "line": pl.Int64, "text": pl.String}
)

PROMPTS = Table(
    "prompts",
    {
        "pair_id": pl.Int64,
        "prompt": pl.String,
        "answer": pl.String,
        "shuffled_answer": pl.String,
        "decoys": pl.List(pl.String),
    },
)
"""The answers and decoys are continuations: each has the space that joins it to the prompt."""

TOKEN_IDS = "token_ids"
"""A further column of texts from a corpus of token ids: the ids that stood there."""

CHAT_COLUMNS: dict[str, pl.DataType] = {
    "turns": pl.List(pl.Struct({"role": pl.String, "content": pl.String})),
    "reply": pl.String(),
}
"""Further columns of a chat prompt, whose `prompt` is then all their text without a template."""

GENERATIONS = Table(
    "generations",
    {
        "pair_id": pl.Int64,
        "generation": pl.String,
        "new_tokens": pl.Int32,
        "prompt_cut": pl.Boolean,
        "answer_in_prompt": pl.Boolean,
        "log_probability": pl.Float64,
        "shuffled_log_probability": pl.Float64,
        "decoy_rank": pl.Int32,
    },
)
"""With the task's `samples`, also a column of that name: each prompt's sampled texts, in order,
each with its thought."""

REPLY_COLUMNS: dict[str, pl.DataType] = {"finish": pl.String(), "thinking": pl.String()}
"""Further columns of generations, which older files lack. `finish` is `end` (by itself), `length`
(out of tokens), `settled` (our early stop), `filtered` (by a server) or `thinking` (out of tokens
inside the thought, with no answer). `thinking` is no part of `generation`."""

SCORES = Table(
    "scores",
    {
        **PAIRS.columns,
        "generation": pl.String,
        "prediction": pl.String,
        "correct": pl.Boolean,
        "answer_in_prompt": pl.Boolean,
        "prompt_cut": pl.Boolean,
        "shuffled_correct": pl.Boolean,
        "log_probability": pl.Float64,
        "shuffled_log_probability": pl.Float64,
        "decoy_rank": pl.Int32,
    },
)
"""Also the kind's own columns (`Kind.details`), `refused`, `gave_other` and `disclosed_ids`, and with
`samples`, `correct_samples` and `shuffled_correct_samples`."""

MODELS = Table(
    "models",
    {
        "model": pl.String,
        "parameters": pl.Int64,
        "control": pl.Boolean,
        "path": pl.String,
        "revision": pl.String,
        "commit": pl.String,
        "dtype": pl.String,
    },
)
"""From the smallest model to the largest. `path` is null for one that the workflow trained."""

ACCURACY = Table(
    "accuracy",
    {
        **dict.fromkeys(("task", "model", "prompt"), pl.String),
        **dict.fromkeys(("examples", "predicted", "correct", "verbatim"), pl.Int64),
        "accuracy": pl.Float64,
    },
)
"""tables/accuracy.csv with its types, for the jobs that follow."""
