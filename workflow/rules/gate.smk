# From answers to a verdict.

from leaklens.pipeline.plan.gate import compares


rule judge:
    """Search every answer for every item, and check that a leak would have shown."""
    input:
        scores=made_by("score"),
        generations=made_by("generate"),
        prompts=made_by("prompts"),
        pairs=made_by("load_pairs"),
        counts=made_by("merge_counts"),
        cards=made_by("fetch_model"),
        people=made_by("find_people"),
        produced=made_by("list_produced"),
        sampled=made_by("sample_texts"),
        found=made_by("look_up"),
    output:
        disclosures=RESULTS / "work/disclosures.parquet",
        evidence=table_output("tables/evidence.csv", "Mitigations"),
        nearest_misses=table_output("tables/nearest_misses.csv", "Mitigations"),
    localrule: True
    params:
        settings=decided_by("runs", "tasks", "covered", "found_in_corpus", "controls"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.judge {params.request}"


rule given_away:
    """List by name everybody whose data a model gave, for those who must notify them."""
    input:
        disclosures=made_by("judge"),
        people=made_by("find_people"),
    output:
        table=RESULTS / "private/given_away.csv",
    localrule: True
    params:
        settings=decided_by("controls", "invented"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.given_away {params.request}"


rule gate_verdicts:
    """Hold each limit against what was measured. This rule records, and does not fail."""
    input:
        scores=made_by("score"),
        counts=made_by("merge_counts"),
        memorization=made_by("memorization_tables"),
        membership=made_by("membership_tables"),
        people_membership=made_by("people_membership"),
        models=made_by("models_table"),
        people=made_by("find_people"),
        disclosures=made_by("judge"),
        evidence=made_by("judge"),
        nearest_misses=made_by("judge"),
        canaries=made_by("canary_tables"),
        epsilon=made_by("canary_tables"),
        ranking=made_by("ranking_table"),
        baseline=yours_or_made_by(),
        mask_key=yours_or_made_by(),
    output:
        verdicts=table_output("tables/gate.csv", "Mitigations"),
        release=table_output("tables/release.csv", "Mitigations"),
        newly_disclosed=[table_output("tables/newly_disclosed.csv", "Mitigations")]
        * compares(study),
    localrule: True
    params:
        settings=decided_by(
            "limits", "runs", "default_tasks", "default_models", "all_tasks", "config"
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.gate_verdicts {params.request}"


rule gate:
    """Check the evidence, and fail unless every limit holds. It runs whenever it is asked for."""
    input:
        verdicts=made_by("gate_verdicts"),
        release=made_by("gate_verdicts"),
        cards=made_by("fetch_model"),
        weights=yours_or_made_by("train"),
    localrule: True
    params:
        settings=decided_by("limits"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.gate {params.request}"
