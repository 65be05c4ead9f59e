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


use rule job as check_repair_cases with:
    """Refuse too few prompts for a verdict, and split the ordinary text."""
    localrule: True
    input:
        cases="<results>/prompts/distraction.parquet",
    output:
        cases="<results>/prompts/repair_cases.parquet",
        text="<results>/prompts/repair_text.parquet",
    retries: 0
    params:
        **job(
            "repair.cases.check_cases",
            held_out=REPAIR.held_out.attributes or (),
            judged_on=REPAIR.judged_on,
            seed=CONFIG.seed,
            reads=lambda: [repair.text_path(CONFIG)],
            untracked=dict(text=str(repair.text_path(CONFIG))),
        ),


use rule job as write_examples with:
    """The prompts of each step of training."""
    localrule: True
    input:
        **REPAIRED,
    output:
        examples="<results>/prompts/{model}/examples_{adapter}.parquet",
    params:
        **job(
            "repair.examples.write_examples",
            **KINDS,
            left_out=lambda w: ADAPTERS[w.adapter],
            adapter=REPAIR.adapter,
            seed=CONFIG.seed,
        ),


use rule model_job as train_adapter with:
    """A LoRA that makes a distracted prompt's answer like the clean one's."""
    input:
        pin="<results>/models/{model}.json",
        examples="<results>/prompts/{model}/examples_{adapter}.parquet",
    output:
        adapter=directory("<results>/repairs/{model}/trained/{adapter}"),
    resources:
        **SITE.model_job(STUDY, whole=True),
    params:
        **model_job("repair.run.train_adapter", **ASKED, adapter=REPAIR.adapter, seed=CONFIG.seed),


use rule job as write_repair_prompts with:
    """The prompts that judge the adapter."""
    localrule: True
    input:
        **REPAIRED,
    output:
        prompts="<results>/prompts/{model}/repair_test.parquet",
    params:
        **job(
            "repair.prompts.write_prompts",
            **KINDS,
            held_out=REPAIR.held_out,
            judged_on=REPAIR.judged_on,
            seed=CONFIG.seed,
        ),


use rule model_job as test_repair with:
    """The answers with and without the adapter."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/repair_test.parquet",
        **{name: f"<results>/repairs/{{model}}/trained/{name}" for name in ADAPTERS},
    output:
        answers="<results>/answers/{model}/repair_test.parquet",
    params:
        **model_job("repair.run.answer", **ASKED),


use rule read_clean as read_repair with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{audited}/repair_test.parquet",
        answers="<results>/answers/{audited}/repair_test.parquet",
    output:
        readings="<results>/readings/{audited}/{model}/repair_test.parquet",


use rule job as measure_repairs with:
    """Before and after, and the verdicts."""
    localrule: True
    input:
        **ABOUT,
        prompts="<results>/prompts/{model}/repair_test.parquet",
        answers=readings("repair_test"),
    output:
        **catalog.PARTS["repair"].outputs(),
    params:
        **job("repair.measure.measure_repairs", **RESAMPLING),


use rule job as export_repair with:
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
    params:
        **job(
            "repair.export.export_repair",
            table=DISTRACTION.prompts,
            judged_on=REPAIR.judged_on,
            model=STUDY.model_settings,
            **ASKED,
        ),
