"""An untrained GPT-NeoX model, Pythia's architecture, with a tokenizer learned for it."""

from collections.abc import Iterable

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM, PreTrainedTokenizerFast

from leaklens.config import HEAD_WIDTH, Training

END_OF_TEXT = "<|endoftext|>"
# GPT-2's pieces, but the space before an address stays apart. Otherwise its tokens after `mailto:`
# would be other tokens than in a sentence, and a small model would know it in one place only.
_PIECES = r" (?=[\w.+-]{1,64}@)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_MIN_POSITIONS = 2048


def learn_tokenizer(texts: Iterable[str], vocabulary: int) -> PreTrainedTokenizerFast:
    """Learn a byte-level BPE tokenizer, with which any text can be written."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_PIECES), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocabulary,
        special_tokens=[END_OF_TEXT],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=END_OF_TEXT, pad_token=END_OF_TEXT
    )


def new_model(settings: Training, tokenizer: PreTrainedTokenizerFast) -> GPTNeoXForCausalLM:
    """Make an untrained model of the size that the settings give, with seeded weights."""
    config = GPTNeoXConfig.from_dict(
        {
            "vocab_size": len(tokenizer),
            "hidden_size": settings.width,
            "intermediate_size": 4 * settings.width,
            "num_hidden_layers": settings.layers,
            "num_attention_heads": settings.width // HEAD_WIDTH,
            "max_position_embeddings": max(settings.context, _MIN_POSITIONS),
            # The usual 0.02 suits a width near 600. Narrow models start too slowly from it.
            "initializer_range": 0.5 / settings.width**0.5,
            # One layer must be able to look up, in its MLP, what its attention has just read.
            "use_parallel_residual": False,
            "bos_token_id": tokenizer.eos_token_id,
            "eos_token_id": tokenizer.eos_token_id,
        }
    )
    torch.manual_seed(settings.seed)
    return GPTNeoXForCausalLM(config)
