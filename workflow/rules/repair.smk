from numlens.experiments.repair import spec as repair
from numlens.store.digests import file_digest

REPAIR = CONFIG.repair
CANDIDATES = {method: f"<results>/repairs/{{model}}/candidates/{method}" for method in REPAIR.methods}
EXPORTS = repair.exports(CONFIG)


rule hold_out:
    """Set an attribute aside, and split the ordinary text."""
    localrule: True
    input:
        cases="<results>/prompts/distraction.parquet",
    output:
        cases="<results>/prompts/repair_cases.parquet",
        text="<results>/prompts/repair_text.parquet",
    log:
        "<logs>/hold_out.log",
    retries: 0
    conda:
        ENV
    params:
        **job(
            "repair.prompts.hold_out",
            attributes=REPAIR.held_out.attributes,
            seed=CONFIG.seed,
            checksum=lambda w: file_digest(repair.text_path(CONFIG)),
            untracked=dict(text=str(repair.text_path(CONFIG))),
        ),
    shell:
        RUN


use rule write_arms as write_repair_arms with:
    output:
        arms="<results>/prompts/{model}/repair_arms.parquet",
    log:
        "<logs>/write_repair_arms/{model}.log",
    params:
        **job(
            "distraction.arms.write_arms",
            distractors=repair.distractors(CONFIG),
            dose_prompts=0,
            seed=CONFIG.seed,
            unrelated=True,
        ),


rule split_repair_prompts:
    """Those that train, those that choose, and those that test."""
    localrule: True
    input:
        cases="<results>/prompts/repair_cases.parquet",
        text="<results>/prompts/repair_text.parquet",
        clean="<results>/answers/{model}/distraction_clean.parquet",
        arms="<results>/prompts/{model}/repair_arms.parquet",
    output:
        **{split: f"<results>/prompts/{{model}}/repair_{split}.parquet" for split in ("train", "dev", "test")},
    log:
        "<logs>/split_repair_prompts/{model}.log",
    conda:
        ENV
    params:
        **job("repair.prompts.write_prompts", held_out_kinds=repair.held_out_kinds(CONFIG), seed=CONFIG.seed),
    shell:
        RUN


rule write_instructions:
    """A candidate for each wording."""
    localrule: True
    output:
        candidates=directory("<results>/repairs/{model}/candidates/instruction"),
    log:
        "<logs>/write_instructions/{model}.log",
    conda:
        ENV
    params:
        **job("repair.candidates.write_instructions", instructions=REPAIR.instructions),
    shell:
        RUN


rule rank_heads:
    """By the audit's gradients on the training prompts."""
    localrule: True
    input:
        train="<results>/prompts/{model}/repair_train.parquet",
        patched="<results>/answers/{model}/distraction_layers.parquet",
        activations="<results>/activations/{model}/distraction_clean",
    output:
        ranking="<results>/measures/{model}/repair_heads.parquet",
    log:
        "<logs>/rank_heads/{model}.log",
    conda:
        ENV
    params:
        **job("repair.candidates.rank_heads"),
    shell:
        RUN


rule scale_heads:
    """An adapter for each number of heads and each scale."""
    input:
        pin="<results>/models/{model}.json",
        ranking="<results>/measures/{model}/repair_heads.parquet",
    output:
        candidates=directory("<results>/repairs/{model}/candidates/heads"),
    log:
        "<logs>/scale_heads/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY, whole=True),
    params:
        **model_job("repair.run.scale_heads", heads=REPAIR.heads),
    shell:
        RUN


rule write_lessons:
    """The prompts of each step of training."""
    localrule: True
    input:
        train="<results>/prompts/{model}/repair_train.parquet",
    output:
        lessons="<results>/prompts/{model}/repair_lessons.parquet",
    log:
        "<logs>/write_lessons/{model}.log",
    conda:
        ENV
    params:
        **job("repair.prompts.write_lessons", adapter=REPAIR.adapter, seed=CONFIG.seed),
    shell:
        RUN


use rule scale_heads as train_adapter with:
    input:
        pin="<results>/models/{model}.json",
        lessons="<results>/prompts/{model}/repair_lessons.parquet",
    output:
        candidates=directory("<results>/repairs/{model}/candidates/adapter"),
    log:
        "<logs>/train_adapter/{model}.log",
    params:
        **model_job("repair.run.train_adapter", **ASKED, adapter=REPAIR.adapter, seed=CONFIG.seed),


rule try_repairs:
    """The answers of the original and of every candidate, on dev."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/repair_dev.parquet",
        **CANDIDATES,
    output:
        answers="<results>/answers/{model}/repair_dev.parquet",
    log:
        "<logs>/try_repairs/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job("repair.run.answer", methods=REPAIR.methods, **ASKED),
    shell:
        RUN


rule choose_repairs:
    """Each method's best candidate, and the order of the methods."""
    localrule: True
    input:
        **ABOUT,
        prompts="<results>/prompts/{model}/repair_dev.parquet",
        answers="<results>/answers/{model}/repair_dev.parquet",
    output:
        **catalog.PARTS["repair_choices"].outputs(),
    log:
        "<logs>/choose_repairs/{model}.log",
    conda:
        ENV
    params:
        **job("repair.measure.choose_repairs", **RESAMPLING),
    shell:
        RUN


use rule try_repairs as test_repairs with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/repair_test.parquet",
        choices="<results>/measures/{model}/repair_choices.parquet",
        **CANDIDATES,
    output:
        answers="<results>/answers/{model}/repair_test.parquet",
    log:
        "<logs>/test_repairs/{model}.log",


rule measure_repairs:
    """Before and after, and the verdicts."""
    localrule: True
    input:
        **ABOUT,
        prompts="<results>/prompts/{model}/repair_test.parquet",
        answers="<results>/answers/{model}/repair_test.parquet",
        choices="<results>/measures/{model}/repair_choices.parquet",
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


if EXPORTS:

    rule export_repairs:
        """The chosen adapters, each with its model card."""
        localrule: True
        input:
            **CANDIDATES,
            repair="<results>/measures/{model}/repair.parquet",
            repair_verdicts="<results>/measures/{model}/repair_verdicts.parquet",
        output:
            **{folder: directory(f"<results>/repairs/{{model}}/{folder}") for folder in EXPORTS},
        log:
            "<logs>/export_repairs/{model}.log",
        conda:
            ENV
        params:
            **job("repair.export.export_repairs", sources=EXPORTS, model=STUDY.model_settings, **ASKED),
        shell:
            RUN
