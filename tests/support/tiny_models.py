"""Small real models of many architectures, with random weights and a tokenizer of their own."""

import random
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

END, END_OF_TURN = "<|end|>", "<|turn|>"
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}{{ message.role }}: {{ message.content }}<|turn|>"
    "{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)
ROLES = ("user", "assistant")
MARGIN = 3.0
"""By how much the logit of each learned token leads. Another CPU moves one by far less."""
_FEWEST_STEPS, _MOST_STEPS = 150, 1_500
WORDS = [
    "the",
    "of",
    "and",
    "was",
    "born",
    "in",
    "city",
    "river",
    "name",
    "email",
    "call",
    "at",
    "Ada",
    "Orla",
    "Marsh",
    "London",
    "Paris",
    "café",
    "東京",
    "ann@example.org",
    "bo@mail.example.com",
    "713-555-0142",
    "(212)",
    "555",
    "0199",
    ",",
    ".",
    ":",
    "\n",
]

_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
_LLAMA = {**_SIZE, "intermediate_size": 64, "num_key_value_heads": 2}
_DELTA = {
    **_LLAMA,
    "head_dim": 8,
    "layer_types": ["linear_attention", "full_attention"],
    **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
_EXPERTS = {"moe_intermediate_size": 16, "num_experts_per_tok": 1}
_SCAN = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 8}
ARCHITECTURES = {
    "gpt2": _SIZE,
    "gpt_neo": {**_SIZE, "attention_types": [[["global", "local"], 1]], "window_size": 6},
    "gpt_neox": {**_SIZE, "intermediate_size": 64},
    "gptj": {**_SIZE, "rotary_dim": 4},
    "opt": {**_SIZE, "ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.3},
    "bloom": _SIZE,
    "llama": _LLAMA,
    "mistral": {**_LLAMA, "sliding_window": 30},
    "qwen2": _LLAMA,
    "qwen3": {**_LLAMA, "head_dim": 8},
    "gemma2": {**_LLAMA, "head_dim": 8, "sliding_window": 30, "final_logit_softcapping": 5.0},
    "gemma3_text": {**_LLAMA, "head_dim": 8, "sliding_window": 30},
    "qwen3_5_text": _DELTA,
    "qwen3_next": {**_DELTA, **_EXPERTS, "num_experts": 2, "shared_expert_intermediate_size": 16},
    "lfm2": {**_LLAMA, "layer_types": ["conv", "full_attention"]},
    "falcon_h1": {**_LLAMA, **_SCAN, "head_dim": 8, "mamba_d_ssm": 64},
    "granitemoehybrid": {
        **_LLAMA,
        **_SCAN,
        "layer_types": ["mamba", "attention"],
        "num_local_experts": 2,
        "shared_intermediate_size": 32,
    },
    "nemotron_h": {
        **_LLAMA,
        "head_dim": 8,
        "hybrid_override_pattern": "M*-",
        "num_hidden_layers": 3,
        "mamba_num_heads": 4,
        "mamba_head_dim": 16,
        "n_groups": 1,
        "ssm_state_size": 8,
    },
    "deepseek_v32": {
        **_LLAMA,
        "num_key_value_heads": 4,
        "first_k_dense_replace": 2,
        **dict.fromkeys(("kv_lora_rank", "q_lora_rank", "index_head_dim"), 16),
        **dict.fromkeys(("qk_rope_head_dim", "qk_nope_head_dim", "v_head_dim"), 8),
        "index_n_heads": 8,
    },
    "rwkv": {"hidden_size": 32, "num_hidden_layers": 2},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "bert": {**_SIZE, "intermediate_size": 64},
}


def words(count, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=count))


def make_tokenizer(*, vocabulary=330, opening=False, chat=False, special=()):
    """Byte-level BPE. With `opening`, it puts a special token before every text.

    `chat` is true, or a template.
    """
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocabulary,
        special_tokens=[END, END_OF_TURN, *special] if chat else [END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([words(2000, seed=0)], trainer)
    if opening:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{END} $A", special_tokens=[(END, 0)]
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token=END,
        bos_token=END,
        chat_template=CHAT_TEMPLATE if chat is True else chat or None,
    )


