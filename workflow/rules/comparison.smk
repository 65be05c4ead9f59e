COMPARISON = STUDY["comparison"]
COMPARED = dict(
    facts="<results>/facts.parquet",
    prompts="<results>/prompts/comparison.parquet",
    margins="<results>/answers/{model}/comparison.parquet",
    stated="<results>/answers/{model}/comparison_values.parquet",
    activations="<results>/activations/{model}/comparison",
)


rule write_comparison_prompts:
    """Balanced Yes/No questions on pairs of entities, in both orders."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/comparison.parquet",
        direct="<results>/prompts/comparison_values.parquet",
    log:
        "<logs>/write_comparison_prompts.log",
    conda:
        ENV
    params:
        **step(
            "comparison_prompts.write_comparisons",
            version=1,
            attributes=designs.compared(STUDY),
            pairs=COMPARISON["pairs"],
            seed=STUDY["seed"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule compare:
    """Yes−No logits, the states at both names, and the model's own value for each entity."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/comparison.parquet",
        direct="<results>/prompts/comparison_values.parquet",
    output:
        margins="<results>/answers/{model}/comparison.parquet",
        stated="<results>/answers/{model}/comparison_values.parquet",
        activations=directory("<results>/activations/{model}/comparison"),
    log:
        "<logs>/compare/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_step(
            "comparing.compare",
            version=1,
            wording=COMPARISON["wording"],
            max_new_tokens=COMPARISON["max_new_tokens"],
            storage=STUDY["activations"]["dtype"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule measure_comparison:
    """The competence gate, the filters, the error analysis and the probes by layer."""
    input:
        **COMPARED,
    output:
        **catalog.PARTS["comparison"].outputs(),
    log:
        "<logs>/measure_comparison/{model}.log",
    conda:
        ENV
    threads: STUDY.analysis_threads
    resources:
        **SITE.cpu_job(),
    params:
        **step("comparison.measure_comparison", judging=designs.judging(STUDY)),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule intervene:
    """Edit the second name by layer and dose. A model that fails the gate is not even loaded."""
    input:
        pin="<results>/models/{model}.json",
        **COMPARED,
    output:
        trials="<results>/answers/{model}/comparison_edits.parquet",
    log:
        "<logs>/intervene/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_step(
            "intervening.intervene",
            version=1,
            wording=COMPARISON["wording"],
            judging=designs.judging(STUDY),
            edits=COMPARISON["edits"],
            seed=STUDY["seed"],
        ),
    shell:
        "{params.launch} {params.settings:q} {log:q}"


rule measure_edits:
    """Changed answers, directed flips and logit slopes."""
    localrule: True
    input:
        trials="<results>/answers/{model}/comparison_edits.parquet",
    output:
        **catalog.PARTS["edits"].outputs(),
    log:
        "<logs>/measure_edits/{model}.log",
    conda:
        ENV
    params:
        **step("comparison.measure_edits"),
    shell:
        "{params.launch} {params.settings:q} {log:q}"
