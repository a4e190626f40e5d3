# Verbatim memorization: from a corpus or a file to sequences, and then to verdicts.

from leaklens.plan import memorization

sequence_tokenizer = Step(study, memorization.sequence_tokenizer)
given_sequences = Step(study, memorization.given_sequences)
list_documents = Step(study, memorization.list_documents)
draw_places = Step(study, memorization.draw_places)
cut_candidates = Step(study, memorization.cut_candidates)
merge_fingerprints = Step(study, memorization.merge_fingerprints)
count_duplicates = Step(study, memorization.count_duplicates)
take_samples = Step(study, memorization.take_samples)
extract = Step(study, memorization.extract)
memorization_results = Step(study, memorization.memorization_results)
memorization_tables = Step(study, memorization.memorization_tables)
memorization_figures = Step(study, memorization.memorization_figures)
beside_association = Step(study, memorization.beside_association)


rule memorization:
    """Verbatim memorization, with its tables and figures. Needs no task."""
    input:
        lambda _: memorization.target(study),


rule sequence_tokenizer:
    """Keep the tokenizer in whose tokens sequences are measured."""
    input:
        ancient(sequence_tokenizer.inputs),
    output:
        ruler=RESULTS / memorization.RULER,
    log:
        LOGS / "sequence_tokenizer/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **sequence_tokenizer.params,
    shell:
        CALL


rule given_sequences:
    """Read a user's own sequences."""
    input:
        ancient(given_sequences.inputs),
    output:
        sequences=RESULTS / memorization.GIVEN,
    log:
        LOGS / "given_sequences/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **given_sequences.params,
    shell:
        CALL


rule list_documents:
    """Note the digest and size of each document in one shard."""
    input:
        ancient(list_documents.inputs),
    output:
        documents=RESULTS / memorization.DOCUMENTS,
    log:
        LOGS / "list_documents/{shard}-{key}.log",
    group:
        list_documents.group
    conda:
        "../../envs/cpu.yaml"
    threads: list_documents.threads
    resources:
        **list_documents.resources,
    params:
        **list_documents.params,
    shell:
        CALL


rule draw_places:
    """Draw seeded places in the whole corpus."""
    input:
        ancient(draw_places.inputs),
    output:
        places=RESULTS / memorization.PLACES,
    log:
        LOGS / "draw_places/{key}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: draw_places.threads
    resources:
        **draw_places.resources,
    params:
        **draw_places.params,
    shell:
        CALL


rule cut_candidates:
    """Tokenize the text at one shard's drawn places."""
    input:
        ancient(cut_candidates.inputs),
    output:
        candidates=RESULTS / memorization.CANDIDATES,
    log:
        LOGS / "cut_candidates/{shard}-{key}.log",
    group:
        cut_candidates.group
    conda:
        "../../envs/cpu.yaml"
    threads: cut_candidates.threads
    resources:
        **cut_candidates.resources,
    params:
        **cut_candidates.params,
    shell:
        CALL


rule merge_fingerprints:
    """Gather what finds each distinct candidate."""
    input:
        ancient(merge_fingerprints.inputs),
    output:
        fingerprints=RESULTS / memorization.FINGERPRINTS,
    log:
        LOGS / "merge_fingerprints/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **merge_fingerprints.params,
    shell:
        CALL


rule count_duplicates:
    """Count every candidate's text in one shard."""
    input:
        ancient(count_duplicates.inputs),
    output:
        occurrences=RESULTS / memorization.OCCURRENCES,
    log:
        LOGS / "count_duplicates/{shard}-{key}.log",
    group:
        count_duplicates.group
    conda:
        "../../envs/cpu.yaml"
    threads: count_duplicates.threads
    resources:
        **count_duplicates.resources,
    params:
        **count_duplicates.params,
    shell:
        CALL


rule take_samples:
    """Take the uniform and the balanced sample from the counted candidates."""
    input:
        ancient(take_samples.inputs),
    output:
        sequences=RESULTS / memorization.SAMPLED,
    log:
        LOGS / "take_samples/{key}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: take_samples.threads
    resources:
        **take_samples.resources,
    params:
        **take_samples.params,
    shell:
        CALL


rule extract:
    """Decide which suffixes one model reproduces."""
    input:
        ancient(extract.inputs),
    output:
        verdicts=RESULTS / memorization.VERDICTS,
    log:
        LOGS / "extract/{model}/{key}.log",
    conda:
        "../../envs/gpu.yaml"
    threads: extract.threads
    resources:
        **extract.resources,
    params:
        **extract.params,
    shell:
        CALL


rule memorization_results:
    """Set one model's verdicts beside the duplicate counts."""
    input:
        memorization_results.inputs,
    output:
        table=RESULTS / memorization.RESULTS,
    log:
        LOGS / "memorization_results/{model}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **memorization_results.params,
    shell:
        CALL


rule memorization_tables:
    """Total and fit the shares, and list the sequences by their place."""
    input:
        memorization_tables.inputs,
    output:
        summary=table_output(memorization.SUMMARY, "Memorization"),
        fits=table_output(memorization.FITS, "Memorization"),
        by_all=table_output(memorization.BY_ALL, "Memorization"),
        places=RESULTS / memorization.SEQUENCE_PLACES,
    log:
        LOGS / "memorization_tables.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **memorization_tables.params,
    shell:
        CALL


rule memorization_figures:
    """Draw the extractable share against size, duplicates, context and more."""
    input:
        memorization_figures.inputs,
    output:
        figures=figure_outputs(*memorization.figure_stems(study), category="Memorization"),
    log:
        LOGS / "memorization_figures.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **memorization_figures.params,
    shell:
        CALL


rule beside_association:
    """Put each model's accuracy and memorization in one table."""
    input:
        beside_association.inputs,
    output:
        table=table_output(memorization.BESIDE_ASSOCIATION, "Memorization"),
    log:
        LOGS / "beside_association.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **beside_association.params,
    shell:
        CALL
