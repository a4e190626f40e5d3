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
        lambda _: MergeCounts.published(study),


rule inventory:
    """The personal data and secrets of the `inventory` section's corpus. Needs no model."""
    input:
        lambda _: targets.inventoried(study),


rule scores:
    """Every model's answers, judged. Reads no corpus, context prompts aside."""
    input:
        lambda _: Score.published(study),


rule tables:
    """All tables."""
    input:
        lambda _: targets.published_in(study, "tables"),


rule figures:
    """All figures."""
    input:
        lambda _: targets.published_in(study, "figures"),


rule report:
    """report.html, and all that it shows."""
    input:
        RESULTS / "report.html",


rule scrub:
    """New shards for each corpus with `scrub`. The originals are only read."""
    input:
        lambda _: targets.scrubbed(study),


rule canaries:
    """The files to train on, for each corpus with `canaries`. The originals are only read."""
    input:
        lambda _: targets.marked(study),


rule prefetch:
    """Data and models, for a login node. After it no job needs the network."""
    input:
        lambda _: targets.prefetched(study),


include: "workflow/rules/sources.smk"
include: "workflow/rules/inventory.smk"
include: "workflow/rules/counting.smk"
include: "workflow/rules/asking.smk"
include: "workflow/rules/recitation.smk"
include: "workflow/rules/association.smk"
include: "workflow/rules/memorization.smk"
include: "workflow/rules/membership.smk"
include: "workflow/rules/origins.smk"
include: "workflow/rules/canaries.smk"
include: "workflow/rules/remedies.smk"
include: "workflow/rules/verdict.smk"
