"""What runs again after a change, and what must not."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from support.checkout import MODEL_RULES, Checkout

pytestmark = pytest.mark.xdist_group("finished")  # so that the study runs once

FIGURE = "results/small/figures/layerwise.pdf"
STEERING = {"capture_names", "try_steering_layers", "steer"}
EDITING = {"try_edit_layers", "intervene", "try_steering_layers", "steer"}


def model_rules(checkout):
    return {job for job in checkout.plan() if job[0] in MODEL_RULES}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_asking_for_one_figure_runs_its_job_alone(moved):
    (moved.folder / FIGURE).unlink()
    assert moved.plan(FIGURE) == [("draw_figure", "figure=layerwise")]


def test_editing_a_figures_code_redraws_it_and_the_report_that_holds_it(moved):
    edit(
        moved.folder / "workflow/numlens/experiments/probing/figures/layerwise.py",
        '"Spearman r"',
        '"rho"',
    )
    assert sorted(moved.plan()) == [("draw_figure", "figure=layerwise"), ("write_report", "")]


def test_touching_switching_branches_moving_and_reinstalling_rerun_nothing(moved):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=moved.folder, check=True, capture_output=True
        )

    git("init", "-b", "main")
    git("add", "workflow", "my table.csv")
    git("commit", "-m", "first")
    git("switch", "-c", "other")
    git("rm", "-r", "workflow", "my table.csv")
    git("commit", "-m", "second")
    git("switch", "main")
    for path in moved.folder.rglob("*"):
        if not {".snakemake", "results"} & set(path.parts):
            path.touch()
    (moved.folder / "results/small/facts.parquet").touch()
    edit(moved.folder / "workflow/numlens/analysis/pls.py", "# Twice,", "# Two times,")
    shutil.rmtree(moved.folder / ".snakemake")

    assert moved.plan() == []


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("data/tables/cells.py", MODEL_RULES),
        ("lm/local/packed.py", MODEL_RULES),
        ("answers/reading.py", EDITING),
        ("experiments/steering/slopes.py", STEERING & EDITING),
        ("experiments/comparison/gate.py", EDITING - STEERING),
        ("experiments/comparison/pairing.py", {"compare"} | EDITING - STEERING),
        ("analysis/jackknife.py", set()),
    ],
)
def test_a_fix_in_any_code_reruns_the_model_jobs_behind_it_and_no_others(moved, module, expected):
    with (moved.folder / "workflow/numlens" / module).open("a") as file:
        file.write("MENDED = True\n")
    rules = {rule for rule, _ in moved.plan()}
    assert rules & MODEL_RULES == expected and "write_report" in rules


def test_a_copied_study_knows_its_settings_and_an_output_of_unknown_origin_is_redone(moved, config):
    shutil.rmtree(moved.folder / ".snakemake")
    moved.configure(**config | {"probes": {"max_rank": 5}})
    assert {rule for rule, _ in moved.plan()} & (MODEL_RULES | {"fit_probes"}) == {"fit_probes"}

    shutil.rmtree(moved.folder / "results/small/records")
    assert {rule for rule, _ in moved.plan()} >= MODEL_RULES


def test_the_order_of_a_configs_keys_reruns_nothing(moved, config):
    def backwards(value):
        return {k: backwards(value[k]) for k in reversed(value)} if type(value) is dict else value

    config["steering"]["layers"] = 16  # the default, written out
    moved.configure(**backwards(config))
    assert moved.plan() == []


def test_a_style_redraws_figures_and_reaches_their_pixels(moved, config):
    png = "results/small/figures/cross_attribute.png"
    moved.configure(**config, figures={"style": {"image.cmap": "Greys"}})
    assert moved.plan(png) == [("draw_figure", "figure=cross_attribute")]
    coloured = np.ptp(imread(moved.folder / png)[..., :3], axis=2).max()

    moved.run(png)

    assert np.ptp(imread(moved.folder / png)[..., :3], axis=2).max() < 0.02 < coloured


def test_adding_a_model_runs_its_jobs_and_those_across_models(moved, config):
    config["models"].append("third")
    config["model_catalog"]["third"] = {"source": "my models/random", "untrained": True}
    moved.configure(**config)

    jobs = moved.plan()

    assert all("model=third" in wildcards for _, wildcards in jobs if "model=" in wildcards)
    assert {rule for rule, _ in jobs} >= MODEL_RULES | {"gather_probing", "write_report"}
    assert ("draw_figure", "figure=cross_attribute") in jobs
    assert not {"build_facts", "write_prompts", "correlate_facts"} & {rule for rule, _ in jobs}


def test_probe_statistics_and_resource_settings_repeat_no_capture_or_generation(moved, config):
    config["probes"] |= {"max_rank": 5, "top_pairs": 2, "transform": "log"}
    config["statistics"]["bootstrap"] = 200
    config["model_catalog"]["random"] |= {"mem_mb": 999, "gpus": 1, "device": "cpu"}
    moved.configure(**config)

    rules = {rule for rule, _ in moved.plan()}

    # The two that edit fit their directions on the transformed scale.
    assert "fit_probes" in rules and rules & MODEL_RULES == EDITING


def test_a_new_question_spares_the_isolated_names_and_the_comparisons_of_others(moved, config):
    config["attribute_catalog"]["mass"]["question"] = "How heavy is {entity}?"
    moved.configure(**config)
    jobs = model_rules(moved)
    assert MODEL_RULES - {rule for rule, _ in jobs} == {"try_wordings", "compare"}
    assert not any("isolated" in wildcards for _, wildcards in jobs)


def test_new_data_reruns_every_model_step(moved):
    edit(moved.folder / "my table.csv", "Bap,", "Bapp,")
    assert len(model_rules(moved)) == 2 * (len(MODEL_RULES) + 1)


@pytest.mark.parametrize("change", ["dtype", "gpus", "revision"])
def test_a_new_dtype_or_revision_reruns_that_model_alone(moved, config, change):
    if change != "revision":  # on a GPU, `auto` is another dtype
        config["model_catalog"]["random"][change] = {"dtype": "bfloat16", "gpus": 1}[change]
        moved.configure(**config)
    else:
        weights = moved.folder / "my models/random/model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    jobs = model_rules(moved)
    assert len(jobs) == len(MODEL_RULES) + 1 and all(
        "model=random" in wildcards for _, wildcards in jobs
    )


@pytest.mark.slow
def test_a_killed_run_leaves_no_result_and_the_same_command_gives_the_same_tables(
    unrun, finished, tmp_path
):
    checkout = unrun.copy(tmp_path / "again")
    names = ["cross_attribute", "maximised", "fewshot", "fewshot_answers", "overlap"]
    targets = [f"results/small/tables/{name}.csv" for name in names]
    captures = checkout.folder / "results/small/activations"

    process = checkout.start(
        *targets,
        "--cores",
        "2",
        "--max-threads",
        "1",
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    while not (half_written := list(captures.glob("*/.partial*/*.npy"))):
        assert process.poll() is None
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not any(
        path.parent.with_name(path.parent.name.split(".")[-1]).exists() for path in half_written
    )

    checkout.run(*targets)

    assert not half_written[0].exists()
    for target in targets:  # a reply rounds a little differently beside other prompts
        resumed, whole = (pd.read_csv(own.folder / target) for own in (checkout, finished))
        pd.testing.assert_frame_equal(resumed, whole, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("module", "kind"), [("store/activations.py", "Capture"), ("answers/endings.py", "Generate")]
)
def test_a_fix_drops_from_the_cache_only_the_kind_of_reply_that_it_can_change(
    tmp_path, module, kind
):
    checkout = Checkout.fresh(tmp_path)
    code = "import json, numlens.settings as s, numlens.study.config as c\n"
    code += "print(json.dumps(s.plain(c._engine_code())))"

    def digests():
        env = checkout.env | {"PYTHONPATH": str(tmp_path / "workflow")}
        found = json.loads(subprocess.check_output([sys.executable, "-c", code], env=env))
        return found["by_request"] | {"shared": found["shared"]}

    before = digests()
    with (tmp_path / "workflow/numlens" / module).open("a") as file:
        file.write("FIXED = True\n")

    assert [key for key, digest in digests().items() if digest != before[key]] == [kind]


def test_code_that_is_edited_after_a_run_began_stops_the_jobs_that_it_reaches(moved):
    (moved.folder / FIGURE).unlink()
    (moved.folder / "results/small/tables/layerwise.csv").unlink()
    figure = moved.folder / "workflow/numlens/experiments/probing/figures/layerwise.py"
    with (moved.folder / "Snakefile").open("a") as file:
        file.write(
            f"\nonstart:\n    print('EDITED = 1', file=open({str(figure)!r}, 'a'), flush=True)\n"
        )

    assert "has changed since this run began" in moved.run(FIGURE, succeeds=False)
