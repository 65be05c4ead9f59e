from numlens.experiments.fewshot import spec as fewshot

FEWSHOT = CONFIG.fewshot


use rule job as write_fewshot_prompts with:
    """Each question after 0 or more true examples, and after low and high ones."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
    output:
        prompts="<results>/prompts/fewshot.parquet",
    params:
        **job(
            "fewshot.prompts.write_fewshot",
            design=fewshot.design(CONFIG, FEWSHOT.questions),
            style=FEWSHOT.style,
            pull=fewshot.pull(CONFIG),
        ),


use rule model_job as answer_fewshot with:
    """Greedy answers, and the states at the last question mark, in one pass."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/fewshot.parquet",
    output:
        answers="<results>/answers/{model}/fewshot.parquet",
        activations=directory("<results>/activations/{model}/fewshot"),
    params:
        **model_job(
            "fewshot.run.answer",
            max_new_tokens=FEWSHOT.max_new_tokens,
            storage=CONFIG.activations.dtype,
            reading=probing.reading(CONFIG),
        ),


use rule cpu_job as measure_fewshot_answers with:
    """Parse the answers, and measure their correlation with the examples and their pull."""
    input:
        facts="<results>/facts.parquet",
        prompts="<results>/prompts/fewshot.parquet",
        answers="<results>/answers/{model}/fewshot.parquet",
        known=known("fewshot"),
    output:
        resamples="<results>/measures/{model}/fewshot_resamples.parquet",
        **catalog.PARTS["fewshot"].outputs(),
    params:
        **job(
            "fewshot.measure.measure_answers",
            formats=CONFIG.formats(),
            transform=PROBES.transform,
            **RESAMPLING,
        ),


use rule cpu_job as measure_fewshot_states with:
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
    params:
        **job(
            "fewshot.measure.measure_states",
            formats=CONFIG.formats(),
            top_ranks=PROBES.top_ranks,
            **RESAMPLING,
        ),


use rule write_fewshot_prompts as write_ablation_prompts with:
    localrule: True
    output:
        prompts="<results>/prompts/ablation.parquet",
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
    params:
        **model_job("fewshot.run.answer", max_new_tokens=FEWSHOT.max_new_tokens),


use rule cpu_job as measure_ablation with:
    """The correlation at the most shots, for each layout, order and diversity."""
    input:
        prompts="<results>/prompts/ablation.parquet",
        answers="<results>/answers/{model}/ablation.parquet",
    output:
        **catalog.PARTS["ablation"].outputs(),
    params:
        **job(
            "fewshot.measure.measure_ablation",
            formats=CONFIG.formats(),
            **RESAMPLING,
        ),
