"""`numlens audit` on a planted copier, and the same experiment on an immune model."""

import itertools

import pandas as pd
import pytest

import numlens
from numlens.study import audits, catalog
from numlens.study.config import study_from
from support.audits import run_jobs
from support.browser import column, opened
from support.checkout import audit
from support.copier import HEAD, LAYER, save_copier

pytestmark = pytest.mark.xdist_group("audit")

MARKUP = "<img src=x onerror=alert()> {braces}"
KINDS = ["examples", "anchor", "history"]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    save_copier(folder / "my copier"), save_copier(folder / "immune", copies=False)
    names = map("".join, itertools.product("BDGK", "aeio", "mn"))
    prompts = [f"{name} has {MARKUP}. {{distractor}} How many?" for name in names]
    table = pd.DataFrame(
        {"prompt": prompts, "answer": [3, 4, None, 4] * 8, "group": ["a", "b"] * 16}
    )
    table.to_csv(folder / "my prompts.csv", index=False)
    (folder / "more.yaml").write_text(
        "models: [my-copier, immune]\nmodel_catalog: {immune: {source: immune}}\n"
        "distraction: {detect: true, dose_prompts: 0, locate: {pairs: 8, heads: 2}}"
    )
    options = "--locate", "--kinds", ",".join(KINDS), "--configfile", "more.yaml"
    done = audit(folder, "my copier", "my prompts.csv", *options)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(f"Report: {folder / 'results/audit/report.html'}\n")
    return numlens.open_study(folder / "results/audit")


def test_a_copier_has_a_pull_of_one_and_an_immune_model_none(audited):
    table = audited.table("distraction").set_index(["model", "kind"])
    columns = ["pull", "copied", "changed_blank", "uses_stated", "parsed"]

    assert table.loc["my-copier"].index.tolist() == KINDS and set(table["n"]) == {32}
    assert table.loc["my-copier", columns].drop_duplicates().to_numpy().tolist() == [
        [1, 1, 0, 1, 1]
    ]
    assert table.loc["immune", ["pull", "low", "high", "changed"]].eq(0).all(axis=None)
    assert set(audited.table("distraction_groups").query("model != 'immune'")["pull"]) == {1}


def test_a_second_model_gets_its_paired_difference_from_the_first(audited):
    change = audited.table("distraction_change")[["model", "baseline", "change"]]
    assert change.to_numpy().tolist() == [["immune", "my-copier", -1]] * len(KINDS)


def test_the_copying_head_ranks_first_and_the_number_moves_in_its_block(audited):
    heads, causes, layers = (
        audited.table(f"distraction_{n}") for n in ("heads", "causes", "layers")
    )
    first, effects = heads.iloc[0], layers.set_index(["position", "layer"])["effect"]

    assert (first["layer"], first["head"], first["rank"]) == (LAYER, HEAD, 1) and first["low"] > 0.9
    assert heads["effect"].iloc[1:].abs().max() < 0.1 and set(heads["model"]) == {"my-copier"}
    assert abs(causes.set_index("intervention").loc["random heads", "effect"]) < 0.1
    assert effects["number", 0] == pytest.approx(1, abs=1e-3) == effects["last", 3]
    assert effects["number", LAYER] > 0.9 > 0.1 > effects["number", LAYER + 1]
    assert effects["last", LAYER] < 0.1 < 0.9 < effects["last", LAYER + 1]


def test_the_report_says_first_that_the_model_cannot_do_the_task_and_needs_no_facts(
    audited, tmp_path
):
    with opened(audited.folder / "report.html", tmp_path) as page:
        text = page.inner_text("body")
        page.fill(".answers input", "Bam anchor")
        prompts = column(page.locator(".answers"), "text")
    assert (
        text.index("cannot do this task") < text.index("are dragged") < text.index("worst prompts")
    )
    assert len(prompts) == 3 and all(MARKUP in prompt for prompt in prompts)
    assert "<img src=x" not in (audited.folder / "report.html").read_text()
    assert not (audited.folder / "facts.parquet").exists() and "The claims" not in text


def test_a_prompt_too_long_for_the_model_names_its_row_before_the_weights_load(tmp_path):
    (save_copier(tmp_path / "model") / "model.safetensors").write_bytes(b"")
    (tmp_path / "p.csv").write_text("prompt\na?\nb?\n" + "long " * 400 + "\nc?\nd?\n")
    with pytest.raises(numlens.InputError, match="The prompt of row 4 has"):
        run_jobs(tmp_path, tmp_path / "model", prompts=str(tmp_path / "p.csv"))


def test_an_audit_patches_nothing_unless_it_is_asked_to_locate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for locate in (False, True):
        options = audits.AuditOptions("smollm2-135m", "sample", locate=locate)
        study = study_from([audits.write_config(options)])
        assert ("distraction_heads" in catalog.tables(study)) == locate
        assert bool(catalog.activations(study)) == locate and "detection" not in catalog.tables(
            study
        )
