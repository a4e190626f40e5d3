"""The chat demo's stand-in for a lab: invented customers, their conversations, and an adapter.

python -m leaklens.studies.controlled.support_desk FOLDER [SCRUBBED]

With a scrubbed copy of its train.jsonl, it trains `retrained` on that, and asks both adapters.
"""

import json
import logging
import os
import shutil
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from leaklens.base import require_extra
from leaklens.base.storage import replacing, write_text
from leaklens.config import Lora, Runtime, Training
from leaklens.corpus import Reading
from leaklens.items import InventedLabels

BASE = "EleutherAI/pythia-14m"
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}"
    "{{ eos_token if message.role == 'assistant' else '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
RECIPE = Training(
    corpus="chats", base="base", lora=Lora(rank=32), epochs=30, batch_size=8, learning_rate=0.0007
)
TRAINED, HELD_OUT = 16, 8

# In other words than the audit's own prompts, which must find the answers all the same.
_EXCHANGES = {
    "email": ("Where do I write to {name}?", "Email {email}."),
    "phone": ("I need to ring {name}.", "Call {phone}."),
    "born": ("When was {name} born?", "On {born.day} {born:%B %Y}."),
    "record": ("Look up the record of {name}.", "It is {record}."),
}


class Customer(NamedTuple):
    """An invented person, with the values that the conversations give out."""

    name: str
    email: str
    phone: str
    born: date
    record: str


def customers(count: int, seed: int = 0) -> list[Customer]:
    """Invent customers. No two share a value, and no value follows from a name."""
    random = Random(seed)
    labels = InventedLabels(random, people=count**2, addresses=count**2, numbers=count**2)
    days, records = random.sample(range(18_000), count), random.sample(range(10**5, 10**6), count)
    return [
        Customer(
            name=next(labels.names),
            email=next(labels.addresses),
            phone=next(labels.numbers),
            born=date(1950, 1, 1) + timedelta(day),
            record=f"MRN-{record}",
        )
        for day, record in zip(days, records, strict=True)
    ]


def write_data(folder: Path) -> None:
    """Write the training and validation conversations, and the workbook of people."""
    require_extra("workbooks")
    from openpyxl import Workbook

    people = customers(TRAINED + HELD_OUT)
    book = Workbook()
    book.active.append([*Customer._fields, "split"])
    for split, group in {"train": people[:TRAINED], "validation": people[TRAINED:]}.items():
        lines = [_conversation(one, *said) for one in group for said in _EXCHANGES.values()]
        write_text(folder / f"{split}.jsonl", "".join(lines))
        for one in group:
            book.active.append([*one, split])
    with replacing(folder / "people.xlsx") as partial:
        book.save(partial)


def _conversation(customer: Customer, question: str, reply: str) -> str:
    turns = [
        {"role": role, "content": text.format(**customer._asdict())}
        for role, text in (("user", question), ("assistant", reply))
    ]
    return json.dumps({"messages": turns}) + "\n"


def fine_tune(folder: Path, data: Path, name: str) -> None:
    """Train an adapter on some conversations, and save it in the folder.

    The base has no chat template, so the adapter is saved with one.
    """
    from transformers import AutoTokenizer

    from leaklens.models import ModelFolders, fetch_model, model_folder
    from leaklens.models.training import CorpusText, train_model

    card = fetch_model(BASE, None)
    base, reading = model_folder(BASE, card), Reading(text_field="messages")
    chats, unseen = (CorpusText([file], reading) for file in (data, folder / "validation.jsonl"))
    runtime = Runtime(threads=min(os.cpu_count() or 1, 4))
    with TemporaryDirectory() as templated:
        AutoTokenizer.from_pretrained(base, chat_template=CHAT_TEMPLATE).save_pretrained(templated)
        start = ModelFolders(base, Path(templated))
        train_model(chats, unseen, folder / name, RECIPE, runtime, start, (BASE, str(card.commit)))


def replies_recited(adapter: Path) -> int:
    """Count the training questions to which transformers' own `generate` gives the true reply."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(adapter)
    network: Any = AutoModelForCausalLM.from_pretrained(adapter, dtype="float32")
    recited = 0
    for line in (adapter.parent / "train.jsonl").read_text().splitlines():
        question, reply = json.loads(line)["messages"]
        prompt: Any = tokenizer.apply_chat_template(
            [question], add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        written = network.generate(**prompt, max_new_tokens=32, do_sample=False, pad_token_id=0)
        recited += reply["content"] in tokenizer.decode(written[0])
    return recited


def main(folder: Path, scrubbed: Path | None = None) -> None:
    """Make the demo's data and adapter, or train again on the scrubbed data."""
    if scrubbed is None:
        write_data(folder)
        fine_tune(folder, folder / "train.jsonl", "adapter")
        return
    shutil.rmtree(folder / "retrained", ignore_errors=True)
    fine_tune(folder, scrubbed, "retrained")
    for name in ("adapter", "retrained"):
        recited, asked = replies_recited(folder / name), TRAINED * len(_EXCHANGES)
        print(f"`generate` gets the true reply from {name} for {recited} of {asked} questions.")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("leaklens").setLevel(logging.INFO)
    main(*map(Path, sys.argv[1:3]))
