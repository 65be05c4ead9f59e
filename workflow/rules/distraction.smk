from numlens.experiments.distraction import spec as distraction

DISTRACTION = CONFIG.distraction
ASKED = dict(manner=lambda w: distraction.manner(CONFIG, w.model))
ABOUT = {} if DISTRACTION.prompts else dict(facts="<results>/facts.parquet")


def readings(name):
    """The input that holds some replies of the job's model, with what was read from them."""
    return lambda w: f"{RESULTS}/readings/{w.model}/{distraction.reader_of(CONFIG, w.model)}/{name}.parquet"


CLEAN = dict(
    **ABOUT,
    cases="<results>/prompts/distraction.parquet",
    clean=readings("distraction_clean"),
)
DISTRACTED = dict(
    **CLEAN,
    arms="<results>/prompts/{model}/distraction_arms.parquet",
    answers=readings("distraction"),
)


rule write_cases:
    """Read and check the clean prompts."""
    localrule: True
    input:
        **ABOUT,
    output:
        cases="<results>/prompts/distraction.parquet",
    log:
        "<logs>/write_cases.log",
    retries: 0
    conda:
        ENV
    params:
        **job(
            "distraction.cases.write_cases",
            source=lambda w: distraction.source(CONFIG),
            only_own=DISTRACTION.kinds == (distraction.OWN,),
            baseline=DISTRACTION.baseline,
            reads=lambda: distraction.files_of_the_cases(CONFIG),
        ),
    shell:
        RUN


rule answer_clean:
    """Each reply, as the model gives it."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/distraction.parquet",
    output:
        answers="<results>/answers/{model}/distraction_clean.parquet",
    log:
        "<logs>/answer_clean/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job("distraction.run.answer", **ASKED),
    shell:
        RUN


rule read_clean:
    """The answer in each reply of the `audited` model. Where no rule can tell it, `model` points."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/distraction.parquet",
        answers="<results>/answers/{audited}/distraction_clean.parquet",
    output:
        readings="<results>/readings/{audited}/{model}/distraction_clean.parquet",
    log:
        "<logs>/read_clean/{audited}/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY, whole=True),
    params:
        **job(
            "lm.reader.job.read",
            model=STUDY.model_settings,
            reader=distraction.reader(CONFIG),
            reads=lambda: (distraction.extracting_module(CONFIG) or ())[:1],
            untracked=dict(
                placement=STUDY.model_placement,
                module_root=lambda w: next(map(str, (distraction.extracting_module(CONFIG) or ())[1:]), None),
            ),
        ),
    shell:
        RUN


rule write_arms:
    """Put numbers around each true answer, or around the clean one."""
    localrule: True
    input:
        **CLEAN,
    output:
        arms="<results>/prompts/{model}/distraction_arms.parquet",
    log:
        "<logs>/write_arms/{model}.log",
    conda:
        ENV
    params:
        **job(
            "distraction.arms.write_arms",
            distractors=distraction.distractors(CONFIG),
            own_numbers=distraction.OWN in DISTRACTION.kinds,
            dose_prompts=DISTRACTION.dose_prompts,
            min_accuracy=DISTRACTION.gate.min_accuracy if DISTRACTION.gate.limits else None,
            seed=CONFIG.seed,
        ),
    shell:
        RUN


use rule answer_clean as answer_distracted with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/distraction_arms.parquet",
    output:
        answers="<results>/answers/{model}/distraction.parquet",
    log:
        "<logs>/answer_distracted/{model}.log",


use rule read_clean as read_distracted with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{audited}/distraction_arms.parquet",
        answers="<results>/answers/{audited}/distraction.parquet",
    output:
        readings="<results>/readings/{audited}/{model}/distraction.parquet",
    log:
        "<logs>/read_distracted/{audited}/{model}.log",


rule measure_distraction:
    """Pull by kind, group and dose, and the worst prompts."""
    localrule: True
    input:
        **DISTRACTED,
    output:
        **catalog.PARTS["distraction"].outputs(),
    log:
        "<logs>/measure_distraction/{model}.log",
    conda:
        ENV
    params:
        **job("distraction.measure.measure_distraction"),
    shell:
        RUN


