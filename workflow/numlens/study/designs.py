"""Each experiment's settings, narrowed to the study's attributes."""

from typing import Any

from numlens.study.config import Study


def fewshot_attributes(study: Study) -> list[str]:
    """Return those asked for if any is selected, else all but coordinates, as in the paper."""
    kinds = study.each("kind")
    asked = [name for name in study["fewshot"]["attributes"] or () if name in kinds]
    return asked or [n for n in kinds if kinds[n] not in ("latitude", "longitude")] or list(kinds)


def pull(study: Study) -> dict[str, Any]:
    settings, asked = study["fewshot"]["pull"], fewshot_attributes(study)
    cross = [pair for pair in settings["cross"] if pair[0] in study.attributes and pair[1] in asked]
    return settings | {"cross": cross}


def fewshot(study: Study, count: int) -> dict[str, Any]:
    attributes = fewshot_attributes(study)
    stated = dict.fromkeys([*attributes, *(examples for examples, _ in pull(study)["cross"])])
    return {
        "attributes": attributes,
        "questions": study.each("question", list(stated)),
        "count": count,
        # The answer without examples says what the model knows.
        "shots": sorted({0, *study["fewshot"]["shots"]}),
        "window": study["fewshot"]["window"],
        "seed": study["seed"],
    }


def compared(study: Study) -> dict[str, Any]:
    """Return the questions of each attribute that can be compared, within those asked for."""
    able = [name for name, entry in study.attributes.items() if entry["comparison"]]
    asked = [name for name in study["comparison"]["attributes"] or () if name in able]
    keys = ("question", "comparison")
    return {name: {key: study.attributes[name][key] for key in keys} for name in asked or able}


def judging(study: Study) -> dict[str, Any]:
    return {
        "formats": {name: study.answer_formats()[name] for name in compared(study)},
        "transform": study["probes"]["transform"],
        "filters": study["comparison"]["filters"],
    }


def steering(study: Study) -> dict[str, Any]:
    settings = dict(study["steering"])
    asked = [name for name in settings.pop("attributes") or () if name in study.attributes]
    attributes = asked or list(study.attributes)
    return settings | {
        "classes": study.each("class", attributes),
        "questions": study.each("question", attributes),
        "formats": {name: study.answer_formats()[name] for name in attributes},
        "transform": study["probes"]["transform"],
        "seed": study["seed"],
    }
