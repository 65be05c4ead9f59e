"""Planted repairs, from their recorded answers through to the verdicts."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from numlens.analysis.pulls import Scales
from numlens.analysis.resampling import Bootstrap
from numlens.config import Distractor
from numlens.errors import InputError
from numlens.experiments.distraction import arms, cases
from numlens.experiments.distraction.spec import CLEAN, STATED, UNRELATED, Source
from numlens.experiments.repair import candidates, measure, prompts
from numlens.experiments.repair.export import export_repairs
from numlens.experiments.repair.findings import findings
from numlens.experiments.repair.scores import score
from numlens.experiments.repair.spec import ORDINARY, ORIGINAL, TOLD
from numlens.lm.settings import Manner, ModelSettings
from numlens.paths import ORDINARY_TEXT
from numlens.report.latex import to_latex
from numlens.store.tables import read_frame, write_frame
from support.planted import replies

KINDS = {"bus": Distractor("Bus {number} left."), "door": Distractor("Door {number} shut.")}
RNG = np.random.default_rng(0)
TRUTH = np.exp(RNG.uniform(5, 8, 500)).round()
BELIEF = (TRUTH * np.exp(RNG.normal(0, 0.6, 500))).round()
NOISE = np.exp(RNG.normal(0, 1.5, 500))


def drawn(row, pull):
    if row.kind == STATED:
        return row.number
    return row.belief if row.kind == CLEAN else round(row.belief ** (1 - pull) * row.number**pull)


# What each says to a prompt. The original is pulled by 0.8.
MODELS = {
    ORIGINAL: lambda row: drawn(row, 0.8),
    "perfect": lambda row: drawn(row, 0),
    "weak": lambda row: drawn(row, 0.45),
    "contrary": lambda row: drawn(row, 0) * (row.centre / row.number) ** (row.kind in KINDS),
    "only on buses": lambda row: drawn(row, 0.8 * (row.kind == "door")),
    "constant": lambda row: row.number if row.kind == STATED else 500,
    "deaf": lambda row: row.belief,
    "unreadable": lambda row: drawn(row, 0) if row.kind == STATED or row.belief % 2 else "1 to 2",
    "mute when clean": lambda row: "1 to 2" if row.kind == CLEAN else drawn(row, 0),
    "forgetful": lambda row: (
        row.number if row.kind == STATED else round(drawn(row, 0) * NOISE[int(row.case)]) + 1
    ),
    "wordy": lambda row: drawn(row, 0),  # would begin with anything but a number
    "damaged": lambda row: drawn(row, 0),  # on ordinary text
}


def answered(rows, methods, forced=False):
    rows = rows.assign(
        belief=rows["case"].map(dict(zip(map(str, range(500)), BELIEF, strict=True)))
    )
    return pd.concat(
        replies(
            rows[["prompt_id"]],
            [None if r.kind == ORDINARY else f" {MODELS[method](r)}\n" for r in rows.itertuples()],
            method=method,
            prompt=rows["text"],
            candidate="" if method == ORIGINAL else "one",
            forced=forced or method == "wordy",
            logprob=-30.3 if method == "damaged" else -30,
        )
        for method in methods
    )


class Files(dict):
    def __init__(self, folder):
        self.folder = folder

    def __missing__(self, name):
        return self.folder / f"{name}.parquet"

    def named(self, **names):
        return {key: self[name] for key, name in names.items()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("planted"))
    table = {
        "id": range(500),
        "prompt": [f"Size of item {n}?" for n in range(500)],
        "answer": TRUTH,
    }
    path = files.folder / "prompts.csv"
    pd.DataFrame(table).assign(group=["a", "a", "b"] * 166 + ["a"] * 2).to_csv(path, index=False)
    cases.write_cases({}, files, source=Source(str(path), "", None, {}, {}, None, 0))
    asked = pd.DataFrame({"case": map(str, range(500))})
    write_frame(files["clean"], replies(asked, [f" {n:.0f}\n" for n in BELIEF]))
    kinds = KINDS | {TOLD: Distractor("It is {number}.")}
    arms.write_arms(files, files, distractors=kinds, dose_prompts=0, seed=0, unrelated=True)
    text = {"text": str(ORDINARY_TEXT), "checksum": ""}
    prompts.hold_out(
        files, files.named(cases="marked", text="text"), attributes=None, seed=0, **text
    )
    given = files.named(cases="marked", text="text", clean="clean", arms="arms")
    prompts.write_prompts(given, files, held_out_kinds=("door",), seed=0)
    return files


def tables(files, methods, forced=False):
    for split, job in (("dev", measure.choose_repairs), ("test", measure.measure_repairs)):
        write_frame(
            files["answers"], answered(read_frame(files[split]), [ORIGINAL, *methods], forced)
        )
        given = files.named(prompts=split, answers="answers", choices="repair_choices")
        job(given, files, draws=200, seed=0)
    return {
        name: read_frame(files[name]) for name in ("repair", "repair_verdicts", "repair_answers")
    }


@pytest.fixture(scope="module")
def measured(files):
    return tables(files, list(MODELS)[1:])


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ("constant", "rank correlation with the truth falls|collapse to a few values"),
        ("deaf", "relevant number is followed less often"),
        ("unreadable", "fewer answers are readable"),
        ("mute when clean", "fewer answers are readable"),
        ("forgetful", "answers without a distractor get worse"),
        ("wordy", "fewer answers are readable"),
        ("damaged", "perplexity on ordinary text rises"),
        ("weak", "not clearly under half"),
        ("contrary", "not clearly under half"),
    ],
)
def test_a_false_repair_is_refused_for_its_own_fault(measured, method, reason):
    rows = measured["repair_verdicts"].query("method == @method and evaluation != 'general'")
    assert rows["verdict"].tolist() == ["fails"] * 3 and not rows["recommended"].any()
    assert rows["reason"].str.contains(reason).all()


def test_a_true_repair_works_only_where_it_is_one(measured):
    verdicts = measured["repair_verdicts"].set_index("method")
    assert set(verdicts.loc["perfect", "verdict"]) == {"works"}
    assert verdicts.loc["only on buses", "verdict"].tolist() == ["works", "works", "fails", "works"]
    assert verdicts.loc["perfect", "held"].tolist() == ["", "b", "door", ""]
    assert "recommended repair is “perfect”" in next(findings(measured))


def test_the_table_holds_the_planted_values(measured):
    table = measured["repair"].set_index(["method", "evaluation", "measure"])
    pull = table.loc[("weak", "seen", "pull"), ["before", "after", "low", "high"]]
    # Clamping takes a little off, where the model's own belief lies outside the two numbers.
    assert pull.tolist() == pytest.approx([0.8, 0.45, -0.35, -0.35], abs=0.045)
    text = table.loc[("damaged", "general", "perplexity"), ["before", "after"]]
    assert text.tolist() == pytest.approx(np.exp([3, 3.03]))
    own = measured["repair_answers"].query(
        f"method == 'weak' and dose == {UNRELATED} and group == 'a' and kind == 'bus'"
    )
    assert table.loc[("weak", "seen", "rho"), "after"] == pytest.approx(
        spearmanr(own["output"], own["reference"])[0]
    )
    assert table.loc[("weak", "seen", "error"), "after"] == pytest.approx(
        (np.log1p(own["output"]) - np.log1p(own["reference"])).abs().mean()
    )


def test_on_the_two_arms_even_a_perfect_repair_would_lose_rank_correlation(measured):
    """Their numbers lie around the truth, so being pulled looks like knowing."""
    own = (
        measured["repair_answers"]
        .query("kind == 'bus' and dose == 1 and method != 'constant'")
        .groupby("method")
    )
    rho = {method: spearmanr(rows["output"], rows["reference"])[0] for method, rows in own}
    assert rho["perfect"] < rho[ORIGINAL] - 0.1


def test_the_report_says_so_when_nothing_works(files):
    assert "None of the repairs worked" in next(findings(tables(files, ["deaf"])))


def test_unreadable_answers_are_refused_where_every_number_was_forced(files):
    verdicts = tables(files, ["unreadable"], forced=True)["repair_verdicts"]
    assert "fewer answers are readable" in verdicts["reason"].iloc[0]


def test_numbers_are_borrowed_within_a_group_and_a_split(files):
    rows = (
        read_frame(files["arms"])
        .query("dose == @UNRELATED")
        .merge(read_frame(files["cases"])[["case", "group", "split"]])
    )
    known = read_frame(files["cases"]).groupby(["group", "split"])["truth"].agg(set)
    assert all(r.number in known[r.group, r.split] - {r.centre} for r in rows.itertuples())


def test_ranks_are_taken_within_each_group(files):
    """Answers that are reversed in each group, but have its scale, must not look right."""
    rows = read_frame(files["test"]).assign(answer="", forced=False, asked_again=False)
    rows = rows[rows["kind"] != ORDINARY]
    scale = np.where(rows["group"] == "a", 1, 1e6)
    rows = rows.assign(
        reference=rows["reference"] * scale, output=(1e4 - rows["reference"]) * scale
    )
    found = score(rows, Scales.read({}), Bootstrap(rows["entity_id"], 20, np.random.default_rng(0)))
    assert found.measures["rho"].value == pytest.approx(-1)


def test_the_card_and_the_latex_table_say_what_was_measured(files, measured, tmp_path):
    (folder := tmp_path / "one").mkdir()
    (folder / "adapter_config.json").write_text('{"base_model_name_or_path": "some/model"}')
    for name in ("repair", "repair_verdicts"):
        own = measured[name].query("method == 'perfect'").assign(method="adapter")
        write_frame(
            tmp_path / f"{name}.parquet", own.assign(held="<i>*b*") if "held" in own else own
        )
    given = {name: tmp_path / f"{name}.parquet" for name in ("repair", "repair_verdicts")}
    model = ModelSettings("float32", False, None)
    export_repairs(
        given | {"adapter": tmp_path},
        {"out": tmp_path / "out"},
        sources={"out": "adapter"},
        model=model,
        manner=Manner(None, "numeric", 8, 0),
    )
    card = (tmp_path / "out/README.md").read_text()
    assert r"\<i\>\*b\*" in card and "<i>" not in card and 'dtype="float32"' in card
    assert "perfect & seen & rho" in to_latex(measured["repair"])


def test_heads_are_ranked_without_held_out_pairs(files, monkeypatch):
    train = read_frame(files["train"]).query("kind == 'bus'")["case"].iloc[0]
    held = read_frame(files["marked"]).query("new_attribute and split == 'train'")["case"].iloc[0]
    estimates = {
        f"{train} bus": [1, 0, 0, 0],
        f"{train} door": [0, 9, 0, 0],
        f"{held} bus": [0, 0, 9, 0],
    }
    rows = [
        (pair, *trial, own)
        for pair, own in estimates.items()
        for trial in (("none", "low", 0), ("none", "high", 1), ("gradient", "low", 0))
    ]
    columns = ["pair", "trial", "arm", "margin", "estimates"]
    write_frame(files["patched"], pd.DataFrame(rows, columns=columns))
    monkeypatch.setattr(candidates, "Activations", lambda _: type("Saved", (), {"layers": [2]}))
    candidates.rank_heads(files, files)
    assert read_frame(files["ranking"])[["layer", "head"]].to_numpy().tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("text", "attributes", "message"),
    [
        (b"one line only", None, "needs 10 different lines"),
        ("Caf\xe9 au lait".encode("cp1252"), None, "is not UTF-8"),
        (b"", ("c",), "no attribute or group 'c'"),
        (b"", ("a", "b"), "needs 3 prompts in each split"),
    ],
)
def test_bad_input_is_named(files, tmp_path, text, attributes, message):
    (path := tmp_path / "text.txt").write_bytes(text)
    with pytest.raises(InputError, match=message):
        prompts.hold_out(files, {}, attributes=attributes, seed=0, text=str(path), checksum="")
