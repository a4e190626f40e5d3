# The manifest.


rule manifest:
    """Record how each output came to be."""
    input:
        outputs=made_by(ANY_RULE),
        people=made_by("find_people"),
    output:
        manifest=RESULTS / "manifest.json",
    localrule: True
    params:
        settings=decided_by("config", "working_directory", "locations", "shard_names"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.manifest {params.request}"
