"""From a config to jobs: their files, settings and needs. Nothing here reads a table or a model."""

from leaklens.plan import controlled, makers, scrub

makers.SHARDS.update(generate=controlled.corpus_shards, scrub=scrub.scrubbed_shards)
makers.PAIRS.update(planted=controlled.planted_pairs)
makers.MODELS.update(train=controlled.trained_model)
