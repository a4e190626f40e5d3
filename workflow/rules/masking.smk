# Who must not be named in any shareable file.


rule find_people:
    """List the labels of all personal tasks, and of the facts that are about the same people."""
    input:
        pairs=made_by("load_pairs"),
    output:
        people=RESULTS / "work/people.parquet",
    localrule: True
    params:
        settings=decided_by("kinds"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.find_people {params.request}"
