"""Files as a model's job would leave them, from states and answers whose truth is known."""

import numpy as np
import pandas as pd

from numlens.config import AnswerFormat
from numlens.experiments.knowledge.measure import judge_answers
from numlens.lm.reader.readings import read_replies
from numlens.store.activations import layer_path
from numlens.store.records import write_record
from numlens.store.tables import read_frame, write_frame

SPLITS = {"train": 200, "dev": 80, "test": 150}


class Files(dict):
    """A job's inputs and outputs. Any name stands for a Parquet file in one folder."""

    def __init__(self, folder, **paths):
        super().__init__(paths)
        self.folder = folder

    def __missing__(self, name):
        return self.folder / f"{name}.parquet"

    def read(self, name):
        return read_frame(self[name])

    def write(self, **frames):
        for name, frame in frames.items():
            write_frame(self[name], frame)
        return self


def facts_of(values, sizes=SPLITS):
    """`values` holds, for each attribute, an array with a value for every entity."""
    splits = np.repeat(list(sizes), list(sizes.values()))
    ids = [f"e{i:04}" for i in range(len(splits))]
    entities = pd.DataFrame({"entity_id": ids, "name": [f"Name {i}" for i in ids], "split": splits})
    return pd.concat(
        [entities.assign(attribute=name, value=own) for name, own in values.items()],
        ignore_index=True,
    )


def save_states(folder, index, layers):
    """`layers` holds a (rows of the index, hidden) array for each layer."""
    folder.mkdir(parents=True)
    for layer, states in enumerate(layers):
        np.save(layer_path(folder, layer), states.astype("f4"))
    write_frame(folder / "index.parquet", index.reset_index(drop=True).reset_index(names="row"))
    shape = {"layers": len(layers) - 1, "hidden": layers[0].shape[1]}
    origin = {"source": "planted", "revision": "0", "untrained_seed": None, "chat": False}
    write_record(folder / "meta.json", shape | origin)
    return folder


def replies(prompts, texts, **columns):
    """Return an audit's record of these whole, freely worded replies, as the rules read them."""
    flags = {"finished": True, "chat": True, "numeric": False, "forced": False}
    rest = {"fault": "", "repeat": 0, "reasoning": "", "tool_call": "", "sampled": False}
    recorded = {"answer": list(texts), "tokens": [[1] * 10] * len(prompts)} | flags | rest | columns
    rows = prompts.assign(**recorded)
    readings = read_replies(rows.dropna(subset="turns"), None, None)
    return rows[["prompt_id" if "prompt_id" in rows else "case", *recorded]].join(readings)


def telling_nothing(facts):
    """Return the spelling baseline's files for names that say nothing of any value."""
    attributes, entities = (facts[[key]].drop_duplicates() for key in ("attribute", "entity_id"))
    return {
        "covariates": entities,
        "spelling": attributes.assign(rho=0.0, low=0.0, high=0.0, n=1),
        "spelling_readouts": attributes.merge(entities, how="cross").assign(readout=0.0),
    }


def believing(files, answers):
    """Write `known`, as if the model had answered each fact's question with `answers(truths)`."""
    facts = files.read("facts")
    asked = facts[["entity_id", "attribute", "name"]].assign(truth=facts["value"])
    texts = [f"{value:.0f}" for value in answers(facts["value"].to_numpy())]
    given = Files(files.folder / "knowledge", facts=files["facts"])
    given.folder.mkdir()
    given.write(
        prompts=asked, answers=asked[["entity_id", "attribute"]].assign(answer=texts, finished=True)
    )
    formats = dict.fromkeys(facts["attribute"], AnswerFormat())
    judge_answers(given, files, formats=formats, seed=0)
    files.write(covariates=facts[["entity_id"]].drop_duplicates())
