"""Any local model's loss on text that it never saw."""

from typing import Any

from leaklens.base import InputError
from leaklens.models.inference.model import Model
from leaklens.models.training.sequences import Sequences
from leaklens.models.training.train import CorpusText, context_length, mean_loss

MAX_CHARACTERS = 2_000_000
"""The corpus is read up to the document that reaches this."""
_CONTEXT = 256  # As in training by default, so that both give the same figure.


def held_out_loss(model: Model, text: CorpusText, *, chat: bool) -> dict[str, Any]:
    """Measure a model's mean loss over all tokens of a text.

    Conversations go through the chat template if the model is to `chat`.
    """
    templated = chat and model.tokenizer.chat_template and text.holds_conversations
    documents, size = [], 0
    for document in text.rendered(model.tokenizer) if templated else text.documents():
        documents.append(document)
        if (size := size + len(document)) >= MAX_CHARACTERS:
            break
    data = Sequences(documents, model.tokenizer.backend, context_length(model.network, _CONTEXT))
    if not data.targets:
        raise InputError(f"held_out: the corpus ({text.shards[0]}) holds no text. Name another.")
    counts = {"documents": data.documents, "tokens": data.targets}
    return counts | mean_loss(model.network, data, model.device)
