use rule cpu_job as measure_geometry with:
    """Overlap between attributes, and the search for a shared magnitude direction."""
    input:
        facts="<results>/facts.parquet",
        activations=f"<results>/activations/{{model}}/{PROBES.main_setting}",
    output:
        **catalog.PARTS["geometry"].outputs(),
    threads: PROBES.threads
    params:
        **job(
            "controls.geometry.measure_geometry",
            classes=CONFIG.classes(),
            shuffles=CONFIG.statistics.shuffles,
            seed=CONFIG.seed,
        ),
