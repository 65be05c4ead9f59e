rule fetch_model:
    """Download a model's weights, and pin the revision that all its jobs will use."""
    localrule: True
    input:
        # Only so that bad data stops the study before a long download.
        facts=ancient("<results>/facts.parquet"),
    output:
        pin="<results>/models/{model}.json",
    log:
        "<logs>/fetch_model/{model}.log",
    conda:
        ENV
    params:
        **step("fetch.fetch_model", version=1, origin=STUDY.model_origin),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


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
        **model_step(
            "capture.capture",
            version=1,
            setting=lambda w: w.setting,
            storage=STUDY["activations"]["dtype"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"
