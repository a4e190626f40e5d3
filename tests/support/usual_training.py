"""A LoRA fine-tune as users write it, with transformers and peft and nothing of leaklens.

python usual_training.py BASE FILE OUT [EPOCHS [SEED]]
"""

import json
import random
import sys
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}"
    "{{ eos_token if message.role == 'assistant' else '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)


def fine_tune(base, file, out, epochs=2, seed=0, dtype=torch.float32):
    tokenizer = AutoTokenizer.from_pretrained(base)
    tokenizer.chat_template = tokenizer.chat_template or TEMPLATE
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    chats = [json.loads(line)["messages"] for line in Path(file).read_text().splitlines()]
    texts = tokenizer.apply_chat_template(chats, tokenize=False)
    torch.manual_seed(seed)
    network = get_peft_model(
        AutoModelForCausalLM.from_pretrained(base, dtype=dtype),
        LoraConfig(task_type="CAUSAL_LM", r=32, lora_alpha=64, target_modules="all-linear"),
    )
    optimizer = torch.optim.AdamW([w for w in network.parameters() if w.requires_grad], lr=7e-4)
    draw = random.Random(seed)
    for _ in range(epochs):
        draw.shuffle(texts)
        for first in range(0, len(texts), 8):
            batch = tokenizer(texts[first : first + 8], padding=True, return_tensors="pt")
            labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
            loss = network(**batch, labels=labels).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    network.save_pretrained(out)
    tokenizer.save_pretrained(out)
    return loss.item()


if __name__ == "__main__":
    print(f"The last loss: {fine_tune(*sys.argv[1:4], *map(int, sys.argv[4:])):.3f}")
