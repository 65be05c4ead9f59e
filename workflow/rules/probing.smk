from numlens.experiments.probing import spec as probing

QUESTIONS = lambda w: CONFIG.questions() if w.setting == "question" else None
PROBED = dict(
    facts="<results>/facts.parquet",
    activations="<results>/activations/{model}/{setting}",
    probes="<results>/probes/{model}/{setting}",
)


use rule job as correlate_facts with:
    """How the attributes correlate in the data itself."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        natural_correlations="<results>/tables/natural_correlations.csv",
    params:
        **job("probing.natural.correlate_facts", classes=CONFIG.classes(), **RESAMPLING),


use rule job as write_prompts with:
    """One probing prompt for each fact in use."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/{setting}.parquet",
    params:
        **job(
            "probing.prompts.write_prompts",
            questions=QUESTIONS,
        ),


use rule model_job as capture with:
    """The last token's state at every layer, for every prompt of one setting."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{setting}.parquet",
    output:
        activations=directory("<results>/activations/{model}/{setting}"),
    params:
        **model_job(
            "probing.run.capture",
            setting=lambda w: w.setting,
            reading=lambda w: probing.reading(CONFIG, w.setting),
            storage=CONFIG.activations.dtype,
        ),


use rule cpu_job as fit_probes with:
    """Fit every attribute, layer and rank."""
    input:
        facts="<results>/facts.parquet",
        activations="<results>/activations/{model}/{setting}",
    output:
        probes=directory("<results>/probes/{model}/{setting}"),
    threads: PROBES.threads
    params:
        **job(
            "probing.fit.fit_probes",
            max_rank=PROBES.max_rank,
            kind=PROBES.kind,
            position=PROBES.position,
            transform=PROBES.transform,
            questions=QUESTIONS,
        ),


use rule cpu_job as correlate_probes with:
    """The source × target × layer × rank grid with its null, checked against reference libraries."""
    input:
        **PROBED,
    output:
        grid="<results>/measures/{model}/{setting}/grid.parquet",
        null="<results>/measures/{model}/{setting}/null.parquet",
        **catalog.PARTS["cross_check"].outputs(),
    threads: PROBES.threads
    params:
        **job(
            "probing.correlate.correlate_probes",
            top_pairs=PROBES.top_pairs,
            permutations=CONFIG.statistics.permutations,
            seed=CONFIG.seed,
        ),


use rule job as probe_spelling with:
    """The baseline that reads the name's letters and form alone."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        spelling="<results>/tables/spelling.csv",
        spelling_readouts="<results>/measures/spelling_readouts.parquet",
    params:
        **job("probing.spelling.probe_spelling", transform=PROBES.transform, cross_validate=probing.cross_validation(CONFIG), **RESAMPLING),


use rule cpu_job as summarise_probes with:
    """The paper's summaries of the grid, with intervals and baselines."""
    input:
        **PROBED,
        grid="<results>/measures/{model}/{setting}/grid.parquet",
        null="<results>/measures/{model}/{setting}/null.parquet",
        spelling="<results>/tables/spelling.csv",
        spelling_readouts="<results>/measures/spelling_readouts.parquet",
        covariates="<results>/covariates.parquet",
    output:
        predicted="<results>/measures/{model}/{setting}/predicted.parquet",
        resamples="<results>/measures/{model}/{setting}/resamples.parquet",
        **catalog.PARTS["probing"].outputs(),
    threads: PROBES.threads
    params:
        **job(
            "probing.measure.summarise_probes",
            top_pairs=PROBES.top_pairs,
            top_ranks=PROBES.top_ranks,
            cross_validate=probing.cross_validation(CONFIG),
            shuffles=CONFIG.statistics.shuffles,
            **RESAMPLING,
        ),


use rule job as describe_entities with:
    """Each entity's prediction beside its answer, and the probes' r in each group."""
    localrule: True
    input:
        predicted="<results>/measures/{model}/{setting}/predicted.parquet",
        covariates="<results>/covariates.parquet",
        **(dict(known="<results>/measures/{model}/known_all.parquet") if "knowledge" in CONFIG.experiments else {}),
    output:
        **catalog.PARTS["entities"].outputs(),
    params:
        **job("probing.entities.describe_entities", **RESAMPLING),


use rule job as compare_models with:
    """Each model's probes against the first's."""
    localrule: True
    input:
        resamples=expand("<results>/measures/{model}/{setting}/resamples.parquet", model=MODELS, setting=PROBES.settings),
    output:
        **catalog.paths(["probing_change"]),
    params:
        **job(
            "probing.change.compare_models",
            keys=[(model, setting) for model in MODELS for setting in PROBES.settings],
            attributes=CONFIG.attributes,
        ),
