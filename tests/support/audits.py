"""An audit's jobs, called in this process."""

from numlens.config import CALL
from numlens.experiments.distraction import arms, cases, measure, run, spec
from numlens.experiments.distraction.gate import gate_table
from numlens.lm.pinning import pin_model
from numlens.lm.reader import job
from numlens.lm.settings import Files, GenerationSettings, ModelSettings, Placement, Served
from support import planted
from support.studies import study_with

PLAIN = GenerationSettings(chat=False, decoding="numeric", max_new_tokens=12, reasoning=0)
CHAT = GenerationSettings(chat=None, decoding="free", max_new_tokens=12, reasoning=0)


def run_jobs(folder, model, *, endpoint=None, generation=CHAT, facts=None, catalog=(), **settings):
    """Return the files of every job up to the tables of pull. `settings` are `distraction`'s."""
    overlay = {
        "distraction": {"dose_prompts": 0, "reader": "none"} | settings,
        "distractor_catalog": dict(catalog),
    }
    config = study_with(attributes=["area"], experiments=["distraction"], **overlay).config
    (folder / "models").mkdir(parents=True, exist_ok=True)
    files = planted.Files(folder, pin=folder / "models/pin.json", detector=folder / "detector")
    if facts is not None:
        files["facts"] = files.write(facts=facts)["facts"]
    served = Served(str(model), endpoint, "v1", True) if endpoint else None
    placement = Placement(0, None, replies=str(folder / "study/replies"))
    origin = None if served else Files.at(str(model), "", True)
    pin_model({}, files, origin=origin, served=served, replies=placement.replies)
    how = {
        "model": ModelSettings("float32", str(endpoint).startswith(CALL), None),
        "placement": placement,
    }

    def answer(prompts, answers):
        asked = {"pin": files["pin"], "prompts": files[prompts]}
        run.answer(asked, {"answers": files["raw"]}, generation=generation, **how)
        asked["answers"] = files["raw"]
        job.read(asked, {"readings": files[answers]}, reader=spec.reader(config), **how)

    cases.write_cases(
        files, files, source=spec.source(config), required=spec.required_kinds(config)
    )
    answer("cases", "clean")
    arms.write_arms(
        files,
        files,
        distractors=spec.distractors(config),
        dose_prompts=config.distraction.dose_prompts,
        of_the_table=config.distraction.kinds,
        detect=config.distraction.detect,
        min_accuracy=gate.min_accuracy if (gate := config.distraction.gate).limits else None,
        seed=0,
    )
    answer("arms", "answers")
    measure.measure_distraction(files, files)
    return files


def gate_of(files, **limits):
    """Return the gate's table for the files of `run_jobs`."""
    tables = (files.read(name).assign(model="m") for name in ("distraction", "distraction_pairs"))
    return gate_table(*tables, spec.Gate(**limits))
