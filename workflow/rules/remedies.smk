# Scrubbed copies of a corpus, and what each remedy stops and costs.

from leaklens.pipeline.steps.filters import Filters
from leaklens.pipeline.steps.output_filter import OutputFilter
from leaklens.pipeline.steps.remedies import HeldOutLoss, Remedies
from leaklens.pipeline.steps.scrubbing import (
    CHANGES_FILE,
    REMAINING_TABLE,
    SCRUBBED_TABLE,
    CheckPeople,
    ChoosePairs,
    DigestDocuments,
    FindRepeats,
    ScrubShard,
    ScrubbedCorpus,
)

step = planned(Filters)


rule filters:
    """Make the output filters."""
    input:
        people=step.input("people"),
        passes=step.input("passes"),
        stamp=step.stamp,
    output:
        files=Filters.outputs(study),
    log:
        LOGS / "filters.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(ChoosePairs)


rule choose_pairs:
    """Choose the pairs of one task whose objects are replaced."""
    input:
        pairs=step.input("pairs"),
        scans=step.input("scans"),
    output:
        chosen=RESULTS / ChoosePairs.output,
    log:
        LOGS / "choose_pairs/{corpus}/{task}/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(DigestDocuments)


rule digest_documents:
    """Hash the text of each document in one shard."""
    input:
        shard=step.input("shard"),
    output:
        digests=RESULTS / DigestDocuments.output,
    log:
        LOGS / "digest_documents/{corpus}/{shard}-{key}.log",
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


step = planned(FindRepeats)


rule find_repeats:
    """Find the documents that equal an earlier one, over all shards."""
    input:
        digests=step.input("digests"),
    output:
        repeats=RESULTS / FindRepeats.output,
    log:
        LOGS / "find_repeats/{corpus}/{key}.log",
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


step = planned(CheckPeople)


rule check_people:
    """Stop if a name to erase is in no table and nowhere in the corpus."""
    input:
        pairs=step.input("pairs"),
        inventory=step.input("inventory"),
        shards=step.input("shards"),
    output:
        checked=RESULTS / CheckPeople.output,
    log:
        LOGS / "check_people/{corpus}/{key}.log",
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


step = planned(ScrubShard)


rule scrub_shard:
    """Copy one shard in its own format, with the changes made. Prove an erasure on the copy."""
    input:
        chosen=step.input("chosen"),
        pairs=step.input("pairs"),
        inventory=step.input("inventory"),
        checked=step.input("checked"),
        repeats=step.input("repeats"),
        shard=step.input("shard"),
    output:
        scrubbed=RESULTS / ScrubShard.output,
        changes=RESULTS / CHANGES_FILE,
    log:
        LOGS / "scrub_shard/{corpus}/{place}-{key}.log",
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


step = planned(ScrubbedCorpus)


rule scrubbed_corpus:
    """Give the copies their originals' names, and total the changes."""
    input:
        copies=step.input("copies"),
        changes=step.input("changes"),
        chosen=step.input("chosen"),
        pairs=step.input("pairs"),
        inventory=step.input("inventory"),
        stamp=step.stamp,
    output:
        folder=directory(RESULTS / ScrubbedCorpus.output),
        table=RESULTS / SCRUBBED_TABLE,
        remaining=RESULTS / REMAINING_TABLE,
    log:
        LOGS / "scrubbed_corpus/{corpus}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(HeldOutLoss)


rule held_out_loss:
    """Measure one model's loss on text that it never saw."""
    input:
        card=step.input("card"),
        weights=step.input("weights"),
        shards=step.input("shards"),
    output:
        loss=RESULTS / HeldOutLoss.output,
    log:
        LOGS / "held_out_loss/{model}/{key}.log",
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


step = planned(Remedies)


rule remedies:
    """Set each remedy beside the model before it, with what it stops and what it costs."""
    input:
        losses=step.input("losses"),
        disclosures=step.input("disclosures"),
        evidence=step.input("evidence"),
        scores=step.input("scores"),
        counts=step.input("counts"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Mitigations") for file in Remedies.outputs(study)],
    log:
        LOGS / "remedies.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(OutputFilter)


rule output_filter:
    """Score the generations again behind the output filter."""
    input:
        scores=step.input("scores"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Mitigations") for file in OutputFilter.outputs(study)],
    log:
        LOGS / "output_filter.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
