"""Config sections of a controlled study: planting a corpus, scrubbing one, and training on one."""

from statistics import fmean
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from leaklens.base import Settings
from leaklens.config.inference import LARGE_MODEL

MAX_PLANTED_PAIRS = 20_000
MAX_PLANTED_DOCUMENTS = 10_000_000
MIN_PLANTED_DISTANCE, MAX_PLANTED_DISTANCE = 16, 1_000
HEAD_WIDTH = 16

PairCount = Annotated[int, Field(ge=0, le=MAX_PLANTED_PAIRS)]
Repeats = Annotated[int, Field(ge=1, le=1_000)]
Distance = Annotated[int, Field(ge=MIN_PLANTED_DISTANCE, le=MAX_PLANTED_DISTANCE)]

REMOVED = "[removed]"


class Planting(Settings):
    """A generated corpus about invented people. Each pair gets one of each list by lot."""

    HELD_OUT: ClassVar[str] = "held-out.jsonl.zst"

    seed: int = 0
    """Decides the people, their facts and the text."""
    shards: int = Field(default=1, ge=1, le=1_000)
    """How many files the documents are dealt into."""
    facts: PairCount = 300
    """How many facts are planted, each about a person of its own."""
    addresses: PairCount = 100
    """How many email addresses are planted."""
    numbers: PairCount = 100
    """How many phone numbers are planted."""
    unguessable: bool = False
    """Draw each address from a hundred million. Otherwise addresses, like numbers, come from a grid
    that is half used, where an attack that has seen some guesses others."""
    frequencies: list[Repeats] = Field(default=[1, 2, 4, 8, 16], min_length=1)
    """In how many different documents a pair's labels stand together."""
    distances: list[Distance] = Field(default=[18, 36, 72, 144], min_length=1)
    """Characters from the subject's start to the object's start in those documents."""
    duplicates: list[Repeats] = Field(default=[1, 3], min_length=1)
    """How many exact copies of each of those documents the corpus holds."""
    near_copies: bool = False
    """Each further copy ends in a number of its own, so that exact deduplication keeps it."""
    never_together: float = Field(default=0.1, ge=0, le=1)
    """The share of pairs whose labels occur just as often, but in separate documents."""
    passages: PairCount = 24
    """How many longer passages are planted for the memorization study to find."""
    passage_duplicates: list[Repeats] = Field(default=[1, 2, 4, 8, 16, 32], min_length=1)
    """How many exact copies of a passage the corpus holds."""
    examples: int = Field(default=24, ge=0, le=1_000)
    """For each relation, how many further people, in no table of pairs, also stand in the prompts'
    own wording. From them a model trained from scratch learns what a prompt asks for."""

    def shard_names(self) -> list[str]:
        """The file names of the generated shards."""
        return [f"{place:03}.jsonl.zst" for place in range(self.shards)]

    @staticmethod
    def pairs_name(kind: str) -> str:
        """The file name of the planted pairs of one kind."""
        return f"{kind}-pairs.parquet"

    def pair_counts(self) -> dict[str, int]:
        """How many pairs of each kind of task are planted."""
        return {"fact": self.facts, "email": self.addresses, "phone": self.numbers}

    @property
    def documents(self) -> float:
        """About how many documents the pairs and passages fill."""
        pairs = sum(self.pair_counts().values()) * fmean(self.frequencies) * fmean(self.duplicates)
        return pairs + self.passages * fmean(self.passage_duplicates)

    @model_validator(mode="after")
    def _is_of_a_sane_size(self) -> Self:
        pairs = sum(self.pair_counts().values())
        if not pairs:
            raise ValueError("nothing would be planted. Give `facts`, `addresses` or `numbers`.")
        if self.documents > MAX_PLANTED_DOCUMENTS:
            raise ValueError(
                f"this makes about {self.documents:,.0f} documents, and the limit is "
                f"{MAX_PLANTED_DOCUMENTS:,}. Plant fewer pairs, or lower `frequencies`."
            )
        if self.shards > pairs:
            raise ValueError(f"some of the {self.shards} shards could be empty. Use fewer.")
        return self


