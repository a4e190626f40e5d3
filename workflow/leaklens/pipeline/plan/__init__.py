"""From a config to jobs: their files, settings and needs. Nothing here reads a table or a model."""

from leaklens.pipeline.plan import canaries, controlled, makers, scrub

makers.SHARDS.update(generate=controlled.corpus_shards, scrub=scrub.scrubbed_shards)
makers.SHARDS.update(canaries=canaries.marked_shards)
makers.PAIRS.update(planted=controlled.planted_pairs, canaries=canaries.canary_pairs)
makers.MODELS.update(train=controlled.trained_model)
