from numlens.experiments.steering import spec as steering

STEERING = steering.design(CONFIG)


use rule job as write_steering_prompts with:
    """The prompts on whose states the directions are fitted."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/steering.parquet",
    params:
        **job(
            "steering.prompts.write_prompts",
            classes=STEERING.classes,
            questions=STEERING.questions,
            seed=CONFIG.seed,
        ),


use rule model_job as capture_names with:
    """The state at each name's last token."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/steering.parquet",
    output:
        activations=directory("<results>/activations/{model}/steering"),
    params:
        **model_job("steering.run.capture_names"),


use rule cpu_job as plan_steering with:
    """Fit a direction at each layer, to be tried on dev."""
    input:
        facts="<results>/facts.parquet",
        activations="<results>/activations/{model}/steering",
    output:
        edits=directory("<results>/edits/{model}/steering_dev"),
    params:
        **job("steering.edits.plan_dev", design=STEERING),


use rule model_job as try_steering_layers with:
    """The answer under each planned edit."""
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/steering_dev",
    output:
        trials="<results>/answers/{model}/steering_dev.parquet",
    params:
        **model_job("steering.run.answer", max_new_tokens=STEERING.max_new_tokens),


use rule cpu_job as choose_steering_layer with:
    """Save the directions at the layer that did best on dev, and plan their trials on test."""
    input:
        facts="<results>/facts.parquet",
        activations="<results>/activations/{model}/steering",
        tried="<results>/answers/{model}/steering_dev.parquet",
    output:
        directions=directory("<results>/directions/{model}"),
        edits=directory("<results>/edits/{model}/steering_test"),
    params:
        **job("steering.edits.plan_test", design=STEERING),


use rule try_steering_layers as steer with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/steering_test",
        earlier="<results>/answers/{model}/steering_dev.parquet",
    output:
        trials="<results>/answers/{model}/steering.parquet",


use rule cpu_job as measure_steering with:
    """Slopes and dose-response curves."""
    input:
        facts="<results>/facts.parquet",
        trials="<results>/answers/{model}/steering.parquet",
        directions="<results>/directions/{model}",
    output:
        **catalog.PARTS["steering"].outputs(),
    params:
        **job("steering.measure.measure_steering", design=STEERING),
