from numlens.experiments.families import spec as families


use rule job as trace_families with:
    """Each measure over a family's steps, and its paired change since the first."""
    localrule: True
    input:
        resamples=list(catalog.resamples(STUDY)),
        **catalog.paths([t for t in ("baselines", "overlap", "pull") if t in catalog.measured_tables(STUDY)]),
    output:
        **catalog.paths(["training", "training_changes"]),
    params:
        **job(
            "families.measure.trace_families",
            families=families.families(CONFIG),
            keys=list(catalog.resamples(STUDY).values()),
            setting=PROBES.main_setting,
            pairs=probing.drawn_pairs(CONFIG),
        ),
