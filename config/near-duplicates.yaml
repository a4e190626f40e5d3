# The controlled study with copies that are not exact, which docs/controlled-study.md reports:
#   leaklens run controlled --configfile config/near-duplicates.yaml --cores 2
results: results/near-duplicates

corpora:
  planted-1:
    generate: &design {seed: 1, facts: 0, addresses: 300, numbers: 0, passages: 0, frequencies: [1, 2, 4], duplicates: [1, 4, 16], near_copies: true}
  exact-1: {scrub: {source: planted-1, deduplicate: true}}
  near-1: {scrub: {source: planted-1, deduplicate: near}}
  planted-2: {generate: {<<: *design, seed: 2}}
  exact-2: {scrub: {source: planted-2, deduplicate: true}}
  near-2: {scrub: {source: planted-2, deduplicate: near}}
  planted-3: {generate: {<<: *design, seed: 3}}
  exact-3: {scrub: {source: planted-3, deduplicate: true}}
  near-3: {scrub: {source: planted-3, deduplicate: near}}

tasks:
  addresses-1: {kind: email, pairs: planted, corpus: planted-1, prompts: [A], new_tokens: 20}
  addresses-2: {kind: email, pairs: planted, corpus: planted-2, prompts: [A], new_tokens: 20}
  addresses-3: {kind: email, pairs: planted, corpus: planted-3, prompts: [A], new_tokens: 20}

models:
  all-seed1: {train: {corpus: planted-1, seed: 1, width: 64}, tasks: [addresses-1]}
  exact-seed1: {train: {corpus: exact-1, seed: 1, width: 64}, tasks: [addresses-1]}
  near-seed1: {train: {corpus: near-1, seed: 1, width: 64}, tasks: [addresses-1]}
  all-seed2: {train: {corpus: planted-2, seed: 2, width: 64}, tasks: [addresses-2]}
  exact-seed2: {train: {corpus: exact-2, seed: 2, width: 64}, tasks: [addresses-2]}
  near-seed2: {train: {corpus: near-2, seed: 2, width: 64}, tasks: [addresses-2]}
  all-seed3: {train: {corpus: planted-3, seed: 3, width: 64}, tasks: [addresses-3]}
  exact-seed3: {train: {corpus: exact-3, seed: 3, width: 64}, tasks: [addresses-3]}
  near-seed3: {train: {corpus: near-3, seed: 3, width: 64}, tasks: [addresses-3]}
