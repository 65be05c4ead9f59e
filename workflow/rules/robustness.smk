CHILDREN = list(STUDY.children.values())


use rule job as compare_verdicts with:
    """Each claim's verdict in the study and in each of its sweep's children."""
    localrule: True
    input:
        claims="<results>/tables/claims.csv",
        children=[f"{child.results}/tables/claims.csv" for child in CHILDREN],
        configs=[f"{child.results}/config.yaml" for child in CHILDREN],
    output:
        robustness="<results>/tables/robustness.csv",
    params:
        **job("robustness.measure.compare_verdicts", variants=[child.variant[:2] for child in CHILDREN]),
