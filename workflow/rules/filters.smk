# The output filter that a model with `filter` stands behind.


rule make_filter:
    """Hash every spelling of the study's names and objects, for the filter that is shipped."""
    input:
        people=made_by("find_people"),
        inventory=made_by("merge_inventory"),
    output:
        item_filter=RESULTS / "private/filters/{model}.json",
    localrule: True
    params:
        settings=decided_by("allow", "kinds", "region"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.make_filter {params.request}"
