"""The controls' figures and claims. They read the probing experiment's states."""

from collections import Counter
from math import comb

from numlens.config import Config
from numlens.experiments.declaration import Chart, Experiment, Figure, Section
from numlens.experiments.probing.spec import probe_operations


def _geometry_operations(config: Config, layers: int, hidden: int) -> float:
    pairs = sum(comb(count, 2) for count in Counter(config.classes().values()).values())
    overlaps = pairs * config.most_facts() * (250 * layers * hidden + 1e6)
    return overlaps + len(config.attributes) * (15 * probe_operations(config, hidden) + 1e10)


EXPERIMENT = Experiment(
    order=5,
    runs_with="probing",
    operations={"measure_geometry": _geometry_operations},
    claims=True,
    report=Section(
        "Do two attributes share a direction in the model?",
        background="A direction is a way in which the hidden state moves as an attribute grows. "
        "Probes can mix up two attributes that are stored apart, so this section looks "
        "at the directions themselves. Their cosine is 1 if they are the same, and 0 if "
        "they are at a right angle.",
        methods="To test for shared storage, we regressed the states on two attributes at once, "
        "and estimated the cosine between the two directions.",
    ),
    figures={
        "overlap": Figure(
            "Overlap",
            "The cosine between the directions in which states move with each attribute, the "
            "other held fixed. Only a positive one means shared storage. It is corrected for "
            "noise, so with little data it can stray past -1 or 1. In the saved figure, the "
            "grey strip counts as separate storage, and the dotted line is what noisy labels alone "
            "would give. Where no cosine is defined, it shows the directions' product instead, "
            "which noisy labels can make positive too. A model that infers one "
            "attribute from the other also shows overlap.",
            charts=(
                Chart(
                    "lines",
                    "layer",
                    "cosine",
                    choose={"pair": ("a", "b")},
                    hover=("direction", "n"),
                ),
            ),
        ),
        "shared_magnitude": Figure(
            "A shared magnitude direction",
            "One probe is fitted to several attributes and tried on another. Transfer within a "
            "class can come from natural correlations, so the rows fitted on another class alone "
            "are the real test.",
        ),
    },
)
