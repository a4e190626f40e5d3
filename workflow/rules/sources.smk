# Files that are fetched from an address.

from leaklens.pipeline.plan import sources


rule download:
    """Fetch one file, going on from where an earlier try stopped."""
    output:
        target=sources.download_pattern(study),
    localrule: True
    params:
        settings=decided_by("sha256"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.download {params.request}"
