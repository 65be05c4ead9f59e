"""The results of earlier settings: none passes as current, and none that is precious is lost."""

import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count
from pathlib import Path

from numlens.jobs.reruns import Plan
from numlens.paths import REPLIES, SWEEP
from numlens.store.output_records import Records, read_last_run, write_last_run
from numlens.study import catalog, served_runs
from numlens.study.config import Study

EARLIER = "earlier"  # in a study's folder
# A copy of a study does without what can be computed again, and what stays in the study anyway.
NOT_COPIED = ("activations", REPLIES, EARLIER, ".runs")


def put_aside(study: Study, plan: Plan) -> Path | None:
    """Hold the study and its sweep to today's config, as a run starts.

    Returns the folder of the copy that is made first, if that outdates a server's answers.
    """
    copy = _copy_study(Path(study.results)) if _outdates_served_answers(study, plan) else None
    replaced = plan.replaced
    for member in (study, *study.children.values()):
        folder, config = Path(member.results), member.resolved()
        for product in catalog.products(member):  # such as a trained adapter
            if (path := Path(product.replace("<results>", member.results))) in replaced:
                _keep(path, folder, shutil.copytree)
        if (read_last_run(folder) or {}).get("config") != config:
            for path in set(_dropped(member)) - plan.in_use:
                _keep(path, folder, shutil.move)
        if folder / "report.html" in replaced:  # or a run that fails would leave it for its own
            (folder / "report.html").unlink(missing_ok=True)
        write_last_run(folder, config, plan.recipes[folder])
    return copy


def _outdates_served_answers(study: Study, plan: Plan) -> bool:
    recipes = {path: recipe for own in plan.recipes.values() for path, recipe in own.items()}
    before, after = Records(), Records(recipes)
    return any(
        before.is_current(path)
        and (path in plan.replaced or path not in recipes or not after.is_current(path))
        for path in served_runs.finished_answers(study)
    )


def _copy_study(folder: Path) -> Path:
    studies = {folder, *folder.glob(f"{SWEEP}/*")}

    def left_out(directory: str, _: list[str]) -> tuple[str, ...]:
        return NOT_COPIED if Path(directory) in studies else ()

    return shutil.copytree(folder, free_place(folder), ignore=left_out)


def _dropped(study: Study) -> Iterator[Path]:
    """Yield the saved tables and figures that the config no longer asks for."""
    wanted = {
        "tables": catalog.tables(study),
        "figures": catalog.figures(study),
        "latex": catalog.latex_tables(study),
    }
    for kind, names in wanted.items():
        saved = Path(study.results, kind).glob("[!.]*")
        yield from (path for path in saved if path.is_file() and path.stem not in names)


def _keep(path: Path, folder: Path, transfer: Callable[[Path, Path], object]) -> None:
    if path.exists():
        place = folder / EARLIER / path.relative_to(folder)
        place.parent.mkdir(parents=True, exist_ok=True)
        transfer(path, free_place(place, place.suffix))


def free_place(path: Path, suffix: str = "") -> Path:
    """Return a path beside this one that is not in use, with the time before its `suffix`."""
    name = f"{path.name.removesuffix(suffix)}-{datetime.now():%Y-%m-%d-%H%M%S}"
    places = (path.with_name(name + (f"-{n}" if n > 1 else "") + suffix) for n in count(1))
    return next(place for place in places if not place.exists())
