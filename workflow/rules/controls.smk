rule measure_geometry:
    """Overlap between attributes, and the search for a shared magnitude direction."""
    input:
        facts="<results>/facts.parquet",
        activations=f"<results>/activations/{{model}}/{PROBES.main_setting}",
    output:
        **catalog.PARTS["geometry"].outputs(),
    log:
        "<logs>/measure_geometry/{model}.log",
    conda:
        ENV
    threads: PROBES.threads
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "controls.geometry.measure_geometry",
            classes=CONFIG.classes(),
            shuffles=CONFIG.statistics.shuffles,
            seed=CONFIG.seed,
        ),
    shell:
        RUN
