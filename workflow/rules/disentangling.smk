from numlens.experiments.disentangling import spec as disentangling

EDITING = disentangling.design(CONFIG)


use rule job as write_editor_examples with:
    """The prompts and requests of each step of training."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        examples="<results>/prompts/disentangling_examples.parquet",
        scales="<results>/prompts/disentangling_scales.parquet",
    retries: 0
    params:
        **job(
            "disentangling.prompts.write_examples",
            design=EDITING,
            steps=CONFIG.disentangling.training.most_steps,
            batch=CONFIG.disentangling.training.batch,
        ),


use rule model_job as train_editors with:
    """Each attribute's editors, at the layer and rank that do best on dev."""
    input:
        pin="<results>/models/{model}.json",
        examples="<results>/prompts/disentangling_examples.parquet",
        scales="<results>/prompts/disentangling_scales.parquet",
    output:
        editors=directory("<results>/editors/{model}"),
        choices="<results>/measures/{model}/editor_choices.parquet",
    resources:
        **SITE.model_job(STUDY, whole=True),
    params:
        **model_job("disentangling.run.train.train_editors", recipe=CONFIG.disentangling.training, seed=CONFIG.seed),


use rule job as write_editor_trials with:
    """The prompts and requests that judge the editors."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        trials="<results>/prompts/disentangling_trials.parquet",
        comparisons="<results>/prompts/disentangling_comparisons.parquet",
    params:
        **job(
            "disentangling.prompts.write_trials",
            design=EDITING,
            entities=CONFIG.disentangling.entities,
            judged_on=CONFIG.disentangling.judged_on,
        ),


use rule model_job as try_editors with:
    """The answer under each editor and request."""
    input:
        pin="<results>/models/{model}.json",
        editors="<results>/editors/{model}",
        trials="<results>/prompts/disentangling_trials.parquet",
        comparisons="<results>/prompts/disentangling_comparisons.parquet",
    output:
        answers="<results>/answers/{model}/disentangling.parquet",
        margins="<results>/answers/{model}/disentangling_comparisons.parquet",
    params:
        **model_job("disentangling.run.trials.try_editors"),


use rule cpu_job as measure_editors with:
    """Slopes, side effects and controls."""
    input:
        facts="<results>/facts.parquet",
        answers="<results>/answers/{model}/disentangling.parquet",
        margins="<results>/answers/{model}/disentangling_comparisons.parquet",
        choices="<results>/measures/{model}/editor_choices.parquet",
    output:
        resamples="<results>/measures/{model}/disentangling_resamples.parquet",
        **catalog.PARTS["disentangling"].outputs(),
    params:
        **job("disentangling.measure.measure_editors", formats=CONFIG.formats(), **RESAMPLING),