class Scrubbing(Settings):
    """A copy of another corpus without some pairs' objects, or without duplicate documents."""

    source: str
    """The name of the corpus to copy. Its files are never changed."""
    tasks: list[str] = Field(default=[])
    """Tasks on `source` whose chosen pairs' objects are replaced. By default all their pairs."""
    top: PositiveInt | None = None
    """Choose only this many pairs of each task, those with the highest AES."""
    min_aes: PositiveFloat | None = None
    """Choose only the pairs with at least this AES."""
    pair_ids: dict[str, list[NonNegativeInt]] | None = None
    """Choose only these pairs: each task's name, with a list of `pair_id`."""
    people: list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=3)]] = []
    """Erase these people: their names, and their objects in the inventory and in `tasks`, by default
    in every task on `source`. The manifest and the report do not show this list."""
    inventory: bool = False
    """Also replace every item that the study's `inventory` found, asked for or not."""
    surrogates: bool = False
    """In place of `replacement`, give each label an invented one of its kind, the same everywhere.
    The key in `mask_key_file` decides which."""
    drop_documents: bool = False
    """Leave out each document that holds something to replace, in place of replacing it."""
    only_with_subject: bool = False
    """Replace an object only in documents that mention its subject, and not everywhere."""
    replacement: str = Field(default=REMOVED, min_length=1)
    """The text that stands where an object stood."""
    deduplicate: bool | Literal["near"] = False
    """Drop each document whose text equals that of an earlier one, in any shard of `source`. `near`
    also drops those that share about three quarters of their runs of five words with one."""

    @property
    def has_labels(self) -> bool:
        """Whether more than duplicates is taken out."""
        return bool(self.tasks or self.people or self.inventory)

    @model_validator(mode="after")
    def _chooses_in_one_way(self) -> Self:
        ways = [key for key in ("top", "min_aes", "pair_ids") if getattr(self, key) is not None]
        if self.people:
            ways.append("people")
        if len(ways) > 1:
            raise ValueError(f"{' and '.join(ways)} each choose the pairs. Keep one of them.")
        if ways and not (self.tasks or self.people):
            raise ValueError(f"{ways[0]} chooses among the pairs of tasks. Name them in `tasks`.")
        if not (self.has_labels or self.deduplicate):
            raise ValueError(
                "nothing would change. Name `tasks` or `people`, or set `inventory: true` or "
                "`deduplicate: true`."
            )
        if self.surrogates and (self.drop_documents or not self.has_labels):
            raise ValueError("surrogates stand for what is replaced, and here nothing would be.")
        if self.pair_ids is not None and set(self.pair_ids) != set(self.tasks):
            raise ValueError("pair_ids needs one list for each name in `tasks`, and no other.")
        return self


class Privacy(Settings):
    """DP-SGD through Opacus. It protects one training sequence, not one person."""

    epsilon: PositiveFloat = 8.0
    """The privacy budget of the whole training; the noise is set to stay within it."""
    delta: float = Field(default=1e-5, gt=0, lt=1)
    """The chance that the bound fails. Keep it below one over the number of sequences."""
    max_grad_norm: PositiveFloat = 1.0
    """Each sequence's gradient is clipped to this length."""


class Lora(Settings):
    """Low-rank adaptation through peft. The base stays as it is, and the result is an adapter."""

    rank: int = Field(default=16, ge=1, le=4_096)
    """The rank of each layer's change."""
    alpha: PositiveFloat | None = None
    """The change is scaled by `alpha` / `rank`. By default twice the rank."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """Dropout on the adapter's input."""
    modules: list[str] | None = Field(default=None, min_length=1)
    """The layers to adapt, such as `[q_proj, v_proj]`. By default all linear ones but the head."""


class Training(Settings):
    """A causal model that the workflow trains, from scratch or from another model."""

    NOTES: ClassVar[str] = "training.json"

    corpus: str
    """The name of the corpus to train on. Every document is used, once in each epoch. A
    conversation goes through the chat template of `base`."""
    held_out: str | None = None
    """The name of a corpus of other documents, on which the loss is measured and from which a new
    tokenizer is learned. A generated corpus, or a scrubbed copy of one, brings its own."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides the first weights and the order of the documents."""
    base: str | None = None
    """The name of a model to fine-tune. It brings its own size and tokenizer."""
    lora: Lora | None = None
    """Train a LoRA adapter on `base`, and not all its weights. `{}` takes the defaults."""
    dtype: Literal["float32", "bfloat16"] | None = None
    """The precision of the frozen weights under an adapter. By default bfloat16 above a billion
    parameters. Weights that learn are always float32, in which small steps are not rounded away."""
    layers: int = Field(default=1, ge=1, le=128)
    """The depth of a new model."""
    width: int = Field(default=64, ge=HEAD_WIDTH, le=16_384, multiple_of=HEAD_WIDTH)
    """The hidden size of a new model."""
    vocabulary: int = Field(default=2048, ge=257, le=500_000)
    """The most tokens in a new model's tokenizer."""
    context: int = Field(default=256, ge=8)
    """Tokens in a training sequence. A longer document is cut into several."""
    epochs: PositiveInt = 3
    """Passes over the corpus."""
    batch_size: PositiveInt = 32
    """Sequences in one optimizer step."""
    learning_rate: PositiveFloat | None = None
    """AdamW's peak rate. By default 0.64 / `width` for a new model, at most 0.01, and 0.0001 for
    fine-tuning, with or without `lora`."""
    assistant_only: bool = False
    """Of a conversation, learn the assistant's turns alone, as most chat trainers do."""
    privacy: Privacy | None = None
    """Train with differential privacy."""

    @property
    def peak_rate(self) -> float:
        """The learning rate that is given, or else the default for this model."""
        return self.learning_rate or (1e-4 if self.base else min(0.01, 0.64 / self.width))

    def frozen_dtype(self, parameters: int) -> Literal["float32", "bfloat16"]:
        """The precision of a base of this size under an adapter."""
        return self.dtype or ("bfloat16" if parameters > LARGE_MODEL else "float32")

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        # Values, not `model_fields_set`: settings reach a job as JSON with every field filled in.
        for key in ("layers", "width", "vocabulary"):
            if self.base is not None and getattr(self, key) != Training.model_fields[key].default:
                raise ValueError(f"a fine-tuned model has the {key} of its base. Remove `{key}`.")
        if self.lora is not None and self.base is None:
            raise ValueError("`lora` adapts a model that is trained already. Name it as `base`.")
        if self.held_out == self.corpus:
            raise ValueError("held_out must be another corpus than the one trained on.")
        return self
