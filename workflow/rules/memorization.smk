# Verbatim memorization: from a corpus or a file to sequences, and to what each model repeats.

from leaklens.pipeline.steps.memorization import (
    CountDuplicates,
    CutCandidates,
    DrawPlaces,
    Extract,
    GivenSequences,
    ListDocuments,
    MergeFingerprints,
    SequenceTokenizer,
    TakeSamples,
)
from leaklens.pipeline.steps.memorization_results import Memorization

step = planned(SequenceTokenizer)


rule sequence_tokenizer:
    """Keep the tokenizer in whose tokens sequences are measured."""
    input:
        card=step.input("card"),
        origin=step.input("origin"),
    output:
        ruler=RESULTS / SequenceTokenizer.output,
    log:
        LOGS / "sequence_tokenizer/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(GivenSequences)


rule given_sequences:
    """Read a user's own sequences."""
    input:
        ruler=step.input("ruler"),
        file=step.input("file"),
    output:
        sequences=RESULTS / GivenSequences.output,
    log:
        LOGS / "given_sequences/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(ListDocuments)


rule list_documents:
    """Note the digest and size of each document in one shard."""
    input:
        shard=step.input("shard"),
    output:
        documents=RESULTS / ListDocuments.output,
    log:
        LOGS / "list_documents/{shard}-{key}.log",
    group:
        step.group
    conda:
        CPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(DrawPlaces)


rule draw_places:
    """Draw seeded places in the whole corpus."""
    input:
        lists=step.input("lists"),
    output:
        places=RESULTS / DrawPlaces.output,
    log:
        LOGS / "draw_places/{key}.log",
    group:
        step.group
    conda:
        CPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(CutCandidates)


rule cut_candidates:
    """Tokenize the text at one shard's drawn places."""
    input:
        places=step.input("places"),
        ruler=step.input("ruler"),
        shard=step.input("shard"),
    output:
        candidates=RESULTS / CutCandidates.output,
    log:
        LOGS / "cut_candidates/{shard}-{key}.log",
    group:
        step.group
    conda:
        CPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(MergeFingerprints)


rule merge_fingerprints:
    """Gather what finds each distinct candidate."""
    input:
        candidates=step.input("candidates"),
    output:
        fingerprints=RESULTS / MergeFingerprints.output,
    log:
        LOGS / "merge_fingerprints/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(CountDuplicates)


rule count_duplicates:
    """Count every candidate's text in one shard."""
    input:
        fingerprints=step.input("fingerprints"),
        shard=step.input("shard"),
    output:
        occurrences=RESULTS / CountDuplicates.output,
    log:
        LOGS / "count_duplicates/{shard}-{key}.log",
    group:
        step.group
    conda:
        CPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(TakeSamples)


rule take_samples:
    """Take the uniform and the balanced sample from the counted candidates."""
    input:
        candidates=step.input("candidates"),
        fingerprints=step.input("fingerprints"),
        occurrences=step.input("occurrences"),
    output:
        sequences=RESULTS / TakeSamples.output,
    log:
        LOGS / "take_samples/{key}.log",
    group:
        step.group
    conda:
        CPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Extract)


rule extract:
    """Decide which suffixes one model reproduces."""
    input:
        sequences=step.input("sequences"),
        ruler=step.input("ruler"),
        card=step.input("card"),
        model=step.input("model"),
    output:
        verdicts=RESULTS / Extract.output,
    log:
        LOGS / "extract/{model}/{key}.log",
    group:
        step.group
    conda:
        GPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Memorization)


rule memorization:
    """Total, fit and draw which sequences each model reproduces."""
    input:
        sequences=step.input("sequences"),
        verdicts=step.input("verdicts"),
        models=step.input("models"),
        people=step.input("people"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Memorization") for file in Memorization.outputs(study)],
    log:
        LOGS / "memorization.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