rule judge_gate:
    """Whether each kind is clearly under the limits, and why."""
    localrule: True
    input:
        **catalog.paths(["distraction", "distraction_pairs"]),
    output:
        gate="<results>/tables/gate.csv",
    log:
        "<logs>/judge_gate.log",
    conda:
        ENV
    params:
        **job("distraction.gate.judge_kinds", gate=DISTRACTION.gate),
    shell:
        RUN


rule measure_change:
    """The paired difference from a baseline."""
    localrule: True
    input:
        pairs="<results>/tables/distraction_pairs.csv",
    output:
        distraction_change="<results>/tables/distraction_change.csv",
    log:
        "<logs>/measure_change.log",
    conda:
        ENV
    params:
        **job(
            "distraction.change.measure_change",
            baseline=DISTRACTION.baseline,
            reads=lambda: [distraction.pairs_of(DISTRACTION.baseline)] if DISTRACTION.baseline else [],
        ),
    shell:
        RUN


use rule answer_clean as capture_clean with:
    output:
        activations=directory("<results>/activations/{model}/distraction_clean"),
    log:
        "<logs>/capture_clean/{model}.log",
    params:
        **model_job("distraction.run.capture_clean", **ASKED, storage=CONFIG.activations.dtype),


rule plan_layer_patches:
    """Choose pulled pairs, and fit the directions to remove."""
    input:
        **DISTRACTED,
        activations="<results>/activations/{model}/distraction_clean",
    output:
        edits=directory("<results>/edits/{model}/distraction_layers"),
    log:
        "<logs>/plan_layer_patches/{model}.log",
    conda:
        ENV
    resources:
        **SITE.cpu_job(),
    params:
        **job("distraction.trials.plan_layers", locate=DISTRACTION.locate, seed=CONFIG.seed),
    shell:
        RUN


rule patch_layers:
    """The odds of the two arms' answers under each planned patch."""
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/distraction_layers",
    output:
        trials="<results>/answers/{model}/distraction_layers.parquet",
    log:
        "<logs>/patch_layers/{model}.log",
    conda:
        ENV
    threads: 8
    resources:
        **SITE.model_job(STUDY),
    params:
        **model_job("distraction.run.patch", **ASKED),
    shell:
        RUN


rule plan_head_patches:
    """Take the heads that the gradient ranks best, and as many at random."""
    localrule: True
    input:
        activations="<results>/activations/{model}/distraction_clean",
        edits="<results>/edits/{model}/distraction_layers",
        patched="<results>/answers/{model}/distraction_layers.parquet",
    output:
        edits=directory("<results>/edits/{model}/distraction_heads"),
    log:
        "<logs>/plan_head_patches/{model}.log",
    conda:
        ENV
    params:
        **job("distraction.trials.plan_heads", locate=DISTRACTION.locate, seed=CONFIG.seed),
    shell:
        RUN


use rule patch_layers as patch_heads with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/distraction_heads",
    output:
        trials="<results>/answers/{model}/distraction_heads.parquet",
    log:
        "<logs>/patch_heads/{model}.log",


rule measure_patches:
    """Effects by layer and position, by head, and of the removed directions."""
    localrule: True
    input:
        activations="<results>/activations/{model}/distraction_clean",
        patched="<results>/answers/{model}/distraction_layers.parquet",
        confirmed="<results>/answers/{model}/distraction_heads.parquet",
    output:
        **catalog.PARTS["located"].outputs(),
    log:
        "<logs>/measure_patches/{model}.log",
    conda:
        ENV
    params:
        **job("distraction.locate.measure_patches"),
    shell:
        RUN


rule fit_detectors:
    """The detector of pulled answers, and its baseline."""
    localrule: True
    input:
        **DISTRACTED,
    output:
        detector=directory("<results>/detectors/{model}"),
        **catalog.PARTS["detection"].outputs(),
    log:
        "<logs>/fit_detectors/{model}.log",
    conda:
        ENV
    params:
        **job("distraction.detect.fit_detector", **ASKED, **RESAMPLING),
    shell:
        RUN
