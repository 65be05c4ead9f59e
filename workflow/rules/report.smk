rule judge_claims:
    """The papers' claims, each judged by a stated rule."""
    localrule: True
    input:
        resamples=list(catalog.resamples(STUDY)),
        sized=expand("<results>/activations/{model}/fewshot", model=MODELS if "fewshot" in STUDY["experiments"] else []),
        **catalog.paths(catalog.measured_tables(STUDY)),
    output:
        claims="<results>/tables/claims.csv",
    log:
        "<logs>/judge_claims.log",
    conda:
        ENV
    params:
        **step(
            "claims.judge_claims",
            models=MODELS,
            keys=list(catalog.resamples(STUDY).values()),
            untrained=[name for name in MODELS if STUDY["model_catalog"][name]["untrained"]],
            transform=STUDY["probes"]["transform"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule write_latex:
    """The summary tables for a paper."""
    localrule: True
    input:
        **catalog.paths(catalog.latex_tables(STUDY)),
    output:
        **{name: f"<results>/latex/{name}.tex" for name in catalog.latex_tables(STUDY)},
    log:
        "<logs>/write_latex.log",
    conda:
        ENV
    params:
        **step("publishing.write_latex"),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule write_report:
    """One page that opens offline."""
    localrule: True
    input:
        figures=expand("<results>/figures/{figure}.png", figure=catalog.figures(STUDY)),
        activations=catalog.activations(STUDY),
        config="<results>/config.yaml",
        provenance="<results>/provenance.json",
        **catalog.paths(catalog.tables(STUDY)),
    output:
        report="<results>/report.html",
    log:
        "<logs>/write_report.log",
    conda:
        ENV
    params:
        **step(
            "publishing.write_report",
            figures={name: catalog.FIGURES[name].tables for name in catalog.figures(STUDY)},
            templates=folder_digest(PACKAGE / "report/templates", "*"),
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"
