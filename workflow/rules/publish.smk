from numlens.store.digests import file_digest

for name, part in catalog.PARTS.items():

    rule:
        """Join each model's measures into the study's tables."""
        name:
            f"gather_{name}"
        localrule: True
        input:
            **{table: part.measures(STUDY, table) for table in part.tables},
        output:
            **{table: f"<results>/tables/{table}.csv" for table in part.tables},
        conda:
            ENV
        params:
            **job("report.gather.gather", keys=part.keys(STUDY)),
        shell:
            RUN


use rule job as draw_figure with:
    """One figure, from saved tables alone."""
    localrule: True
    input:
        tables=lambda w: [f"<results>/tables/{table}.csv" for table in catalog.FIGURES[w.figure].tables],
    output:
        pdf="<results>/figures/{figure}.pdf",
        png=report("<results>/figures/{figure}.png", category="Figures"),
    wildcard_constraints:
        figure="|".join(catalog.FIGURES),
    params:
        **job(
            "figures.job.draw",
            uses=lambda w: [catalog.FIGURES[w.figure].module],
            module=lambda w: catalog.FIGURES[w.figure].module,
            options=lambda w: catalog.FIGURES[w.figure].options(CONFIG),
            look=CONFIG.figures,
            labels=Labels.of(CONFIG),
        ),


use rule job as record_provenance with:
    """The resolved config, package versions, model revisions and data checksums."""
    localrule: True
    input:
        facts=catalog.checked_first(STUDY),
        sources=expand("<results>/sources/{name}.parquet", name=STUDY.fetched_sources()),
        pins=expand("<results>/models/{model}.json", model=STUDY.models),
    output:
        config="<results>/config.yaml",
        provenance="<results>/provenance.json",
    params:
        **job(
            "report.provenance.record",
            config=STUDY.resolved(),
            checksums=STUDY.data().checksums | {path.name: file_digest(path) for path in catalog.own_files(CONFIG)},
        ),
