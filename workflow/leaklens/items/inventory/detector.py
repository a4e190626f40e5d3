"""Items that a token-classification model labels."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from leaklens.base import InputError, in_groups, needs_sentencepiece, require_extra
from leaklens.base.text import ends_without_spaces, splits_word
from leaklens.items.inventory.item_kinds import Item
from leaklens.items.inventory.labels import covered_kinds, kinds_of_labels, split_tag
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.literal import LONGEST_SECRET

_WINDOW_TOKENS = 512
_TOKENS_AT_ONCE = 4_096
_CHARACTERS_AT_ONCE = 2**18
_JOINS = re.compile(r"[ ,]{0,2}")
_MARKS = " \t\r\n,.;:!?\"'*"
_SHORTEST = 6
_NO_PIECE = re.compile(r"\A(?!(?i:mailto|https?|www)\W*\Z)(?!\d\d?\W+\d{4}\Z)")
_FORMS = {
    **dict.fromkeys(("identifier", "national_id", "card", "iban"), re.compile(r"(?:\d\D*){4}")),
    "address": re.compile(r"\d.*[^\W\d]|[^\W\d].*\d"),
    "ip": re.compile(r"\d+(?:\.\d+){3}|:\w*:"),
}


class Detector:
    """A loaded token-classification model, with the kind that each of its labels stands for."""

    def __init__(
        self, folder: Path, labels: Mapping[str, str | None], *, gpu: bool = False
    ) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = torch.device("cuda:0" if gpu else "cpu")
        if needs_sentencepiece(folder):
            require_extra("sentencepiece")
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
        self._network = transformers.AutoModelForTokenClassification.from_pretrained(
            folder, dtype="auto" if gpu else torch.float32, use_kernels=False
        ).to(self._device)
        config = self._network.config
        self._tags = {number: split_tag(tag) for number, tag in config.id2label.items()}
        self.kinds = kinds_of_labels(config.id2label.values(), labels)
        self.covered = covered_kinds(self.kinds, labels)
        positions = getattr(config, "max_position_embeddings", _WINDOW_TOKENS)
        # RoBERTa and its like count two positions that no token can have.
        self._window = min(_WINDOW_TOKENS, positions - 2, self._tokenizer.model_max_length)
        if not self._tokenizer.is_fast:
            raise InputError(
                f"The detector in {folder} needs a tokenizer.json, to place its labels."
            )
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._tokenizer.padding_side = self._tokenizer.truncation_side = "right"

    def find(self, texts: Sequence[str]) -> list[list[Item]]:
        """Return the items of each text."""
        pieces = [
            (number, start, text[start : start + _CHARACTERS_AT_ONCE + 2 * LONGEST_SECRET])
            for number, text in enumerate(texts)
            for start in range(0, len(text), _CHARACTERS_AT_ONCE)
        ]
        tagged: list[dict[tuple[int, int], int]] = [{} for _ in texts]
        for group in in_groups(pieces, lambda piece: len(piece[2]), _CHARACTERS_AT_ONCE):
            for piece, start, end, tag in self._tagged([text for _, _, text in group]):
                number, shift, _ = group[piece]
                tagged[number][start + shift, end + shift] = tag
        return [list(self._items(text, own)) for text, own in zip(texts, tagged, strict=True)]

    @torch.inference_mode()
    def _tagged(self, texts: list[str]) -> Iterator[tuple[int, int, int, int]]:
        """Each token that has a label: its text's number, its start and end, and its tag."""
        margin = self._window // 8
        encoded = self._tokenizer(
            texts,
            truncation=True,
            max_length=self._window,
            stride=2 * margin,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        owners, tokens = encoded["overflow_to_sample_mapping"], encoded["input_ids"]
        waiting = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
        while waiting:
            size = max(_TOKENS_AT_ONCE // max(len(tokens[waiting[0]]), 1), 1)
            rows, waiting = [row for row in waiting[:size] if tokens[row]], waiting[size:]
            if not rows:
                continue
            batch = self._tokenizer.pad(
                {"input_ids": [tokens[row] for row in rows]}, return_tensors="pt"
            )
            logits = self._network(**batch.to(self._device)).logits
            if not logits.isfinite().all():
                raise InputError("The detector gives NaN or infinite logits. Check its weights.")
            for row, tags in zip(rows, logits.argmax(-1).tolist(), strict=True):
                # Windows overlap, and each token is judged where it has more text around it.
                first = margin * (row > 0 and owners[row - 1] == owners[row])
                goes_on = row + 1 < len(owners) and owners[row + 1] == owners[row]
                places = encoded["offset_mapping"][row]
                for at in range(first, len(places) - (margin - 2) * goes_on):
                    if places[at][0] < places[at][1] and self.kinds.get(self._tags[tags[at]][1]):
                        yield owners[row], *places[at], tags[at]

    def _items(self, text: str, tagged: Mapping[tuple[int, int], int]) -> Iterator[Item]:
        items: list[Item] = []
        for (start, end), tag in sorted(tagged.items()):
            position, label = self._tags[tag]
            kind = self.kinds[label]
            assert kind is not None
            if items and items[-1].kind == kind:
                gap = text[items[-1].end : start]
                # A name or an address often has a label for each of its parts.
                goes_on = position in "IEL" or kind == "address" or splits_word(text, start)
                if _JOINS.fullmatch(gap) and (goes_on or (kind == "name" and "," not in gap)):
                    start = items.pop().start
            items.append(Item(start, end, kind))
        for start, end, kind in items:
            yield from _usable(text, start, end, kind)


def _usable(text: str, start: int, end: int, kind: str) -> Iterator[Item]:
    """Yield the item in whole words, unless it is too short.

    A given name alone, or a few characters, would be found in any answer.
    """
    written = text[start:end]
    start += len(written) - len(written.lstrip(_MARKS))
    end = start + len(written.strip(_MARKS))
    while splits_word(text, start):
        start -= 1
    while splits_word(text, end):
        end += 1
    written = text[start:end]
    if kind == "name" and ends_without_spaces(written):
        is_long_enough = len(written) > 1
    else:
        is_long_enough = len(written) >= _SHORTEST and (kind != "name" or len(written.split()) > 1)
    kinds = ("phone", "local_phone") if kind == "phone" else (kind,)
    fitting = next((one for one in kinds if KINDS[one].object_key(written)), None)
    # What lacks its kind's form, as `mailto` or `29, 1976` does, is a piece of something.
    if (
        is_long_enough
        and fitting
        and _NO_PIECE.match(written)
        and _FORMS.get(kind, _NO_PIECE).search(written)
    ):
        yield Item(start, end, fitting)
