"""The LaTeX tables, compiled as a paper would."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from numlens.report.jobs import write_latex
from numlens.report.latex import to_latex
from numlens.report.latex.text import escaped
from numlens.store.tables import read_frame, write_frame
from numlens.tables import all_tables
from numlens.vocabulary import Labels
from support.tex import complaints

REFERENCE = Path(__file__).parents[2] / "reference/tables/small"
NAMES = sorted(name for name, table in all_tables().items() if table.latex)
CELL = {"model": "m", "setting": "question", "source": "birth_year", "target": "area"}
MARKUP = r"[x] \input{/nowhere} 100% $a_b^c & #1 ~ <i> -- 重さ Ångström ð"


def rows_of(latex):
    """Return each row as it reads, without its markup."""
    latex = latex.replace("$-$", "-").replace(r"$\to$", "to").replace("$<$", "<")
    rows = [row for row in latex.splitlines() if " & " in row]
    return [" ".join(re.sub(r"\\scriptsize|[\\{}&]", "", row).split()) for row in rows]


@pytest.fixture(scope="module")
def tables(format_2, tmp_path_factory):
    """The reference study's tables, which have several models and every attribute, and others."""
    edit = {"method": "pls", "wording": "new", "slope": -0.1, "low": -0.3, "high": 0.1, "size": 5.0}
    invented = tmp_path_factory.mktemp("tables")
    write_frame(invented / "disentangling.csv", pd.DataFrame([CELL | edit | {"error": 0.2}]))
    response = {"response": -0.1, "low": -0.3, "high": 0.1, "dose": 2.0, "parsed": 1.0, "n": 120}
    write_frame(invented / "responses.csv", pd.DataFrame([CELL | response]))
    swap = {"target": CELL["source"], "edit": "subspace", "rank": 5, "group": "all", "parsed": 1.0}
    swap |= {"n": 48} | dict.fromkeys(
        ["effect", "low", "high", "own", "share", "share_low", "share_high"], -0.1
    )
    write_frame(invented / "interchange.csv", pd.DataFrame([CELL | swap]))
    about = {"model": "m", "setting": "question", "attribute": "birth_year", "n": 922}
    about |= dict.fromkeys(["rho", "low", "high"], -0.25)
    shares = ["exact", "known", "known_low", "known_high", "chance", "parsed"]
    for name, own in {
        "knowledge": dict.fromkeys(shares, 0.25),
        "groups": {"covariate": "country", "group": "United Kingdom", "error": 0.2},
        "probing_change": {"baseline": "n", "before": 0.5, "after": 0.3, "change": -0.2, "p": 0.01},
    }.items():
        write_frame(invented / f"{name}.csv", pd.DataFrame([about | own]))
    stored = [format_2 / f"results/{study}/tables" for study in ("audit", "small")]
    folders = [invented, *stored, REFERENCE]
    return {path.stem: path for folder in folders for path in folder.glob("*.csv")}


def written(tables, folder, labels):
    names = [name for name in NAMES if name in tables]
    write_latex(tables, {name: folder / f"{name}.tex" for name in names}, labels=labels)
    return "\n".join(rf"\input{{{name}}}\clearpage" for name in names)


def test_every_table_fits_one_column_and_two_without_shrinking(tables, tmp_path):
    body = written(tables, tmp_path, Labels(units={"birth_year": "year", "area": "km²"}))
    assert set(NAMES) <= {path.stem for path in tmp_path.glob("*.tex")}
    for options in ("onecolumn", "twocolumn"):
        assert complaints(tmp_path, body, options=options) == []
    for path in set(tmp_path.glob("*.tex")) - {tmp_path / "paper.tex"}:
        assert rf"\label{{tab:{path.stem}}}" in path.read_text() and r"\_" not in path.read_text()


def test_any_name_stays_text_and_fits(tables, tmp_path):
    models = read_frame(tables["baselines"])["model"].unique()
    names = {"birth_year": MARKUP, "area": "W" * 70, "size": "*"}
    labels = Labels(names, {models[0]: MARKUP * 2}, {"birth_year": "$}"})
    letters = "".join(map(chr, range(0x250)))
    body = written(tables, tmp_path, labels) + to_latex(pd.DataFrame({"a": [letters], "n": 1}))
    assert complaints(tmp_path, body, options="twocolumn,11pt", packages="booktabs,graphicx") == []


def test_markup_is_escaped_and_accents_are_kept():
    assert escaped("[a]_b --\n\\x é") == r"{}[a]\_b -{}- \textbackslash{}x é"


def test_the_papers_first_table_is_mean_and_sd_in_one_column():
    cells = {"within_mean": 0.8184, "within_sd": 0.088, "inter_mean": 0.251, "inter_sd": 0.214}
    table = pd.DataFrame([{"model": "m", "setting": "isolated"} | cells])
    latex = to_latex(table, "prompt_specificity", Labels(models={"m": "Llama 3.1 8B"}))
    assert r"Llama 3.1 8B & .818 $\pm$ .088 & .251 $\pm$ .214" in latex
    assert r"\begin{table}" in latex and "name alone" in latex


def test_each_measure_stands_beside_its_interval():
    columns = ["rho", "low", "high", "fidelity", "fidelity_low", "fidelity_high"]
    columns += ["contamination", "contamination_low", "contamination_high", "n_both"]
    values = [0.5, 0.4, 0.6, 0.2, -0.001, 0.3, -0.1, -0.25, 0.05, 1200]
    table = pd.DataFrame([CELL | dict(zip(columns, values, strict=True))])
    row = "birth year to area .50 [.40, .60] .20 [.00, .30] -.10 [-.25, .05] 1,200"
    assert rows_of(to_latex(table, "cross_attribute"))[1] == row


def test_a_small_p_is_not_printed_as_zero():
    pair = {"sample": "test", "a": "a", "b": "b", "rho": 0.9, "p_holm": [1e-9, 0.0123]}
    rows = rows_of(to_latex(pd.DataFrame(pair), "natural_correlations"))
    assert rows[1:] == ["a, b .90 <.001", "a, b .90 .012"]


def test_a_repairs_interval_stands_beside_the_change():
    row = {"model": "m", "method": "adapter", "evaluation": "new_wording", "measure": "copied"}
    table = pd.DataFrame([row | {"before": 0.5, "after": 0.1, "low": -0.5, "high": -0.3, "n": 9}])
    assert rows_of(to_latex(table, "repair"))[1] == "new wording copied .50 .10 -.40 [-.50, -.30] 9"


def test_steering_is_given_in_the_unit_and_a_doubtful_row_is_marked():
    cell = CELL | {"direction": "pls"}
    doses = pd.DataFrame(cell | {"dose": [3, 0, -3], "median_answer": [3100, 900, 2.5]})
    table = pd.DataFrame([cell | {"slope": 0.4, "parsed_min": 0.5}])
    latex = to_latex(table, "steering", Labels(units={"area": "km²"}), {"steering_doses": doses})
    assert r"2.5 $\to$ 3,100 km$^2$ & $^\ddagger$" in latex and "unreadable" in latex


def test_a_long_table_without_a_layout_is_split_and_loses_no_row():
    table = pd.DataFrame({"model": ["a", "b"] * 50, "word": "w", "size": np.arange(100)})
    latex = to_latex(table, "wordiness")
    sizes = [int(row.split()[1]) for row in rows_of(latex) if row.startswith("w ")]
    assert sizes == [*range(0, 100, 2), *range(1, 100, 2)] and latex.count("continued") == 3
