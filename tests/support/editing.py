"""The jobs of `disentangling` and `interchange` in their order, around any way of answering."""

from functools import partial
from types import SimpleNamespace

from numlens.experiments.disentangling import editors, prompts, responses
from numlens.experiments.disentangling import run as disentangling_run
from numlens.experiments.disentangling.measure import measure_editors
from numlens.experiments.interchange import edits
from numlens.experiments.interchange import prompts as interchange_prompts
from numlens.experiments.interchange import run as interchange_run
from numlens.experiments.interchange.measure import measure_interchange
from numlens.lm.local.fetch import fetch_model
from numlens.lm.settings import Files as ModelFiles
from numlens.lm.settings import ModelSettings, Placement
from support.planted import Files
from worlds.base import DRAWS, judged

MODEL = {"model": ModelSettings("float32", None, None), "placement": Placement(0, None)}
DISENTANGLING, INTERCHANGE = (
    SimpleNamespace(capture=partial(run.capture, **MODEL), answer=partial(run.answer, **MODEL))
    for run in (disentangling_run, interchange_run)
)


def study_files(folder, experiment):
    """Return files that lie where a study of the model `m` has them."""
    for kind in ("models", "activations/m", "edits/m", "editors"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    return Files(
        folder,
        pin=folder / "models/m.json",
        activations=folder / f"activations/m/{experiment}",
        edits=folder / f"edits/m/{experiment}",
        patterns=folder / "patterns",
        editors=folder / "editors/m",
    )


def pin(files, model):
    fetch_model({}, files, origin=ModelFiles.at(str(model), "", True))


def _with(files, **paths):
    return Files(files.folder, **files | paths)


def run_disentangling(files, design, model=DISENTANGLING, *, with_editors=True):
    """Return the claims, and the tables by name."""

    def step(plan, name, given=files):
        own = _with(given, edits=files.folder / f"edits/m/{name}")
        plan(own, own, design=design)
        model.answer(own, {"answers": files.folder / f"{name} answers.parquet"})
        return files.folder / f"{name} answers.parquet"

    prompts.write_prompts(files, files, design=design)
    model.capture(files, files)
    asked = _with(files, responses=step(responses.fit_patterns, "responses"))
    resamples, names = [files["response draws"]], ["responses"]
    responses.measure_responses(
        _with(files, answers=asked["responses"]),
        _with(files, resamples=resamples[0]),
        design=design,
        draws=DRAWS,
    )
    if with_editors:
        asked["guesses"] = step(editors.plan_guesses, "guesses", asked)
        asked["calibration"] = step(editors.plan_calibration, "calibration", asked)
        asked["train"] = files["answers"]
        asked["tried"] = files.folder / "edits/m/calibration"
        answers = step(editors.make_editors, "disentangling", asked)
        measure_editors(_with(files, answers=answers), files, design=design, draws=DRAWS)
        resamples.append(files["resamples"])
        names += ["disentangling", "disentangling_controls"]
    return _judged(files, "disentangling", names, resamples)


def run_interchange(files, design, is_known, model=INTERCHANGE):
    """`is_known` takes the rows of the asked entities. Returns the claims, and the tables."""
    interchange_prompts.write_prompts(files, files, design=design)
    asked = files.read("prompts")[["entity_id", "attribute"]].drop_duplicates()
    files.write(known=asked.assign(known=is_known(asked)))
    model.capture(_with(files, prompts=files["names"]), files)
    edits.plan(files, files, design=design)
    model.answer(files, files)
    measure_interchange(files, files, design=design, draws=DRAWS)
    return _judged(files, "interchange", ["interchange"], [files["resamples"]])


def _judged(files, experiment, names, resamples):
    tables = {name: files.read(name) for name in names}
    draws = [(("m", ""), path) for path in resamples]
    claims = judged(files.folder, experiment, {("m", ""): tables}, draws)
    return claims, tables | {"claims": claims}
