"""What happens as a run begins, and after it has succeeded."""

from collections.abc import Collection
from pathlib import Path

from numlens.errors import InputError
from numlens.jobs.ownership import other_runs_active
from numlens.jobs.reruns import Plan
from numlens.store import replies
from numlens.study import earlier, served_runs
from numlens.study.config import Study
from numlens.study.preflight import preflight
from numlens.study.resources import Site


def begin(study: Study, plan: Plan, targets: Collection[str], site: Site, *, cluster: bool) -> None:
    """Refuse a run that cannot work, before it changes anything."""
    if problems := preflight(study, plan.jobs, cluster=cluster, site=site):
        raise InputError(problems)
    if served_runs.only_redraws(study, targets):
        served_runs.require_no_request(study, plan.jobs)
    if copy := earlier.put_aside(study, plan):
        print(f"The results of the server's earlier answers are kept in {copy}.", flush=True)


def finish(study: Study) -> None:
    served_runs.finish(study)
    # Another study's shards may have left replies there that it has not gathered yet.
    if study.config.cache.limit_gb and not other_runs_active(Path(study.results)):
        replies.trim(replies.CACHE, study.config.cache.limit_gb * 1e9)
