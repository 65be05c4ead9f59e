"""Random draws named by a label, so that adding one draw leaves the others alone."""

import hashlib

import numpy as np


def stable_hash(seed: int, *labels: object) -> int:
    """Return a 63-bit number that depends only on the seed and the labels' text."""
    text = "\0".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def generator(seed: int, *labels: object) -> np.random.Generator:
    """Return the random generator for one labelled draw of a study."""
    return np.random.default_rng(stable_hash(seed, *labels))
