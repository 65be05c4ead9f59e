"""Jobs that build a study's facts."""

import logging
from pathlib import Path

import pandas as pd

from numlens.data.corpus import download_corpus, read_corpus
from numlens.data.covariates import covariate_table, fame_in
from numlens.data.facts import Source, build_facts
from numlens.data.settings import DataPlan, Layout
from numlens.data.splits import count_splits, require_enough
from numlens.data.tables.entities import read_entities
from numlens.paths import SAMPLE, Inputs, Outputs
from numlens.store.tables import read_frame, write_frames

logger = logging.getLogger(__name__)

CORPUS_CACHE = Path("data/corpus")


def download(input: Inputs, output: Outputs, *, keys: dict[str, str], url: str) -> None:
    """Write the corpus's facts for the attributes in `keys`, fetching the files that it lacks."""
    download_corpus(url, list(keys.values()), CORPUS_CACHE)
    write_frames(output, corpus=read_corpus(CORPUS_CACHE, keys))


def read_source(name: str, input: Inputs, data: DataPlan) -> Source:
    """Return the facts of the corpus, the crawl, the sample, or the table at the path `name`."""
    if name == "corpus" and data.corpus:
        folder, keys = data.corpus.folder, data.corpus.keys
        facts = read_corpus(Path(folder).expanduser(), keys) if folder else read_frame(input[name])
        return Source(facts, is_corpus=True, covariates=fame_in(facts))
    if name == "wikidata":
        facts, dropped = read_frame(input["wikidata"]), read_frame(input["wikidata_dropped"])
        return Source(facts, dropped=dropped, covariates=fame_in(facts))
    if name == "sample":
        return read_entities(SAMPLE, list(data.units), data.units, ".", Layout())[0]
    path = Path(name).expanduser()
    source, unused = read_entities(path, list(data.units), data.units, data.decimal, data.layout)
    if unused:
        logger.warning(
            "%s: the study does not use the columns %s. To split results by one, and to hold it "
            "fixed, list it in `data.covariates`.",
            *(path, ", ".join(unused)[:300]),
        )
    return source


def is_one_source(data: DataPlan) -> bool:
    """Say whether fit and test are the same, even if one table is named in two ways."""
    fit, test = (data.checksums.get(source, source) for source in (data.fit, data.test))
    return fit == test


def split_sources(input: Inputs, data: DataPlan) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the facts with their splits, those left out, and the entities' covariates."""
    fit = read_source(data.fit, input, data)
    test = None if is_one_source(data) else read_source(data.test, input, data)
    facts, dropped = build_facts(fit, test, data.sizes, data.seed)
    require_enough(facts, list(data.units), dropped)
    return facts, dropped, covariate_table(facts, fit, test or fit, data.layout.covariates)


def build(input: Inputs, output: Outputs, *, data: DataPlan) -> None:
    """Write the study's facts and covariates, the splits' sizes, and what was left out."""
    attributes = list(data.units)
    facts, dropped, covariates = split_sources(input, data)
    # Every later table lists attributes in the order in which the facts have them.
    facts = facts.sort_values(
        "attribute", key=lambda names: names.map(attributes.index), kind="stable"
    )
    counts = count_splits(facts, attributes).rename_axis(columns=None).reset_index()
    logger.info("%s", counts.to_string(index=False))
    for reason, entities in dropped.groupby("reason")["entity_id"].nunique().items():
        logger.info("Left out, %s: %d entities", reason, entities)
    write_frames(output, facts=facts, covariates=covariates, dropped=dropped, splits=counts)
