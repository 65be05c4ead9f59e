from numlens.lm.local import hub


use rule job as fetch_model with:
    """Download a model's weights, and pin the revision that all its jobs will use."""
    localrule: True
    input:
        inherited=STUDY.inherited_pin,
        # Bad data stops the study before a long download, and a sweep's children wait for the study
        # itself, whose replies they share.
        after=catalog.checked_first(STUDY) + ([f"{STUDY.parent.results}/tables/claims.csv"] if STUDY.parent else []),
    output:
        pin="<results>/models/{model}.json",
    params:
        **job(
            "lm.pinning.pin_model",
            origin=lambda w: None if STUDY.model(w).endpoint else STUDY.model_origin(w),
            served=lambda w: STUDY.model_origin(w) if STUDY.model(w).endpoint else None,
            untracked=dict(replies=STUDY.replies, concurrency=lambda w: STUDY.model(w).concurrency),
        ),


use rule cpu_job as try_gpu with:
    """The tiny job that `numlens doctor --profile` sends."""
    output:
        gpu="<results>/doctor/gpu.json",
    resources:
        mem_mb=4000,
        runtime=5,
        **SITE.with_gpus(lambda wildcards, attempt: 1),
    params:
        **job("lm.local.health.try_gpu", cache=lambda w: str(hub.cache_folder())),
