import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from numlens.data import corpus, read_table
from numlens.data.facts import Source, build_facts
from numlens.data.splits import count_splits, require_enough
from numlens.paths import SAMPLE
from support.servers import serve_folder

SIZES = {"train": 60, "dev": 20, "test": 20}


def facts_of(ids, attributes="a", prefix="e"):
    rows = [(f"{prefix}{i}", f"Name {i}", a, float(i)) for i in ids for a in attributes]
    return pd.DataFrame(rows, columns=["entity_id", "name", "attribute", "value"])


def assert_no_leak(facts):
    fit, test = facts[facts["split"].isin(["train", "dev"])], facts[facts["split"] == "test"]
    assert not set(fit["entity_id"]) & set(test["entity_id"])
    assert not set(fit["name"].str.casefold()) & set(test["name"].str.casefold())
    assert not facts.duplicated(["entity_id", "attribute"]).any()


@given(st.integers(0, 10**6), st.booleans())
def test_no_entity_is_on_two_sides_and_no_limit_is_passed(seed, two_sources):
    rng = np.random.default_rng(seed)
    fit = facts_of(range(150), "abc").sample(frac=0.7, random_state=rng)
    test = pd.concat([facts_of(range(100, 130), "ab"), facts_of(range(130, 200), "abc", "t")])

    facts, _ = build_facts(Source(fit), Source(test) if two_sources else None, SIZES, seed)

    assert_no_leak(facts)
    assert facts[facts["split"] != "unused"].groupby("entity_id")["split"].nunique().max() == 1
    assert (count_splits(facts, list("abc"))[list(SIZES)] <= list(SIZES.values())).all(axis=None)


def test_a_small_source_is_divided_in_proportion():
    facts, _ = build_facts(Source(facts_of(range(50))), None, SIZES, 0)
    assert facts["split"].value_counts().to_dict() == {"train": 30, "dev": 10, "test": 10}


def test_splits_follow_the_seed_and_not_the_row_order_or_another_class():
    people, places = facts_of(range(200)), facts_of(range(300, 500), "z")

    def splits(facts, seed):
        return (
            build_facts(Source(facts), None, SIZES, seed)[0]
            .query("attribute == 'a'")["split"]
            .tolist()
        )

    assert splits(people, 0) == splits(pd.concat([places, people[::-1]]), 0) != splits(people, 1)


def test_countries_and_cities_of_the_sample_reach_every_split():
    table = read_table(SAMPLE, ["birth_year", "death_year", "area", "population", "latitude"])
    facts, dropped = build_facts(Source(table), None, SIZES, 0)
    wide = facts[facts["split"] != "unused"].pivot(
        index=["split", "entity_id"], columns="attribute", values="value"
    )

    assert SAMPLE.stat().st_size < 400_000 and dropped.empty
    assert (wide["death_year"] - wide["birth_year"]).dropna().between(15, 110).all()
    for other in ("area", "latitude"):
        assert (wide[["population", other]].dropna().groupby("split").size() >= 10).all()


def test_namesakes_are_dropped_and_counted():
    table = facts_of(range(9)).replace({"name": {"Name 1": "NAME  0"}})
    facts, dropped = build_facts(Source(table), None, SIZES, 0)
    assert dropped[["entity_id", "reason"]].to_numpy().tolist() == [
        ["e0", "namesake"],
        ["e1", "namesake"],
    ]
    assert len(facts) == 7


def test_too_few_entities_is_one_error_that_names_each_attribute():
    facts, dropped = build_facts(Source(facts_of(range(50), "ab")), None, SIZES, 0)
    with pytest.raises(ValueError, match=r"(?s)a: only 10 dev, 10 test.*b: only.*c: only 0 train"):
        require_enough(facts, list("abc"), dropped)


@pytest.fixture
def corpus_folder(tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    for key, start in (("P569", 0), ("P570", 25)):
        for part, ids in zip(corpus.PARTS, (range(30), range(30, 40), range(40, 70)), strict=True):
            records = [
                {
                    "entity_id": f"Q{i + start}",
                    "entity_label": f"Name {max(i + start, 1)}",
                    "value": i,
                }
                for i in ids
            ]
            (folder / corpus.file_name(key, part)).write_text("\n".join(map(json.dumps, records)))
    return folder


@pytest.mark.parametrize("test", [None, Source(facts_of(range(80, 130), "ab"))])
def test_the_corpus_keeps_its_training_split_with_its_namesakes(corpus_folder, test):
    source = Source(corpus.read_corpus(corpus_folder, {"a": "P569", "b": "P570"}), is_corpus=True)
    facts, _ = build_facts(source, test, SIZES, 0)
    assert set(facts.query("attribute == 'a' and split == 'train'")["entity_id"]) == {
        f"Q{i}" for i in range(30)
    }
    assert (facts["split"] == "test").any()
    assert_no_leak(facts)


def test_a_download_is_kept_only_if_its_checksum_matches(corpus_folder, tmp_path, monkeypatch):
    from numlens.store.digests import file_digest

    with serve_folder(corpus_folder) as url:
        with pytest.raises(ValueError, match="does not match its checksum"):
            corpus.download_corpus(url, ["P569"], tmp_path / "cache")
        assert not list((tmp_path / "cache").iterdir())

        pinned = tmp_path / "pinned"
        pinned.write_text("".join(f"{file_digest(p)}  {p.name}\n" for p in corpus_folder.iterdir()))
        monkeypatch.setattr(corpus, "CHECKSUMS", pinned)
        corpus.download_corpus(url, ["P569"], tmp_path / "cache")
    corpus.download_corpus(url, ["P569"], tmp_path / "cache")  # the server is gone
    assert len(corpus.read_corpus(tmp_path / "cache", {"a": "P569"})) == 70
