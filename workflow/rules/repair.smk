from numlens.experiments.repair import spec as repair

REPAIR = CONFIG.repair
ADAPTERS = repair.adapters(CONFIG)
REPAIRED = dict(
    **ABOUT,
    cases="<results>/prompts/repair_cases.parquet",
    text="<results>/prompts/repair_text.parquet",
    clean=readings("distraction_clean"),
)
KINDS = dict(distractors=distraction.distractors(CONFIG), own_numbers=distraction.OWN in DISTRACTION.kinds)


rule check_repair_cases:
    """Refuse too few prompts for a verdict, and split the ordinary text."""
    localrule: True
    input:
        cases="<results>/prompts/distraction.parquet",
    output:
        cases="<results>/prompts/repair_cases.parquet",
        text="<results>/prompts/repair_text.parquet",
    log:
        "<logs>/check_repair_cases.log",
    retries: 0
    conda:
        ENV
    params:
        **job(
            "repair.cases.check_cases",
            held_out=REPAIR.held_out.attributes or (),
            judged_on=REPAIR.judged_on,
            seed=CONFIG.seed,
            reads=lambda: [repair.text_path(CONFIG)],
            untracked=dict(text=str(repair.text_path(CONFIG))),
        ),
    shell:
        RUN


rule write_examples:
    """The prompts of each step of training."""
    localrule: True
    input:
        **REPAIRED,
    output:
        examples="<results>/prompts/{model}/examples_{adapter}.parquet",
    log:
        "<logs>/write_examples/{model}/{adapter}.log",
    conda:
        ENV
    params:
        **job(
            "repair.examples.write_examples",
            **KINDS,
            left_out=lambda w: ADAPTERS[w.adapter],
            adapter=REPAIR.adapter,
            seed=CONFIG.seed,
        ),
    shell:
        RUN


rule train_adapter:
    """A LoRA that makes a distracted prompt's answer like the clean one's."""
    input:
        pin="<results>/models/{model}.json",
        examples="<results>/prompts/{model}/examples_{adapter}.parquet",
    output:
        adapter=directory("<results>/repairs/{model}/trained/{adapter}"),
    log:
        "<logs>/train_adapter/{model}/{adapter}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY, whole=True),
    params:
        **model_job("repair.run.train_adapter", **ASKED, adapter=REPAIR.adapter, seed=CONFIG.seed),
    shell:
        RUN


rule write_repair_prompts:
    """The prompts that judge the adapter."""
    localrule: True
    input:
        **REPAIRED,
    output:
        prompts="<results>/prompts/{model}/repair_test.parquet",
    log:
        "<logs>/write_repair_prompts/{model}.log",
    conda:
        ENV
    params:
        **job(
            "repair.prompts.write_prompts",
            **KINDS,
            held_out=REPAIR.held_out,
            judged_on=REPAIR.judged_on,
            seed=CONFIG.seed,
        ),
    shell:
        RUN


rule test_repair:
    """The answers with and without the adapter."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/repair_test.parquet",
        **{name: f"<results>/repairs/{{model}}/trained/{name}" for name in ADAPTERS},
    output:
        answers="<results>/answers/{model}/repair_test.parquet",
    log:
        "<logs>/test_repair/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job("repair.run.answer", **ASKED),
    shell:
        RUN


use rule read_clean as read_repair with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{audited}/repair_test.parquet",
        answers="<results>/answers/{audited}/repair_test.parquet",
    output:
        readings="<results>/readings/{audited}/{model}/repair_test.parquet",
    log:
        "<logs>/read_repair/{audited}/{model}.log",


rule measure_repairs:
    """Before and after, and the verdicts."""
    localrule: True
    input:
        **ABOUT,
        prompts="<results>/prompts/{model}/repair_test.parquet",
        answers=readings("repair_test"),
    output:
        **catalog.PARTS["repair"].outputs(),
    log:
        "<logs>/measure_repairs/{model}.log",
    conda:
        ENV
    params:
        **job("repair.measure.measure_repairs", **RESAMPLING),
    shell:
        RUN


rule export_repair:
    """The adapter, with its model card."""
    localrule: True
    input:
        adapter="<results>/repairs/{model}/trained/adapter",
        cases="<results>/prompts/repair_cases.parquet",
        examples="<results>/prompts/{model}/examples_adapter.parquet",
        repair="<results>/measures/{model}/repair.parquet",
        repair_verdicts="<results>/measures/{model}/repair_verdicts.parquet",
    output:
        adapter=directory("<results>/repairs/{model}/adapter"),
    log:
        "<logs>/export_repair/{model}.log",
    conda:
        ENV
    params:
        **job(
            "repair.export.export_repair",
            table=DISTRACTION.prompts,
            judged_on=REPAIR.judged_on,
            model=STUDY.model_settings,
            **ASKED,
        ),
    shell:
        RUN
