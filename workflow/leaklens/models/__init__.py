"""How is a model fetched, loaded, asked, scored and trained?"""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.models import training
    from leaklens.models.inference.backend import (
        Backend,
        keep_loaded,
        open_backend,
        open_served,
        served_card,
    )
    from leaklens.models.inference.batching import Row
    from leaklens.models.inference.card import (
        ModelCard,
        ModelFolders,
        Part,
        chat_files,
        model_files,
        read_card,
        setup_names,
        template_sha256,
        tokenizer_files,
        weight_names,
    )
    from leaklens.models.inference.choice import best_tokens, log_probabilities
    from leaklens.models.inference.decoder import Answer, Decoder, continued
    from leaklens.models.inference.engine import Engine
    from leaklens.models.inference.fetch import (
        fetch_model,
        fetch_tokenizer,
        model_folder,
        model_folders,
        pinned_files,
    )
    from leaklens.models.inference.flaws import flaws_in
    from leaklens.models.inference.forward import Forward, TokenScores, score_plainly
    from leaklens.models.inference.generate import generate_with
    from leaklens.models.inference.headers import working_parameters
    from leaklens.models.inference.hub import snapshot
    from leaklens.models.inference.model import Model, usable_gpus, with_its_base
    from leaklens.models.inference.offline import offline
    from leaklens.models.inference.plain import (
        continue_plainly,
        encode_prompts,
        end_tokens_of,
        plain_replies,
        plain_texts,
        prompt_texts,
    )
    from leaklens.models.inference.probe import probe
    from leaklens.models.inference.served import Query, ServedModel
    from leaklens.models.inference.thinking import knows_thoughts, thinks_regardless
    from leaklens.models.inference.tokenizer import EncodedPrompt, Tokenizer
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "Answer", "Backend", "Decoder", "EncodedPrompt", "Engine", "Forward", "Model", "ModelCard",
    "ModelFolders", "Part", "Query", "Row", "ServedModel", "TokenScores", "Tokenizer",
    "best_tokens", "chat_files", "continue_plainly", "continued", "encode_prompts", "end_tokens_of",
    "fetch_model", "fetch_tokenizer", "flaws_in", "generate_with", "keep_loaded", "knows_thoughts",
    "log_probabilities", "model_files", "model_folder", "model_folders", "offline", "open_backend",
    "open_served", "pinned_files", "plain_replies", "plain_texts", "probe", "prompt_texts",
    "read_card", "score_plainly", "served_card", "setup_names", "snapshot", "template_sha256",
    "thinks_regardless", "tokenizer_files", "training", "usable_gpus", "weight_names",
    "with_its_base", "working_parameters",
]  # fmt: skip
