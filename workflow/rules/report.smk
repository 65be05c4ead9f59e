use rule job as judge_claims with:
    """The papers' claims, each judged by a stated rule."""
    localrule: True
    input:
        resamples=list(catalog.resamples(STUDY)),
        sized=catalog.activations(STUDY, most=1),
        **catalog.paths(catalog.measured_tables(STUDY)),
    output:
        claims="<results>/tables/claims.csv",
    params:
        **job(
            "analysis.judging.judge_claims",
            uses=lambda w: catalog.claim_modules(),
            modules=catalog.claim_modules(),
            models=MODELS,
            keys=list(catalog.resamples(STUDY).values()),
            families=CONFIG.families(),
            pairs=probing.drawn_pairs(CONFIG),
            transform=PROBES.transform,
        ),


use rule job as write_latex with:
    """The summary tables for a paper."""
    localrule: True
    input:
        **catalog.paths([*catalog.measured_tables(STUDY), *catalog.latex_tables(STUDY)]),
    output:
        **{name: f"<results>/latex/{name}.tex" for name in catalog.latex_tables(STUDY)},
    params:
        **job("report.jobs.write_latex", labels=Labels.of(CONFIG)),


use rule job as write_report with:
    """One page that opens offline."""
    localrule: True
    input:
        figures=expand("<results>/figures/{figure}.png", figure=catalog.figures(STUDY)),
        pdfs=expand("<results>/figures/{figure}.pdf", figure=catalog.figures(STUDY)),
        latex=expand("<results>/latex/{name}.tex", name=catalog.latex_tables(STUDY)),
        activations=catalog.activations(STUDY),
        config="<results>/config.yaml",
        provenance="<results>/provenance.json",
        **catalog.paths(catalog.tables(STUDY)),
    output:
        report="<results>/report.html",
    params:
        **job(
            "report.jobs.write_report",
            figures={name: catalog.FIGURES[name].tables for name in catalog.figures(STUDY)},
            captions={name: catalog.CAPTIONS[name] for name in catalog.figures(STUDY)},
            uses=lambda w: [part["module"] for part in catalog.report_parts(STUDY) if part["module"]],
            parts=catalog.report_parts(STUDY),
            across=catalog.ACROSS_MODELS,
            labels=Labels.of(CONFIG),
        ),
