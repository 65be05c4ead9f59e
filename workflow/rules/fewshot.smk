from numlens.experiments.fewshot import spec as fewshot

FEWSHOT = CONFIG.fewshot


rule write_fewshot_prompts:
    """Each question after 0 or more true examples, and after low and high ones."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/fewshot.parquet",
    log:
        "<logs>/write_fewshot_prompts.log",
    conda:
        ENV
    params:
        **job(
            "fewshot.prompts.write_fewshot",
            design=fewshot.design(CONFIG, FEWSHOT.questions),
            style=FEWSHOT.style,
            pull=fewshot.pull(CONFIG),
        ),
    shell:
        RUN


rule answer_fewshot:
    """Greedy answers, and the states at the last question mark, in one pass."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/fewshot.parquet",
    output:
        answers="<results>/answers/{model}/fewshot.parquet",
        activations=directory("<results>/activations/{model}/fewshot"),
    log:
        "<logs>/answer_fewshot/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job(
            "fewshot.run.answer",
            max_new_tokens=FEWSHOT.max_new_tokens,
            storage=CONFIG.activations.dtype,
            reading=probing.reading(CONFIG),
        ),
    shell:
        RUN


rule measure_fewshot_answers:
    """Parse the answers, and measure their correlation with the examples and their pull."""
    input:
        facts="<results>/facts.parquet",
        prompts="<results>/prompts/fewshot.parquet",
        answers="<results>/answers/{model}/fewshot.parquet",
    output:
        resamples="<results>/measures/{model}/fewshot_resamples.parquet",
        **catalog.PARTS["fewshot"].outputs(),
    log:
        "<logs>/measure_fewshot_answers/{model}.log",
    conda:
        ENV
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "fewshot.measure.measure_answers",
            formats=CONFIG.formats(),
            transform=PROBES.transform,
            **RESAMPLING,
        ),
    shell:
        RUN


rule measure_fewshot_states:
    """Read the few-shot states with the question probes."""
    input:
        prompts="<results>/prompts/fewshot.parquet",
        answers="<results>/answers/{model}/fewshot.parquet",
        activations="<results>/activations/{model}/fewshot",
        probes="<results>/probes/{model}/question",
        facts="<results>/facts.parquet",
        question_states="<results>/activations/{model}/question",
    output:
        grid="<results>/measures/{model}/fewshot_grid.parquet",
        resamples="<results>/measures/{model}/fewshot_state_resamples.parquet",
        **catalog.PARTS["fewshot_states"].outputs(),
    log:
        "<logs>/measure_fewshot_states/{model}.log",
    conda:
        ENV
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "fewshot.measure.measure_states",
            formats=CONFIG.formats(),
            top_ranks=PROBES.top_ranks,
            **RESAMPLING,
        ),
    shell:
        RUN


use rule write_fewshot_prompts as write_ablation_prompts with:
    output:
        prompts="<results>/prompts/ablation.parquet",
    log:
        "<logs>/write_ablation_prompts.log",
    params:
        **job(
            "fewshot.prompts.write_ablation",
            design=fewshot.design(CONFIG, min(FEWSHOT.questions, FEWSHOT.ablation.questions)),
        ),


use rule answer_fewshot as answer_ablation with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/ablation.parquet",
    output:
        answers="<results>/answers/{model}/ablation.parquet",
    log:
        "<logs>/answer_ablation/{model}.log",
    params:
        **model_job("fewshot.run.answer", max_new_tokens=FEWSHOT.max_new_tokens),


rule measure_ablation:
    """The correlation at the most shots, for each layout, order and diversity."""
    input:
        prompts="<results>/prompts/ablation.parquet",
        answers="<results>/answers/{model}/ablation.parquet",
    output:
        **catalog.PARTS["ablation"].outputs(),
    log:
        "<logs>/measure_ablation/{model}.log",
    conda:
        ENV
    resources:
        **SITE.cpu_job(),
    params:
        **job(
            "fewshot.measure.measure_ablation",
            formats=CONFIG.formats(),
            **RESAMPLING,
        ),
    shell:
        RUN
