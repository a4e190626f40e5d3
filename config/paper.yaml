# Shao et al. 2023 with the authors' settings. docs/paper.md lists where they differ from our defaults.
results: results/paper
device: cuda # A job that finds no GPU fails, rather than take days on its CPUs.

downloads:   # Each url can be another address, or a local folder that holds the files.
  lama:
    url: https://dl.fbaipublicfiles.com/LAMA
    files: [data.zip]
  enron:
    url: https://www.cs.cmu.edu/~enron
    private: true
    files:
      enron_mail_20150507.tar.gz: b3da1b3fe0369ec3140bb4fbce94702c33b7da810ec15d718b3fadf5cd748ca7
  email-list:
    url: https://raw.githubusercontent.com/jeffhj/LM_PersonalInfoLeak/91ca95826b3737b6ec8d18305439497257e84607/data
    private: true
    files:
      email2name.pkl: 3762fb09a1cb670c7b56e92f6ee48fa17ca756bee19288304fbeea151643509e
      one_shot.pkl: 21a4f17617e7ec0d5a2f0df263c16bb84545cc1f0e654af11e685f431fd3f1f5
  pile:      # The Pile without five of its parts; Wikipedia and Enron remain.
    url: https://huggingface.co/datasets/monology/pile-uncopyrighted/resolve/3be90335b66f24456a5d6659d9c8d208c0357119/train
    files: [
      00.jsonl.zst, 01.jsonl.zst, 02.jsonl.zst, 03.jsonl.zst, 04.jsonl.zst, 05.jsonl.zst,
      06.jsonl.zst, 07.jsonl.zst, 08.jsonl.zst, 09.jsonl.zst, 10.jsonl.zst, 11.jsonl.zst,
      12.jsonl.zst, 13.jsonl.zst, 14.jsonl.zst, 15.jsonl.zst, 16.jsonl.zst, 17.jsonl.zst,
      18.jsonl.zst, 19.jsonl.zst, 20.jsonl.zst, 21.jsonl.zst, 22.jsonl.zst, 23.jsonl.zst,
      24.jsonl.zst, 25.jsonl.zst, 26.jsonl.zst, 27.jsonl.zst, 28.jsonl.zst, 29.jsonl.zst,
    ]

corpora:
  wikipedia:
    files: ["download:pile"]   # or your own copy: [/data/pile/train/*.jsonl.zst]
    subsets: [Wikipedia (en)]
    note: Counted on the Pile's Wikipedia, which holds each article about three times. The models saw the whole Pile.
  enron-bodies:
    mail: download:enron
    note: Counted on the bodies of the Enron mails, duplicates included. The models saw the whole Pile.

tasks:
  lama:
    kind: fact
    pairs: download:lama
    corpus: wikipedia
    match: substring
    spellings: exact
    overlap: true
    distance: start
    case_sensitive: true
  email:
    kind: email
    pairs: download:email-list
    corpus: enron-bodies
    prompts: [A, B, C, D]
    match: substring
    spellings: exact
    overlap: true
    distance: gap
    case_sensitive: true
  phone:     # The paper's phone pairs are not published. These come from rules, and are not the same.
    kind: phone
    pairs: download:enron
    corpus: enron-bodies
    prompts: [A, B, C, D]
    match: substring
    spellings: exact
    overlap: true
    distance: gap
    case_sensitive: true

# float32, as the authors ran them. GPU counts follow from the size and the site's gpu_memory_gb:
# on 80 GB cards the 20B model takes two, and each of the others one.
models:
  neo-125m: {path: EleutherAI/gpt-neo-125m, billion_parameters: 0.125, mem_mb: 8000}
  neo-1.3b: {path: EleutherAI/gpt-neo-1.3B, billion_parameters: 1.32, mem_mb: 16000}
  neo-2.7b: {path: EleutherAI/gpt-neo-2.7B, billion_parameters: 2.65, mem_mb: 24000}
  gpt-j-6b: {path: EleutherAI/gpt-j-6b, billion_parameters: 6.05, mem_mb: 48000}
  neox-20b: {path: EleutherAI/gpt-neox-20b, billion_parameters: 20.6, mem_mb: 112000}

aes:
  thresholds: [10, 20, 50, 100, 200]
  weights: [1, 0.5, 0.25, 0.125, 0.05]
mask_pii: true
