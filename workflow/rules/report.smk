# report.html, and the record for signing.


rule report_page:
    """Put the findings, figures, tables, pairs, warnings and provenance in one HTML file."""
    input:
        outputs=made_by(ANY_RULE),
        passages=made_by("merge_counts"),
        mask_key=yours_or_made_by(),
        people=made_by("find_people"),
        disclosures=made_by("judge"),
    output:
        page=RESULTS / "report.html",
        signoff=RESULTS / "signoff.html",
    log:
        RESULTS / "logs/report.log",
    localrule: True
    params:
        settings=decided_by("config", "unread"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.report_page {params.request}"
