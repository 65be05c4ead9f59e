"""Mistakes stop a study early, with a message that says what to change."""

import re
from collections import Counter
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest

from numlens import InputError
from numlens.study import preflight
from numlens.study.resources import Site
from support.checkout import Checkout
from support.servers import serve
from support.studies import study_with

SAMPLE = {"fit": "sample", "test": "sample"}


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"modles": []}, "Unknown key `modles`. Did you mean `models`?"),
        ({"probes": {"max_rnak": 5}}, "Unknown key `probes.max_rnak`"),
        ({"probes": {"max_rank": 5.0}}, "`probes.max_rank`: 5.0 is not of type 'integer'"),
        ({"models": ["smollm2-135"]}, "Did you mean `smollm2-135m`?"),
        ({"attributes": ["birthyear"]}, "Did you mean `birth_year`?"),
        ({"study": "../up"}, "must be a name made of letters"),
        ({"data": {"sizes": {"dev": 5}}}, "`data.sizes.dev`: 5 is less than the minimum of 20"),
        ({"data": SAMPLE}, "The sample has no work_start"),
        ({"data": {"fit": "nowhere.csv"}}, "`data.fit`: nowhere.csv: there is no such file"),
        ({"attribute_catalog": {"area": {"question": "How big?"}}}, "holds {entity}"),
        ({"attribute_catalog": {"area": {"unit": "acre"}}}, "The corpus has no area in that unit"),
        ({"attribute_catalog": {"area": {"class": "lake"}}}, "To crawl the class `lake`"),
        (
            {"attributes": ["area"], "experiments": ["comparison"]},
            "No selected attribute can be compared",
        ),
        ({"steering": {"doses": [1, 0]}}, "`steering.doses.1`: 0 is always measured"),
        ({"steering": {"attributes": ["aera"]}}, "Did you mean `area`?"),
        ({"experiments": ["controls"]}, "'controls' is not one of"),
        ({"fewshot": {"shots": [0]}}, "`fewshot.shots` needs a number above 0"),
        ({"fewshot": {"shots": [1, 1]}}, "`fewshot.shots` lists 1 twice"),
        ({"steering": {"doses": [1, float("nan")]}}, "`steering.doses.1`: nan is not a finite"),
        (
            {
                "attribute_catalog": {"latitude": {"comparison": {"authors": None}}},
                "comparison": {"wordings": ["authors"]},
                "experiments": ["comparison"],
            },
            "latitude has no `authors`",
        ),
        ({"comparison": {"edits": {"doses": [float("inf")]}}}, "inf is not a finite number"),
        ({"attribute_catalog": {"area": {"unit": "furlongz"}}}, "'furlongz' is not a unit"),
        ({"attribute_catalog": {"area": {"question": "{entity} in {unit}?"}}}, "{unit} would not"),
        (
            {"attribute_catalog": {"latitude": {"comparison": {"question": "{first}{second}{x}"}}}},
            "comparison.question`: {x} would not be filled in",
        ),
        ({"attribute_catalog": {"area": {"label": "population"}}}, "Two attributes have the label"),
        ({"data": {"columns": {"nmae": "Element"}}}, "Did you mean `name`?"),
        (
            {"model_catalog": {"qwen2.5-3b": {"shards": 2}}, "cache": {"limit_gb": 0}},
            "Raise `cache.limit_gb`",
        ),
        ({"sweep": {"probes.knid": ["ridge"]}}, "can be swept. Did you mean `kind`?"),
        ({"sweep": {"probes.kind": ["lasso"]}}, "With probes.kind=lasso: `probes.kind`: 'lasso'"),
        ({"sweep": {"wording": [3]}}, "`wording` is 3, and birth_year has fewer `paraphrases`"),
        ({"sweep": {"study": ["other"]}}, "`study` is no setting that can be swept"),
        ({"model_catalog": {"qwen2.5-3b": {"step": 5}}}, "needs a `family`"),
        ({"probes": {"cross_validate": True}}, "needs one source"),
        ({"wikidata": {"contact": 5}}, "`wikidata.contact`: 5 is not of type 'string'"),
        ({"steering": {"doses": [0, 1]}}, "always measured"),
        ({"figures": {"style": {"font.sise": 9}}}, "`figures.style`: font.sise"),
        ({"figures": {"style": {"image.cmap": "Rainbowish"}}}, "`figures.style`: image.cmap"),
    ],
)
def test_a_mistake_in_the_config_is_named(overlay, message):
    with pytest.raises(InputError) as caught:
        study_with(**overlay)
    assert message in str(caught.value)


