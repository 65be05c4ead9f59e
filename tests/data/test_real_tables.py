"""Tables as they come from an encyclopaedia, a statistics office or Wikidata's query service."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numlens.data import jobs, read_table
from numlens.experiments.probing.figures import layerwise
from numlens.figures.theme import labelled
from numlens.store.tables import read_frame
from numlens.vocabulary import Labels
from support.studies import study_with

HEIGHTS = "".join(f"Hill {n},{100 + 37 * n}\n" for n in range(30))
WD = "http://www.wikidata.org/"


@pytest.fixture
def read(tmp_path):
    def read(text, attributes=("elevation",), key="name", **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        facts = read_table(tmp_path / "t.csv", attributes, **options)
        return facts.groupby(key, sort=False)["value"].agg(list).to_dict()

    return read


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ("-9999", 3),
        ("-9999.0", 1),
        ("-999", 2),
        ("99999", 1),
        ("-32768", 2),
        ("-1", 4),
        ("1e20", 1),
    ],
)
def test_a_code_for_missing_is_named_and_can_be_declared_either_way(read, code, rows):
    text = "name,elevation\n" + HEIGHTS + "".join(f"Gap {n},{code}\n" for n in range(rows))
    with pytest.raises(ValueError, match=rf"row 32.*'{code}' looks like.*`data\.missing"):
        read(text)
    assert len(read(text, missing=[float(code)])) == len(read(text, missing=[code])) == 30
    assert read(text, real=[float(code)])["Gap 0"] == [float(code)]


def test_nines_among_their_like_are_values(read):
    assert read("name,elevation\n" + HEIGHTS + "A,999\nB,999\nC,-1\nD,-1\nE,-4\n")["B"] == [999]


@pytest.mark.parametrize(
    ("attribute", "cell"),
    [("latitude", "488566"), ("latitude", "-91"), ("longitude", "237"), ("population", "-5")],
)
def test_an_impossible_value_names_its_row(read, attribute, cell):
    with pytest.raises(ValueError, match=f"row 3, column {attribute}: '{cell}' is"):
        read(f"name,{attribute}\nA,48\nB,{cell}\n", [attribute])


def test_a_count_of_change_may_be_negative(read):
    text = "name,population\nA,-5\nB,-70\nC,-12\nD,40\n"
    assert read(text, ["population"])["B"] == [-70]


def test_longitudes_up_to_360_are_west_of_greenwich(read):
    assert read("name,longitude\nA,10\nB,350\nC,200\nD,270\n", ["longitude"])["B"] == [-10]


def test_a_code_stands_out_in_a_wide_column_with_ties(read):
    text = "name,elevation\n" + "".join(f"H{n},{max(0, 500 * (n - 12))}\n" for n in range(40))
    for rows in ("A,-999\nB,-999\n", "A,-9999\n"):
        with pytest.raises(ValueError, match="looks like a code"):
            read(text + rows)


def test_a_unit_in_a_header_is_no_footnote(read):
    text = "name,elevation [ft],elevation [m]\nA,328,100\n"
    with pytest.raises(ValueError, match="no column is called elevation"):
        read(text)
    assert read(text, columns={"elevation": "elevation [m]"}) == {"A": [100]}


def test_footnote_marks_go_and_names_with_brackets_stay(read):
    rows = "Alpha[a],1\nBeta[12],2[3]\nGamma [note 1][b],3\nDelta†,4\nBenzo[a]pyrene,5\nM [IL],6\n"
    names = ["Alpha", "Beta", "Gamma", "Delta", "Benzo[a]pyrene", "M [IL]"]
    assert read("Name,Elevation[1]\n" + rows) == {name: [n] for n, name in enumerate(names, 1)}


@pytest.mark.parametrize(
    "body",
    [
        "Total,5\n" + HEIGHTS,
        HEIGHTS + "TOTAL:,5\nAverage,7\n",
        f"World,{sum(100 + 37 * n for n in range(30))}\n" + HEIGHTS,
        "All regions,19400\n" + HEIGHTS.replace("Hill 9", "Subtotal,7\nHill 9"),
        HEIGHTS + f"Q12345,5\n{WD}entity/Q7,6\n",
    ],
)
def test_totals_and_bare_item_ids_are_left_out_and_reported(read, body, caplog):
    assert read("name,elevation\n" + body) == read("name,elevation\n" + HEIGHTS)
    assert "left out" in caplog.text


def test_an_id_shows_that_such_a_name_is_meant(read):
    assert list(read("id,name,elevation\n1,Total,5\nQ331,Q7,6\n")) == ["Total", "Q7"]


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("notes", [('"5 ft', "x"), ('"Big" one', 'a 5" disk'), ('"opens', '"too')])
def test_a_stray_quote_in_an_unused_column_costs_no_row(read, delimiter, notes):
    text = "name|notes|elevation\nA|{}|1\nB|{}|2\nC||3\n".format(*notes).replace("|", delimiter)
    assert read(text) == {"A": [1], "B": [2], "C": [3]}


def test_two_stray_quotes_swallow_no_row(read):
    text = 'name|a|elevation|b\nA|"foo|1|\nB||2|\nC|{}|3|{}\n'
    for marks in (('5"', ""), ("", '5"')):
        assert list(read(text.format(*marks).replace("|", "\t"))) == ["A", "B", "C"]
    with pytest.raises(ValueError, match="row 2 opens a quotation"):
        read(text.format('5"', "").replace("|", ","))


def test_the_item_is_named_though_another_label_comes_first(read):
    text = f"country,countryLabel,item,itemLabel,elevation\n{WD}entity/Q1,France,Q2,Paris,35\n"
    assert read(text) == {"Paris": [35]}


def test_a_quoted_cell_may_still_span_lines(read):
    assert read('name,notes,elevation\nA,"one,\ntwo",1\n"B, C","",2\n') == {"A": [1], "B, C": [2]}


def test_the_query_services_own_csv(read):
    rows = [
        ("Q913", "Socrates", "-0469-01-01T00:00:00Z", "Point(23.7 37.9)"),
        ("Q1", "Homer", f"{WD}.well-known/genid/5c1a", "Point(27.1 38.4)"),
        ("Q2", "Twice", "1900-01-01T00:00:00Z", "Point(1.5 -2.5)"),
        ("Q2", "Twice", "1901-01-01T00:00:00Z", "Point(1.5 -2.5)"),
        ("Q3", "Q3", "0000-01-01T00:00:00Z", ""),
    ]
    text = "item,itemLabel,born,where\n" + "".join(f"{WD}entity/{','.join(r)}\n" for r in rows)
    columns = {"birth_year": "born", "latitude": "where"}
    found = read(text, list(columns), "entity_id", columns=columns)
    assert found == {"Q913": [-470, 37.9], "Q1": [38.4], "Q2": [-2.5]}


@pytest.mark.parametrize("cell", ["..", "...", ":", "…"])
def test_a_statistics_offices_marks_are_missing(read, cell):
    assert read(f"name,elevation\nA,{cell}\nB,2\n") == {"B": [2]}


@given(st.permutations(["A,area,1", "A,Elevation,2", "B,area,3", "B,motto,Onward", "C,elevation,"]))
def test_long_form_in_any_order_equals_wide(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("long") / "t.csv"
    path.write_text("\n".join(["name,attribute,value", *rows]))
    facts = read_table(path, ["area", "elevation"]).drop(columns="entity_id").to_numpy().tolist()
    assert sorted(facts) == [["A", "area", 1], ["A", "elevation", 2], ["B", "area", 3]]


def test_long_form_names_an_attribute_that_it_lacks_and_two_values_under_one_id(read):
    with pytest.raises(ValueError, match=r"no row is about elevation\. It has: area"):
        read("name,attribute,value\nA,area,1\n")
    with pytest.raises(ValueError, match="rows 2 and 3 differ"):
        read("id,name,attribute,value\n7,A,elevation,1\n7,A,elevation,2\n")


def test_notes_above_the_header_are_passed_or_the_error_says_how_far_it_looked(read):
    assert read("A note\n" * 50 + "name,elevation\nA,1\n") == {"A": [1]}
    with pytest.raises(ValueError, match="looked for in the first 200 rows"):
        read("A note\n" * 200 + "name,elevation\nA,1\n")


def test_a_study_takes_columns_and_codes_from_its_config_and_counts_what_it_drops(tmp_path):
    rows = "".join(f"E{n},{300 + n}\n" for n in range(60))
    path = tmp_path / "elements.csv"
    path.write_text(f"Element,Melting point (K)\n{rows}Old,ancient\nNew,-9999\nQ5,9\n")
    entry = {
        "class": "element",
        "column": "Melting point (K)",
        "question": "{entity}?",
        "unit": "K",
    }
    data = {"columns": {"name": "Element"}, "missing": ["ancient", -9999]}
    study = study_with(
        attributes=["melting"],
        attribute_catalog={"melting": entry},
        data=data | dict.fromkeys(["fit", "test"], str(path)),
    )
    files = {
        name: tmp_path / f"{name}.parquet" for name in ("facts", "covariates", "dropped", "splits")
    }

    jobs.build({}, files, data=study.data())

    assert len(read_frame(files["facts"])) == 60
    assert read_frame(files["dropped"])["reason"].tolist() == ["an item id with no label"]


def test_figures_use_the_label(format_1):
    table = read_frame(format_1 / "results/small/tables/layerwise.csv")
    labels = Labels({"size": "size in m"})
    tables, options = labelled([table], {"pairs": [["size", "mass"]]}, labels)
    titles = " ".join(ax.get_title() for ax in layerwise.draw(*tables, **options).axes)
    assert "size in m → mass" in titles and "size →" not in titles
