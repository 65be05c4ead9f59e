"""A table's covariates and its own split."""

import numpy as np
import pandas as pd
import pytest

from numlens.analysis import folds
from numlens.data import jobs
from numlens.errors import InputError
from support.planted import Files
from support.studies import study_with

ROWS = 120


def people(**columns):
    names = [f"Person {chr(65 + n % 26)}{n}" for n in range(ROWS)]
    table = {"name": names, "birth_year": 1800 + np.arange(ROWS), "field": ["Art", "NA", ""] * 40}
    return pd.DataFrame(table | {"fame": np.arange(ROWS) * 1.5} | columns)


def build(folder, table, options=(), **data):
    table.to_csv(folder / "t.csv", index=False, **dict(options))
    data = dict.fromkeys(["fit", "test"], str(folder / "t.csv")) | data
    jobs.build(
        {}, files := Files(folder), data=study_with(attributes=["birth_year"], data=data).data()
    )
    return files


def test_covariates_are_text_or_numbers_and_other_columns_are_named(tmp_path, caplog):
    files = build(tmp_path, people(Notes="x"), covariates=["field", "fame"])

    table = files.read("covariates").set_index("entity_id")
    assert table.loc["Person B1"].tolist() == ["NA", 1.5] and table["field"].isna().sum() == 40
    assert "does not use the columns Notes." in caplog.text


def test_a_semicolon_file_in_long_form_gives_the_same_covariates(tmp_path):
    clean = build(tmp_path, people(), covariates=["field", "fame"]).read("covariates")
    long = (
        people()
        .melt(["name", "field", "fame"], var_name="attribute")
        .rename(columns={"fame": "Page Views"})
    )
    how = {"covariates": ["field", "fame"], "columns": {"fame": "Page Views"}}

    assert (
        build(tmp_path, long, {"sep": ";", "decimal": ","}, **how).read("covariates").equals(clean)
    )


@pytest.mark.parametrize(
    ("columns", "name", "message"),
    [
        ({}, "country", "no column country"),
        ({"country": "Peru"}, "country", "country is constant"),
        ({"code": [f"c{n}" for n in range(ROWS)]}, "code", "code is different on every row"),
        ({"views": ["lots", *range(1, ROWS)]}, "views", "row 2, column views: 'lots'"),
        ({"pay": [f"${n // 2 * 2 + n % 3}" for n in range(ROWS)]}, "pay", "without signs or units"),
        ({"age": [-9999, -9999, *range(2, ROWS)]}, "age", "looks like a code"),
        ({}, "birth_year", "is one of `attributes`"),
        ({"known": [0, 1] * 60}, "known", "column of numlens's own"),
    ],
)
def test_a_covariate_that_cannot_be_used_is_refused_by_name(tmp_path, columns, name, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, people(**columns), covariates=[name])


@pytest.mark.parametrize("header", ["split", "Part"])
def test_a_tables_own_split_is_kept_and_not_cross_validated(tmp_path, header):
    table = people(**{header: ["Train"] * 60 + ["dev"] * 25 + ["test "] * 35})
    facts = build(tmp_path, table, columns={"split": header}).read("facts").sort_values("value")

    assert facts["split"].tolist() == ["train"] * 60 + ["dev"] * 25 + ["test"] * 35
    assert not folds.is_wanted(facts, None) and folds.is_wanted(
        facts.drop(columns="own_split"), None
    )


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (["train", "dev", "test", "valid"] * 30, "row 5, column split: 'valid' is not train"),
        (["train", "dev", "test", ""] * 30, "row 5, column split: '' is not train"),
        (["train"] * 90 + ["dev"] * 25 + ["test"] * 5, "(?s)only 5 test entities.*column `split`"),
    ],
)
def test_a_split_that_cannot_be_used_is_refused(tmp_path, split, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, people(split=split))


def test_a_crawl_brings_its_own_measure_of_fame(tmp_path):
    facts = people().assign(attribute="birth_year", value=lambda t: t["birth_year"] * 1.0)
    crawled = facts[["name", "attribute", "value"]].assign(
        entity_id=facts["name"], sitelinks=range(ROWS)
    )
    dropped = pd.DataFrame(columns=["entity_id", "name", "attribute", "reason"])
    files = Files(tmp_path).write(wikidata=crawled, wikidata_dropped=dropped)
    study = study_with(attributes=["birth_year"], data=dict.fromkeys(["fit", "test"], "wikidata"))

    jobs.build(files, files, data=study.data())

    assert files.read("covariates").set_index("entity_id").loc["Person H7", "sitelinks"] == 7


def test_rows_of_one_entity_must_agree(tmp_path):
    table = people()
    with pytest.raises(InputError, match=r"rows 2 and 122 .* differ in column field"):
        build(tmp_path, pd.concat([table, table[:1].assign(field="Law")]), covariates=["field"])


def test_each_entity_takes_its_covariates_from_its_own_table(tmp_path):
    others = people(id=range(60, 180), fame=np.arange(ROWS) + 1000)
    others.assign(name="Other " + others["name"]).to_csv(tmp_path / "other.csv", index=False)
    how = {"test": str(tmp_path / "other.csv"), "covariates": ["fame"]}

    files = build(tmp_path, people(id=range(ROWS)), **how)

    rows = files.read("facts").merge(files.read("covariates"))
    assert (rows["fame"] >= 1000).equals(rows["split"] == "test")
