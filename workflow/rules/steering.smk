rule steer:
    """Fit directions, choose a layer on dev, and record the answers under each dose on test."""
    input:
        pin="<results>/models/{model}.json",
        facts="<results>/facts.parquet",
    output:
        trials="<results>/answers/{model}/steering.parquet",
        directions=directory("<results>/directions/{model}"),
    log:
        "<logs>/steer/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_step("steer.steer", version=1, design=designs.steering(STUDY)),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule measure_steering:
    """Slopes, dose-response curves and side effects."""
    input:
        facts="<results>/facts.parquet",
        trials="<results>/answers/{model}/steering.parquet",
        directions="<results>/directions/{model}",
    output:
        **catalog.PARTS["steering"].outputs(),
    log:
        "<logs>/measure_steering/{model}.log",
    conda:
        ENV
    resources:
        **SITE.cpu_job(),
    params:
        **step("steering.measure_steering", design=designs.steering(STUDY)),
    shell:
        "{params.launch} {params.settings:q} {log:q}"
