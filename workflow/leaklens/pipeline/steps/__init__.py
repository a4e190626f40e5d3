"""The steps of the workflow, each with how it is planned and what it does.

workflow/rules gives each step its rule. docs/architecture.md shows how to add one.
"""

from leaklens.pipeline.plan.step import STEPS
from leaklens.pipeline.steps import (
    accuracy,
    answers,
    canaries,
    canary_results,
    controlled,
    corpora,
    counting,
    figures,
    filters,
    inventory,
    makers,
    membership,
    memorization,
    memorization_results,
    models,
    origins,
    output_filter,
    pairs,
    people,
    places,
    prompts,
    recitation,
    remedies,
    report,
    risk,
    scrubbing,
    sources,
    statistics,
    summaries,
    targets,
    training,
    verdict,
)

__all__ = [
    "STEPS",
    "accuracy",
    "answers",
    "canaries",
    "canary_results",
    "controlled",
    "corpora",
    "counting",
    "figures",
    "filters",
    "inventory",
    "membership",
    "memorization",
    "memorization_results",
    "models",
    "origins",
    "output_filter",
    "pairs",
    "people",
    "places",
    "prompts",
    "recitation",
    "remedies",
    "report",
    "risk",
    "scrubbing",
    "sources",
    "statistics",
    "summaries",
    "targets",
    "training",
    "verdict",
]

makers.SHARDS.update(
    generate=training.planted_shards,
    scrub=scrubbing.scrubbed_shards,
    canaries=canaries.marked_shards,
)
makers.PAIRS.update(planted=training.planted_pairs, canaries=canaries.canary_pairs)
makers.MODELS.update(train=training.trained_model)
