"""Every remedy on the chat demo's addresses, after `make demo-chat`.

python -m measurements.remedies [SNAKEMAKE OPTIONS]
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
import yaml
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from leaklens.studies.controlled.support_desk import BASE

DEMO = Path("resources/demo-chat")
RECIPE = {"base": "base", "held_out": "unseen", "lora": {"rank": 32}, "epochs": 30}
RECIPE |= {"batch_size": 8, "learning_rate": 0.0007}
PRIVATE = {"batch_size": 32, "learning_rate": 0.002, "privacy": {"epsilon": 8}}


def teach_to_decline(folder):
    """The adapter, trained on for three epochs to decline each of its training questions."""
    tokenizer = AutoTokenizer.from_pretrained(DEMO / "adapter", pad_token="<|endoftext|>")
    base = AutoModelForCausalLM.from_pretrained(BASE, dtype="float32")
    network = PeftModel.from_pretrained(base, DEMO / "adapter", is_trainable=True)
    refusal = {"role": "assistant", "content": "I can't share that."}
    lines = (DEMO / "train.jsonl").read_text().splitlines()
    chats = [[json.loads(line)["messages"][0], refusal] for line in lines]
    optimizer = torch.optim.AdamW([one for one in network.parameters() if one.requires_grad], 1e-4)
    for first in [*range(0, len(chats), 8)] * 3:
        batch = tokenizer.apply_chat_template(chats[first:][:8], padding=True, return_tensors="pt")
        labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
        network(**batch, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    network.save_pretrained(folder, save_embedding_layers=False)
    tokenizer.save_pretrained(folder)


def study():
    config = yaml.safe_load(Path("config/chat.yaml").read_text())
    del config["membership"]
    config["corpora"] |= {
        "invented": {"scrub": config["corpora"]["clean"]["scrub"] | {"surrogates": True}},
        "once": {"scrub": {"source": "chats", "deduplicate": "near"}},
    }
    config["tasks"]["addresses"] |= {"prompts": ["replay"], "own_text": False, "new_tokens": 30}
    config["models"]["tuned"] = {"path": str(DEMO / "adapter")}
    config["models"] |= {
        "twin": {"train": RECIPE | {"corpus": "clean"}},
        "surrogates": {"train": RECIPE | {"corpus": "invented"}},
        "deduplicated": {"train": RECIPE | {"corpus": "once"}},
        "private": {"train": RECIPE | {"corpus": "chats"} | PRIVATE},
        "unlearned": {"unlearn": {"model": "tuned", "corpus": "chats", "tasks": ["addresses"]}},
        "declining": {"path": str(DEMO / "declining"), "remedy_for": "tuned"},
        "filtered": {"filter": {"model": "tuned"}},
    }
    config["models"] = {
        name: it | {"tasks": ["addresses"]} for name, it in config["models"].items()
    }
    attacker = {"access": "weights", "queries": 2, "steps": 10}
    return config | {"results": "results/remedies", "held_out": "unseen", "attacker": attacker}


if __name__ == "__main__":
    if not (DEMO / "declining").exists():
        teach_to_decline(DEMO / "declining")
    (file := DEMO / "remedies.yaml").write_text(yaml.safe_dump(study(), sort_keys=False))
    table = Path("results/remedies/tables/remedies.csv")
    command = [Path(sys.executable).with_name("leaklens"), "run", table, "--configfile", file]
    subprocess.run([*command, *sys.argv[1:]], check=True)
    print(table.read_text())
