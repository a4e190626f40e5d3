# Fetching the models, and listing them.


rule models_table:
    """List the models by size."""
    input:
        cards=made_by("fetch_model"),
    output:
        models=RESULTS / "work/models.parquet",
        table=table_output("tables/models.csv"),
    localrule: True
    params:
        settings=decided_by("described"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.models_table {params.request}"


rule fetch_model:
    """Get a model's files, and pin its commit and hashes."""
    input:
        model=yours_or_made_by("train"),
    output:
        card=RESULTS / "work/models/{model}/{key}.json",
    localrule: True
    params:
        settings=decided_by("revision"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.fetch_model {params.request}"
