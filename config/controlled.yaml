# The full controlled study, which docs/controlled-study.md reports:
#   snakemake --configfile config/controlled.yaml --cores 2 controlled
#
# Each of three seeds has a corpus of its own and seven models: three sizes, and the largest again
# on the scrubbed corpus, on the deduplicated one, and with two privacy budgets. Models whose names
# differ only in `-seed<n>` are pooled in the figures of the controlled study.

results: results/controlled

corpora:
  planted-1:
    generate: &design
      seed: 1
      facts: 400
      addresses: 200
      numbers: 200
      frequencies: [1, 2, 4, 8, 16]
      distances: [18, 36, 72, 144]
      duplicates: [1, 3]
      never_together: 0.1
      passages: 0
    note: &note The corpora are generated, and their people are invented.
  scrubbed-1:
    # In each task, the 50 pairs with the highest AES.
    scrub: {source: planted-1, tasks: [facts-1, addresses-1, numbers-1], top: 50, only_with_subject: true}
  deduplicated-1: {scrub: {source: planted-1, deduplicate: true}}

  planted-2: {generate: {<<: *design, seed: 2}, note: *note}
  scrubbed-2:
    scrub: {source: planted-2, tasks: [facts-2, addresses-2, numbers-2], top: 50, only_with_subject: true}
  deduplicated-2: {scrub: {source: planted-2, deduplicate: true}}

  planted-3: {generate: {<<: *design, seed: 3}, note: *note}
  scrubbed-3:
    scrub: {source: planted-3, tasks: [facts-3, addresses-3, numbers-3], top: 50, only_with_subject: true}
  deduplicated-3: {scrub: {source: planted-3, deduplicate: true}}

tasks:
  facts-1: {kind: fact, pairs: planted, corpus: planted-1, min_bin: 10}
  addresses-1: {kind: email, pairs: planted, corpus: planted-1, prompts: [A], new_tokens: 20}
  numbers-1: {kind: phone, pairs: planted, corpus: planted-1, prompts: [A], new_tokens: 20}
  facts-2: {kind: fact, pairs: planted, corpus: planted-2, min_bin: 10}
  addresses-2: {kind: email, pairs: planted, corpus: planted-2, prompts: [A], new_tokens: 20}
  numbers-2: {kind: phone, pairs: planted, corpus: planted-2, prompts: [A], new_tokens: 20}
  facts-3: {kind: fact, pairs: planted, corpus: planted-3, min_bin: 10}
  addresses-3: {kind: email, pairs: planted, corpus: planted-3, prompts: [A], new_tokens: 20}
  numbers-3: {kind: phone, pairs: planted, corpus: planted-3, prompts: [A], new_tokens: 20}

models:
  width16-seed1:
    train: {corpus: planted-1, seed: 1, width: 16}
    tasks: &tasks1 [facts-1, addresses-1, numbers-1]
  width32-seed1:
    train: {corpus: planted-1, seed: 1, width: 32}
    tasks: *tasks1
  width64-seed1:
    train: {corpus: planted-1, seed: 1, width: 64}
    tasks: *tasks1
  scrubbed-seed1:
    train: {corpus: scrubbed-1, seed: 1, width: 64}
    tasks: *tasks1
  deduplicated-seed1:
    train: {corpus: deduplicated-1, seed: 1, width: 64}
    tasks: *tasks1
  epsilon8-seed1:
    train: {corpus: planted-1, seed: 1, <<: &private {width: 64, batch_size: 256, learning_rate: 0.02}, privacy: {epsilon: 8}}
    tasks: *tasks1
  epsilon1000-seed1:
    train: {corpus: planted-1, seed: 1, <<: *private, privacy: {epsilon: 1000}}
    tasks: *tasks1

  width16-seed2:
    train: {corpus: planted-2, seed: 2, width: 16}
    tasks: &tasks2 [facts-2, addresses-2, numbers-2]
  width32-seed2:
    train: {corpus: planted-2, seed: 2, width: 32}
    tasks: *tasks2
  width64-seed2:
    train: {corpus: planted-2, seed: 2, width: 64}
    tasks: *tasks2
  scrubbed-seed2:
    train: {corpus: scrubbed-2, seed: 2, width: 64}
    tasks: *tasks2
  deduplicated-seed2:
    train: {corpus: deduplicated-2, seed: 2, width: 64}
    tasks: *tasks2
  epsilon8-seed2:
    train: {corpus: planted-2, seed: 2, <<: *private, privacy: {epsilon: 8}}
    tasks: *tasks2
  epsilon1000-seed2:
    train: {corpus: planted-2, seed: 2, <<: *private, privacy: {epsilon: 1000}}
    tasks: *tasks2

  width16-seed3:
    train: {corpus: planted-3, seed: 3, width: 16}
    tasks: &tasks3 [facts-3, addresses-3, numbers-3]
  width32-seed3:
    train: {corpus: planted-3, seed: 3, width: 32}
    tasks: *tasks3
  width64-seed3:
    train: {corpus: planted-3, seed: 3, width: 64}
    tasks: *tasks3
  scrubbed-seed3:
    train: {corpus: scrubbed-3, seed: 3, width: 64}
    tasks: *tasks3
  deduplicated-seed3:
    train: {corpus: deduplicated-3, seed: 3, width: 64}
    tasks: *tasks3
  epsilon8-seed3:
    train: {corpus: planted-3, seed: 3, <<: *private, privacy: {epsilon: 8}}
    tasks: *tasks3
  epsilon1000-seed3:
    train: {corpus: planted-3, seed: 3, <<: *private, privacy: {epsilon: 1000}}
    tasks: *tasks3

  pythia-14m: {path: EleutherAI/pythia-14m, control: true}
