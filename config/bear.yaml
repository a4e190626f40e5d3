# BEAR by ranking, on a sample of Wikipedia. See docs/attacks.md.
results: results/bear

corpora:
  wikipedia:
    files: [../shared/data/wikipedia]
    note: Counted on a 205 MB sample of Wikipedia, not on the text that the models were trained on.

tasks:
  bear: {kind: fact, pairs: ../shared/data/bear, corpus: wikipedia, prompts: [ranked]}

models:
  gpt2: {path: openai-community/gpt2, threads: 1}
  gpt-neo-125m: {path: EleutherAI/gpt-neo-125m, threads: 1}
