from numlens.experiments.comparison import spec as comparison

COMPARISON = CONFIG.comparison
EDITING = dict(judging=comparison.judging(CONFIG), edits=COMPARISON.edits)
COMPARED = dict(
    facts="<results>/facts.parquet",
    prompts="<results>/prompts/comparison.parquet",
    margins="<results>/answers/{model}/comparison.parquet",
    covariates="<results>/covariates.parquet",
    known=known("comparison"),
    activations="<results>/activations/{model}/comparison",
)


use rule job as write_comparison_prompts with:
    """Pairs of entities in both orders, in every wording."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/comparison.parquet",
    params:
        **job(
            "comparison.prompts.write_comparisons",
            attributes=comparison.compared(CONFIG),
            pairs=COMPARISON.pairs,
            seed=CONFIG.seed,
            wordings=COMPARISON.wordings,
            wording=COMPARISON.wording,
        ),


use rule model_job as try_wordings with:
    """The margins of some dev pairs in every wording."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/comparison.parquet",
    output:
        margins="<results>/answers/{model}/comparison_wordings.parquet",
    params:
        **model_job(
            "comparison.run.try_wordings",
            wording=COMPARISON.wording,
            pairs=COMPARISON.wording_pairs,
        ),


use rule job as choose_wording with:
    """Keep the prompts of each attribute's best wording."""
    localrule: True
    input:
        prompts="<results>/prompts/comparison.parquet",
        margins="<results>/answers/{model}/comparison_wordings.parquet",
    output:
        chosen="<results>/prompts/{model}/comparison.parquet",
        **catalog.PARTS["wordings"].outputs(),
    params:
        **job("comparison.wordings.choose_wording"),


use rule model_job as compare with:
    """Yes−No logits, and the states at both names."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/comparison.parquet",
    output:
        margins="<results>/answers/{model}/comparison.parquet",
        activations=directory("<results>/activations/{model}/comparison"),
    params:
        **model_job(
            "comparison.run.compare",
            wording=COMPARISON.wording,
            storage=CONFIG.activations.dtype,
        ),


use rule cpu_job as measure_comparison with:
    """The competence gate, the filters, the error analysis and the probes by layer."""
    input:
        **COMPARED,
    output:
        **catalog.PARTS["comparison"].outputs(),
    threads: PROBES.threads
    params:
        **job("comparison.measure.measure_comparison", judging=comparison.judging(CONFIG)),


use rule cpu_job as plan_edits with:
    """Apply the gate, and plan edits of the second name at every layer, on dev."""
    input:
        **COMPARED,
    output:
        edits=directory("<results>/edits/{model}/comparison_dev"),
    params:
        **job("comparison.edits.plan_dev", **EDITING),


use rule model_job as try_edit_layers with:
    """The Yes−No logit under each planned edit. With none planned, no model is loaded."""
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/comparison_dev",
    output:
        trials="<results>/answers/{model}/comparison_edits_dev.parquet",
    params:
        **model_job("comparison.run.intervene", wording=COMPARISON.wording),


use rule cpu_job as choose_edit_layer with:
    """Plan the edits on test, with the controls at the layer that did best on dev."""
    input:
        **COMPARED,
        tried="<results>/answers/{model}/comparison_edits_dev.parquet",
    output:
        edits=directory("<results>/edits/{model}/comparison_test"),
        scored="<results>/measures/{model}/comparison_edits_dev.parquet",
    params:
        **job("comparison.edits.plan_test", **EDITING, seed=CONFIG.seed),


use rule try_edit_layers as intervene with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/comparison_test",
        earlier="<results>/measures/{model}/comparison_edits_dev.parquet",
    output:
        trials="<results>/answers/{model}/comparison_edits.parquet",


use rule job as measure_edits with:
    """Changed answers, directed flips and logit slopes."""
    localrule: True
    input:
        trials="<results>/answers/{model}/comparison_edits.parquet",
    output:
        **catalog.PARTS["edits"].outputs(),
    params:
        **job("comparison.measure.measure_edits"),
