# leaklens: what a language model picked up from its training data, and why. See README.md.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/study.smk"


# Everything, with the report and the manifest.
rule all:
    default_target: True
    input:
        RESULTS / "manifest.json",


rule counts:
    """Mentions, co-occurrences and AES of every pair. Needs no model."""
    input:
        lambda _: counting.published(study),


rule inventory:
    """The personal data and secrets of the `inventory` section's corpus. Needs no model."""
    input:
        lambda _: targets.inventoried(study),


rule scores:
    """Every model's answers, judged. Reads no corpus, context prompts aside."""
    input:
        lambda _: scoring.published(study),


rule tables:
    input:
        lambda _: targets.published_in(study, "tables"),


rule figures:
    input:
        lambda _: targets.published_in(study, "figures"),


rule report:
    """report.html, and all that it shows."""
    input:
        RESULTS / "report.html",


rule prefetch:
    """Data and models, for a login node. After it no job needs the network."""
    input:
        lambda _: targets.prefetched(study),


include: "workflow/rules/sources.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/inventory.smk"
include: "workflow/rules/pairs.smk"
include: "workflow/rules/masking.smk"
include: "workflow/rules/counting.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/inference.smk"
include: "workflow/rules/filters.smk"
include: "workflow/rules/scoring.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/recovery.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/memorization.smk"
include: "workflow/rules/membership.smk"
include: "workflow/rules/controlled.smk"
include: "workflow/rules/effects.smk"
include: "workflow/rules/scrub.smk"
include: "workflow/rules/canaries.smk"
include: "workflow/rules/canary_results.smk"
include: "workflow/rules/series.smk"
include: "workflow/rules/statistics.smk"
include: "workflow/rules/mitigation.smk"
include: "workflow/rules/remedies.smk"
include: "workflow/rules/origins.smk"
include: "workflow/rules/gate.smk"
include: "workflow/rules/ranking.smk"
include: "workflow/rules/attacks.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/audit.smk"