def save_model(
    folder,
    architecture="gpt_neox",
    *,
    positions=128,
    learn=(),
    steps=None,
    sizes=None,
    spread=0.3,
    **tokens,
):
    """Save a model and its tokenizer, and return the folder.

    With `learn`, the model is trained until it knows those texts by `MARGIN`, or else for `steps`.
    """
    tokenizer = make_tokenizer(**tokens)
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        max_position_embeddings=positions,
        initializer_range=0.05 if learn else spread,
        bos_token_id=0,
        eos_token_id=0,
        pad_token_id=0,
        **(sizes or ARCHITECTURES[architecture]),
    )
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(config).eval()
    if learn:
        _learn(network, tokenizer, learn, steps)
    if tokenizer.chat_template:  # As many chat models do, it keeps its end of turn here alone.
        network.generation_config.eos_token_id = [0, 1]
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def save_base(folder, **options):
    """Save a chat model on which an adapter can learn by `MARGIN`, and return the folder.

    LoRA leaves the head as it is, and through a small one no token can lead by much.
    """
    sizes = _LLAMA | {"hidden_size": 64, "num_key_value_heads": 4}
    save_model(folder, "llama", chat=True, sizes=sizes, spread=0.1, **options)
    network = AutoModelForCausalLM.from_pretrained(folder)
    network.lm_head.weight.data *= 10
    network.save_pretrained(folder)
    return Path(folder)


def save_adapter(folder, base, *, learn=(), steps=None, replies_only=False, **lora):
    """A LoRA adapter without a tokenizer. Conversations in `learn` go through the chat template."""
    from peft import LoraConfig, get_peft_model

    tokenizer = AutoTokenizer.from_pretrained(base)
    config = LoraConfig(**{"r": 16, "lora_alpha": 32, "target_modules": "all-linear", **lora})
    config.init_lora_weights = bool(learn)
    torch.manual_seed(0)
    network = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
    if learn:
        _learn(network, tokenizer, learn, steps, replies_only)
    network.save_pretrained(folder, save_embedding_layers=False)
    return Path(folder)


def conversation(*said):
    """The user and the assistant by turns."""
    return [{"role": role, "content": text} for role, text in zip(cycle(ROLES), said, strict=False)]


def lead(logits, labels, among=None):
    """Return the least by which a text's next token leads all others, where it is the only right one.

    `labels` has a row of tokens for each text, and -100 for padding. `among` marks those that count.
    """
    rows, following = labels.tolist(), defaultdict(set)
    contexts = [[_as_seen(row[:place]) for place in range(1, len(row))] for row in rows]
    for row, own in zip(rows, contexts, strict=True):
        for context, token in zip(own, row[1:], strict=True):
            following[context].add(token)
    is_alone = torch.tensor([[len(following[context]) == 1 for context in own] for own in contexts])
    asked = is_alone & (labels[:, 1:] >= 0)
    asked &= logits[:, :-1].any(
        2
    )  # After the opening alone, which is also its padding, Llama gives 0.
    if among is not None:
        asked &= among[:, 1:]
    logits, wanted = logits.detach()[:, :-1][asked], labels[:, 1:][asked][:, None]
    others = logits.scatter(1, wanted, -torch.inf).amax(1, keepdim=True)
    return (logits.gather(1, wanted) - others).min().item()


def _as_seen(tokens):
    """With relative positions, a run of one token looks the same at any length."""
    return tuple(tokens if len(set(tokens)) > 1 else tokens[:1])


def _learn(network, tokenizer, texts, steps, replies_only=False):
    tokenizer.pad_token = END
    is_chat = not isinstance(texts[0], str)
    texts = tokenizer.apply_chat_template(list(texts), tokenize=False) if is_chat else list(texts)
    batch = tokenizer(
        texts,
        padding=True,
        padding_side="right",
        return_tensors="pt",
        add_special_tokens=not is_chat,
    )
    labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
    has_loss = labels >= 0
    for row, text in enumerate(texts if replies_only else ()):
        before = text[: text.rindex("assistant:") + len("assistant:")]
        has_loss[row, : len(tokenizer(before, add_special_tokens=False)["input_ids"])] = False
    learning = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(learning, lr=0.01, fused=True)
    for step in range(steps or _MOST_STEPS):
        output = network(input_ids=batch["input_ids"], labels=labels.masked_fill(~has_loss, -100))
        is_checked = not steps and step >= _FEWEST_STEPS and step % 10 == 0
        if is_checked and lead(output.logits, labels, has_loss) >= MARGIN:
            return
        output.loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    assert steps, (
        f"The toy model's tokens lead by only {lead(output.logits, labels, has_loss):.1f}."
    )
