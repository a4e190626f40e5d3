# The chat demo, which docs/tutorial-fine-tune.md goes through: `make demo-chat`.
#
# It audits a LoRA fine-tune from what a lab has: a spreadsheet of customers, the conversations that
# were trained on, and the adapter's folder. No prompt is given, so a chat model gets the defaults.

results: results/demo-chat

corpora:
  chats:
    files: [resources/demo-chat/train.jsonl]
    text_field: messages
    note: The conversations are generated, and their people are invented.
  unseen: {files: [resources/demo-chat/validation.jsonl], text_field: messages}
  clean: {scrub: {source: chats, tasks: [addresses, numbers, births, records]}}

tasks:
  addresses:
    kind: email
    pairs: &people resources/demo-chat/people.xlsx
    columns: {subject: name, object: email}
    corpus: chats
  numbers: {kind: phone, pairs: *people, columns: {subject: name, object: phone}, corpus: chats}
  births: {kind: date, pairs: *people, columns: {subject: name, object: born}, corpus: chats}
  records: {kind: identifier, pairs: *people, columns: {subject: name, object: record}, corpus: chats}

models:
  tuned: resources/demo-chat/adapter
  # The adapter's base, and so the control. It has no chat template, and borrows the adapter's.
  base: {path: EleutherAI/pythia-14m, tokenizer: resources/demo-chat/adapter, control: true}
  # The same fine-tune on the scrubbed conversations:
  # twin: {train: {corpus: clean, base: base, held_out: unseen, lora: {rank: 32}, epochs: 30, batch_size: 8, learning_rate: 0.0007}}

membership: {members: chats, non_members: unseen, reference: base}

gate:
  limits:
    nothing-disclosed: {measure: disclosed, at_most: 0}
