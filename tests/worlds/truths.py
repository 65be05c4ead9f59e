"""For each claim, the worlds in which it is true, those in which it is false, and its decoys.

A decoy is a false world that would fool a simpler rule.
"""

from importlib import import_module

import numpy as np

from numlens.seeding import stable_hash
from worlds.base import SIZES

ASYMMETRY = "as_published | reversed_roles | equal_partners letters_only"
OVERLAP = (
    "as_published | only_what_is_asked unrelated "
    "| age_feature noisy_labels second_not_stored letters_only"
)
MIXED = "as_published | only_what_is_asked | noisy_labels dominant_other letters_only"
NATURAL = "as_published | anticorrelated | unrelated"
PROBES = "as_published | faint_and_unused | names_alone"
STEERING = (
    "as_published | unused | random_direction lost_answers running_on rising_either_way "
    "moved_only_when_forced"
)
TRUTHS = {
    "probing": {
        "In the data, birth year and work start correlate": NATURAL,
        "In the data, area and population correlate": NATURAL,
        "Attributes can be read from hidden states": (
            "as_published | empty_states | memorised letters_only"
        ),
        "Asking the question sharpens the probes": (
            "as_published | reversed_roles | unrelated letters_only"
        ),
        "Probes reflect the signs of the natural correlations": (
            "as_published | anticorrelated | only_what_is_asked letters_only"
        ),
        "Probes amplify the natural correlations": (
            "as_published one_amplified_cell | only_what_is_asked | unrelated random_labels "
            "dominant_other letters_only"
        ),
        "Probes mix up birth year and work start": MIXED,
        "Probes mix up area and population": MIXED,
        "The work start probe reads birth year better than birth year's own probe": (
            "noisy_birth_years | only_what_is_asked | equal_partners letters_only"
        ),
        "From birth year to work start, fidelity exceeds contamination": ASYMMETRY,
        "From work start to birth year, contamination exceeds fidelity": ASYMMETRY,
        "From population to area, fidelity exceeds contamination": ASYMMETRY,
        "The area probe is more contaminated than the population probe": ASYMMETRY,
        "The directions of birth year and work start overlap": OVERLAP,
        "The directions of area and population overlap": OVERLAP,
        "A search finds one magnitude direction across classes": (
            "as_published few_entities | only_what_is_asked | reversed_roles letters_only"
        ),
    },
    "fewshot": {
        "The numbers in examples drag the answers": (
            "the_opposite | last_layer_alone | lost_answers"
        ),
        "Answers follow the examples more as shots grow": (
            "as_published | the_opposite | rise_and_fall lost_answers"
        ),
        "A smaller model follows the examples more": (
            "as_published | the_opposite | rise_and_fall lost_answers"
        ),
        "Examples shift the state that probes read": (
            "as_published | the_opposite | last_layer_alone chance_loading"
        ),
        "The reading follows the examples more than the answer follows it": (
            "as_published | the_opposite | last_layer_alone"
        ),
        "The gap between those two links widens with model size": (
            "as_published | the_opposite | rise_and_fall"
        ),
    },
    "comparison": {
        "The model can compare by birth year": "as_published | guessing | order_alone one_name",
        "Five components read birth year in a comparison": PROBES,
        "Five components read the right answer in a comparison by birth year": PROBES,
        "Editing birth year changes the comparison": PROBES,
    },
    "steering": {
        "Steering birth year moves the answered birth year": STEERING,
        "Steering area moves the answered population": STEERING,
    },
    "interchange": {
        "For birth year, the answer passes through the probe's subspace": (
            "used | unused | any_direction destroyed lost_answers"
        )
    },
    "disentangling": {
        "Birth year is stored apart": (
            "kept_apart | one_feature | curved_readouts destroyed silenced"
        ),
        "Birth year can be set alone": (
            "kept_apart | one_feature | destroyed scrambled never_known silenced"
        ),
    },
}
CASES = [
    (experiment, world, claim, kind)
    for experiment, claims in TRUTHS.items()
    for claim, worlds in claims.items()
    for kind, names in zip(("true", "false", "decoy"), worlds.split("|"), strict=True)
    for world in names.split()
]
WORLDS = list(dict.fromkeys(case[:2] for case in CASES))


def run_world(folder, experiment, world, size, seed):
    """Return the world's claims, by their text."""
    rng = np.random.default_rng([seed, stable_hash(0, experiment, world, size)])
    simulate = getattr(import_module(f"worlds.{experiment}"), world)
    return simulate(folder, rng, SIZES[size]).set_index("claim")
