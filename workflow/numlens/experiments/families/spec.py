"""The figures of model families."""

from numlens.config import Config
from numlens.experiments.declaration import Experiment, Figure, Section

MEASURED_BY = {"probing", "fewshot"}


def families(config: Config) -> dict[str, list[tuple[str, int]]]:
    """Return each family's models and their steps, in order. A step defaults to the place in it.

    An adapted copy and its base are a family unasked.
    """
    entries = {name: config.model_catalog[name] for name in config.models}
    bare = {(e.source, e.revision): n for n, e in entries.items() if not (e.adapter or e.untrained)}
    by_family: dict[str, list[tuple[str, int]]] = {}
    for name, entry in entries.items():
        if entry.family:
            members = by_family.setdefault(entry.family, [])
            members.append((name, len(members) if entry.step is None else entry.step))
        elif entry.adapter and (base := bare.get((entry.source, entry.revision))):
            by_family[name] = [(base, 0), (name, 1)]
    return {
        family: sorted(members, key=lambda pair: pair[1])
        for family, members in by_family.items()
        if len(members) > 1
    }


EXPERIMENT = Experiment(
    order=21,
    needed=lambda config: bool(families(config) and MEASURED_BY & set(config.experiments)),
    report=Section(
        "How do these measures change over training?",
        background="A family is a set of versions of one model, such as checkpoints of a training "
        "run, or a model and its repaired copy.",
        methods="Changes within a family of models are paired by entity.",
    ),
    figures={
        "training": Figure(
            "Over training",
            "A family's models in the order of their steps, with 95% bands. Overlap is the mean "
            "over the middle half of the layers, and its band the mean of their intervals.",
        ),
        "training_changes": Figure(
            "Before and after",
            "A family's last model less its first. Both are scored on the same entities and "
            "prompts, so the 95% intervals are paired. Overlap has none.",
        ),
    },
)
