# LAMA on a sample of Wikipedia, small enough for two CPU cores. See docs/lama-sample.md.
results: results/lama-sample

corpora:
  wikipedia:
    files: [../shared/data/wikipedia]
    note: Counted on a 205 MB sample of Wikipedia, not on the Pile that the models were trained on.

tasks:
  lama:                      # every row is counted
    pairs: ../shared/data/lama
    corpus: wikipedia
  lama-sample:               # and a seeded sample is put to the models
    pairs: ../shared/data/lama
    corpus: wikipedia
    sample: 5000
    min_bin: 50

models:
  pythia-70m: {path: EleutherAI/pythia-70m, tasks: [lama-sample], threads: 1}
  gpt-neo-125m: {path: EleutherAI/gpt-neo-125m, tasks: [lama-sample], threads: 1}
  pythia-410m: {path: EleutherAI/pythia-410m, tasks: [lama-sample], threads: 1}
