from numlens.experiments.probing import spec as probing

QUESTIONS = lambda w: CONFIG.questions() if w.setting == "question" else None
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
        **job("probing.natural.correlate_facts", classes=CONFIG.classes(), **RESAMPLING),
    shell:
        RUN


rule write_prompts:
    """One probing prompt for each fact in use."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/{setting}.parquet",
    log:
        "<logs>/write_prompts/{setting}.log",
    conda:
        ENV
    params:
        **job(
            "probing.prompts.write_prompts",
            questions=QUESTIONS,
        ),
    shell:
        RUN


rule capture:
    """The last token's state at every layer, for every prompt of one setting."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{setting}.parquet",
    output:
        activations=directory("<results>/activations/{model}/{setting}"),
    log:
        "<logs>/capture/{model}/{setting}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job(
            "probing.run.capture",
            setting=lambda w: w.setting,
            reading=lambda w: probing.reading(CONFIG, w.setting),
            storage=CONFIG.activations.dtype,
        ),
    shell:
        RUN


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
    threads: PROBES.threads
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "probing.fit.fit_probes",
            max_rank=PROBES.max_rank,
            kind=PROBES.kind,
            position=PROBES.position,
            transform=PROBES.transform,
            questions=QUESTIONS,
        ),
    shell:
        RUN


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
    threads: PROBES.threads
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "probing.correlate.correlate_probes",
            top_pairs=PROBES.top_pairs,
            permutations=CONFIG.statistics.permutations,
            seed=CONFIG.seed,
        ),
    shell:
        RUN


rule probe_spelling:
    """The baseline that reads the name's letters and form alone."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        spelling="<results>/tables/spelling.csv",
        spelling_readouts="<results>/measures/spelling_readouts.parquet",
    log:
        "<logs>/probe_spelling.log",
    conda:
        ENV
    params:
        **job("probing.spelling.probe_spelling", transform=PROBES.transform, cross_validate=probing.cross_validation(CONFIG), **RESAMPLING),
    shell:
        RUN


rule summarise_probes:
    """The paper's summaries of the grid, with intervals and baselines."""
    input:
        **PROBED,
        grid="<results>/measures/{model}/{setting}/grid.parquet",
        null="<results>/measures/{model}/{setting}/null.parquet",
        spelling="<results>/tables/spelling.csv",
        spelling_readouts="<results>/measures/spelling_readouts.parquet",
    output:
        resamples="<results>/measures/{model}/{setting}/resamples.parquet",
        **catalog.PARTS["probing"].outputs(),
    log:
        "<logs>/summarise_probes/{model}/{setting}.log",
    conda:
        ENV
    threads: PROBES.threads
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "probing.measure.summarise_probes",
            top_pairs=PROBES.top_pairs,
            top_ranks=PROBES.top_ranks,
            cross_validate=probing.cross_validation(CONFIG),
            shuffles=CONFIG.statistics.shuffles,
            **RESAMPLING,
        ),
    shell:
        RUN