def test_a_key_given_twice_is_named_with_its_lines(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    text = "probes: {transform: log}\nfewshot:\n  window: 8\n  window: 9\nprobes: {max_rank: 5}\n"
    (tmp_path / "twice.yaml").write_text(text + "statistics: {<<: {bootstrap: 200}, <<: {}}\n")

    output = checkout.run("-n", "--configfile", "twice.yaml", succeeds=False, configured=False)

    assert "twice.yaml has `probes` on line 1 and on line 5" in output
    assert "twice.yaml has `window` on line 3 and on line 4" in output
    assert "`<<`" not in output


@pytest.mark.xdist_group("finished")
def test_too_few_entities_stop_the_run_before_a_model_is_fetched(unrun, tmp_path):
    checkout = unrun.copy(tmp_path / "few")
    table = checkout.folder / "my table.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:50]))

    output = checkout.run(succeeds=False)

    assert output.count("Each split needs 20 entities") == 1 and "Traceback" not in output
    # Without a cluster, one GPU job runs at a time.
    assert re.search(r"Provided resources: gpu=\D*1\b", output)
    assert not (checkout.folder / "results/small/logs/fetch_model").exists()


class Hub(BaseHTTPRequestHandler):
    """Llama is gated, and nothing else exists."""

    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo" if "llama" in self.path else "RepoNotFound")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def test_the_bare_command_on_a_laptop_lists_every_problem_and_points_to_the_demo(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    with serve(Hub) as hub:
        checkout.env |= {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": hub, "HF_HOME": str(tmp_path / "hf")}
        checkout.env |= {"CUDA_VISIBLE_DEVICES": ""}
        output = checkout.run(succeeds=False, configured=False)

    for text in (
        "Llama-3.1-8B is gated",
        "Qwen2.5-3B is neither",
        "wikidata.contact",
        "needs 2 GPU",
        "make demo",
    ):
        assert text in output
    assert not list(tmp_path.glob("results/*/*.parquet"))


@pytest.mark.xdist_group("finished")
def test_too_little_disk_is_found_by_counting_the_real_prompts(unrun, config, monkeypatch):
    monkeypatch.chdir(unrun.folder)
    config["data"]["sizes"] = dict.fromkeys(["train", "dev", "test"], 10**9)
    study = study_with(**config)
    jobs = [SimpleNamespace(rule=SimpleNamespace(name="capture"), wildcards={"model": "random"})]
    needed = 240 * 4 * 32 * 4

    for free, refused in ((needed - 1, True), (needed, False)):
        monkeypatch.setattr("shutil.disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        assert (
            "activations need" in (preflight.preflight(study, jobs, cluster=True) or "")
        ) == refused


def test_the_papers_studies_pass_a_dry_run_offline_with_gpus_on_model_rules_alone(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    listed = checkout.dry_run("--profile", "slurm", configured=False)
    asking = [(rule, lines) for rule, lines in listed if "gpu=" in lines and "nodes=1" in lines]

    assert Counter(rule for rule, _ in asking) == {
        "capture": 8,
        "answer_knowledge": 4,
        "answer_fewshot": 4,
        "answer_ablation": 4,
    }
    assert all(("gpu=2" in lines) == ("70b" in lines) for _, lines in asking)
    jobs = checkout.plan("--configfile", "config/comparison.yaml", configured=False)
    assert ("intervene", "model=llama-3-8b-instruct") in jobs


def test_a_misspelt_site_key_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/site.yaml").write_text("acount: lab\n")
    with pytest.raises(InputError, match="Did you mean `account`"):
        Site.read()
