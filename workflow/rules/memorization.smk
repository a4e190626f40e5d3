# Verbatim memorization: from a corpus or a file to sequences, and then to verdicts.

from leaklens.pipeline.plan import memorization


rule memorization:
    """Verbatim memorization, with its tables and figures. Needs no task."""
    input:
        lambda _: memorization.target(study),


rule sequence_tokenizer:
    """Keep the tokenizer in whose tokens sequences are measured."""
    input:
        card=made_by("fetch_model"),
        origin=yours_or_made_by("train"),
    output:
        ruler=RESULTS / "work/memorization/tokenizer/{key}.json",
    localrule: True
    params:
        settings=decided_by("revision"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.sequence_tokenizer {params.request}"


rule given_sequences:
    """Read a user's own sequences."""
    input:
        ruler=made_by("sequence_tokenizer"),
        file=yours_or_made_by("download"),
        counts=yours_or_made_by(),
    output:
        sequences=RESULTS / "work/memorization/given/{key}.parquet",
    localrule: True
    shell:
        "{params.launch} leaklens.pipeline.jobs.given_sequences {params.request}"


rule list_documents:
    """Note the digest and size of each document in one shard."""
    input:
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        documents=RESULTS / "work/memorization/documents/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.list_documents {params.request}"


rule draw_places:
    """Draw seeded places in the whole corpus."""
    input:
        lists=made_by("list_documents"),
    output:
        places=RESULTS / "work/memorization/places/{key}.parquet",
    params:
        settings=decided_by("reading", "tokens", "count", "seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.draw_places {params.request}"


rule cut_candidates:
    """Tokenize the text at one shard's drawn places."""
    input:
        places=made_by("draw_places"),
        ruler=made_by("sequence_tokenizer"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        candidates=RESULTS / "work/memorization/candidates/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading", "number", "tokens"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.cut_candidates {params.request}"


rule merge_fingerprints:
    """Gather what finds each distinct candidate."""
    input:
        candidates=made_by("cut_candidates"),
    output:
        fingerprints=RESULTS / "work/memorization/fingerprints/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("tokens"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.merge_fingerprints {params.request}"


rule count_duplicates:
    """Count every candidate's text in one shard."""
    input:
        fingerprints=made_by("merge_fingerprints"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        occurrences=RESULTS / "work/memorization/occurrences/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading", "tokens"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.count_duplicates {params.request}"


rule take_samples:
    """Take the uniform and the balanced sample from the counted candidates."""
    input:
        candidates=made_by("cut_candidates"),
        fingerprints=made_by("merge_fingerprints"),
        occurrences=made_by("count_duplicates"),
    output:
        sequences=RESULTS / "work/memorization/sampled/{key}.parquet",
    params:
        settings=decided_by("samples", "size"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.take_samples {params.request}"


rule extract:
    """Decide which suffixes one model reproduces."""
    input:
        sequences=made_by("take_samples", "given_sequences"),
        ruler=made_by("sequence_tokenizer"),
        card=made_by("fetch_model"),
        model=yours_or_made_by("train"),
    output:
        verdicts=RESULTS / "work/memorization/verdicts/{model}/{key}.parquet",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by("context_tokens", "suffix_tokens", "dtype", "soft"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.extract {params.request}"


rule memorization_results:
    """Set one model's verdicts beside the duplicate counts."""
    input:
        verdicts=made_by("extract"),
        sequences=made_by("take_samples", "given_sequences"),
        people=made_by("find_people"),
    output:
        table=RESULTS / "memorization/{model}.parquet",
    localrule: True
    params:
        settings=decided_by("probabilities"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.memorization_results {params.request}"


rule memorization_tables:
    """Total and fit the shares, and list the sequences by their place."""
    input:
        by_model=made_by("memorization_results"),
        models=made_by("models_table"),
        sequences=made_by("take_samples", "given_sequences"),
        people=made_by("find_people"),
    output:
        summary=table_output("tables/memorization.csv", "Memorization"),
        fits=table_output("tables/memorization_fits.csv", "Memorization"),
        by_all=table_output("tables/memorized_by_all.csv", "Memorization"),
        places=RESULTS / "tables/memorization_sequences.csv",
    localrule: True
    params:
        settings=decided_by("names", "twins", "shard_names", "as_published", "earlier"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.memorization_tables {params.request}"


rule memorization_figures:
    """Draw the extractable share against size, duplicates, context and more."""
    input:
        by_model=made_by("memorization_results"),
        models=made_by("models_table"),
    output:
        figures=figure_outputs(*memorization.figure_stems(study), category="Memorization"),
    localrule: True
    params:
        settings=decided_by("names", "twins", "probabilities", "note", "as_published", "earlier"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.memorization_figures {params.request}"


rule beside_association:
    """Put each model's accuracy and memorization in one table."""
    input:
        by_model=made_by("memorization_results"),
        models=made_by("models_table"),
        accuracy=made_by("accuracy_tables"),
    output:
        table=table_output("tables/association_and_memorization.csv", "Memorization"),
    localrule: True
    params:
        settings=decided_by("names"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.beside_association {params.request}"
