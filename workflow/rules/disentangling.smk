from numlens.experiments.disentangling import spec as disentangling

EDITING = disentangling.design(CONFIG)


rule write_editor_examples:
    """The prompts and requests of each step of training."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        examples="<results>/prompts/disentangling_examples.parquet",
        scales="<results>/prompts/disentangling_scales.parquet",
    log:
        "<logs>/write_editor_examples.log",
    retries: 0
    conda:
        ENV
    params:
        **job(
            "disentangling.prompts.write_examples",
            design=EDITING,
            steps=CONFIG.disentangling.training.most_steps,
            batch=CONFIG.disentangling.training.batch,
        ),
    shell:
        RUN


rule train_editors:
    """Each attribute's editors, at the layer and rank that do best on dev."""
    input:
        pin="<results>/models/{model}.json",
        examples="<results>/prompts/disentangling_examples.parquet",
        scales="<results>/prompts/disentangling_scales.parquet",
    output:
        editors=directory("<results>/editors/{model}"),
        choices="<results>/measures/{model}/editor_choices.parquet",
    log:
        "<logs>/train_editors/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY, whole=True),
    params:
        **model_job("disentangling.run.train.train_editors", recipe=CONFIG.disentangling.training, seed=CONFIG.seed),
    shell:
        RUN


rule write_editor_trials:
    """The prompts and requests that judge the editors."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        trials="<results>/prompts/disentangling_trials.parquet",
        comparisons="<results>/prompts/disentangling_comparisons.parquet",
    log:
        "<logs>/write_editor_trials.log",
    conda:
        ENV
    params:
        **job(
            "disentangling.prompts.write_trials",
            design=EDITING,
            entities=CONFIG.disentangling.entities,
            judged_on=CONFIG.disentangling.judged_on,
        ),
    shell:
        RUN


rule try_editors:
    """The answer under each editor and request."""
    input:
        pin="<results>/models/{model}.json",
        editors="<results>/editors/{model}",
        trials="<results>/prompts/disentangling_trials.parquet",
        comparisons="<results>/prompts/disentangling_comparisons.parquet",
    output:
        answers="<results>/answers/{model}/disentangling.parquet",
        margins="<results>/answers/{model}/disentangling_comparisons.parquet",
    log:
        "<logs>/try_editors/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job("disentangling.run.trials.try_editors"),
    shell:
        RUN


rule measure_editors:
    """Slopes, side effects and controls."""
    input:
        facts="<results>/facts.parquet",
        answers="<results>/answers/{model}/disentangling.parquet",
        margins="<results>/answers/{model}/disentangling_comparisons.parquet",
        choices="<results>/measures/{model}/editor_choices.parquet",
    output:
        resamples="<results>/measures/{model}/disentangling_resamples.parquet",
        **catalog.PARTS["disentangling"].outputs(),
    log:
        "<logs>/measure_editors/{model}.log",
    conda:
        ENV
    resources:
        **SITE.cpu_job(),
    params:
        **job("disentangling.measure.measure_editors", formats=CONFIG.formats(), **RESAMPLING),
    shell:
        RUN
