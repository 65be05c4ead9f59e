PROBES = STUDY["probes"]
PROBED = dict(
    facts="<results>/facts.parquet",
    activations="<results>/activations/{model}/{setting}",
    probes="<results>/probes/{model}/{setting}",
)


rule correlate_facts:
    """How the attributes correlate in the data itself."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        natural_correlations="<results>/tables/natural_correlations.csv",
    log:
        "<logs>/correlate_facts.log",
    conda:
        ENV
    params:
        **step("natural.correlate_facts", classes=STUDY.each("class"), **RESAMPLING),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule fit_probes:
    """Fit every attribute, layer and rank."""
    input:
        facts="<results>/facts.parquet",
        activations="<results>/activations/{model}/{setting}",
    output:
        probes=directory("<results>/probes/{model}/{setting}"),
    log:
        "<logs>/fit_probes/{model}/{setting}.log",
    conda:
        ENV
    threads: STUDY.analysis_threads
    resources:
        **SITE.cpu_job(),
    params:
        **step("probes.fit_probes", max_rank=PROBES["max_rank"], transform=PROBES["transform"]),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule correlate_probes:
    """The source × target × layer × rank grid with its null, audited against reference libraries."""
    input:
        **PROBED,
    output:
        grid="<results>/measures/{model}/{setting}/grid.parquet",
        null="<results>/measures/{model}/{setting}/null.parquet",
        audit="<results>/measures/{model}/{setting}/audit.parquet",
    log:
        "<logs>/correlate_probes/{model}/{setting}.log",
    conda:
        ENV
    threads: STUDY.analysis_threads
    resources:
        **SITE.cpu_job(),
    params:
        **step(
            "grid.correlate_probes",
            top_pairs=PROBES["top_pairs"],
            permutations=STUDY["statistics"]["permutations"],
            seed=STUDY["seed"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule summarise_probes:
    """The paper's summaries of the grid, with intervals and baselines."""
    input:
        **PROBED,
        grid="<results>/measures/{model}/{setting}/grid.parquet",
        null="<results>/measures/{model}/{setting}/null.parquet",
        spelling="<results>/tables/spelling.csv",
    output:
        resamples="<results>/measures/{model}/{setting}/resamples.parquet",
        **catalog.PARTS["probing"].outputs(),
    log:
        "<logs>/summarise_probes/{model}/{setting}.log",
    conda:
        ENV
    threads: STUDY.analysis_threads
    resources:
        **SITE.cpu_job(),
    params:
        **step(
            "summaries.summarise_probes",
            top_pairs=PROBES["top_pairs"],
            top_ranks=PROBES["top_ranks"],
            shuffles=STUDY["statistics"]["shuffles"],
            **RESAMPLING,
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"
