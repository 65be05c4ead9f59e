"""What an audit would cost, with its arms counted from the table itself."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from numlens.experiments.distraction import arms, cases, spec
from numlens.lm.counting import LONG_REPLY, SHORT_REPLY
from numlens.lm.settings import Load
from numlens.study import costs, planning
from numlens.study.config import study_from
from numlens.study.planning import Planned

COUNTED = "the length of answers is guessed, and no reply is taken to need the reader"
DISTRACTOR_TOKENS = 25


def plan_audit(files: Sequence[Path]) -> list[Planned]:
    """A plan cannot write the arms before the clean answers are in, and so only guesses at them."""
    jobs, study = planning.plan(files), study_from(files)
    config = study.config
    if not (source := spec.source(config)).path:
        return jobs
    settings = config.section(spec.Distraction)
    requests = arms.count_arms(
        cases.table_cases(source),
        kinds=len(spec.distractors(config)),
        dose_prompts=settings.dose_prompts,
        own_numbers=spec.OWN in settings.kinds,
    )
    clean = {job.model: job for job in jobs if job.job == "answer_clean"}

    def counted(job: Planned) -> Planned:
        first, is_chat = clean[job.model], config.model_catalog[job.model].chat is not False
        if job.model in config.local_models():  # a case's arms share one pass over its prompt
            each = job.tokens / job.requests if is_chat else DISTRACTOR_TOKENS
            tokens = first.tokens + round(requests * each)
        else:  # a server is sent each prompt whole
            tokens = round(requests * (first.tokens / first.requests + DISTRACTOR_TOKENS))
        attended = (tokens - first.tokens // 2) * first.prompt_length
        load = Load(
            tokens,
            attended,
            steps=min(settings.max_new_tokens, LONG_REPLY) if is_chat else SHORT_REPLY,
        )
        return replace(
            job,
            requests=requests,
            tokens=tokens,
            disk_bytes=planning.BYTES_A_REPLY * requests,
            seconds=round(costs.seconds(study, job, load, planning.cpu_rate), 1),
            estimate=COUNTED,
        )

    return [
        counted(job)
        if job.job == "answer_distracted" and job.estimate == planning.BY_CONFIG
        else job
        for job in jobs
    ]
