rule probe_spelling:
    """The baseline that reads the name's letters alone."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        spelling="<results>/tables/spelling.csv",
    log:
        "<logs>/probe_spelling.log",
    conda:
        ENV
    params:
        **step("spelling.probe_spelling", transform=STUDY["probes"]["transform"], **RESAMPLING),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule measure_geometry:
    """Overlap between attributes, and the search for a shared magnitude direction."""
    input:
        facts="<results>/facts.parquet",
        activations=f"<results>/activations/{{model}}/{STUDY.main_setting}",
    output:
        **catalog.PARTS["geometry"].outputs(),
    log:
        "<logs>/measure_geometry/{model}.log",
    conda:
        ENV
    threads: STUDY.analysis_threads
    resources:
        **SITE.cpu_job(),
    params:
        **step(
            "geometry.measure_geometry",
            classes=STUDY.each("class"),
            shuffles=STUDY["statistics"]["shuffles"],
            seed=STUDY["seed"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"
