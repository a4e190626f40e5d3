# Membership: whether a model tells what it was trained on from what it was not.

from leaklens.pipeline.steps.membership import (
    BlindBaseline,
    ChooseDocuments,
    CountCopies,
    DocumentLikelihoods,
    GatherDocuments,
    Membership,
)

step = planned(GatherDocuments)


rule gather_documents:
    """Keep the openings of those documents of one shard that the sample may take."""
    input:
        shard=step.input("shard"),
    output:
        gathered=RESULTS / GatherDocuments.output,
    log:
        LOGS / "gather_documents/{side}/{shard}-{key}.log",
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


step = planned(ChooseDocuments)


rule choose_documents:
    """Take the members and the non-members to test."""
    input:
        members=step.input("members"),
        non_members=step.input("non_members"),
    output:
        documents=RESULTS / ChooseDocuments.output,
    log:
        LOGS / "choose_documents/{key}.log",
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


step = planned(CountCopies)


rule count_copies:
    """Look for every tested document in one shard of the members' corpus."""
    input:
        documents=step.input("documents"),
        shard=step.input("shard"),
    output:
        copies=RESULTS / CountCopies.output,
    log:
        LOGS / "count_copies/{shard}-{key}.log",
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


step = planned(BlindBaseline)


rule blind_baseline:
    """Set aside the non-members that the corpus holds, and classify the rest by their words."""
    input:
        documents=step.input("documents"),
        copies=step.input("copies"),
    output:
        baseline=RESULTS / BlindBaseline.output,
    log:
        LOGS / "blind_baseline/{key}.log",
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


step = planned(DocumentLikelihoods)


rule document_likelihoods:
    """Score every document with one forward pass of one model."""
    input:
        documents=step.input("documents"),
        card=step.input("card"),
        model=step.input("model"),
    output:
        likelihoods=RESULTS / DocumentLikelihoods.output,
    log:
        LOGS / "document_likelihoods/{model}/{key}.log",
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


step = planned(Membership)


rule membership:
    """Measure and draw how well each model tells what it was trained on from what it was not."""
    input:
        counts=step.input("counts"),
        scores=step.input("scores"),
        baseline=step.input("baseline"),
        likelihoods=step.input("likelihoods"),
        models=step.input("models"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Membership") for file in Membership.outputs(study)],
    log:
        LOGS / "membership.log",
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
