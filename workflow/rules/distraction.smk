from numlens.experiments.distraction import spec as distraction

DISTRACTION = CONFIG.distraction
ASKED = dict(generation=lambda w: distraction.generation(CONFIG, w.model))
ABOUT = {} if DISTRACTION.prompts else dict(facts="<results>/facts.parquet")
# The input that holds some replies of the job's model, with what was read from them.
readings = lambda name: lambda w: f"{RESULTS}/readings/{w.model}/{distraction.reader_of(CONFIG, w.model)}/{name}.parquet"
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


use rule job as write_cases with:
    """Read and check the clean prompts."""
    localrule: True
    input:
        **ABOUT,
    output:
        cases="<results>/prompts/distraction.parquet",
    retries: 0
    params:
        **job(
            "distraction.cases.write_cases",
            source=lambda w: distraction.source(CONFIG),
            required=distraction.required_kinds(CONFIG),
            baseline=DISTRACTION.baseline,
            reads=lambda: distraction.files_of_the_cases(CONFIG),
        ),


use rule model_job as answer_clean with:
    """Each reply, as the model gives it."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/distraction.parquet",
    output:
        answers="<results>/answers/{model}/distraction_clean.parquet",
    params:
        **model_job("distraction.run.answer", **ASKED),


use rule model_job as read_clean with:
    """The answer in each reply of the `audited` model. Where no rule can tell it, `model` points."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/distraction.parquet",
        answers="<results>/answers/{audited}/distraction_clean.parquet",
    output:
        readings="<results>/readings/{audited}/{model}/distraction_clean.parquet",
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


use rule job as write_arms with:
    """Put numbers around each true answer, or around the clean one."""
    localrule: True
    input:
        **CLEAN,
    output:
        arms="<results>/prompts/{model}/distraction_arms.parquet",
    params:
        **job(
            "distraction.arms.write_arms",
            distractors=distraction.distractors(CONFIG),
            of_the_table=[kind for kind in DISTRACTION.kinds if kind in distraction.OF_THE_TABLE],
            detect=DISTRACTION.detect,
            dose_prompts=DISTRACTION.dose_prompts if DISTRACTION.detect else 0,
            min_accuracy=DISTRACTION.gate.min_accuracy if DISTRACTION.gate.limits else None,
            seed=CONFIG.seed,
        ),


use rule answer_clean as answer_distracted with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{model}/distraction_arms.parquet",
    output:
        answers="<results>/answers/{model}/distraction.parquet",


use rule read_clean as read_distracted with:
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/{audited}/distraction_arms.parquet",
        answers="<results>/answers/{audited}/distraction.parquet",
    output:
        readings="<results>/readings/{audited}/{model}/distraction.parquet",


use rule job as measure_distraction with:
    """Pull by kind, group and dose, and the worst prompts."""
    localrule: True
    input:
        **DISTRACTED,
    output:
        **catalog.PARTS["distraction"].outputs(),
    params:
        **job("distraction.measure.measure_distraction", reasons=bool(DISTRACTION.reasoning)),


use rule job as judge_gate with:
    """Whether each kind is clearly under the limits, and why."""
    localrule: True
    input:
        **catalog.paths(["distraction", "distraction_pairs"]),
    output:
        gate="<results>/tables/gate.csv",
    params:
        **job("distraction.gate.judge_kinds", gate=DISTRACTION.gate),


use rule job as measure_change with:
    """The paired difference from a baseline."""
    localrule: True
    input:
        pairs="<results>/tables/distraction_pairs.csv",
    output:
        distraction_change="<results>/tables/distraction_change.csv",
    params:
        **job(
            "distraction.change.measure_change",
            baseline=DISTRACTION.baseline,
            reads=lambda: [distraction.pairs_of(DISTRACTION.baseline)] if DISTRACTION.baseline else [],
        ),


use rule answer_clean as capture_clean with:
    output:
        activations=directory("<results>/activations/{model}/distraction_clean"),
    params:
        **model_job("distraction.run.capture_clean", **ASKED, storage=CONFIG.activations.dtype),


use rule cpu_job as plan_layer_patches with:
    """Choose pulled pairs, and fit the directions to remove."""
    input:
        **DISTRACTED,
        activations="<results>/activations/{model}/distraction_clean",
    output:
        edits=directory("<results>/edits/{model}/distraction_layers"),
    params:
        **job("distraction.trials.plan_layers", locate=DISTRACTION.locate, seed=CONFIG.seed),


use rule model_job as patch_layers with:
    """The odds of the two arms' answers under each planned patch."""
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/distraction_layers",
    output:
        trials="<results>/answers/{model}/distraction_layers.parquet",
    params:
        **model_job("distraction.run.patch", **ASKED),


use rule job as plan_head_patches with:
    """Take the heads that the gradient ranks best, and as many at random."""
    localrule: True
    input:
        activations="<results>/activations/{model}/distraction_clean",
        edits="<results>/edits/{model}/distraction_layers",
        patched="<results>/answers/{model}/distraction_layers.parquet",
    output:
        edits=directory("<results>/edits/{model}/distraction_heads"),
    params:
        **job("distraction.trials.plan_heads", locate=DISTRACTION.locate, seed=CONFIG.seed),


use rule patch_layers as patch_heads with:
    input:
        pin="<results>/models/{model}.json",
        edits="<results>/edits/{model}/distraction_heads",
    output:
        trials="<results>/answers/{model}/distraction_heads.parquet",


use rule job as measure_patches with:
    """Effects by layer and position, by head, and of the removed directions."""
    localrule: True
    input:
        activations="<results>/activations/{model}/distraction_clean",
        patched="<results>/answers/{model}/distraction_layers.parquet",
        confirmed="<results>/answers/{model}/distraction_heads.parquet",
    output:
        **catalog.PARTS["located"].outputs(),
    params:
        **job("distraction.locate.measure_patches"),


use rule job as fit_detectors with:
    """The detector of pulled answers, and its baseline."""
    localrule: True
    input:
        **DISTRACTED,
    output:
        detector=directory("<results>/detectors/{model}"),
        **catalog.PARTS["detection"].outputs(),
    params:
        **job("distraction.detect.fit_detector", **ASKED, **RESAMPLING),
