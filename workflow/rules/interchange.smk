from numlens.experiments.interchange import spec as interchange

SWAPPING = interchange.design(CONFIG)


use rule job as write_interchange_prompts with:
    """The questions whose names are swapped, and those that subspaces are fitted on."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/interchange.parquet",
        names="<results>/prompts/interchange_names.parquet",
    params:
        **job("interchange.prompts.write_prompts", design=SWAPPING),


use rule model_job as capture_donors with:
    """The state at each name's last token."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/interchange_names.parquet",
    output:
        activations=directory("<results>/activations/{model}/interchange"),
    params:
        **model_job("interchange.run.capture"),


use rule cpu_job as plan_interchange with:
    """Fit the subspaces, and give each entity a donor."""
    input:
        facts="<results>/facts.parquet",
        prompts="<results>/prompts/interchange.parquet",
        activations="<results>/activations/{model}/interchange",
        known=known("interchange"),
    output:
        edits=directory("<results>/edits/{model}/interchange"),
    params:
        **job("interchange.edits.plan", design=SWAPPING),


use rule model_job as swap_states with:
    """The answer under each edit."""
    input:
        pin="<results>/models/{model}.json",
        activations="<results>/activations/{model}/interchange",
        edits="<results>/edits/{model}/interchange",
    output:
        answers="<results>/answers/{model}/interchange.parquet",
    params:
        **model_job("interchange.run.answer"),


use rule cpu_job as measure_interchange with:
    """Each edit's effect, and its share of the whole state's."""
    input:
        facts="<results>/facts.parquet",
        answers="<results>/answers/{model}/interchange.parquet",
    output:
        resamples="<results>/measures/{model}/interchange_resamples.parquet",
        **catalog.PARTS["interchange"].outputs(),
    params:
        **job("interchange.measure.measure_interchange", design=SWAPPING, draws=CONFIG.statistics.bootstrap),
