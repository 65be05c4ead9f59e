"""The models, the prompts from the sample, and plain transformers to compare with."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml
from scipy.spatial.distance import cdist
from transformers import AutoTokenizer

from numlens.arrays import Floats
from numlens.data import read_table
from numlens.data.facts import Source, build_facts
from numlens.paths import DEFAULTS, SAMPLE

MODELS = {size: f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")}
MODELS["3B"] = "HuggingFaceTB/SmolLM3-3B"
CATALOG = yaml.safe_load(DEFAULTS.read_bytes())["attribute_catalog"]
QUESTIONS = {name: entry["question"] for name, entry in CATALOG.items() if name != "work_start"}
USUAL_BATCH = 32


@cache
def tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(MODELS["135M"], padding_side="left")  # also 1.7B's


def facts(size: int) -> pd.DataFrame:
    sizes = dict.fromkeys(("train", "dev", "test"), size)
    return build_facts(Source(read_table(SAMPLE, list(QUESTIONS))), None, sizes, seed=0)[0]


def batches(texts: Sequence[str], size: int = USUAL_BATCH) -> list[Any]:
    parts = (list(texts[start : start + size]) for start in range(0, len(texts), size))
    return [tokenizer()(part, padding=True, return_tensors="pt") for part in parts]


@torch.inference_mode()
def last_states(module: Any, batch: Any) -> Floats:
    """Capture as most scripts do. Given the base model, it leaves out the LM head."""
    hidden = module(**batch, output_hidden_states=True, use_cache=False).hidden_states
    return torch.stack([layer[:, -1] for layer in hidden], dim=1).float().cpu().numpy()


def assert_close(ours: Floats, theirs: Floats, tolerance: float) -> None:
    """The last entry of `hidden_states` has the final norm applied, and is left out."""
    errors = np.linalg.norm(ours - theirs, axis=2) / np.linalg.norm(theirs, axis=2)
    assert errors[:, :-1].max() < tolerance, errors[:, :-1].max()
    # Two entities' states can lie within bfloat16's tolerance, so each must also be the nearest.
    distances = cdist(*(states[:, :-1].reshape(len(states), -1) for states in (ours, theirs)))
    assert np.allclose(distances.diagonal(), distances.min(axis=0), rtol=0.01, atol=0.1)
