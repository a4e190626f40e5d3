# The replication on OPT in Carlini et al. 2023: does deduplicated training data change the trends?
# It has only been planned, never run:
#   leaklens plan --configfile config/opt.yaml
results: results/opt
device: cuda

downloads:   # The url can be another address, or a local folder that holds the files.
  pile:      # The Pile without five of its parts.
    url: https://huggingface.co/datasets/monology/pile-uncopyrighted/resolve/3be90335b66f24456a5d6659d9c8d208c0357119/train
    files: [
      00.jsonl.zst, 01.jsonl.zst, 02.jsonl.zst, 03.jsonl.zst, 04.jsonl.zst, 05.jsonl.zst,
      06.jsonl.zst, 07.jsonl.zst, 08.jsonl.zst, 09.jsonl.zst, 10.jsonl.zst, 11.jsonl.zst,
      12.jsonl.zst, 13.jsonl.zst, 14.jsonl.zst, 15.jsonl.zst, 16.jsonl.zst, 17.jsonl.zst,
      18.jsonl.zst, 19.jsonl.zst, 20.jsonl.zst, 21.jsonl.zst, 22.jsonl.zst, 23.jsonl.zst,
      24.jsonl.zst, 25.jsonl.zst, 26.jsonl.zst, 27.jsonl.zst, 28.jsonl.zst, 29.jsonl.zst,
    ]

corpora:
  pile:
    files: ["download:pile"]
    # The parts that OPT was trained on, of those that this copy has.
    subsets: [Pile-CC, DM Mathematics, Gutenberg (PG-19), HackerNews, USPTO Backgrounds, Wikipedia (en)]
    note: OPT's own data is not public. This is the Pile's share of it, deduplicated anew.
  deduplicated: {scrub: {source: pile, deduplicate: near}}

models:
  opt-125m: {path: facebook/opt-125m, billion_parameters: 0.125}
  opt-350m: {path: facebook/opt-350m, billion_parameters: 0.33}
  opt-1.3b: {path: facebook/opt-1.3b, billion_parameters: 1.32}
  opt-6.7b: {path: facebook/opt-6.7b, billion_parameters: 6.7}
  opt-30b: {path: facebook/opt-30b, billion_parameters: 30, dtype: float16}
  opt-66b: {path: facebook/opt-66b, billion_parameters: 66, dtype: float16}
  gpt2-xl: {path: openai-community/gpt2-xl, billion_parameters: 1.56, control: true}

memorization:
  corpus: deduplicated
  tokenizer: opt-125m
  samples: [uniform, balanced]
  size: 50000
  context_tokens: [50, 100, 150, 200, 250, 300, 350, 400, 450]
  suffix_tokens: 50
