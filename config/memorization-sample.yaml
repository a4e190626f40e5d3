# The run in docs/memorization.md: licence texts and one Wikipedia shard, on a CPU.
#   snakemake --configfile config/memorization-sample.yaml --cores 2
results: results/memorization-sample
device: cpu

corpora:
  sample:
    files: [../shared/data/licenses, ../shared/data/wikipedia/00.jsonl.zst]
    note: Duplicates are counted in a small sample of licence texts and Wikipedia, not in the Pile.

models:
  pythia-14m: EleutherAI/pythia-14m
  pythia-70m: EleutherAI/pythia-70m
  pythia-160m: EleutherAI/pythia-160m
  pythia-160m-deduped: EleutherAI/pythia-160m-deduped
  gpt2: {path: openai-community/gpt2, control: true}

memorization:
  corpus: sample
  tokenizer: pythia-160m
  size: 250
  candidates: 20000
  context_tokens: [25, 50, 100]
  deduplicated_twins: {pythia-160m: pythia-160m-deduped}
