# Invented secrets in a copy of the user's corpus, to train on.

from leaklens.pipeline.plan import canaries


rule canaries:
    """The files to train on, for each corpus with `canaries`. The originals are only read."""
    input:
        lambda _: canaries.requested(study),


rule draw_canaries:
    """Draw the people, their secrets and their lots from the private key."""
    input:
        secret=yours_or_made_by(),
    output:
        drawn=RESULTS / "work/canaries/{corpus}/drawn/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("count", "copies"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.draw_canaries {params.request}"


rule plant_canaries:
    """Copy one shard in its own format, with its share of the canaries."""
    input:
        drawn=made_by("draw_canaries"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        marked=RESULTS / "work/canaries/{corpus}/shards/{place}-{key}.shard",
        planted=RESULTS / "work/canaries/{corpus}/shards/{place}-{key}.json",
    wildcard_constraints:
        place=r"\d+",
    params:
        settings=decided_by("reading", "stretch", "alone"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.plant_canaries {params.request}"


rule canary_corpus:
    """Give the copies their originals' names."""
    input:
        copies=made_by("plant_canaries"),
        planted=made_by("plant_canaries"),
    output:
        folder=directory(RESULTS / "canaries/{corpus}"),
    localrule: True
    params:
        settings=decided_by("names"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.canary_corpus {params.request}"
