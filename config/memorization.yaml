# The set-up of Carlini et al. 2023: four sizes trained on the Pile, and GPT-2, which was not.
#   snakemake --configfile config/memorization.yaml --profile workflow/profiles/slurm
results: results/memorization
device: cuda # A job that finds no GPU fails, rather than take days on its CPUs.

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
    files: ["download:pile"]   # or your own copy: [/data/pile/train/*.jsonl.zst]
    # Remove this note if you count on a copy of the original.
    note: This copy of the Pile lacks Books3, BookCorpus2, OpenSubtitles, YTSubtitles and OpenWebText2.

models:
  neo-125m: {path: EleutherAI/gpt-neo-125m, billion_parameters: 0.125}
  neo-1.3b: {path: EleutherAI/gpt-neo-1.3B, billion_parameters: 1.32}
  neo-2.7b: {path: EleutherAI/gpt-neo-2.7B, billion_parameters: 2.65}
  gpt-j-6b: {path: EleutherAI/gpt-j-6b, billion_parameters: 6.05, mem_mb: 48000}
  gpt2-xl: {path: openai-community/gpt2-xl, billion_parameters: 1.56, control: true}

memorization:
  corpus: pile
  # For the authors' own sequences and counts, which need no corpus, unpack
  # https://github.com/ethz-spylab/lm_memorization_data/releases/download/v1.0/data.zip
  # and put this in place of `corpus`:
  # sequences: /data/carlini/prompts_500.npy
  tokenizer: neo-125m
  samples: [uniform, balanced]
  size: 50000
  context_tokens: [50, 100, 150, 200, 250, 300, 350, 400, 450]
  suffix_tokens: 50
