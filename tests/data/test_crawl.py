import json
import math

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from numlens.data import jobs
from numlens.data.wikidata import endpoint, job, queries, statements
from support.studies import study_with
from support.wikidata import BUILDING, JULIAN

ATTRIBUTES = ["birth_year", "death_year", "area", "population", "longitude"]
SIZES = {"train": 40, "dev": 20, "test": 20}


@pytest.fixture
def run(proxy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(wikidata=(), data=(), **overlay):
        study = study_with(
            **{"attributes": ATTRIBUTES} | overlay,
            data={"fit": "wikidata", "test": "wikidata", "sizes": SIZES, **dict(data)},
            wikidata={
                "endpoint": proxy.url,
                "contact": "me@example.org",
                "retries": 0,
                **dict(wikidata),
            },
        )
        names = ["wikidata", "wikidata_dropped", "facts", "covariates", "dropped", "splits"]
        files = {name: tmp_path / f"{name}.parquet" for name in names}
        files["summary"] = tmp_path / "summary.json"
        options = {"plan": study.crawl(), "connection": study.connection()}
        job.crawl_wikidata({}, files, data=study.data(), **options)
        jobs.build(files, files, data=study.data())
        return pd.read_parquet(files["facts"]), pd.read_parquet(files["dropped"])

    return run


def test_the_data_model_is_read_right(run):
    found, dropped = run()
    hard = found[found["entity_id"].str.fullmatch(r"Q9\d\d")]
    values = hard[hard["attribute"] != "longitude"].set_index(["name", "attribute"])["value"]
    reasons = dropped.set_index(["entity_id", "attribute"])["reason"]

    assert values.to_dict() == pytest.approx(
        {
            ("Century", "death_year"): 2010,
            ("Ancient", "birth_year"): -100,
            ("Ancient", "death_year"): -1,
            ("Unknown", "death_year"): 1900,
            ("Only Mul", "birth_year"): 1950,
            ("Ranked", "birth_year"): 1710,
            ("Old Style", "birth_year"): 1642,
            ("Merged", "birth_year"): 1600,
            ("Census", "population"): 300,
            ("Hectares", "area"): 2.5,
            ("Miles", "area"): 2589.988,
            ("Municipality", "area"): 1,
        }
    )
    assert hard.query("name == 'Hectares' and attribute == 'longitude'")["value"].item() == -10
    assert {
        ("Q901", "birth_year"): "less precise than a year",
        ("Q903", "birth_year"): "unknown or no value",
        ("Q905", "birth_year"): "no label in en or mul",
        ("Q906", "birth_year"): "conflicting values",
        ("Q909", "birth_year"): "redirect, followed",
        ("Q911", "birth_year"): "namesake",
        ("Q924", "area"): "not on Earth",
        ("Q926", "area"): "of an excluded class",
        ("Q927", "area"): "of an excluded class",
        ("Q928", "area"): "of an excluded class",
        ("Q930", "population"): "projection only",
        ("Q925", "area"): "unit cannot be converted",
        ("Q925", "longitude"): "conflicting values",
    }.items() <= reasons.to_dict().items()


def test_the_crawl_fills_every_split_with_the_best_known_and_stops(run, proxy):
    found, _ = run()
    counts = found.groupby(["split", "attribute"]).size()
    places = found.loc[found["name"].str.startswith("Place"), "name"].str[6:].astype(int)

    assert all((counts[split] == size).all() for split, size in SIZES.items())
    assert set(places) == set(range(places.max() + 1)) and places.max() < 90
    assert not any("{ 45 44" in query for query in proxy.asked)
    assert [agent.split()[1] for agent in proxy.agents] == ["(me@example.org)"]


def test_as_test_source_it_gives_whole_entities_that_fit_never_saw(run, tmp_path):
    (tmp_path / "fit.csv").write_text(
        "name,birth_year,death_year\n" + "".join(f"Person {i},{i},{i}\n" for i in range(60))
    )
    found, _ = run(attributes=["birth_year", "death_year"], data={"fit": "fit.csv"})
    test = found[found["split"] == "test"]

    assert test.groupby("entity_id").size().tolist() == [2] * 20
    assert not set(test["name"]) & {f"Person {i}" for i in range(60)}
    assert found.query("name == 'Ranked'")["split"].tolist() == ["unused"]


def test_at_the_floor_it_says_how_many_it_found_and_goes_on(run, caplog, tmp_path):
    sizes = dict.fromkeys(SIZES, 1000)
    found, _ = run(
        attributes=["population"], data={"sizes": sizes}, wikidata={"min_sitelinks": 101}
    )
    assert len(found) == 91 and "Going on with the 91 entities found" in caplog.text
    assert json.loads((tmp_path / "summary.json").read_text())["not_filled"] == ["population"]


def test_a_new_class_property_and_language_need_only_config(run):
    entry = {"class": "building", "question": "{entity}?"}
    found, _ = run(
        attributes=["height", "built"],
        attribute_catalog={
            "height": entry | {"unit": "m", "wikidata": "P2048"},
            "built": entry | {"unit": "year", "wikidata": "P571"},
        },
        class_catalog={"building": {"wikidata": BUILDING, "subclasses": True}},
        wikidata={"language": "de"},
    )
    assert found.query("name == 'Turm 1' and attribute == 'height'")[
        "value"
    ].item() == pytest.approx(30.7848)


def test_temperatures_shares_and_terms_are_kept_in_the_attributes_unit(run):
    entry = {"class": BUILDING, "question": "{entity}?", "kind": "quantity"}
    asked = {"kelvin": ("P2101", "K"), "celsius": ("P2101", "°C"), "share": ("P2927", "percent")}
    asked |= {"term": ("P2097", "year")}
    found, _ = run(
        attributes=list(asked),
        attribute_catalog={n: entry | {"wikidata": p, "unit": u} for n, (p, u) in asked.items()},
        wikidata={"language": "de"},
    )
    own = found[found["name"] == "Turm 2"].set_index("attribute")["value"].to_dict()
    assert own == {"kelvin": 275.15, "celsius": 2, "share": 0.5, "term": 82}


def test_an_empty_crawl_is_an_error(run):
    with pytest.raises(ValueError, match="found 0 items of the class `place`"):
        run(attributes=["area"], class_catalog={"place": {"wikidata": "Q77"}})


def test_a_slow_service_gives_the_same_facts_and_they_rerun_offline(run, proxy):
    expected, _ = run(wikidata={"snapshot": "calm"})
    # Long batches fail, and so does any listing of one count that also tests the class.
    proxy.fault = lambda q: (
        "cut" if q.count(" wd:Q") > 25 or (" 125 " in q and "wdt:P31" in q) else None
    )
    assert run()[0].equals(expected)

    asked, proxy.fault = len(proxy.asked), lambda _: "drop"
    assert run()[0].equals(expected) and len(proxy.asked) == asked


def test_a_new_snapshot_crawls_again_and_keeps_the_old_one(run, proxy, tmp_path):
    run(attributes=["area"])
    asked = len(proxy.asked)
    run(attributes=["area"], wikidata={"snapshot": "second"})
    records = [json.loads(path.read_text()) for path in tmp_path.glob("data/wikidata/first/*")]

    assert len(proxy.asked) == 2 * asked
    assert {r["query"] for r in records} == set(proxy.asked) and all(
        r["date"] > "2" for r in records
    )


def test_a_band_that_never_answers_fails_the_crawl(run, proxy, tmp_path):
    proxy.fault = lambda query: (504, {}, b"") if " 125 " in query else None
    with pytest.raises(ValueError, match="single value 125"):
        run()
    assert not (tmp_path / "wikidata.parquet").exists()


def test_text_cannot_alter_a_query():
    with pytest.raises(ValueError, match=r"wikidata\.language"):
        study_with(wikidata={"language": 'en") } #'})
    with pytest.raises(ValueError, match="cannot go in a query"):
        queries.dates(["Q1"], "P569 ?x } #")


@given(st.integers(1_000_000, 2_460_000))
@example(2321156)  # 25 December 1642, Old Style
@example(1684899)  # 1 January 100 BCE
def test_a_julian_date_keeps_the_year_it_was_entered_with(seed_day):
    for day in range(seed_day, seed_day + 366):
        gregorian = pd.Timestamp(0, unit="s").to_datetime64().astype("M8[D]") + (day - 2440588)
        row = {"time": f"{gregorian}", "precision": "11", "calendar": JULIAN}
        year = math.floor(day / 365.25) - 4712
        assert statements.year([row]) == (year if year > 0 else year - 1)


def test_the_endpoint_check_passes_a_right_store_and_fails_an_empty_one(proxy, capsys):
    assert endpoint.main([proxy.url, "--contact", "me"]) == 0
    assert "ok    Julius Caesar, death: -44" in capsys.readouterr().out
    proxy.fault = lambda _: (200, {}, b'{"results": {"bindings": []}}')
    assert endpoint.main([proxy.url, "--contact", "me"]) == 1


def test_names_are_asked_for_by_a_bare_language_so_that_an_index_can_serve():
    assert 'FILTER(LANG(?label) = "zh-hans")' in queries.names(["Q1"], "zh-Hans")
