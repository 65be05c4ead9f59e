from numlens.experiments.disentangling import spec as disentangling

EDITING = disentangling.design(CONFIG)
FITTED = dict(
    facts="<results>/facts.parquet",
    prompts="<results>/prompts/disentangling.parquet",
    patterns="<results>/patterns/{model}",
)


use rule job as write_editing_prompts with:
    """The prompts that fit the patterns, calibrate the editors, and judge both."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/disentangling.parquet",
    params:
        **job("disentangling.prompts.write_prompts", design=EDITING),


use rule model_job as capture_for_patterns with:
    """The training entities' answers, and the states at their names."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/disentangling.parquet",
    output:
        activations=directory("<results>/activations/{model}/disentangling"),
        answers="<results>/answers/{model}/disentangling_train.parquet",
    params:
        **model_job("disentangling.run.capture"),


use rule cpu_job as fit_patterns with:
    """Regress the states on the answers."""
    input:
        facts="<results>/facts.parquet",
        prompts="<results>/prompts/disentangling.parquet",
        activations="<results>/activations/{model}/disentangling",
        answers="<results>/answers/{model}/disentangling_train.parquet",
    output:
        patterns=directory("<results>/patterns/{model}"),
        edits=directory("<results>/edits/{model}/responses"),
    params:
        **job("disentangling.responses.fit_patterns", design=EDITING),


use rule model_job as try_patterns with:
    """Each answer under each pattern, added and taken away."""
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/responses",
    output:
        answers="<results>/answers/{model}/responses.parquet",
    params:
        **model_job("disentangling.run.answer"),


use rule cpu_job as measure_responses with:
    """The response matrix."""
    input:
        facts="<results>/facts.parquet",
        patterns="<results>/patterns/{model}",
        answers="<results>/answers/{model}/responses.parquet",
    output:
        resamples="<results>/measures/{model}/response_resamples.parquet",
        **catalog.PARTS["responses"].outputs(),
    params:
        **job("disentangling.responses.measure_responses", design=EDITING, draws=CONFIG.statistics.bootstrap),


use rule cpu_job as plan_guesses with:
    """Invert the response matrix of dev."""
    input:
        **FITTED,
        responses="<results>/answers/{model}/responses.parquet",
    output:
        edits=directory("<results>/edits/{model}/guesses"),
    params:
        **job("disentangling.editors.plan_guesses", design=EDITING),


use rule try_patterns as try_guesses with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/guesses",
    output:
        answers="<results>/answers/{model}/guesses.parquet",


use rule cpu_job as plan_calibration with:
    """Correct the guesses for their side effects."""
    input:
        **FITTED,
        responses="<results>/answers/{model}/responses.parquet",
        guesses="<results>/answers/{model}/guesses.parquet",
    output:
        edits=directory("<results>/edits/{model}/calibration"),
    params:
        **job("disentangling.editors.plan_calibration", design=EDITING),


use rule try_patterns as calibrate_editors with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/calibration",
    output:
        answers="<results>/answers/{model}/calibration.parquet",


use rule cpu_job as make_editors with:
    """Save the calibrated editors, and plan their trials."""
    input:
        **FITTED,
        train="<results>/answers/{model}/disentangling_train.parquet",
        tried="<results>/edits/{model}/calibration",
        calibration="<results>/answers/{model}/calibration.parquet",
    output:
        editors=directory("<results>/editors/{model}"),
        edits=directory("<results>/edits/{model}/disentangling"),
    params:
        **job("disentangling.editors.make_editors", design=EDITING),


use rule try_patterns as try_editors with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/disentangling",
    output:
        answers="<results>/answers/{model}/disentangling.parquet",


use rule cpu_job as measure_editors with:
    """Slopes, side effects and controls."""
    input:
        facts="<results>/facts.parquet",
        answers="<results>/answers/{model}/disentangling.parquet",
    output:
        resamples="<results>/measures/{model}/disentangling_resamples.parquet",
        **catalog.PARTS["disentangling"].outputs(),
    params:
        **job("disentangling.measure.measure_editors", design=EDITING, draws=CONFIG.statistics.bootstrap),
