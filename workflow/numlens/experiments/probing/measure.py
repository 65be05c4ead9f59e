"""Write the probing tables of Takagi et al. for one model and setting."""

import numpy as np
import pandas as pd

from numlens.analysis import folds
from numlens.analysis.correlations import partial_spearman
from numlens.analysis.covariates import design
from numlens.analysis.pls import fit_pls
from numlens.analysis.probes import best_probes, component_scores
from numlens.analysis.resampling import Bootstrap, resampled_frame
from numlens.experiments.probing import summaries
from numlens.experiments.probing.baselines import baseline_predictions, covariate_predictor
from numlens.experiments.probing.cross_validation import cross_validated
from numlens.experiments.probing.fit import ProbingRun
from numlens.experiments.probing.predictions import predict_test
from numlens.experiments.probing.statistics import ProbeStatistics
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

CELL = summaries.CELL


def summarise_probes(
    input: Inputs,
    output: Outputs,
    *,
    top_pairs: int,
    top_ranks: int,
    shuffles: int,
    draws: int,
    seed: int,
    cross_validate: bool | None = False,
) -> None:
    """Write the tables of the probes that were best on dev, with intervals and baselines."""
    grid, probed = read_frame(input["grid"]), ProbingRun.read(input)
    crossed = folds.is_wanted(read_frame(input["facts"]), cross_validate)
    read = cross_validated if crossed else predict_test
    held_out = read(probed, top_pairs=top_pairs, shuffles=shuffles, seed=seed)
    test, share = held_out.rows, folds.EFFECTIVE_SHARE if crossed else 1
    bootstrap = Bootstrap(test["entity_id"], draws, generator(seed, "bootstrap"), share)
    spelling_readouts = read_frame(input["spelling_readouts"])
    by_name = spelling_readouts.set_index(["attribute", "entity_id"])["readout"]
    spelled = {source: by_name[source][test["entity_id"]].to_numpy() for source in probed.probes}
    covariates = read_frame(input["covariates"]).set_index("entity_id")
    statistics = ProbeStatistics(
        test, held_out.selected, held_out.refitted, spelled, bootstrap, covariates
    )

    cells = statistics.cells() if crossed else summaries.cross_attribute(grid, top_pairs)
    cells = cells.merge(statistics.intervals(), on=CELL).merge(
        held_out.shuffled, on=CELL, how="left"
    )
    beyond = statistics.against_baselines()
    alone = _by_covariates(probed, covariates, crossed, seed)
    beyond["covariates"] = beyond["attribute"].map(alone).astype(float)
    baselines = _baselines(cells, read_frame(input["spelling"]), beyond)
    cells["beats_baselines"] = cells["source"].map(
        baselines.set_index("attribute")["beats_baselines"]
    )
    cells = cells.merge(statistics.confounds(), on=CELL).assign(cross_validated=crossed)
    first = [*CELL, "rho", "n", "low", "high", "p", "p_holm", "shuffled", "shuffled_95"]
    scores = grid[grid["source"] == grid["target"]].rename(columns={"source": "attribute"})
    scores["n"] = scores["attribute"].map(probed.split("dev")["attribute"].value_counts())
    resampled = statistics.statistics()
    _, low, high = resampled["within"].estimate()
    write_frames(
        output,
        cross_attribute=cells[list(dict.fromkeys([*first, *cells.columns]))],
        layerwise=summaries.layerwise(grid, top_ranks),
        maximised=summaries.maximised(grid, top_pairs).merge(read_frame(input["null"]), on=CELL),
        prompt_specificity=summaries.prompt_specificity(cells).assign(
            within_low=low, within_high=high
        ),
        dev_r2=summaries.r2_by_layer(scores),
        components=pd.concat(_components(probed, attribute) for attribute in probed.probes),
        baselines=baselines,
        amplification=statistics.amplification(
            set(baselines.query("beats_baselines")["attribute"])
        ),
        controlled=statistics.controlled(),
        predicted=held_out.by_entity.assign(effective_share=share),
        resamples=resampled_frame(resampled),
    )


def _baselines(cells: pd.DataFrame, spelling: pd.DataFrame, beyond: pd.DataFrame) -> pd.DataFrame:
    table = cells[cells["source"] == cells["target"]].rename(columns={"source": "attribute"})
    table = table[["attribute", "rho", "n", "shuffled", "shuffled_95"]]
    names = {"rho": "spelling", "low": "spelling_low", "high": "spelling_high"}
    table = table.merge(spelling.drop(columns="n").rename(columns=names)).merge(beyond)
    table = table[list(dict.fromkeys(["attribute", "rho", "low", "high", *table]))]
    beats = table["low"] > table[["shuffled_95", "spelling", "covariates"]].max(axis=1)
    beats &= table["beyond_spelling_low"] > 0
    beats &= table["covariates"].isna() | (table["beyond_covariates_low"] > 0)
    return table.assign(beats_baselines=beats)


def _by_covariates(
    probed: ProbingRun, covariates: pd.DataFrame, crossed: bool, seed: int
) -> dict[str, float]:
    """Return r from the covariates alone, for each attribute among whose entities any varies."""
    if covariates.columns.empty:
        return {}
    facts, scored = probed.rows, probed.rows if crossed else probed.split("test")
    if covariates.loc[probed.split("train")["entity_id"]].isna().all().any():
        facts, crossed = scored, True  # only the test's source has it, so cross-validate there
    predict = covariate_predictor(covariates)
    predicted = baseline_predictions(facts, predict, "entity_id", "quantile", crossed, seed)
    return {
        str(attribute): float(np.nan_to_num(partial_spearman(rows["readout"], rows["value"])))
        for attribute, rows in scored.merge(predicted).groupby("attribute")
        if design(covariates.loc[rows["entity_id"]]).size
    }


def _components(probed: ProbingRun, attribute: str) -> pd.DataFrame:
    """Project the test entities onto the first two PLS components of the best layer."""
    probes, test = probed.probes[attribute], probed.split("test", attribute)
    layer = next((layer for layer, _ in best_probes(probes.r2, 1)), 0)
    states, train = probed.activations.states(layer, test), probed.split("train", attribute)
    if probes.kind == "pls":
        scores = component_scores(probes, layer, states)
    else:  # other kinds of probe have no components, so fit PLS
        path = fit_pls(probed.activations.states(layer, train), probes.transform(train["value"]), 2)
        scores = np.diff(path.predict(states), axis=1, prepend=0)
    spread = scores.std(axis=0)
    scores = (scores - scores.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return test[["attribute", "entity_id", "name", "value"]].assign(
        quantile=test["value"].rank(pct=True), layer=layer, first=scores[:, 0], second=scores[:, 1]
    )
